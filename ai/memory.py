"""How much memory this process may use, and refusing work that needs more."""

from contextlib import suppress
from pathlib import Path

import psutil

from crossy.errors import InputError

# Where Linux gives a container's limit, under versions 2 and 1 of control groups.
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def total_memory() -> int:
    """In bytes: the machine's, or the container's if that is less."""
    limits = [psutil.virtual_memory().total]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(path.read_text()))
    return min(limits)


def check_memory(size: float, what: str, setting: str) -> None:
    """Refuse, before allocating them, `size` bytes that this machine does not have."""
    total = total_memory()
    if size > 0.8 * total:
        raise InputError(
            f"{what} would take about {size / 1e9:,.1f} GB, "
            f"and this machine has {total / 1e9:.1f} GB; lower {setting}"
        )
