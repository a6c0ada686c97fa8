"""Playing a model on held-out maps."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ai.parallel.pool import Pool
from ai.policies.base import Policy
from ai.stats import mean_interval
from ai.storage.files import write_csv
from ai.storage.registry import LOGDIR
from ai.tasks.base import Task
from ai.tasks.kinds import task_kind
from ai.tasks.loading import FIXED_PLAYERS, load
from ai.tasks.model import Model
from ai.training import banks
from ai.training.config import parse_task_settings
from ai.training.layers import Flat, flatten, merge, refuse_named_code, section
from crossy.schema import whole_number


@dataclass(frozen=True)
class Evaluation:
    """One episode on each map; `ai.tasks.base.EPISODE_FIELDS` lists an episode's fields."""

    episodes: np.ndarray
    task: Task
    bank: str | None
    by_rules: dict[str, "Evaluation"] = field(default_factory=dict)  # of a mix: each set of rules on all maps

    @property
    def scores(self) -> np.ndarray:
        return self.episodes["score"]

    @property
    def map_scores(self) -> np.ndarray:
        """One for each map. Under a mix, a map's episodes are not independent, so it gets their mean."""
        return self.scores.reshape(len(self.by_rules) or 1, -1).mean(axis=0)

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def ci95(self) -> tuple[float, float]:
        return mean_interval(self.map_scores)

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
        return self.task.rule_changes

    def worst(self, count: int = 5) -> list[dict[str, Any]]:
        return [
            self._row(episode) for episode in self.episodes[np.argsort(self.scores, kind="stable")[:count]]
        ]

    def to_json(self) -> dict[str, Any]:
        names = ("mean", "ci95", "median", "quartiles", "survival", "score_per_step", "ends", "rules", "bank")
        lists: dict[str, Any] = {"worst": self.worst(), "maps": self.episodes["map"], "scores": self.scores}
        if self.by_rules:
            lists["by_rules"] = {name: one.mean for name, one in self.by_rules.items()}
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


def play_once(
    task: Task, policy: Policy, maps: np.ndarray, pool: Pool | None, bank: str | None
) -> Evaluation:
    """One episode on each map, and under a mix, on each map under each set of rules."""
    each = {name: play_once(variant, policy, maps, pool, bank) for name, variant in task.variants().items()}
    if not each:
        return Evaluation(task.play([policy], maps, pool)[0], task, bank)
    return Evaluation(
        np.concatenate([one.episodes for one in each.values()], dtype=task.episode_type), task, bank, each
    )


def prepare(
    model: Any,
    env: str | None = None,
    settings: Mapping[str, Any] | None = None,
    logdir: str | Path = LOGDIR,
    scene: Any = None,
    own_rules: bool = True,
) -> tuple[Model, Task]:
    """A model and the task to play it on: its own environment and rules, changed by `settings`.

    Without `own_rules`, the rules are the default ones, changed by `settings`.
    """
    flat = flatten(settings or {})
    model = load(model, logdir, inputs=flat.get("inputs"))
    refuse_named_code({"env": model.interface.env}, {"env": env}, "the model")
    env = env or model.interface.env
    model, flat = _take_player_settings(model, flat)
    reading = model.interface.input_settings()
    stored = {key: value for key, value in model.interface.settings().items() if own_rules or key in reading}
    kind = task_kind(env, merge(stored, flat))
    own = {key: value for key, value in stored.items() if key.partition(".")[0] in kind.Settings.model_fields}
    model, task = kind.for_model(model, env, parse_task_settings(kind, env, merge(own, flat)))
    return model, task if scene is None else task.from_scene(scene)


def prepare_alike(
    models: Sequence[Any],
    env: str | None = None,
    settings: Mapping[str, Any] | None = None,
    logdir: str | Path = LOGDIR,
) -> list[tuple[Model, Task]]:
    """Several players in one environment, under the default rules or those of `settings`.

    A fixed player's settings, such as `lookahead.rows`, reach that player alone.
    """
    flat = flatten(settings or {})
    players = [load(model, logdir, inputs=flat.get("inputs")) for model in models]
    if env is None:
        first = next((player for player in players if not player.policy.fits_any_task), players[0])
        refuse_named_code({"env": first.interface.env}, {}, "the model")
        env = first.interface.env
    prepared = []
    for player in players:
        others = set(FIXED_PLAYERS) - {player.policy.kind}
        own = {key: value for key, value in flat.items() if key.partition(".")[0] not in others}
        prepared.append(prepare(player, env, own, logdir, own_rules=False))
    return prepared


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
    model: Any,
    maps: int | Sequence[int] = 200,
    *,
    bank: str = "dev",
    env: str | None = None,
    settings: Mapping[str, Any] | None = None,
    scene: Any = None,
    endings: bool = False,
    workers: int | None = None,
    logdir: str | Path = LOGDIR,
) -> Evaluation:
    """Play a model once on each of the first `maps` maps of a bank, or on each map of a list.

    With `endings`, the episodes hold their last steps, where the task can record them.
    """
    listed = None if isinstance(maps, str) or not isinstance(maps, Iterable) else banks.listed(maps)
    seeds = banks.bank(bank, whole_number(str(maps))) if listed is None else listed
    model, task = prepare(model, env, settings, logdir, scene)
    task = task.recording_endings() if endings else task
    with Pool(workers) as pool, closing(task):
        return play_once(task, model.policy, seeds, pool, bank if listed is None else None)
