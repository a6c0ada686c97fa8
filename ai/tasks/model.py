"""A model: a policy together with the environment, inputs and rules that it was trained on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ai.policies import kinds
from ai.policies.base import Policy
from ai.storage.archive import damaged, read_archive, write_archive
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.gymnasium.interface import GymInterface
from ai.tasks.interface import Interface
from crossy.errors import InputError

MAX_MODEL_BYTES = 256 << 20
_INTERFACES: tuple[type[Interface], ...] = (GameInterface, GymInterface)


@dataclass(frozen=True, eq=False)
class Model:
    """A player. Fixed players and users' own agents are models too, with a policy that cannot be stored."""

    policy: Policy
    interface: Interface
    about: dict[str, Any] = field(default_factory=dict)  # how it came to be: algo, seed, steps, best_eval

    def values(self, observations: Any) -> np.ndarray:
        """The outputs for one observation or a batch. Of discrete actions, the highest is played."""
        observations, interface = np.asarray(observations, np.float32), self.interface
        shapes = (interface.observation_shape, (interface.observation_size,))
        is_single = observations.shape in shapes
        if not is_single and observations.shape[1:] not in shapes:
            raise InputError(
                f"this model reads {interface.env}: it takes observations of the shape {shapes[0]}, "
                f"or a batch of them, but got the shape {observations.shape}"
            )
        values = self.policy.values(interface.read(observations.reshape(-1, interface.observation_size)))
        return values[0] if is_single else values

    def act(self, observations: Any) -> Any:
        """The action for one observation, or the actions for a batch."""
        space = self.interface.action_space
        return space.to_env(space.greedy(self.values(observations)))

    def save(self, path: str | Path) -> None:
        data = {"policy": kinds.to_data(self.policy), "about": self.about}
        write_archive(Path(path).expanduser(), "model", data | self.interface.model_dump(mode="json"))

    @classmethod
    def read(cls, path: Path) -> "Model":
        data = read_archive(path, "model", MAX_MODEL_BYTES)
        try:
            policy, about = kinds.from_data(data.pop("policy")), dict(data.pop("about"))
            interface = next(kind for kind in _INTERFACES if kind.describes(data)).parse(data, "field")
            if (policy.inputs, policy.actions) != (len(interface.inputs), interface.actions):
                raise ValueError("its policy does not fit its inputs and actions")
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            raise damaged(path, "model", error) from None
        return cls(policy, interface, about)
