"""How the benchmarks time things, and what they give back."""

import os
import subprocess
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
    """Run a command to its end. Gives its output and its peak memory in MB."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(list(map(str, command)), **pipes, **options) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return output, usage.ru_maxrss // 1024
