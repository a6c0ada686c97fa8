"""A run's log: one row for each iteration, in `metrics.csv` and for TensorBoard."""

import logging
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path

import numpy as np

from ai.errors import RunError
from ai.storage.files import replacing
from crossy.errors import InputError

log = logging.getLogger("crossy")

MAX_COLUMNS = 1000
_FLUSH_SECONDS = 1.0


class MetricsLog:
    """Appends to a run's logs, after cutting them back to their first `keep` iterations.

    Columns' names hold no comma, quote or line break. A run that began without TensorBoard stays so.
    """

    def __init__(self, folder: Path, keep: int, tensorboard: bool) -> None:
        self._path, board = folder / "metrics.csv", folder / "tensorboard"
        self._columns: list[str] = []
        self._flushed = 0.0
        with ExitStack() as stack:
            wanted = tensorboard and (board.exists() or not self._path.exists())
            self._events = stack.enter_context(_Events(board)) if wanted else None
            self._rewrite(self._first_rows(keep))
            stack.callback(lambda: self._file.close())
            self._open = stack.pop_all()

    def write(self, row: Mapping[str, float]) -> None:
        if new := [name for name in row if name not in self._known]:
            self._widen(new)
        self._file.write(_line(_cell(row.get(name)) for name in self._columns))
        if self._events:
            self._events.write(row)
        if time.monotonic() - self._flushed > _FLUSH_SECONDS:
            self._flush()

    def sync(self) -> None:
        """Put every row so far on the disk."""
        self._flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._open.close()

    def _first_rows(self, keep: int) -> Iterator[list[str]]:
        """The header and the whole rows up to iteration `keep`, which TensorBoard is given again."""
        lines, kept = _lines(self._path), 0
        header = next(lines, [])
        for cells in lines:
            row = _numbers(header, cells)
            if row and row["iteration"] <= keep:
                if not kept:
                    self._columns = header
                    yield header
                kept += 1
                yield cells
                if self._events:
                    self._events.write(row)
        if kept < keep:
            log.warning("%s lacks %d of its %d rows; training is not affected", self._path, keep - kept, keep)
            copy = self._path.with_name("metrics.damaged.csv")
            if self._path.exists() and not copy.exists():
                shutil.copyfile(self._path, copy)

    def _widen(self, new: list[str]) -> None:
        """Give earlier rows empty cells for the metrics that appear only now."""
        self._columns = self._columns + new
        if len(self._columns) > MAX_COLUMNS:
            raise RunError(
                f"the learner's figure {new[-1]!r} is over the limit of {MAX_COLUMNS:,} columns; "
                "report the same few names in each iteration"
            )
        self._file.close()
        lines = _lines(self._path)
        next(lines, None)
        self._rewrite(chain([self._columns], (cells + [""] * len(new) for cells in lines)))

    def _rewrite(self, lines: Iterable[list[str]]) -> None:
        with replacing(self._path) as file:
            file.writelines(map(_line, lines))
        self._file = self._path.open("ab")
        self._known = set(self._columns)

    def _flush(self) -> None:
        self._file.flush()
        if self._events:
            self._events.file.flush()
        self._flushed = time.monotonic()


def _cell(value: float | None) -> str:
    if value is None or value != value:
        return ""
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _line(cells: Iterable[str]) -> bytes:
    return (",".join(cells) + "\r\n").encode()


class _Events(ExitStack):
    """A TensorBoard file with one event for each row: a fraction of the cost of one for each scalar."""

    def __init__(self, folder: Path) -> None:
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.record_writer import RecordWriter

        super().__init__()
        folder.mkdir(exist_ok=True)
        for earlier in folder.glob("events.out.tfevents.*"):  # it may hold rows that are done again
            with suppress(PermissionError):  # on Windows, while TensorBoard reads it
                earlier.unlink()
        self._event = Event
        self.file = RecordWriter(str((folder / f"events.out.tfevents.{int(time.time())}").absolute()))
        self.callback(self.file.close)
        self.file.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())

    def write(self, row: Mapping[str, float]) -> None:
        values = [{"tag": name, "simple_value": value} for name, value in row.items() if value == value]
        event = self._event(wall_time=time.time(), step=int(row["steps"]), summary={"value": values})
        self.file.write(event.SerializeToString())


def _lines(path: Path) -> Iterator[list[str]]:
    if path.exists():
        with path.open("rb") as file:
            for line in file:
                if line.endswith(b"\n") and line.strip():  # a kill can cut the last one short
                    yield [cell.strip('"') for cell in line.decode("utf-8-sig", "replace").strip().split(",")]


def _numbers(header: list[str], cells: list[str]) -> dict[str, float] | None:
    """A row by its columns' names; None if it is damaged."""
    try:
        row = {name: float(cell or "nan") for name, cell in zip(header, cells, strict=True)}
        return row if row["iteration"] >= 1 and 0 <= row["steps"] < 2**63 else None
    except (ValueError, KeyError):
        return None


def logged_steps(folder: Path) -> int | None:
    """The steps of the log's last whole row, read from the file's end."""
    with suppress(OSError, ValueError, IndexError), (folder / "metrics.csv").open("rb") as file:
        column = file.readline().split(b",").index(b"steps")
        file.seek(max(file.seek(0, os.SEEK_END) - 32 * MAX_COLUMNS, 0))
        return int(file.read().split(b"\n")[-2].split(b",")[column])
    return None


def read_metrics(folder: Path) -> dict[str, np.ndarray]:
    """Each column of a run's `metrics.csv`, with NaN for empty cells; nothing before the first row."""
    path, rows = folder / "metrics.csv", []
    lines = _lines(path)
    header = next(lines, [])
    for number, cells in enumerate(lines, 1):
        if not (row := _numbers(header, cells)):
            raise InputError(f"row {number} of {path} is damaged; remove it, or restore the file from a copy")
        rows.append(row)
    return {name: np.array([row[name] for row in rows]) for name in (header if rows else ())}
