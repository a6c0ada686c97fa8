"""A run's log: one row for each iteration, in `metrics.csv` and for TensorBoard."""

import csv
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import numpy as np

from ai.errors import RunError
from ai.storage.files import csv_cell, replacing

_FLUSH_SECONDS = 1.0


class MetricsLog:
    """Appends to a run's logs, after cutting them back to their first `keep` rows."""

    def __init__(self, folder: Path, keep: int, tensorboard: bool) -> None:
        path = folder / "metrics.csv"
        if path.exists():
            with replacing(path) as shorter, path.open("rb") as old:
                shorter.writelines(islice(_whole_lines(old), keep + 1 if keep else 0))
        shutil.rmtree(folder / "tensorboard", ignore_errors=True)  # rebuilt from the rows that are kept
        self._open = ExitStack()
        self._file = self._open.enter_context(path.open("a", encoding="utf-8", newline=""))
        self._writer = csv.writer(self._file)
        self._columns: list[str] = []
        self._events = self._open.enter_context(_Events(folder / "tensorboard")) if tensorboard else None
        self._flushed = 0.0
        for row in _rows(path):
            self._columns = list(row)
            if self._events:
                self._events.write(row)

    def write(self, row: Mapping[str, float]) -> None:
        if not self._columns:
            self._columns = list(row)
            self._writer.writerow(map(csv_cell, row))
        if surprises := row.keys() - self._columns:
            raise RunError(
                f"the learner reported {min(surprises)!r}, which its first iteration did not; "
                "report every figure from the start, as NaN until it is known"
            )
        self._writer.writerow(_cell(row.get(name)) for name in self._columns)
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

    def _flush(self) -> None:
        self._file.flush()
        if self._events:
            self._events.file.flush()
        self._flushed = time.monotonic()


def _cell(value: float | None) -> object:
    return f"{value:.7g}" if isinstance(value, float) and value == value else csv_cell(value)


class _Events(ExitStack):
    """A TensorBoard file with one event for each row: a fraction of the cost of one for each scalar."""

    def __init__(self, folder: Path) -> None:
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.record_writer import RecordWriter

        super().__init__()
        folder.mkdir()
        self._event = Event
        self.file = RecordWriter(str((folder / f"events.out.tfevents.{int(time.time())}").absolute()))
        self.callback(self.file.close)
        self.file.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())

    def write(self, row: Mapping[str, float]) -> None:
        values = [{"tag": name, "simple_value": value} for name, value in row.items() if value == value]
        event = self._event(wall_time=time.time(), step=int(row["steps"]), summary={"value": values})
        self.file.write(event.SerializeToString())


def _whole_lines(file: Iterator[bytes]) -> Iterator[bytes]:
    return (line for line in file if line.endswith(b"\n"))  # a kill can cut the last one short


def _rows(path: Path) -> Iterator[dict[str, float]]:
    with path.open("rb") as file:
        for row in csv.DictReader(line.decode("utf-8-sig") for line in _whole_lines(file)):
            yield {name: float(cell or "nan") for name, cell in row.items()}


def read_metrics(folder: Path) -> dict[str, np.ndarray]:
    """Each column of a run's `metrics.csv`, with NaN for empty cells; nothing before the first row."""
    path = folder / "metrics.csv"
    rows = list(_rows(path)) if path.exists() else []
    return {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else ())}
