"""What all policies share, and how many of them are packed for compiled code."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ai.errors import Diverged
from ai.policies.actions import ActionSpace
from ai.policies.forms import PADDING, Activation

ACTIVATIONS = tuple(activation.name.lower() for activation in Activation)


class Program(NamedTuple):
    code: np.ndarray  # int32
    weights: np.ndarray  # float32
    slots: int  # how many numbers it works in, its inputs among them


@dataclass(frozen=True)
class Programs:
    """Policies with the same inputs and actions, end to end in a few arrays."""

    code: np.ndarray
    weights: np.ndarray
    code_starts: np.ndarray  # one more than there are policies
    weight_starts: np.ndarray
    slots: int
    actions: int

    @classmethod
    def pack(cls, policies: Sequence["Policy"]) -> "Programs":
        codes, weights, slots = zip(*(policy.program() for policy in policies), strict=True)
        padding = np.zeros(PADDING)
        joined = np.concatenate([*weights, padding], dtype=np.float32)
        if not np.isfinite(joined).all():
            raise Diverged("the learner diverged: a policy's weights are not finite; lower its step size")
        code_starts, weight_starts = (np.cumsum([0, *map(len, parts)]) for parts in (codes, weights))
        code = np.concatenate(codes, dtype=np.int32)
        return cls(code, joined, code_starts, weight_starts, max(slots) + PADDING, policies[0].actions)

    def values(self, index: int, inputs: np.ndarray, step: int = 0) -> np.ndarray:
        """The action values of one policy for a (batch, inputs) array."""
        return self.values_of(np.full(len(inputs), index), inputs, step)

    def values_of(self, who: np.ndarray, inputs: np.ndarray, step: int = 0) -> np.ndarray:
        """The action values of policy `who[i]` for `inputs[i]`. `who` is int64, and must be in range."""
        from ai.policies.forward import run_programs  # loads Numba, so only when it is needed

        out = np.empty((len(inputs), self.actions), np.float32)
        slots = np.empty(max(self.slots, inputs.shape[1]), np.float32)
        inputs = np.require(inputs, np.float32, ["C", "W"])
        run_programs(
            self.code, self.weights, self.code_starts, self.weight_starts, who, inputs, step, slots, out
        )
        return out


@dataclass(frozen=True, eq=False)
class Policy(ABC):
    """Maps inputs to a value for each action, and plays the highest. Its fields are all that is stored."""

    kind: ClassVar[str]
    compiles: ClassVar[bool] = True  # whether it has a program
    fits_any_task: ClassVar[bool] = False  # if so, it takes its sizes from the task that it is to play
    inputs: int
    actions: int

    @abstractmethod
    def program(self) -> Program:
        """The policy as `ai.policies.forward` runs it."""

    def is_sound(self) -> bool:
        """Whether the fields, which may come from a file, make a program that is safe to run."""
        return False

    def fitted(self, observation_shape: tuple[int, ...], space: ActionSpace) -> Self:
        """If it `fits_any_task`: itself, for these observations and actions."""
        return replace(self, inputs=math.prod(observation_shape), actions=space.size)

    def size(self) -> dict[str, Any]:
        """Its kind, and how many hidden nodes and links (weights, biases included) it has."""
        hidden, weights = (
            getattr(self, "hidden", 0),
            getattr(self, "parameters", getattr(self, "weights", ())),
        )
        return {"kind": self.kind, "hidden_nodes": int(np.sum(hidden)), "links": len(weights)}

    def values(self, inputs: np.ndarray) -> np.ndarray:
        """(batch, inputs) to (batch, actions)."""
        return self._packed.values(0, inputs)

    def act(self, inputs: np.ndarray) -> np.ndarray:
        return self.values(inputs).argmax(axis=1)

    @cached_property
    def _packed(self) -> Programs:
        return Programs.pack([self])


def is_vector(array: Any, dtype: type, length: int | None = None) -> bool:
    """Whether `array` is a finite one-dimensional array of that type and length."""
    shaped = isinstance(array, np.ndarray) and array.ndim == 1 and length in (None, len(array))
    return shaped and array.dtype == dtype and bool(np.isfinite(array).all())
