"""The commands, and the options that come before them."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from faceplug.cli.options import option
from faceplug.registry import Registry

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"faceplug {version('faceplug')}")
        raise typer.Exit


@app.callback()
def start(
    context: typer.Context,
    plugins: Annotated[
        list[Path] | None,
        option("--plugin", metavar="FILE.py", help="Load a plugin without packaging it."),
    ] = None,
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Face verification and identification under changing light."""
    context.obj = registry = Registry()
    for path in plugins or ():
        registry.register(path)


# TEMPORARY while commands are being written: each module's `command` (a function or a Typer).
import importlib
import pkgutil
import sys  # fmt: skip

for _found in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if _found.name not in ("app", "options", "terminal"):
        try:
            _command = importlib.import_module(f"faceplug.cli.{_found.name}").command
        except Exception as error:
            print("skipped", _found.name, repr(error), file=sys.stderr)
            continue
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, name=_found.name)
        else:
            app.command(_found.name)(_command)
