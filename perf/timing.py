"""What the measurements share. Run them from the project's folder, on an otherwise idle machine."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import psutil


def best_seconds(*calls: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each call's shortest time. The calls take turns, so that noise hits all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for own, call in zip(times, calls, strict=True):
            started = time.perf_counter()
            call()
            own.append(time.perf_counter() - started)
    return [min(own) for own in times]


class Ran(NamedTuple):
    seconds: float
    peak_mb: float  # resident memory, summed over the command's processes
    out: str

    @property
    def json(self) -> Any:
        return json.loads(self.out)


def crossy(*words: object, **options: Any) -> Ran:
    """Run a `crossy` command in a new process. `options` go to `subprocess.Popen`."""
    with tempfile.TemporaryFile("w+") as out:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen([sys.executable, "-m", "ai", *map(str, words)], stdout=out, **options)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(True))))
            time.sleep(min(0.01 + (time.perf_counter() - started) / 50, 0.25))
        seconds = time.perf_counter() - started
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        out.seek(0)
        return Ran(seconds, peak / 1e6, out.read())


def show(what: str, figure: str) -> None:
    print(f"{what:<64} {figure}", flush=True)
