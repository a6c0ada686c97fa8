"""The players that learn nothing and give scores a scale: random, forward, reflex and planner."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ai.policies.base import Policy, Program
from ai.policies.forward import Form
from ai.policies.network import Network
from crossy import Action, Game, InputError, Rules
from crossy.features import FEATURES
from crossy.planner import PlannerSettings, plan

REFLEX_INPUTS = tuple(name for name in FEATURES if name.startswith(("survives_", "blocked_")))


@dataclass(frozen=True, eq=False)
class Script(Policy):
    """The actions of one episode, in order."""

    kind = "script"
    moves: np.ndarray

    def program(self) -> Program:
        return Program(np.concatenate([[Form.SCRIPT], self.moves]), np.zeros(0), self.actions)

    def is_sound(self) -> bool:
        return False  # never stored


@dataclass(frozen=True, eq=False)
class Scripted(Policy):
    """A player that reads no observation, and decides a whole episode from its map."""

    @abstractmethod
    def moves(self, seed: int, steps: int, game: Game | None) -> np.ndarray:
        """Its actions on map `seed`, where `game` stands ready if the task is the game."""

    def program(self) -> Program:
        raise InputError(f"{self.kind} plays from the map, not from observations; give a trained model")

    def is_sound(self) -> bool:
        return False


@dataclass(frozen=True, eq=False)
class Random(Scripted):
    """Plays every action with equal odds. On a map, its moves follow from the map and its `stream`."""

    kind = "random"
    stream: int = 0

    def is_sound(self) -> bool:
        return all(type(number) is int and number >= 0 for number in (self.inputs, self.actions, self.stream))

    def moves(self, seed: int, steps: int, game: Game | None) -> np.ndarray:
        return np.random.default_rng([seed, self.stream]).integers(self.actions, size=steps)

    def values(self, inputs: np.ndarray) -> np.ndarray:
        return self._generator.random((len(inputs), self.actions), np.float32)

    @cached_property
    def _generator(self) -> np.random.Generator:
        return np.random.default_rng()


@dataclass(frozen=True, eq=False)
class Planner(Scripted):
    kind = "planner"
    settings: PlannerSettings = field(default_factory=PlannerSettings)

    def moves(self, seed: int, steps: int, game: Game | None) -> np.ndarray:
        return np.array(plan(game or Game(Rules(), seed), self.settings.width, self.settings.depth))


def _by_priority(order: list[Action], inputs: tuple[str, ...]) -> Network:
    """Plays the first action of `order` that its inputs show to be neither fatal nor blocked."""
    layer = np.zeros((len(inputs) + 1, len(Action)))
    layer[-1, order] = np.arange(len(order), 0, -1)
    for row, name in enumerate(inputs):
        flag, action = name.split("_")
        layer[row, Action[action.upper()]] = 10 if flag == "survives" else -10
        layer[-1, Action[action.upper()]] -= 10 * (flag == "survives")
    return Network.from_layers([layer])


def forward() -> Network:
    return _by_priority([Action.UP], ())


def reflex() -> Network:
    return _by_priority([Action.UP, Action.LEFT, Action.RIGHT, Action.WAIT, Action.DOWN], REFLEX_INPUTS)
