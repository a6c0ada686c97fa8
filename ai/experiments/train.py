"""Training with a folder: logs, checkpoints, resuming and the closing test."""

import hashlib
import logging
import os
import platform
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import crossy
from ai.errors import Interrupted, RunError
from ai.experiments.signals import stop_requests
from ai.parallel.pool import Pool, open_pool
from ai.storage import registry
from ai.storage.files import output_folder, to_json, write_json
from ai.storage.folder import RunFolder, exclusive, new_folder
from ai.storage.metrics import MetricsLog
from ai.storage.migrations import FORMAT
from ai.tasks.loading import load
from ai.tasks.model import Model
from ai.training.banks import bank
from ai.training.config import Config
from ai.training.evaluation import Evaluation
from ai.training.layers import flatten, option_for, read_config
from ai.training.loop import Training
from ai.training.starts import configure_new, configure_resumed, read_layers, restore_checkpoint

log = logging.getLogger("crossy")
Observer = Callable[[Training, Mapping[str, float]], None]  # is shown each row; must change nothing


@dataclass(frozen=True)
class Result:
    """How a run ended. `summary.json` holds the same, with the versions used."""

    run: Path
    algo: str
    env: str
    seed: int
    steps: int
    episodes: int
    iterations: int
    seconds: float
    best_eval: float  # the highest validation mean: a selected maximum
    test_score: float  # the saved model's mean on the test maps
    test_ci95: Sequence[float]
    test_sd: float
    test_maps: int
    survival: float  # share of test episodes that reached the step limit
    score_per_step: float
    lucky_episode: float | None  # the best single training episode; luck, not skill
    rules: dict[str, Any]  # where they differ from the default ones
    reached_target: bool | None

    @property
    def model(self) -> Model:
        return load(self.run)

    @classmethod
    def read(cls, run: RunFolder) -> "Result | None":
        """The result of a run that has finished."""
        summary = run.summary() or {}
        if summary.get("state") != "finished":
            return None
        if missing := [field.name for field in fields(cls)[1:] if field.name not in summary]:
            raise crossy.InputError(f"{run.summary_file} lacks {missing[0]}; resume the run to write it anew")
        return cls(run.path, *(summary[field.name] for field in fields(cls)[1:]))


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
    `game={"preset": "hard"}`. They override `config`, a JSON file or a dict.
    """
    given = flatten(settings or {}) | flatten(
        {key: value for key, value in more.items() if value is not None}
    )
    given |= {} if algo is None else {"algo": algo}
    if resume is not None:
        run = registry.find_run(resume, logdir)
        resolved = configure_resumed(run, [read_config(config, given), given])
        if not os.access(run.path, os.W_OK):
            raise crossy.InputError(f"{run.path} is read-only; resume a copy of it")
        with exclusive(run.path), open_pool(workers, cluster) as pool:
            home = run.path.resolve().parent.parent
            is_indexed = (home / "index.json").exists() and os.access(home, os.W_OK)
            return continue_run(run, resolved, pool, tensorboard, observers, home if is_indexed else None)
    resolved, init = configure_new(read_layers(config, given), logdir)
    parent = output_folder(output_folder(logdir) / resolved.label)
    with open_pool(workers, cluster) as pool, ExitStack() as held:
        training = Training(resolved, pool, init)
        with stop_requests() as stop:  # so that Ctrl-C leaves no folder that cannot be resumed
            run = RunFolder(new_folder(parent, resolved.run.name))
            held.enter_context(exclusive(run.path))
            if init is not None:
                init.save(run.init_file)
            write_json(run.config_file, resolved.to_json())
            registry.mark_latest(run.path)
        if stop.is_set():
            raise _interrupted(run, resolved)
        return _conduct(run, training, tensorboard, observers, parent.parent)


def continue_run(
    run: RunFolder,
    config: Config,
    pool: Pool,
    tensorboard: bool = True,
    observers: Sequence[Observer] = (),
    logdir: Path | None = None,
) -> Result:
    """Take a folder, which the caller holds, from its last checkpoint or from nothing to the end."""
    if result := _whole_result(run, config):
        log.info("%s had finished already; give it a larger budget to train it further", run.path)
        return result
    training = Training(config, pool, Model.read(run.init_file) if config.run.init else None)
    if checkpoint := run.last_checkpoint():
        restore_checkpoint(run, training, checkpoint)
        log.info("Resuming %s after %s steps", run.path, f"{training.arena.steps:,}")
    elif run.summary_file.exists() and Result.read(run):  # starting again would overwrite its model
        raise crossy.InputError(f"{run.path} has no checkpoint left; start a new run with --init {run.path}")
    elif run.best_file.exists():
        log.info("%s has no checkpoint, so it starts again", run.path)
    del checkpoint  # it may hold a second copy of a replay buffer
    run.rewind(training.iteration)
    write_json(run.config_file, config.to_json())
    return _conduct(run, training, tensorboard, observers, logdir)


def _whole_result(run: RunFolder, config: Config) -> Result | None:
    """The result of a run that finished with these settings, unless a file is to be written anew."""
    with suppress(crossy.InputError):
        if (run.summary() or {}).get("config_digest") == _digest(config) and run.history():
            Model.read(run.best_file)
            return Result.read(run)
    return None


def _digest(config: Config) -> str:
    return hashlib.sha256(to_json(config.to_json()).encode()).hexdigest()[:16]


def _conduct(
    run: RunFolder, training: Training, tensorboard: bool, observers: Sequence[Observer], logdir: Path | None
) -> Result:
    try:
        if logdir is not None:
            registry.update_index(logdir, run.path)
        _iterate(run, training, tensorboard, observers)
        return _test(run, training)
    except KeyboardInterrupt:
        raise _interrupted(run, training.config) from None
    except RunError as error:
        write_json(run.summary_file, {"format": FORMAT, "state": "failed", "error": str(error)})
        kept = f" (the best model so far is kept in {run.best_file})" if run.best_file.exists() else ""
        raise type(error)(f"{error}{kept}") from error
    except OSError as error:
        if error.errno and error.filename is None:  # appending to a log names no file
            error.filename = str(run.path)
        raise
    finally:
        if logdir is not None:
            with suppress(OSError):  # on a full disk; the next run mends the index
                registry.update_index(logdir, run.path, None if run.summary_file.exists() else "interrupted")


def _interrupted(run: RunFolder, config: Config) -> Interrupted:
    return Interrupted(f"Interrupted. Go on with: {resume_command(run, config)}")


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


def _test(run: RunFolder, training: Training) -> Result:
    config, task = training.config, training.gate.task
    played = task.play([training.best.policy], bank("test", config.eval.test_maps), training.gate.pool)
    test = Evaluation(played[0], task, "test")
    result = Result(
        run=run.path,
        algo=config.run.algo,
        env=config.run.env,
        seed=config.run.seed,
        steps=training.arena.steps,
        episodes=training.arena.episodes,
        iterations=training.iteration,
        seconds=round(training.seconds, 3),
        best_eval=training.gate.best_eval,
        test_score=test.mean,
        test_ci95=list(test.ci95),
        test_sd=test.sd,
        test_maps=config.eval.test_maps,
        survival=test.survival,
        score_per_step=test.score_per_step,
        lucky_episode=training.luck if training.arena.episodes else None,
        rules=test.rules,
        reached_target=None if config.run.target is None else training.reached_target,
    )
    summary = {name: value for name, value in asdict(result).items() if name != "run"}
    details = {"test_ends": test.ends, "config_digest": _digest(config), "versions": _versions()}
    write_json(run.summary_file, {"format": FORMAT, "state": "finished"} | summary | details)
    return result


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "gymnasium")}
    machine = {"python": platform.python_version(), "machine": platform.machine()}
    return {"crossy": crossy.__version__} | libraries | machine


def resume_command(run: RunFolder, config: Config) -> str:
    """The command that goes on with a run. It repeats the names of the user's own code."""
    if any(plugin.given is not None for plugin in config.plugins.values()):  # no command can name these
        return f"ai.train({', '.join(f'{key}=...' for key in config.code)}, resume={str(run.path)!r})"
    code = (word for key, value in config.code.items() for word in option_for(key, value))
    return shlex.join(["crossy", "train", "--resume", str(run.path), *code])
