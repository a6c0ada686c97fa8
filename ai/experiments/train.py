"""Training with a folder: logs, checkpoints and resuming."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ai.errors import RunError
from ai.experiments.changes import BOOKKEEPING, first_change, resumed_config, settings_beside, shown
from ai.experiments.result import Result, conclude
from ai.experiments.runner import Repeated, Runner
from ai.experiments.signals import stop_requests
from ai.parallel.pool import Pool
from ai.storage import registry
from ai.storage.archive import damaged
from ai.storage.files import output_folder, write_json
from ai.storage.folder import RunFolder
from ai.storage.metrics import MetricsLog
from ai.tasks.model import Model
from ai.training.config import Config
from ai.training.layers import Flat, flatten, read_config
from ai.training.loop import Training
from ai.training.settings import BUDGETS
from ai.training.starts import configure_new, read_layers
from ai.wording import score_text
from crossy.errors import InputError

log = logging.getLogger("crossy")
Observer = Callable[[Training, Mapping[str, float]], None]  # is shown each row; must change nothing
_MAY_CHANGE = (
    *BUDGETS,
    "target",
    "earlier_budgets",
    "eval.every",
    "eval.test_maps",
    *BOOKKEEPING,
)  # on resuming


def train(
    algo: Any = None,
    *,
    config: str | Path | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: str | Path | None = None,
    logdir: str | Path = registry.LOGDIR,
    workers: int | None = None,
    cluster: str | None = None,
    tensorboard: bool = True,
    observers: Sequence[Observer] = (),
    **more: Any,
) -> Result:
    """Train a learner in a new run folder, or go on with the run `resume`, and test its best model.

    Other keywords, and `settings`, are what `--set` takes: `steps=1e6`, `seed=3`, `pop=64`,
    `game={"preset": "hard"}`. They override `config`, a JSON or YAML file or a dict.
    """
    given = given_settings(settings, more | {"algo": algo})
    with Runner("train", workers, cluster) as runner:
        if resume is not None:
            run = registry.find_run(resume, logdir)
            resolved = resumed_run_config(run, [read_config(config, given), given], logdir)
            runner.reopen(run.path, Repeated.code_of(resolved))
            with _indexed(run, is_new=False):
                return continue_run(run, resolved, runner.pool, tensorboard, observers)
        resolved, init = configure_new(read_layers(config, given), logdir)
        parent = output_folder(output_folder(logdir) / resolved.label)
        with closing(Training(resolved, runner.pool, init)) as training:
            with runner.create(parent, Repeated.code_of(resolved), resolved.run.name) as folder:
                run = RunFolder(folder)
                if init is not None:
                    init.save(run.init_file)
                write_json(run.config_file, resolved.to_json())
            with _indexed(run, is_new=True):
                return _finish(run, training, tensorboard, observers, "test")


def given_settings(settings: Mapping[str, Any] | None, keywords: Mapping[str, Any]) -> Flat:
    """What a caller from Python set, in one layer. A keyword that is None was not given."""
    given = {key: value for key, value in keywords.items() if value is not None}
    return flatten(settings or {}) | flatten(given)


def resumed_run_config(run: RunFolder, layers: Sequence[Flat], logdir: str | Path) -> Config:
    """The stored settings, with those changes that leave the run the same run. Others are refused."""
    if not run.config().keys() >= {"format", "algo", "env", "seed"}:
        raise InputError(f"{run.config_file} is not the whole config of a run; give a run's folder")
    return resumed_config(run.config_file, layers, "run", logdir, _MAY_CHANGE)


def continue_run(
    run: RunFolder,
    config: Config,
    pool: Pool,
    tensorboard: bool = True,
    observers: Sequence[Observer] = (),
    bank: str = "test",
) -> Result:
    """Take a folder, which the caller holds, from its last checkpoint or from nothing to the end."""
    result = Result.read_if_whole(run)
    if result and not first_change(flatten(run.current_config()), flatten(config.to_json())):
        log.info("%s had finished already; give it a larger budget to train it further", run.path)
        return replace(result, inputs=config.task_settings.plugins)
    with closing(Training(config, pool, Model.read(run.init_file) if config.run.init else None)) as training:
        if checkpoint := run.last_checkpoint():
            _restore(run, training, checkpoint)
            log.info("Resuming %s after %s steps", run.path, f"{training.arena.steps:,}")
        del checkpoint  # it may hold a second copy of a replay buffer
        run.rewind(training.iteration)
        write_json(run.config_file, training.config.to_json())
        return _finish(run, training, tensorboard, observers, bank)


def _restore(run: RunFolder, training: Training, checkpoint: dict[str, Any]) -> None:
    """Put a new `training` in the state of a checkpoint, if that is of the same run and has budget left."""
    try:
        before = flatten(checkpoint["config"])
        now = settings_beside(training.config, before)
        if key := first_change(before, now, _MAY_CHANGE):
            raise InputError(
                f"the checkpoint of {run.path} was made with {key}={shown(before.get(key))}, and its config "
                f"says {shown(now[key])}; undo that edit, or remove the checkpoints that are from another run"
            )
        if tuple(checkpoint["inputs"]) != training.task.interface.inputs:
            raise InputError(
                f"{run.path} read other inputs than its config now selects; start a new run with --init"
            )
        training.set_checkpoint(checkpoint)
        is_done = training.done
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise damaged(run.path / "checkpoints", "checkpoint", error) from None
    if is_done and first_change(run.config(), {key: now[key] for key in (*BUDGETS, "target")}):
        raise InputError(
            f"{run.path} has met that budget, with {training.arena.steps:,} steps, "
            f"{training.seconds:.0f} s, {training.arena.episodes:,} episodes "
            f"and best_eval {score_text(training.gate.best_eval)}; give a larger total"
        )


@contextmanager
def _indexed(run: RunFolder, is_new: bool) -> Iterator[None]:
    """Keep `index.json` up to date. A run that was moved out of its logdir has none."""
    logdir = (run.path if is_new else run.path.resolve()).parent.parent
    if not is_new and not ((logdir / "index.json").exists() and os.access(logdir, os.W_OK)):
        yield
        return
    registry.update_index(logdir)
    try:
        yield
    finally:
        with suppress(OSError):  # on a full disk; the next run mends the index
            registry.update_index(logdir, leaving=run.path)


def _finish(
    run: RunFolder, training: Training, tensorboard: bool, observers: Sequence[Observer], bank: str
) -> Result:
    try:
        _iterate(run, training, tensorboard, observers)
        return conclude(run, training, bank)
    except RunError as error:
        run.mark_failed(str(error))
        kept = f" (the best model so far is kept in {run.best_file})" if run.best_file.exists() else ""
        raise type(error)(f"{error}{kept}") from error
    except OSError as error:
        if error.errno and error.filename is None:  # appending to a log names no file
            error.filename = str(run.path)
        raise


def _iterate(run: RunFolder, training: Training, tensorboard: bool, observers: Sequence[Observer]) -> None:
    schedule = training.config.checkpoint
    saved_at, improvements = time.monotonic(), 0
    with closing(MetricsLog(run.path, training.iteration, tensorboard)) as metrics, stop_requests() as stop:
        while True:
            if len(training.history) > improvements:
                run.save_best(training.best, training.history)
                improvements = len(training.history)
            interrupted = stop.is_set()
            stopping = training.done or interrupted
            if stopping or time.monotonic() - saved_at >= schedule.seconds:
                metrics.sync()
                run.save_checkpoint(training.iteration, training.get_checkpoint(), schedule.keep)
                saved_at = time.monotonic()
            if interrupted:
                raise KeyboardInterrupt
            if stopping:
                return
            row = training.advance()
            metrics.write(row)
            for observer in observers:
                observer(training, row)
