"""One episode, step by step: what the model saw, what it thought of each action, and what came of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ai.policies.fixed import Scripted
from ai.storage.files import write_csv
from ai.tasks.base import Task
from ai.tasks.gymnasium.task import Episode, GymTask
from ai.tasks.model import Model
from crossy import FEATURES, Game


def write_trace(path: Path, model: Model, task: Task, seed: int) -> None:
    """Write a CSV row for each step of map `seed`. Observations and values are those before the action."""
    game = task.game(seed)
    rows = list(_game_steps(model, task, game) if game else _gym_steps(model, task, seed))
    write_csv(path, list(rows[0]), (row.values() for row in rows))


def _perceived(model: Model, task: Task, names: tuple[str, ...], observation: np.ndarray) -> dict[str, Any]:
    values = (
        [None] * len(task.action_names) if isinstance(model.policy, Scripted) else model.values(observation)
    )
    row = {f"value_{name}": value for name, value in zip(task.action_names, values, strict=True)}
    return row | dict(zip(names, observation, strict=True))


def _game_steps(model: Model, task: Task, game: Game) -> Iterator[dict[str, Any]]:
    for step, action in enumerate(model.moves(game), 1):
        player = game.player
        before = {
            "step": step,
            "tick": int(player.tick),
            "row": int(player.row),
            "x_position": float(player.x),
        }
        seen = _perceived(model, task, FEATURES, game.observe())
        reward, score, end = game.step(action)
        after = {
            "action": task.action_names[action],
            "score": score,
            "end": task.end_names[end] if end else "",
        }
        terms = {f"reward_{name}": term for name, term in game.reward_terms().items()}
        yield before | after | {"reward": round(reward, 9)} | terms | seen


def _gym_steps(model: Model, task: Task, seed: int) -> Iterator[dict[str, Any]]:
    assert isinstance(task, GymTask)
    env, first = Episode(task).reset(seed), task.interface.first_action
    script = model.policy.moves(seed, task.step_limit, None) if isinstance(model.policy, Scripted) else None
    while not env.end:
        seen = _perceived(model, task, task.interface.inputs, env.observation)
        env.step(int(model.act(env.observation) - first if script is None else script[len(env.actions)]))
        after = {"step": len(env.actions), "action": env.actions[-1] + first, "reward": env.rewards[-1]}
        yield after | {"end": task.end_names[env.end] if env.end else ""} | seen
