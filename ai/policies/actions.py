"""Action spaces: how a policy's outputs become an environment's actions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Discrete:
    """A policy has one output for each action, and plays the highest."""

    size: int
    first: int = 0  # the number that the environment gives the first action

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(str(self.first + action) for action in range(self.size))

    def greedy(self, outputs: np.ndarray) -> np.ndarray:
        """From (..., size) outputs to actions as learners give them: counted from 0."""
        return outputs.argmax(axis=-1)

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        return actions + self.first


@dataclass(frozen=True)
class Continuous:
    """A policy has one output for each number of the action, in which -1 and 1 stand for the bounds.

    A number that lacks a bound on either side is the output itself, kept within the bound that it has.
    """

    low: tuple[float, ...]  # flat; infinite where there is no bound
    high: tuple[float, ...]
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return len(self.low)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.size)))

    def greedy(self, outputs: np.ndarray) -> np.ndarray:
        """From (..., size) outputs to actions as learners give them: the outputs as they are."""
        return outputs

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        """From (..., size) to (..., *shape), inside the bounds."""
        low, high, centre, radius = self._bounds
        inside = np.minimum(np.maximum(centre + radius * np.asarray(actions, np.float32), low), high)
        return inside.reshape(inside.shape[:-1] + self.shape)

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, ...]:
        """In float32, rounded inward, so that an action is inside a float64 space too."""
        exact = np.array([self.low, self.high])
        bounded = (abs(exact) < _UNBOUNDED).all(axis=0)
        low, high = exact.clip(-_UNBOUNDED, _UNBOUNDED).astype(np.float32)
        low = np.where(low < exact[0], np.nextafter(low, high), low)
        high = np.where(high > exact[1], np.nextafter(high, low), high)
        centre, radius = np.where(bounded, [(high + low) / 2, (high - low) / 2], np.array([[0], [1]], "f4"))
        return low, high, centre, radius


_UNBOUNDED = 1e30  # spaces often give the largest float32 in place of infinity
ActionSpace = Discrete | Continuous
