"""What a learner is given to learn from: its arena, a view of the task that hands out training maps only.

All that is played in an arena counts against the budget. The trainer's arena has every interface
below. A learner names the one that it needs, so that a test can fake it in a few lines.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from ai.policies.actions import ActionSpace
from ai.policies.base import Policy

Item = TypeVar("Item")
Result = TypeVar("Result")


class Mirror(NamedTuple):
    """A task's left-right symmetry: entry i of the mirror image is `signs[i] * entry[inputs[i]]`."""

    inputs: np.ndarray
    signs: np.ndarray
    actions: np.ndarray


class Arena(Protocol):
    """The sizes that a policy must have."""

    inputs: int
    actions: int  # a policy's outputs: the count of discrete actions, or of numbers in a continuous one
    action_space: ActionSpace
    mirror: Mirror | None


class Outcomes(NamedTuple):
    """Of (policies, moments) trials."""

    rewards: np.ndarray  # summed over the trial
    terminated: np.ndarray  # whether the episode ended within it
    steps: np.ndarray


class Trials(Protocol):
    """Short episodes that start from moments of earlier, whole ones."""

    def scout(self, policy: Policy, maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Play whole episodes and remember moments of them. Return them, and a sample of their inputs."""

    def draw(self, count: int, drills: float) -> None:
        """Choose the moments to play from. The share `drills` of them come shortly before a termination."""

    def play(self, policies: Sequence[Policy]) -> Outcomes:
        """Play every policy from each of the moments that were last drawn."""


class EpisodeArena(Arena, Protocol):
    """For learners that judge whole policies."""

    ends: tuple[str, ...]  # what an episode's `end` indexes

    def new_maps(self, count: int) -> np.ndarray:
        """Training maps that no earlier call gave."""

    def play(self, policies: Sequence[Policy], maps: np.ndarray) -> np.recarray:
        """Play whole episodes. The result is (policies, maps), with fields such as `reward` and `score`."""

    def trials(self) -> Trials | None:
        """Trials, if the task can go back to a moment. Ask in `__init__`, and keep them in an attribute."""

    def load(self, name: str) -> Any:
        """The user's function that the setting `fitness` names."""


class Transition(NamedTuple):
    """One step of a batch. An environment whose episode ended has already begun the next."""

    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    last: np.ndarray  # the last observations of the truncated episodes, in order


class Environments(Protocol):
    @property
    def observations(self) -> np.ndarray:
        """(count, inputs), float32; a new array after each step."""

    def step(self, actions: np.ndarray) -> Transition:
        """Play one action in each environment: (count,) numbers from 0, or (count, actions) if continuous."""


class BatchArena(Arena, Protocol):
    """For learners that learn from single steps."""

    max_environments: int | None  # that can play at once, if there is a limit

    def environments(self, count: int, drills: float = 0.0, drill_again: float = 0.0) -> Environments:
        """Environments to step together. Ask for them in `__init__`, and keep them in an attribute.

        If the task has drills, the share `drills` of them replay the moments before recent deaths.
        """

    def parallel_map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`function` of each item, perhaps on several cores at once; the calls must not touch each other."""


class Step(NamedTuple):
    """One step of a series, with a row for each player who took it. It tells no reward."""

    outcomes: np.ndarray  # the observations that the actions led to, also where an episode ended
    stays: np.ndarray | None  # who has not yet finished their last map; None for all


class Series(Protocol):
    """Players who each play their maps in turn. Those who have finished leave, and cost nothing more."""

    playing: np.ndarray  # the numbers of those who are left, in order
    observations: np.ndarray  # (playing, inputs), float32; a new array after each step
    episodes: np.ndarray  # (players, maps), with the fields of `play`; whole once nobody is left

    def step(self, actions: np.ndarray) -> Step:
        """Play one action for each player who is left. Whoever ends an episode begins their next map."""


class SeriesArena(EpisodeArena, Protocol):
    """For learners whose players change while they play, as ERL's do."""

    def prepare_series(self, players: int) -> None:
        """Call it in `__init__`: it checks the size, and compiles."""

    def series(self, players: int, maps: np.ndarray) -> Series:
        """Players to step through `maps`, one list or one for each. Play it out within the iteration."""

    def probe(self, policies: Sequence[Policy], maps: np.ndarray) -> np.ndarray:
        """The (policies, maps) scores, as metrics for the log. They are free, so never learn from them."""
