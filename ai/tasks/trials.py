"""What a task gives for trials, if it can go back to a moment of an earlier episode."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ai.learners.arena import Outcomes
from ai.parallel.pool import Pool
from ai.policies.base import Policy


class TaskTrials(Protocol):
    """As `ai.learners.arena.Trials`, but told which workers to play on."""

    def scout(self, policy: Policy, maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def draw(self, count: int, drills: float) -> None: ...

    def play(self, policies: Sequence[Policy], pool: Pool) -> Outcomes: ...
