"""What a policy reads of the game."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from ai.learners.arena import Mirror
from ai.tasks.interface import Interface
from crossy import ENV_ID, FEATURES, Action, Rules, features

_PLACES = {name: index for index, name in enumerate(FEATURES)}
_MIRRORED_ACTIONS = np.array([Action.UP, Action.DOWN, Action.RIGHT, Action.LEFT, Action.WAIT])


class GameInterface(Interface):
    """The inputs are entries of the observation, by name."""

    env: str = ENV_ID
    actions: int = len(Action)
    rules: Rules

    @classmethod
    def describes(cls, stored: dict[str, Any]) -> bool:
        return "rules" in stored or stored.get("env") == ENV_ID

    @model_validator(mode="after")
    def _check(self) -> Self:
        if strange := set(self.inputs) - _PLACES.keys():
            raise ValueError(f"it reads {min(strange)!r}, which the game does not show")
        if self.actions != len(Action):
            raise ValueError("it lacks the game's actions")
        return self

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (len(FEATURES),)

    @cached_property
    def columns(self) -> np.ndarray:
        return np.array([_PLACES[name] for name in self.inputs], np.uint32)

    def read(self, observations: np.ndarray) -> np.ndarray:
        return observations.take(self.columns, axis=1)

    @property
    def family(self) -> str:
        return ENV_ID

    @property
    def rule_changes(self) -> dict[str, Any]:
        return self.rules.changes()

    def settings(self) -> dict[str, Any]:
        return {f"game.{name}": value for name, value in self.rule_changes.items()}

    def input_settings(self) -> dict[str, Any]:
        return {"inputs": self.inputs}

    @property
    def mirror(self) -> Mirror | None:
        """The game's left-right symmetry, if the mirror image of every input is an input too."""
        images = [features.mirror_image(name) for name in self.inputs]
        places = {name: index for index, name in enumerate(self.inputs)}
        if any(name not in places for name, _ in images):
            return None
        order, signs = [places[name] for name, _ in images], [sign for _, sign in images]
        return Mirror(np.array(order), np.array(signs, np.float32), _MIRRORED_ACTIONS)
