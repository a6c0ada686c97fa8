"""A model: a policy together with the environment, inputs and rules that it was trained on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ai.policies import kinds
from ai.policies.agent import Agent
from ai.policies.base import Policy
from ai.storage.archive import damaged, read_archive, write_archive
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.crossy.wrapped_interface import WrappedInterface
from ai.tasks.gymnasium.interface import GymInterface
from ai.tasks.interface import Interface
from crossy.errors import InputError

MAX_MODEL_BYTES = 256 << 20
_INTERFACES: tuple[type[Interface], ...] = (WrappedInterface, GameInterface, GymInterface)


def read_interface(stored: dict[str, Any]) -> Interface:
    return next(kind for kind in _INTERFACES if kind.describes(stored)).parse(stored, "field")


@dataclass(frozen=True, eq=False)
class Model:
    """A player. Fixed players and users' own agents are models too, with a policy that cannot be stored."""

    policy: Policy
    interface: Interface
    about: dict[str, Any] = field(default_factory=dict)  # how it came to be: algo, seed, steps, best_eval

    def values(self, observations: Any) -> np.ndarray:
        """The outputs for one observation or a batch. Of discrete actions, the highest is played."""
        batch, is_single = self._as_batch(observations)
        values = self.policy.values(self.interface.read(batch))
        return values[0] if is_single else values

    def act(self, observations: Any) -> Any:
        """The action for one observation, or the actions for a batch. Continuous ones are within bounds.

        With `frames=N`, an observation is the last N, oldest first, as `FrameStackObservation` gives them.
        """
        if isinstance(self.policy, Agent):
            batch, is_single = self._as_batch(observations)
            return self.policy.decide(batch.reshape(-1, *self.policy.observation_shape))[
                0 if is_single else ...
            ]
        space = self.interface.action_space
        return space.to_env(space.greedy(self.values(observations)))

    def _as_batch(self, observations: Any) -> tuple[np.ndarray, bool]:
        """A batch of flat observations, and whether just one was given."""
        observations, interface = np.asarray(observations, np.float32), self.interface
        shapes = (interface.observation_shape, (interface.observation_size,))
        if observations.shape not in shapes and observations.shape[1:] not in shapes:
            raise InputError(
                f"this model reads {interface.env}: it takes observations of the shape {shapes[0]}, "
                f"or a batch of them, but got the shape {observations.shape}"
            )
        return observations.reshape(-1, interface.observation_size), observations.shape in shapes

    def fitted(self, interface: Interface) -> "Model":
        """A player that fits any task, as it plays through `interface`."""
        policy = self.policy.fitted(interface.observation_shape, interface.action_space)
        return Model(policy, interface, self.about)

    def save(self, path: str | Path) -> None:
        if type(self.policy) not in kinds.KINDS.values():
            raise InputError(f"a {self.policy.kind} has no weights to save; save a trained model")
        data = {"policy": kinds.to_data(self.policy), "about": self.about}
        write_archive(Path(path).expanduser(), "model", data | self.interface.model_dump(mode="json"))

    @classmethod
    def read(cls, path: Path) -> "Model":
        data = read_archive(path, "model", MAX_MODEL_BYTES)
        try:
            policy, about = kinds.from_data(data.pop("policy")), dict(data.pop("about"))
            interface = read_interface(data)
            if (policy.inputs, policy.actions) != (len(interface.inputs), interface.actions):
                raise ValueError("its policy does not fit its inputs and actions")
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            raise damaged(path, "model", error) from None
        return cls(policy, interface, about)
