"""How the game is compiled: three decorators over Numba's `njit`."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

from crossy.jit_cache import KernelCache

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
        if not numba.config.DISABLE_JIT:
            compiled._cache = KernelCache(function, _sources(*other_sources), digest(*other_sources))
        return compiled

    return decorate


def _sources(*others: str) -> list[Path]:
    return [*sorted(Path(__file__).parent.glob("*.py")), *map(Path, others)]


@cache
def digest(*other_sources: str) -> str:
    """A short hash of the game's source and of `other_sources`."""
    text = "".join(file.read_text("utf-8") for file in _sources(*other_sources))
    return hashlib.sha256(text.encode()).hexdigest()[:16]
