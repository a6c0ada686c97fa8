"""A penalty for terminating, which makes up for a short horizon."""

import numpy as np

from ai.learners.arena import Environments, Transition
from ai.storage.state import State

_DECAY = 0.99  # for each step, of the two tallies


class TerminationPenalty:
    """Wraps environments, and takes a penalty from the reward of each terminating step.

    A low gamma learns fast, but hides most of what a death loses. The penalty puts that back. It is
    what recent episodes earned on average, up to `limit`: if it were more than a life earns, a
    beginner would learn to stand still.
    """

    envs: State[Environments]
    earned: State[float]
    terminations: State[float]

    def __init__(self, envs: Environments, limit: float) -> None:
        self.envs, self.limit = envs, limit
        self.earned = self.terminations = 0.0

    @property
    def observations(self) -> np.ndarray:
        return self.envs.observations

    def step(self, actions: np.ndarray) -> Transition:
        step = self.envs.step(actions)
        self.earned = _DECAY * self.earned + float(step.rewards.sum())
        self.terminations = _DECAY * self.terminations + np.count_nonzero(step.terminated)
        penalty = min(max(self.earned, 0) / max(self.terminations, 1), self.limit)
        return step._replace(rewards=step.rewards - penalty * step.terminated)
