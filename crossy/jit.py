"""How the game is compiled, and where compiled code is kept.

Numba checks only a function's own file for staleness, and writes beside it. Here the cache is a
folder in the user's cache directory, named by a digest of every source that a kernel can call.
"""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from platformdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they go without reference counts, which would cost more than a step.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _CompileNotice(event.Listener):
    """Says once why a first start is slow. Other programs' use of Numba is none of its business."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.partition(".")[0] in ("crossy", "ai"):
            _say_compiling()

    def on_end(self, ended: Any) -> None:
        pass


@cache
def _say_compiling() -> None:
    logging.getLogger("crossy").info(
        "Compiling the game. This takes some seconds, once; later starts are fast."
    )


event.register("numba:compile", _CompileNotice())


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
