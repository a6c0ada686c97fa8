"""What every local worker process does first, so that it obeys its parent and never outlives it."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

import psutil


@contextmanager
def deaf_to_ctrl_c() -> Iterator[None]:
    """Processes started within inherit a blocked SIGINT, so one cannot hit them while they import.

    Loky's resource tracker is not in its documented interface; pool.py uses other such parts.
    """
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    for package in ("loky.backend", "multiprocessing"):  # each would unblock the signal as it starts
        import_module(f"{package}.resource_tracker").ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def serve(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    with suppress(OSError):
        os.dup2(2, 1)  # standard output is for the parent's result, not for what a user's code prints
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    finally:
        os._exit(1)
