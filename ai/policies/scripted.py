"""Players that read no observation, and decide a whole episode before it starts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ai.policies.base import Policy, Program
from ai.policies.forms import Form
from crossy.errors import InputError


@dataclass(frozen=True, eq=False)
class Script(Policy):
    """The discrete actions of one episode, in order."""

    kind = "script"
    moves: np.ndarray

    def program(self) -> Program:
        return Program(np.concatenate([[Form.SCRIPT], self.moves]), np.zeros(0), self.actions)


@dataclass(frozen=True, eq=False)
class Scripted(Policy):
    """The task works out its moves on each map: see `Task.run_player`."""

    compiles = False

    def program(self) -> Program:
        raise InputError(f"{self.kind} plays from the map, not from observations; give a trained model")


@dataclass(frozen=True, eq=False)
class Random(Scripted):
    """Plays every action with equal probability. On a map, its moves follow from the map and its `stream`."""

    kind = "random"
    fits_any_task = True
    stream: int = 0

    def is_sound(self) -> bool:
        return all(type(number) is int and number >= 0 for number in (self.inputs, self.actions, self.stream))

    def rng(self, seed: int) -> np.random.Generator:
        """The source of its moves on map `seed`."""
        return np.random.default_rng([seed, self.stream])

    def moves(self, seed: int, steps: int) -> np.ndarray:
        return self.rng(seed).integers(self.actions, size=steps)

    def values(self, inputs: np.ndarray) -> np.ndarray:
        return 2 * self._unseeded.random((len(inputs), self.actions), np.float32) - 1

    @cached_property
    def _unseeded(self) -> np.random.Generator:
        return np.random.default_rng()
