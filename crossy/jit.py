"""How the game is compiled, and where compiled code is kept.

Numba checks only a function's own file for staleness, and writes beside it. Here the cache is a
folder in the user's cache directory, named by a digest of every source that a kernel can call.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from platformdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they go without reference counts, which would cost more than a step.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inline(function: Function) -> Function:
    """Compile a function into the kernels that call it. Python cannot call it."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def routine(function: Function) -> Function:
    """Like `inline`, for a function that is too large to copy into every caller."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def kernel(*other_sources: str) -> Callable[[Function], Function]:
    """Compile and cache a function that Python calls. Name the files outside `crossy` that it uses."""

    def decorate(function: Function) -> Function:
        compiled = numba.njit(nogil=True, **_OPTIONS)(function)
        if numba.config.DISABLE_JIT:
            return compiled
        chosen = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(Path(chosen or user_cache_dir("crossy")) / digest(*other_sources))
        with suppress(RuntimeError):  # with no writable folder at all, every start compiles
            compiled.enable_caching()
        numba.config.CACHE_DIR = chosen
        return compiled

    return decorate


@cache
def digest(*other_sources: str) -> str:
    """A short hash of the game's source and of `other_sources`."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), *map(Path, other_sources)]
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()[:16]
