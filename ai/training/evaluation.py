"""Playing a model on held-out maps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ai.parallel.pool import Pool
from ai.plugins import names_code
from ai.policies.fixed import Planner, Random
from ai.stats import mean_interval
from ai.storage.files import write_csv
from ai.storage.registry import LOGDIR
from ai.tasks.base import Task
from ai.tasks.crossy.task import GameTask
from ai.tasks.gymnasium.task import GymTask
from ai.tasks.loading import load
from ai.tasks.model import Interface, Model
from ai.training import banks
from ai.training.config import flatten, is_game, merge, section
from ai.training.metrics import end_counts
from crossy import ENV_ID, InputError, Rules
from crossy.errors import unknown
from crossy.game import check_seed
from crossy.planner import PlannerSettings
from crossy.schema import whole_number


@dataclass(frozen=True)
class Evaluation:
    """One episode on each map; `ai.tasks.base.episode_type` lists an episode's fields."""

    episodes: np.ndarray
    task: Task
    bank: str | None

    @property
    def scores(self) -> np.ndarray:
        return self.episodes["score"]

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def ci95(self) -> tuple[float, float]:
        return mean_interval(self.scores)

    @property
    def sd(self) -> float:
        return float(self.scores.std(ddof=1)) if len(self.scores) > 1 else np.nan

    @property
    def quartiles(self) -> list[float]:
        return np.percentile(self.scores, [25, 50, 75]).tolist()

    @property
    def median(self) -> float:
        return self.quartiles[1]

    @property
    def ends(self) -> dict[str, int]:
        return end_counts(self.episodes, self.task)

    @property
    def survival(self) -> float:
        """The share of episodes that reached the step limit."""
        return self.ends[self.task.end_names[-1]] / len(self.episodes)

    @property
    def score_per_step(self) -> float:
        return float(self.scores.sum() / self.episodes["steps"].sum())

    @property
    def rules(self) -> dict[str, Any]:
        """Where the rules differ from the default ones."""
        return self.task.interface.rules.changes() if self.task.interface.rules else {}

    def worst(self, count: int = 5) -> list[dict[str, Any]]:
        return [
            self._row(episode) for episode in self.episodes[np.argsort(self.scores, kind="stable")[:count]]
        ]

    def to_json(self) -> dict[str, Any]:
        names = ("mean", "ci95", "median", "quartiles", "survival", "score_per_step", "ends", "rules", "bank")
        lists = {"worst": self.worst(), "maps": self.episodes["map"], "scores": self.scores}
        return {"env": self.task.interface.env} | {name: getattr(self, name) for name in names} | lists

    def write_csv(self, path: Path) -> None:
        """A row for each map."""
        write_csv(path, list(self._row(self.episodes[0])), (self._row(one).values() for one in self.episodes))

    def _row(self, episode: Any) -> dict[str, Any]:
        score = float(episode["score"])
        row = {
            "map": int(episode["map"]),
            "score": int(score) if score.is_integer() else score,
            "return": round(float(episode["reward"]), 6),
            "steps": int(episode["steps"]),
            "end": self.task.end_names[episode["end"]],
        }
        return row | ({"end_lane": self.task.lane_names[episode["end_lane"]]} if self.task.lane_names else {})


def check_fits(model: Model, interface: Interface) -> None:
    """Refuse a model in an environment other than its own."""
    own = model.interface
    if own.env.rpartition(":")[2] != interface.env.rpartition(":")[2]:
        raise InputError(f"the model was trained on {own.env}, not on {interface.env}; use --env {own.env}")
    shapes = [(one.observation_size, one.actions, one.first_action) for one in (own, interface)]
    if shapes[0] != shapes[1]:
        raise InputError(
            f"{interface.env} has other observations or actions than the model knows; train anew"
        )


def prepare(
    model: str | Path | Model,
    env: str | None = None,
    settings: Mapping[str, Any] | None = None,
    logdir: str | Path = LOGDIR,
) -> tuple[Model, Task]:
    """A model and the task to play it on: its own environment and rules, changed by `settings`."""
    model, flat = load(model, logdir), flatten(settings or {})
    if env is None and names_code(model.interface.env):
        raise InputError(
            f"the model names code, which no file may run; if you trust it, add --env {model.interface.env!r}"
        )
    env = env or model.interface.env
    if isinstance(model.policy, Planner):
        flat = {f"planner.{key}" if key in PlannerSettings.model_fields else key: flat[key] for key in flat}
        own = PlannerSettings.parse(dict(model.policy.settings) | section(flat, "planner"), prefix="planner.")
        model = replace(model, policy=replace(model.policy, settings=own))
        flat = {key: value for key, value in flat.items() if not key.startswith("planner.")}
    if not is_game(env):
        if flat:
            raise InputError(f"the setting {min(flat)} does not apply to {env}; leave it out")
        task = GymTask.of(env)
        if isinstance(model.policy, Random):
            policy = Random(len(task.interface.inputs), task.interface.actions, model.policy.stream)
            model = replace(model, policy=policy, interface=task.interface)
        check_fits(model, task.interface)
        return model, task
    check_fits(model, Interface(env=ENV_ID))
    for key in flat:
        if not key.startswith("game."):
            raise unknown("setting", key, [f"game.{name}" for name in Rules.model_fields])
    stored = flatten({"game": (model.interface.rules or Rules()).changes()})
    rules = Rules.parse(section(merge(stored, flat), "game"), prefix="game.")
    return model, GameTask(Interface(inputs=model.interface.inputs, rules=rules), None)


def evaluate(
    model: str | Path | Model,
    maps: int | Sequence[int] = 200,
    *,
    bank: str = "dev",
    env: str | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    logdir: str | Path = LOGDIR,
) -> Evaluation:
    """Play a model once on each of the first `maps` maps of a bank, or on each map of a list."""
    listed = not isinstance(maps, str) and isinstance(maps, Iterable)
    if listed:
        seeds = np.array([check_seed(seed) for seed in maps])  # type: ignore[union-attr]
    else:
        seeds = banks.bank(bank, whole_number(str(maps)))
    if not len(seeds):
        raise InputError("the list of maps is empty; give at least one")
    model, task = prepare(model, env, settings, logdir)
    with Pool(workers) as pool:
        return Evaluation(task.play([model.policy], seeds, pool)[0], task, None if listed else bank)
