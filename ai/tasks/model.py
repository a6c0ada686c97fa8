"""A model: a policy together with the environment, inputs and rules that it was trained on."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from ai.policies import kinds
from ai.policies.base import Policy
from ai.policies.fixed import Scripted
from ai.storage.archive import damaged, read_archive, write_archive
from crossy import ENV_ID, FEATURES, Action, Game, InputError, Rules
from crossy.schema import Schema

MAX_MODEL_BYTES = 256 << 20
MAX_ACTIONS = 4096


class Interface(Schema):
    """What a policy reads and how its actions are numbered."""

    env: str = ENV_ID
    inputs: tuple[str, ...] = ()  # on the game, names from FEATURES; elsewhere, the whole flat observation
    actions: int = Field(default=len(Action), ge=1, le=MAX_ACTIONS)
    first_action: int = 0
    rules: Rules | None = None  # on the game

    @cached_property
    def columns(self) -> np.ndarray:
        """Where the inputs are in an observation."""
        if self.env != ENV_ID:
            return np.arange(len(self.inputs), dtype=np.uint32)
        return np.array([FEATURES.index(name) for name in self.inputs], np.uint32)

    @property
    def observation_size(self) -> int:
        return len(FEATURES if self.env == ENV_ID else self.inputs)


@dataclass(frozen=True, eq=False)
class Model:
    policy: Policy
    interface: Interface
    about: dict[str, Any] = field(default_factory=dict)  # how it came to be: algo, seed, steps, best_eval

    def values(self, observations: Any) -> np.ndarray:
        """A value for each action, for one observation or a batch. The highest is played."""
        observations, size = np.asarray(observations, np.float32), self.interface.observation_size
        if observations.ndim not in (1, 2) or observations.shape[-1] != size:
            raise InputError(
                f"this model reads {self.interface.env}: it takes flat observations of {size} numbers, "
                f"or a batch of them, but got the shape {observations.shape}"
            )
        values = self.policy.values(np.atleast_2d(observations).take(self.interface.columns, axis=1))
        return values if observations.ndim == 2 else values[0]

    def act(self, observations: Any) -> Any:
        """The action for one observation, or the actions for a batch."""
        return self.values(observations).argmax(axis=-1) + self.interface.first_action

    def moves(self, game: Game) -> Any:
        """Yield the action for each step of `game`, which the caller plays, exactly as a rollout picks it."""
        if isinstance(self.policy, Scripted):
            script = iter(self.policy.moves(int(game.player.map), game.rules.step_limit, game).tolist())
        else:
            script = iter(lambda: int(self.act(game.observe())), None)
        while not game.player.end:
            yield next(script)

    def save(self, path: str | Path) -> None:
        data = {"policy": kinds.to_data(self.policy), "about": self.about}
        write_archive(Path(path), "model", data | self.interface.model_dump(mode="json"))

    @classmethod
    def read(cls, path: Path) -> "Model":
        data = read_archive(path, "model", MAX_MODEL_BYTES)
        try:
            policy, about = kinds.from_data(data.pop("policy")), dict(data.pop("about"))
            interface = Interface.parse(data, "field")
            if interface.env == ENV_ID and (strange := set(interface.inputs) - set(FEATURES)):
                raise ValueError(f"it reads {min(strange)!r}, which the game does not show")
            if (policy.inputs, policy.actions) != (len(interface.columns), interface.actions):
                raise ValueError("its policy does not fit its inputs and actions")
            if interface.env == ENV_ID and (interface.rules is None or interface.actions != len(Action)):
                raise ValueError("it lacks the game's rules or actions")
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            raise damaged(path, "model", error) from None
        return cls(policy, interface, about)
