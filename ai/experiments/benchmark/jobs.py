"""Training one run of a benchmark on one core, in a local worker or on a cluster."""

import shutil
import signal
import tempfile
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from ai.experiments.runner import failure_text
from ai.experiments.train import Observer, continue_run
from ai.parallel.pool import Pool
from ai.storage.files import replacing, write_json, write_text
from ai.storage.folder import RunFolder, exclusive
from ai.training.config import Config

Files = dict[str, bytes]  # a folder's contents, by relative path
_TYPICAL_SECONDS, _TYPICAL_EPISODE_STEPS = 60, 500


def expected_length(config: Config) -> float:
    """A guess, in default budgets, which take a similar time for all learners. It only orders the runs."""
    run, defaults = config.run, config.defaults
    steps = defaults.get("steps") or run.steps or 1
    budgets = [
        (run.steps, steps),
        (run.seconds, _TYPICAL_SECONDS),
        (run.episodes, steps / _TYPICAL_EPISODE_STEPS),
    ]
    return min(given / typical for given, typical in budgets if given)


def train_in_place(run: RunFolder, config: Config, bank: str, stop_file: Path) -> None:
    def stop_if_asked(*_: object) -> None:
        if not asked and stop_file.exists():
            asked.append(True)
            signal.raise_signal(signal.SIGTERM)  # the trainer answers with a checkpoint

    asked: list[bool] = []
    with exclusive(run.path):
        _train(run, config, bank, [stop_if_asked])


def train_elsewhere(files: Files, config: Config, bank: str) -> Files:
    """For a worker that shares no disk with the benchmark: the folder travels there and back."""
    with tempfile.TemporaryDirectory(prefix="crossy-") as folder:
        run = RunFolder(Path(folder))
        unpack(files, run)
        _train(run, config, bank, [])
        return pack(run)


def pack(run: RunFolder) -> Files:
    paths = (path for path in run.path.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {path.relative_to(run.path).as_posix(): path.read_bytes() for path in paths}


def unpack(files: Files, run: RunFolder) -> None:
    """The summary comes last, so a run that is half written does not count as finished."""
    shutil.rmtree(run.path / "tensorboard", ignore_errors=True)  # its files are named by the time
    for name in sorted(
        files, key=lambda name: (name == run.summary_file.name, name.startswith("checkpoints"))
    ):
        (run.path / name).parent.mkdir(exist_ok=True)
        with replacing(run.path / name) as file:
            file.write(files[name])


def mark_failed(run: RunFolder, error: BaseException) -> None:
    write_text(run.path / "error.txt", "".join(traceback.format_exception(error)))
    run.mark_failed(failure_text(error))


def _train(run: RunFolder, config: Config, bank: str, observers: Sequence[Observer]) -> None:
    (run.path / "error.txt").unlink(missing_ok=True)
    started, used = time.perf_counter(), time.thread_time()
    try:
        result = continue_run(run, config, Pool(1), observers=observers, bank=bank)
    except (Exception, SystemExit) as error:
        mark_failed(run, error)
        return
    # The trainer's clock survives resuming, so it is scaled by the share of a core that this run got.
    share = min((time.thread_time() - used) / (time.perf_counter() - started), 1.0)
    write_json(run.summary_file, (run.summary() or {}) | {"cpu_seconds": round(result.seconds * share, 3)})
