"""Writing files whole or not at all, and the one rule for what an output may replace."""

import csv
import io
import json
import logging
import math
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

from crossy.errors import InputError

log = logging.getLogger("crossy")

PARTIAL = ".partial"
_RETRY_SECONDS = (0.01, 0.03, 0.1, 0.3)  # pauses while another program holds a file open

# How a file of each format that we write begins.
_SIGNATURES = {
    ".csv": rb'(\xef\xbb\xbf)?"?\w[\w /%.-]*"?[,;][^\0\n]*(\n|$)',
    ".gif": rb"GIF8",
    ".html": rb"(?i)\s*<(!doctype html|html)",
    ".json": rb"\s*[{[]",
    ".mp4": rb"(?s).{4}ftyp",
    ".npz": rb'(?s)PK.*"kind": "model"',
    ".onnx": rb"\x08",
    ".pdf": rb"%PDF",
    ".png": rb"\x89PNG",
}
_SAME_FORMAT = {".htm": ".html"}
_OTHER_FORMATS = re.compile(
    r"\.(avi|bmp|docx?|gz|ipynb|jpe?g|jsonl|md|mkv|mov|npy|parquet|pkl|pth?|py|svg|toml|tsv|web[mp]|xlsx?|xml"
    r"|ya?ml|zip)"
)
_RUN_FILES = (
    r"config\.json|summary\.json|(best|init)\.npz|best_history\.jsonl|metrics\.csv"
    r"|(best|checkpoints|tensorboard)/.*"
)
# A file that marks a folder as an experiment's, and the paths in it that only the experiment may write.
_OWN_FILES = {
    "metrics.csv": _RUN_FILES,
    ".lock": _RUN_FILES + r"|\.lock",
    "benchmark.json": r"benchmark\.json|(results|table|comparisons)\.csv|(players|model-\d+|.*/init)\.npz",
    "study.json": r"(study|base|space|best)\.json|trials\.csv",
    "seeds.json": r"(seeds|settings)\.json|results\.csv",
    "latest": r"latest|(results|trials)\.csv|best\.json",
    ".index.lock": r"index\.json",
}


def user_path(name: str | Path) -> Path:
    """A path that a user gave, with `~` as the home folder. No shell expands it in `--logdir=~/runs`."""
    if not isinstance(name, str | os.PathLike) or "\0" in str(name):
        raise InputError(f"{name!r:.80} is not a path; give the name of a file or folder")
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises for an unknown user)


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
        _move(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _move(new: Path, path: Path) -> None:
    """Windows lets nothing replace a file that a reader holds open, which must not end a run."""
    for pause in _RETRY_SECONDS:
        with suppress(PermissionError):
            new.replace(path)
            return
        time.sleep(pause)
    try:
        shutil.copyfile(new, path)  # most readers let others write
    except PermissionError:  # a spreadsheet does not
        spare = new.replace(path.with_suffix(f".new{path.suffix}"))
        log.warning("Another program holds %s, so its new version is %s; close that program", path, spare)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))  # a path need not be UTF-8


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
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        writer = csv.writer(text)
        writer.writerow(map(csv_cell, header))
        writer.writerows(map(csv_cell, row) for row in rows)
        text.detach()


def output_file(
    name: str | Path, *formats: str, inputs: Iterable[object] = (), containing: bytes = b""
) -> Path:
    """Check, before any work, that a file which the user names can be written and that nothing is lost.

    `formats` are the suffixes of what may be written, such as ".csv". The file may replace an earlier
    one of that kind, but not one of the paths in `inputs`, nor a file of an experiment. Where kinds share
    a format, as a replay and a config do, `containing` is text that only this kind has.
    """
    path = user_path(name)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; name one")
    if not path.parent.is_dir():
        raise InputError(f"the folder {path.parent} does not exist; create it, or name another file")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"the folder {path.parent} is read-only; name a file elsewhere")
    if any(_is_same_file(path, source) for source in inputs):
        raise InputError(f"{path} is an input of this command, and would be lost; name another file")
    if owner := _owner(path):
        raise InputError(f"{path} is one of the own files of {owner}; name another file")
    if not formats:
        return path
    suffix, wanted = _SAME_FORMAT.get(path.suffix.lower(), path.suffix.lower()), " or ".join(formats)
    if suffix not in formats and (suffix in _SIGNATURES or _OTHER_FORMATS.fullmatch(suffix)):
        raise InputError(f"{path} names another format than the one written; end the name in {wanted}")
    if path.exists() and not _is_of_kind(path, formats, containing):
        raise InputError(f"{path} is a file of another kind, and would be lost; name another, or remove it")
    return path


def unused_name(default: str | Path) -> Path:
    """For a model that the user gave no name: `tree.npz`, or if that exists, `tree-2.npz`, and so on."""
    path = Path(default)
    names = (path if number == 1 else path.with_stem(f"{path.stem}-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _is_same_file(path: Path, source: object) -> bool:
    with suppress(OSError, InputError):
        return isinstance(source, str | Path) and path.samefile(user_path(source))
    return False


def _owner(path: Path) -> Path | None:
    """The experiment's folder that `path` is an own file of, whether or not it has been written yet."""
    path = path.resolve()
    for folder in path.parents[:2]:
        within = path.relative_to(folder).as_posix().lower()
        for marker, own in _OWN_FILES.items():
            if re.fullmatch(own, within) and (folder / marker).is_file() and _is_marked(folder, marker):
                return folder
    return None


def _is_marked(folder: Path, marker: str) -> bool:
    """Users call files of their own `metrics.csv` too."""
    return marker != "metrics.csv" or (folder / "config.json").is_file()


def _is_of_kind(path: Path, formats: Sequence[str], containing: bytes) -> bool:
    with path.open("rb") as file:
        head = file.read(1 << 16)
    return not head or (containing in head and any(re.match(_SIGNATURES[one], head) for one in formats))


def output_folder(name: str | Path) -> Path:
    """Check, before any work, that a folder which the user names can be made or written in."""
    path = user_path(name)
    existing = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, not a folder; name another place")
    if not os.access(existing, os.W_OK):
        raise InputError(f"the folder {existing} is read-only; name another place")
    return path
