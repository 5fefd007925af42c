"""How the benchmarks time things, and what they give back."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ["FACEPLUG_DATA"]).absolute()


@dataclass(frozen=True)
class Race:
    """One job: our seconds and the peer's, measured in the same run."""

    job: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    remark: str = ""


def seconds(function, repeats=5):
    """The least time of a few calls, after one that warms up. A slow call is not repeated."""
    times = []
    while len(times) <= repeats and sum(times[1:]) < 3 and sum(times[:1]) < 8:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*command, **options):
    """Run a command to its end, and give its output."""
    return subprocess.check_output(list(map(str, command)), stderr=subprocess.DEVNULL, **options)


def megabytes(*command):
    """A command's peak memory. A small process starts it, for a child's count includes ours."""
    code = (
        "import resource, subprocess, sys; subprocess.check_output(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    )
    return int(process(sys.executable, "-c", code, *command))
