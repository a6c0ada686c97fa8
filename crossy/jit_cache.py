"""Where compiled code is kept between starts.

Numba's own cache notices changes only in a function's own file, runs damaged files unchecked, and
fails on a full disk. Here a file is named by a digest of every source that the kernel can call, and
begins with a checksum. Whatever is wrong with the cache, the only cost is compiling again.
"""

import hashlib
import logging
import pickle
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize
from platformdirs import user_cache_dir

_CHECKSUM_BYTES = 32
_IMPORTED_AT = time.time()


class KernelCache(caching.NullCache):
    """One kernel's compiled code, behind the two methods that Numba's dispatcher calls."""

    def __init__(self, function: Callable[..., Any], sources: list[Path], digest: str) -> None:
        self._name, self._sources = f"{function.__module__}.{function.__name__}", sources
        user_folder = Path(numba.config.CACHE_DIR or user_cache_dir("crossy"))
        spare_folder = Path(function.__code__.co_filename).parent / "__pycache__"
        self._folders = [user_folder / digest, spare_folder / digest]

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled code, or None if there is no sound file of it."""
        context.refresh()
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError):
                content = path.read_bytes()
                checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == _checksum(path, code):
                    return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        _say_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Save to the first folder that takes it, if any does."""
        if compiled.library.has_dynamic_globals:  # addresses, which mean nothing to another process
            return
        code = serialize.dumps(compiled._reduce())
        for path in self._paths(signature, compiled.codegen):
            with suppress(OSError):
                _write_whole(path, _checksum(path, code) + code)
                return

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        if any(map(_edited_since_import, self._sources)):  # the digest may not be that of the running code
            return []
        versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
        options = (numba.config.BOUNDSCHECK, int(numba.config.OPT))
        variant = repr((signature, codegen.magic_tuple(), versions, options))
        name = f"{self._name}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}.bin"
        return [folder / name for folder in self._folders]


def _edited_since_import(source: Path) -> bool:
    try:
        return _IMPORTED_AT < source.stat().st_mtime <= time.time()  # a date in the future is a clock's error
    except OSError:
        return True


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


def _write_whole(path: Path, content: bytes) -> None:
    """Write a file so that other processes see all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@cache
def _say_compiling() -> None:
    logging.getLogger("crossy").info(
        "Compiling code for this machine. This takes some seconds, once; later starts are fast."
    )
