"""Turning Ctrl-C and SIGTERM into a request to stop at the next safe point."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_ECHO_SECONDS = 0.3  # `timeout` and other wrappers deliver one signal twice
_PATIENCE_SECONDS = 1.0


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """The event is set by the first signal. A second one raises `KeyboardInterrupt` at once."""
    requested, times = threading.Event(), []
    notice = threading.Timer(
        _PATIENCE_SECONDS,
        logging.getLogger("crossy").warning,
        ["Stopping after this iteration. Press Ctrl-C again to stop at once, without a new checkpoint."],
    )

    def handle(*_: object) -> None:
        times.append(time.monotonic())
        if len(times) == 1:
            requested.set()
            notice.start()
        elif times[-1] - times[0] > _ECHO_SECONDS:
            raise KeyboardInterrupt

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield requested
    finally:
        notice.cancel()
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
