"""A clock that stands still while the process is suspended, by Ctrl-Z or a closed lid."""

import threading
import time
from functools import cache

_BEAT_SECONDS = 0.1
_LONGEST_SILENCE = 0.75  # seconds; a busy machine may keep a thread waiting for less


class AwakeClock:
    """A thread keeps looking at the time. A long gap in which the process did no work is a suspension."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._seconds, self._wall, self._cpu = 0.0, time.perf_counter(), time.process_time()
        threading.Thread(target=self._beat, daemon=True).start()

    def seconds(self) -> float:
        with self._lock:
            wall, cpu = time.perf_counter(), time.process_time()
            gap, worked = wall - self._wall, cpu - self._cpu  # a long call in C keeps the thread out too
            self._seconds += gap if gap < _LONGEST_SILENCE else min(worked + _BEAT_SECONDS, gap)
            self._wall, self._cpu = wall, cpu
            return self._seconds

    def _beat(self) -> None:
        while True:
            time.sleep(_BEAT_SECONDS)
            self.seconds()


@cache
def _clock() -> AwakeClock:
    return AwakeClock()


def awake_seconds() -> float:
    """Seconds since the first call, without those in which the process was suspended."""
    return _clock().seconds()
