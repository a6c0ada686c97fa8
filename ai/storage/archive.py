"""The format of models and checkpoints: `.npz` arrays with a JSON header, and never a pickle."""

import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ai.storage.files import replacing
from ai.storage.migrations import FORMAT, check_format, migrate_archive
from crossy.errors import InputError

MAX_ARRAYS = 100_000
_ARRAY = "$array"  # in the header, {"$array": name} stands where an array belongs


def write_archive(path: Path, kind: str, data: dict[str, Any]) -> None:
    """Store nested plain data, in which any value may be an array."""
    arrays: dict[str, Any] = {}

    def extract(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise TypeError(f"cannot store a {type(value).__name__}")
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {_ARRAY: name}

    header = json.dumps({"format": FORMAT, "kind": kind, "data": data}, default=extract)
    with replacing(path) as file:
        np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)


def damaged(path: Path, kind: str, cause: Exception) -> InputError:
    reason = str(cause).partition("\n")[0][:200] or type(cause).__name__
    return InputError(f"{path} is damaged or is no Crossy {kind} ({reason}); use another copy")


def read_archive(path: Path, kind: str, max_bytes: int) -> dict[str, Any]:
    """Read what `write_archive` stored. Sizes are checked before any memory is given to them."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device might never end
            raise ValueError("it is not a regular file")
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            if len(entries) > MAX_ARRAYS or sum(entry.file_size for entry in entries) > max_bytes:
                raise ValueError(
                    f"it claims more than the limit of {max_bytes >> 20:,} MB or {MAX_ARRAYS:,} arrays"
                )
            arrays = {entry.filename.removesuffix(".npy"): _read_array(archive, entry) for entry in entries}
        if "header" not in arrays:
            raise ValueError("it has no header")
        text = arrays["header"].tobytes()
        header = json.loads(text, object_hook=lambda item: arrays[item[_ARRAY]] if _ARRAY in item else item)
        version = check_format(header["format"], path)
        if header["kind"] != kind:
            raise ValueError(f"it is a {header['kind']}")
        return migrate_archive(kind, dict(header["data"]), version)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    except MemoryError:
        raise
    except Exception as error:  # zipfile, its decompressors, NumPy and json each have their own
        raise damaged(path, kind, error) from None


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(entry) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.hasobject:
            raise ValueError("it holds a pickle, which is never opened")
        if math.prod(shape) * max(dtype.itemsize, 1) != entry.file_size - file.tell():
            raise ValueError(f"an array claims the shape {shape}, which is not what it holds")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)
