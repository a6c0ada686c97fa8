"""A user's own code, named `my.py:name` or `module:name`, or given as an object from Python."""

import hashlib
import sys
import threading
import traceback
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from crossy.errors import InputError, unknown

_NOT_THE_USERS = ("ai", "crossy", "numpy", "gymnasium", "pydantic", *sys.stdlib_module_names)
_importing: set[str] = set()
_import_lock = threading.RLock()  # a Dask worker runs jobs on several threads, and one must wait for another


def names_code(name: object) -> bool:
    """Whether a setting's value names code other than this package's own."""
    return isinstance(name, str) and ":" in name and not name.startswith("crossy:")


def failure(error: BaseException) -> str:
    """One line on an exception, with the last place in the user's own code that it passed through."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _NOT_THE_USERS:
            place = f" ({frame.f_code.co_filename}, line {line}, in {frame.f_code.co_name})"
    text = " ".join(str(error).split())[:300]
    return f"{type(error).__name__}{': ' if text else ''}{text}{place}"


@dataclass(frozen=True)
class Plugin:
    """It carries a file's text with it, so that a worker needs no copy of the file."""

    name: str
    source: bytes | None = None
    given: Any = None

    @classmethod
    def of(cls, code: Any) -> "Plugin":
        if isinstance(code, Plugin):
            return code
        if not isinstance(code, str):
            module = getattr(code, "__module__", type(code).__module__)
            return cls(f"{module}:{getattr(code, '__qualname__', type(code).__name__)}", given=code)
        place = code.rpartition(":")[0]
        try:
            return cls(code, Path(place).expanduser().read_bytes() if place.endswith(".py") else None)
        except OSError as error:
            raise InputError(f"cannot read {place}: {error.strerror}; check the path in {code!r}") from None

    def load(self) -> Any:
        if self.given is not None:
            return self.given
        place, _, attribute = self.name.rpartition(":")
        module = import_named(place, self.source)
        if not callable(getattr(module, attribute, None)):
            defined = [name for name, item in vars(module).items() if callable(item) and name[0] != "_"]
            if not defined:
                raise InputError(f"{place} defines no class or function; add {attribute} to it")
            raise unknown(f"class or function in {place}:", attribute, defined)
        return getattr(module, attribute)


def import_named(place: str, source: bytes | None = None) -> ModuleType:
    """Import a module, or run a file's `source` as one. Either may import what lies beside it."""
    with _import_lock:
        return _import_once(place, source)


@cache
def _import_once(place: str, source: bytes | None) -> ModuleType:
    beside = str(Path.cwd() if source is None else Path(place).expanduser().absolute().parent)
    if beside not in sys.path:
        sys.path.append(beside)
    if place in _importing:
        raise InputError('it trains when it is imported, so put that under `if __name__ == "__main__":`')
    _importing.add(place)
    try:
        if source is None:
            return import_module(place)
        module = ModuleType(f"crossy_plugin_{hashlib.sha256(source).hexdigest()[:16]}")
        module.__file__ = place
        sys.modules[module.__name__] = module
        exec(compile(source, place, "exec"), vars(module))
        return module
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {place}: {failure(error)}; mend it or its name") from error
    finally:
        _importing.remove(place)
