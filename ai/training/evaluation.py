"""Playing a model on held-out maps."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ai.parallel.pool import Pool
from ai.stats import mean_interval
from ai.storage.files import write_csv
from ai.storage.registry import LOGDIR
from ai.tasks.base import Task
from ai.tasks.kinds import task_kind
from ai.tasks.loading import load
from ai.tasks.model import Model
from ai.training import banks
from ai.training.config import parse_task_settings
from ai.training.layers import Flat, flatten, merge, refuse_named_code, section
from crossy.errors import InputError
from crossy.game import check_seed
from crossy.schema import whole_number


@dataclass(frozen=True)
class Evaluation:
    """One episode on each map; `ai.tasks.base.EPISODE_FIELDS` lists an episode's fields."""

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
        return self.task.end_counts(self.episodes)

    @property
    def survival(self) -> float:
        """The share of episodes that reached the step limit."""
        return float((self.episodes["end"] == self.task.limit_end).mean())

    @property
    def score_per_step(self) -> float:
        return float(self.scores.sum() / self.episodes["steps"].sum())

    @property
    def rules(self) -> dict[str, Any]:
        """Where the rules differ from the default ones."""
        return self.task.interface.rule_changes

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
        return row | self.task.episode_details(episode)


def prepare(
    model: str | Path | Model,
    env: str | None = None,
    settings: Mapping[str, Any] | None = None,
    logdir: str | Path = LOGDIR,
) -> tuple[Model, Task]:
    """A model and the task to play it on: its own environment and rules, changed by `settings`."""
    model, flat = load(model, logdir), flatten(settings or {})
    refuse_named_code({"env": model.interface.env}, {"env": env}, "the model")
    env = env or model.interface.env
    model, flat = _take_player_settings(model, flat)
    kind = task_kind(env, merge(model.interface.settings(), flat))
    own = {
        key: value
        for key, value in model.interface.settings().items()
        if key.partition(".")[0] in kind.Settings.model_fields
    }
    return kind.for_model(model, env, parse_task_settings(kind, env, merge(own, flat)))


def _take_player_settings(model: Model, flat: Flat) -> tuple[Model, Flat]:
    """Apply the settings of a fixed player that has some, such as `planner.width`. Return the others too."""
    policy: Any = model.policy
    if not hasattr(policy, "settings"):
        return model, flat
    schema, prefix = type(policy.settings), f"{policy.kind}."
    flat = {prefix + key if key in schema.model_fields else key: value for key, value in flat.items()}
    own = schema.parse(dict(policy.settings) | section(flat, policy.kind), prefix=prefix)
    rest = {key: value for key, value in flat.items() if not key.startswith(prefix)}
    return replace(model, policy=replace(policy, settings=own)), rest


def write_trace(path: Path, model: Model, task: Task, seed: int) -> None:
    """Write a CSV row for each step of map `seed`. Observations and values are those before the action."""
    with closing(task):
        rows = list(task.trace(model, seed))
    write_csv(path, list(rows[0]), (row.values() for row in rows))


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
    with Pool(workers) as pool, closing(task):
        return Evaluation(task.play([model.policy], seeds, pool)[0], task, None if listed else bank)
