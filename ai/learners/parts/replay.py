"""A replay buffer with n-step returns and priorities (Schaul et al. 2016)."""

from typing import NamedTuple

import numpy as np

from ai.learners.arena import Transition


class Experience(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray  # discounted sums over up to n steps
    discounts: np.ndarray  # of the value of `later`; 0 after a termination
    later: np.ndarray  # the observations after those steps


class Replay:
    """A ring of slots for each environment, interleaved: slot s + envs follows slot s.

    A slot holds an observation and the step taken from it. The last observation of a truncated
    episode gets a slot with no step. Only slots whose n steps are known have a priority above 0.
    """

    def __init__(self, capacity: int, first: np.ndarray, steps: int, gamma: float) -> None:
        self.envs, self.steps, self.gamma = len(first), steps, gamma
        size = max(capacity // self.envs, 2 * steps + 4) * self.envs
        self.observations = np.zeros((size, first.shape[1]), np.float32)
        self.actions, self.later = np.zeros((2, size), np.int32)
        self.rewards, self.discounts, self.priorities = np.zeros((3, size), np.float32)
        self.top_priority = 1.0
        self.heads = np.arange(self.envs)  # each environment's present slot
        self.observations[self.heads] = first
        self.open = np.zeros(self.envs, np.int64)  # how many slots before the head still gather rewards

    def add(self, actions: np.ndarray, step: Transition, observations: np.ndarray) -> None:
        """Record a step of every environment, and the observations that they now show."""
        size, ended = len(self.actions), step.terminated | step.truncated
        following = (self.heads + self.envs) % size
        self.actions[self.heads], self.rewards[self.heads], self.discounts[self.heads] = actions, 0, 1
        ages = np.arange(self.steps)[:, None]
        age, env = (ages <= self.open).nonzero()
        slots = (self.heads[env] - age * self.envs) % size
        discounts = self.discounts[slots]
        self.rewards[slots] += discounts * step.rewards[env]
        self.discounts[slots] = discounts * (self.gamma * ~step.terminated[env])
        self.later[slots] = following[env]
        self.priorities[slots] = (ended[env] | (age == self.steps - 1)) * self.top_priority
        self.open = np.minimum(self.open + 1, self.steps - 1) * ~ended
        if len(step.last):
            self._write(following[step.truncated], step.last)
            following[step.truncated] = (following[step.truncated] + self.envs) % size
        self._write(following, observations)
        self.heads = following

    def draw(self, rng: np.random.Generator, count: int, correction: float) -> tuple[np.ndarray, np.ndarray]:
        """Slots in proportion to priority, and weights that undo that bias to the power `correction`."""
        sums = self.priorities.cumsum(dtype=np.float64)
        if sums[-1] == 0:
            return np.zeros(count, np.int64), np.zeros(count, np.float32)
        marks = (np.arange(count) + rng.random(count)) * (sums[-1] / count)  # in order, which is faster
        slots = rng.permutation(sums.searchsorted(np.minimum(marks, np.nextafter(sums[-1], 0)), "right"))
        weights = self.priorities[slots] ** -correction
        return slots, weights / weights.mean()

    def read(self, slots: np.ndarray) -> Experience:
        observations, later = (
            self.observations.take(slots, axis=0),
            self.observations.take(self.later[slots], axis=0),
        )
        return Experience(
            observations, self.actions[slots], self.rewards[slots], self.discounts[slots], later
        )

    def prioritise(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        self.priorities[slots] = priorities * (self.priorities[slots] > 0)
        self.top_priority = max(0.99 * self.top_priority, float(priorities.max()))

    def _write(self, slots: np.ndarray, observations: np.ndarray) -> None:
        self.observations[slots], self.priorities[slots] = observations, 0
