"""The `faceplug` command."""

import gc
import logging
import os
import sys
import warnings

from faceplug.cli.app import build
from faceplug.cli.terminal import NoteHandler, complain, progress_bars
from faceplug.errors import FaceplugError, logger


def main() -> None:
    """Run one command. Exit status: 0 done, 1 a claim was rejected, 2 bad usage or input."""
    gc.set_threshold(100_000)  # importing Numba otherwise sets off dozens of collections
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")  # refused by the loader
    logger.addHandler(NoteHandler(logging.WARNING))
    status = 0
    try:
        with progress_bars():
            build(sys.argv[1:])(prog_name="faceplug")
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 2
    except (FaceplugError, OSError, MemoryError) as error:
        if os.environ.get("FACEPLUG_TRACEBACK"):
            raise
        complain(str(error) or "There is not enough memory.")
        status = 2
    if status == 130:  # Ctrl-C: output is cleaned up by now, so do not wait for busy threads
        os._exit(status)
    gc.freeze()  # nothing is left that a last collection would have to close
    sys.exit(status)
