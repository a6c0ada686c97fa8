"""What stands between a policy and its environment: the inputs that it reads, and the actions it gives."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from ai.learners.arena import Mirror
from ai.policies.actions import ActionSpace, Discrete
from crossy.errors import InputError
from crossy.schema import Schema

MAX_ACTIONS = 4096


class Interface(Schema):
    """A model's file holds its fields. This plain kind reads a whole flat observation."""

    env: str
    inputs: tuple[str, ...] = ()  # the name of each
    actions: int = Field(ge=1, le=MAX_ACTIONS)  # the policy's outputs
    first_action: int = 0

    @classmethod
    def describes(cls, stored: dict[str, Any]) -> bool:
        """Whether a model's stored fields are of this kind."""
        return True

    @property
    def action_space(self) -> ActionSpace:
        return Discrete(self.actions, self.first_action)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """Of one whole observation, as `Model.act` takes it."""
        return (len(self.inputs),)

    @property
    def observation_size(self) -> int:
        return math.prod(self.observation_shape)

    @cached_property
    def columns(self) -> np.ndarray:
        """Where the inputs are in a flat observation. Those of a user's function are not listed."""
        return np.arange(len(self.inputs), dtype=np.uint32)

    def read(self, observations: np.ndarray) -> np.ndarray:
        """From (batch, observation_size) to the policy's (batch, inputs)."""
        return observations

    @property
    def family(self) -> str:
        """Models move between environments of one family, where the spaces agree."""
        return self.env.rpartition(":")[2]

    @property
    def rule_changes(self) -> dict[str, Any]:
        """Where the rules differ from the default ones. Scores compare only under the same rules."""
        return {}

    def settings(self) -> dict[str, Any]:
        """The settings, by the names that --set takes, that make the environment which it was trained on."""
        return {}

    def input_settings(self) -> dict[str, Any]:
        """Those that decide what the policy reads, which a run that starts from the model keeps."""
        return {}

    @property
    def mirror(self) -> Mirror | None:
        """The environment's left-right symmetry, as it shows in these inputs."""
        return None

    def whole(self) -> "Interface":
        """The interface of a player that takes whole observations in the same environment."""
        return self

    def export_notes(self) -> dict[str, str]:
        """What an exported file says of its observations and rules, for people and programs that read it."""
        return {}

    def with_code(self, inputs: Any, source: object) -> "Interface":
        """Itself with the user's input functions at hand, which `inputs` must name again."""
        return self

    def check_fits(self, other: "Interface") -> None:
        """Refuse a model with this interface in the environment of `other`."""
        if self.family != other.family:
            raise InputError(f"the model was trained on {self.env}, not on {other.env}; use --env {self.env}")
        if (self.observation_size, self.action_space) != (other.observation_size, other.action_space):
            raise InputError(
                f"{other.env} has other observations or actions than the model knows; train anew"
            )
