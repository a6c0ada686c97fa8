"""Environments that a learner steps together."""

from abc import ABC, abstractmethod

import numpy as np

from ai.learners.arena import Transition
from ai.storage.state import State


class Batch(ABC):
    """It collects the episodes that it finishes, until the arena takes them."""

    started: State[int]  # episodes, which is also how many of its maps it has used
    observations: State[np.ndarray]

    def __init__(self, count: int, inputs: int, maps: range) -> None:
        self.maps = maps
        self.started = self.steps = 0
        self.progress = 0.0  # the share of the run's budget that is spent
        self.finished: list[np.ndarray] = []  # each (episodes, bytes), as NumPy copies records field by field
        self.observations = np.zeros((count, inputs), np.float32)

    @abstractmethod
    def step(self, actions: np.ndarray) -> Transition: ...

    def drill(self, share: float, again: float = 0.0) -> None:  # noqa: B027
        """Let this share replay the moments before recent deaths, if the task can."""

    def resumed(self) -> None:  # noqa: B027
        """Rebuild what a checkpoint leaves out, after the rest has been restored."""

    def close(self) -> None:  # noqa: B027
        """Close the environments."""

    def next_maps(self, count: int) -> np.ndarray:
        self.started += count
        return self.maps.start + np.arange(self.started - count, self.started) % len(self.maps)
