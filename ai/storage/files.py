"""Writing files whole or not at all."""

import csv
import io
import json
import math
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from crossy.errors import InputError

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete and on the disk."""
    path = path.resolve() if path.is_symlink() else path
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def to_json(data: Any, indent: int | None = None) -> str:
    """Strict JSON: NumPy's numbers and paths are converted, and what is not finite is null."""
    return json.dumps(_plain(data), indent=indent, allow_nan=False)


def write_json(path: Path, data: Any) -> None:
    write_text(path, to_json(data, indent=2) + "\n")


def _plain(data: Any) -> Any:
    data = data.tolist() if hasattr(data, "tolist") else data
    if isinstance(data, dict):
        return {key: _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(value) for value in data]
    if isinstance(data, float) and not math.isfinite(data):
        return None
    return str(data) if isinstance(data, Path) else data


def csv_cell(value: Any) -> Any:
    """Empty for a missing number; text that a spreadsheet would run as a formula gets a leading quote."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else value
    return "" if value is None or value != value else value


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.writer(text)
        writer.writerow(map(csv_cell, header))
        writer.writerows(map(csv_cell, row) for row in rows)
        text.detach()


def output_file(name: str | Path) -> Path:
    """Check, before any work, that a file which the user names can be written."""
    path = Path(name)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; name one")
    if not path.parent.is_dir():
        raise InputError(f"the folder {path.parent} does not exist; create it, or name another file")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"the folder {path.parent} is read-only; name a file elsewhere")
    return path


def output_folder(name: str | Path) -> Path:
    """Check, before any work, that a folder which the user names can be made or written in."""
    path = Path(name)
    existing = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, not a folder; name another place")
    if not os.access(existing, os.W_OK):
        raise InputError(f"the folder {existing} is read-only; name another place")
    return path
