"""One run's folder: its config, best models, checkpoints and summary. It names no outside path."""

import errno
import logging
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from ai.memory import total_memory
from ai.storage.archive import read_archive, write_archive
from ai.storage.files import PARTIAL, to_json, write_json, write_text
from ai.storage.migrations import FORMAT, NewerFormat, migrate_config
from ai.wording import command_text
from crossy.errors import InputError
from crossy.schema import parse_json, read_json

if TYPE_CHECKING:
    from ai.tasks.model import Model

log = logging.getLogger("crossy")
_RECORD = {"iteration", "steps", "best_eval"}


def new_folder(parent: Path, name: str | None = None) -> Path:
    """Make a folder named by the time, and by `name` if there is one. None is ever used twice."""
    parent.mkdir(parents=True, exist_ok=True)
    slug = re.sub(r"[^\w.-]+", "-", name or "", flags=re.ASCII).strip("-.")[:40]
    stem = time.strftime("%Y%m%d-%H%M%S") + (f"-{slug}" if slug else "")
    for attempt in count(1):
        folder = parent / (stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold a folder for this process alone. The system lets go of it if the process dies."""
    if not has_locks(folder):
        log.warning("The file system of %s has no locks; take care to use it from one process only", folder)
        yield
        return
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=1)  # `is_held` takes it for a moment
    except Timeout:
        raise InputError(f"{folder} is in use by another process; let it finish, or stop it first") from None
    try:
        yield
    finally:
        lock.release()


def is_held(folder: Path) -> bool:
    if not (folder / ".lock").exists() or not has_locks(folder):  # looking must not make one
        return False
    try:
        with FileLock(folder / ".lock", timeout=0):
            return False
    except OSError as error:  # on a read-only disk, nothing trains
        return isinstance(error, Timeout)


def has_locks(folder: Path) -> bool:
    """Some network and cluster file systems lack `flock`."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            fcntl.flock(probe.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
    return True


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.json"
        self.summary_file = path / "summary.json"
        self.best_file = path / "best.npz"
        self.init_file = path / "init.npz"
        self.history_file = path / "best_history.jsonl"
        # Tells a run that was killed before its first checkpoint from one whose checkpoints were deleted.
        self._none_yet = path / "checkpoints" / "none-yet"

    def config(self) -> dict[str, Any]:
        return _read_object(self.config_file, "the config")

    def current_config(self) -> dict[str, Any]:
        """In today's format."""
        return migrate_config(self.config(), self.config_file)

    def summary(self) -> dict[str, Any] | None:
        """What the run last ended with. It stays while the run is extended."""
        return _read_object(self.summary_file, "the summary") if self.summary_file.exists() else None

    def mark_failed(self, error: str) -> None:
        write_json(
            self.summary_file, self._earlier_result() | {"format": FORMAT, "state": "failed", "error": error}
        )

    def history(self) -> list[dict[str, Any]]:
        """A record for each validated improvement."""
        lines = self.history_file.read_bytes().splitlines() if self.history_file.exists() else []
        records = [parse_json(line, f"a line of {self.history_file}") for line in lines if line.strip()]
        if not all(isinstance(record, dict) and record.keys() >= _RECORD for record in records):
            raise InputError(f"{self.history_file} is damaged; resume the run, which writes it anew")
        return records

    def save_best(self, model: "Model", history: list[dict[str, Any]]) -> None:
        """Store the best model, as `best.npz` and as the snapshot of the last record in `history`."""
        if not self._numbered("checkpoints"):
            self._none_yet.parent.mkdir(exist_ok=True)
            self._none_yet.touch()
        records = [record | {"model": self.snapshot_name(record)} for record in history]
        (self.path / "best").mkdir(exist_ok=True)
        model.save(self.path / records[-1]["model"])
        model.save(self.best_file)
        write_text(self.history_file, "".join(to_json(record) + "\n" for record in records))

    @staticmethod
    def snapshot_name(record: dict[str, Any]) -> str:
        return f"best/{record['iteration']:06d}.npz"

    def save_checkpoint(self, iteration: int, state: dict[str, Any], keep: int) -> None:
        (self.path / "checkpoints").mkdir(exist_ok=True)
        write_archive(self.path / "checkpoints" / f"{iteration:06d}.npz", "checkpoint", state)
        self._none_yet.unlink(missing_ok=True)
        for _, old in self._numbered("checkpoints")[:-keep]:
            with suppress(PermissionError):  # a reader holds it, on Windows; a later call removes it
                old.unlink()

    def last_checkpoint(self) -> dict[str, Any] | None:
        """The newest checkpoint that is whole; None if the run never got as far as one."""
        problems: list[InputError] = []
        for _, path in reversed(self._numbered("checkpoints")):
            try:
                state = read_archive(path, "checkpoint", total_memory())
            except NewerFormat:
                raise
            except InputError as problem:
                if not os.access(path, os.R_OK):  # it may be whole, and falling back would remove it
                    raise
                problems.append(problem)
                continue
            if problems:
                log.warning("The newest checkpoint is damaged; falling back to %s", path)
            return state
        has_models = self.best_file.exists() or bool(self._numbered("best"))
        if problems or (has_models and not self._none_yet.exists()):  # starting again would replace them
            cause = (
                f"every checkpoint of {self.path} is damaged"
                if problems
                else f"{self.path} has no checkpoint left"
            )
            raise InputError(
                f"{cause}; start a new run from its best model with {command_text(['--init', self.path])}, "
                f"or from nothing with {command_text(['--config', self.config_file])}"
            )
        return None

    def rewind(self, iteration: int) -> None:
        """Remove what was written after `iteration`, which the run is about to do again, and a failure."""
        if result := self._earlier_result():
            write_json(self.summary_file, result | {"state": "finished"})
        else:
            self.summary_file.unlink(missing_ok=True)
        for number, path in self._numbered("best") + self._numbered("checkpoints"):
            if number > iteration:
                path.unlink()
        for path in self.path.rglob(f".*{PARTIAL}"):
            path.unlink()

    def _earlier_result(self) -> dict[str, Any]:
        """The summary that the run finished with before it was extended, if any."""
        with suppress(InputError):
            if "test_score" in (summary := self.summary() or {}):
                return {key: value for key, value in summary.items() if key != "error"}
        return {}

    def _numbered(self, folder: str) -> list[tuple[int, Path]]:
        paths = (self.path / folder).glob("*.npz")
        return sorted((int(path.stem), path) for path in paths if path.stem.isdecimal())


def _read_object(path: Path, what: str) -> dict[str, Any]:
    data = read_json(path, what)
    if not isinstance(data, dict):
        raise InputError(f"{what} {path} is damaged: it should hold one JSON object; restore it from a copy")
    return data
