"""A run's closing test, and the summary that holds its result."""

import hashlib
import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import MISSING, dataclass, field, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import crossy
from ai.plugins import Plugin
from ai.storage.files import to_json, write_json
from ai.storage.folder import RunFolder
from ai.storage.migrations import FORMAT
from ai.tasks.loading import load
from ai.tasks.model import Model
from ai.training import banks
from ai.training.evaluation import play_once
from ai.training.loop import Training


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
    # Summaries of earlier releases lack the fields that have a default.
    bank: str = "test"  # of the test maps; a benchmark may ask for `dev`
    policy: dict[str, Any] | None = None  # the saved policy's kind, hidden_nodes and links
    test_by_rules: dict[str, float] | None = None  # the mean by each set of rules in a mix
    improved: bool | None = None  # whether any validation beat the first
    start_eval: float | None = None  # the validation mean of the model that it started from
    inputs: Sequence[Plugin] = field(default=(), repr=False, compare=False)  # the user's, for `model`

    @property
    def model(self) -> Model:
        return load(self.run, inputs=self.inputs)

    def to_json(self) -> dict[str, Any]:
        return {"run": self.run} | {one.name: getattr(self, one.name) for one in _STORED}

    @classmethod
    def read(cls, run: RunFolder) -> "Result | None":
        """The result that the run last finished with."""
        summary = run.summary() or {}
        if summary.get("state") != "finished":
            return None
        if missing := [one.name for one in _STORED if one.default is MISSING and one.name not in summary]:
            raise crossy.InputError(f"{run.summary_file} lacks {missing[0]}; resume the run to write it anew")
        return cls(run.path, **{one.name: summary[one.name] for one in _STORED if one.name in summary})

    @classmethod
    def read_if_whole(cls, run: RunFolder) -> "Result | None":
        """The same, unless `config.json` has changed since or a file is to be written anew."""
        with suppress(crossy.InputError):
            if (run.summary() or {}).get("config_digest") == _digest(run) and run.history():
                Model.read(run.best_file)
                return cls.read(run)
        return None


_STORED = [one for one in fields(Result) if one.name not in ("run", "inputs")]


def conclude(run: RunFolder, training: Training, bank: str) -> Result:
    """Play the saved model once on maps that had no part in choosing it, and write the summary."""
    config, task = training.config, training.gate.task
    maps = banks.bank(bank, config.eval.test_maps)
    test = play_once(task, training.best.policy, maps, training.gate.pool, bank)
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
        bank=bank,
        policy=training.best.policy.size(),
        test_by_rules={name: one.mean for name, one in test.by_rules.items()},
        improved=training.improved,
        start_eval=training.history[0]["best_eval"] if config.run.init else None,
        inputs=config.task_settings.plugins,
    )
    summary = {name: value for name, value in result.to_json().items() if name != "run"}
    details = {
        "tested_model": run.snapshot_name(training.history[-1]),  # `best.npz` moves on if the run is extended
        "test_ends": test.ends,
        "config_digest": _digest(run),
        "versions": _versions(),
    }
    write_json(run.summary_file, {"format": FORMAT, "state": "finished"} | summary | details)
    return result


def _digest(run: RunFolder) -> str:
    return hashlib.sha256(to_json(run.config()).encode()).hexdigest()[:16]


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "gymnasium")}
    machine = {"python": platform.python_version(), "machine": platform.machine()}
    return {"crossy": crossy.__version__} | libraries | machine
