"""Objects that only this process can find by name, and that therefore go along with every job.

An environment that the user's script has registered is one: workers do not run that script.
"""

import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import cloudpickle


@dataclass
class Parcel:
    content: Any

    @cached_property
    def pickled(self) -> bytes | None:
        """None if it cannot travel, which must not stop the jobs that do not need it."""
        try:
            return cloudpickle.dumps(self.content)
        except Exception:
            return None


_shared: dict[str, Parcel] = {}
_received: dict[str, tuple[bytes, Any]] = {}


def share(name: str, content: Any) -> None:
    """From now on, `received(name)` gives a copy of `content` in workers."""
    _shared[name] = Parcel(content)


def received(name: str) -> Any:
    """What the process that sent this job has shared under `name`, or None."""
    return _received[name][1] if name in _received else None


def with_shared(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, to be called in a worker."""
    parcels = {name: parcel.pickled for name, parcel in list(_shared.items()) if parcel.pickled}
    return partial(_receive_and_call, parcels, function) if parcels else function


def _receive_and_call(parcels: dict[str, bytes], function: Callable[..., Any], *arguments: Any) -> Any:
    for name, pickled in parcels.items():
        is_own = name in _shared and _shared[name].pickled == pickled
        if not is_own and _received.get(name, (None,))[0] != pickled:
            with suppress(Exception):  # a job that needs it will say that the name is unknown
                _received[name] = pickled, pickle.loads(pickled)
    return function(*arguments)
