"""A replay buffer with n-step returns and priorities (Schaul et al. 2016)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ai.learners.arena import Transition
from ai.storage.state import State


class Experience(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray  # discounted sums over up to n steps
    discounts: np.ndarray  # of the value of `next_observations`; 0 after a termination
    next_observations: np.ndarray  # after those steps


class ReplayBuffer:
    """A ring of slots for each environment, interleaved: slot s + envs follows slot s.

    A slot holds an observation and the step taken from it. The last observation of a truncated
    episode gets a slot with no step. Only slots whose n steps are known have a priority above 0.
    """

    observations: State[np.ndarray]
    actions: State[np.ndarray]
    rewards: State[np.ndarray]
    discounts: State[np.ndarray]
    next_slots: State[np.ndarray]  # where the observation after the n steps is
    priorities: State[np.ndarray]
    top_priority: State[float]  # what a new step gets
    heads: State[np.ndarray]  # each environment's present slot
    pending: State[np.ndarray]  # for each environment, how many slots before its head still gather rewards

    def __init__(self, capacity: int, first: np.ndarray, n_step: int, gamma: float) -> None:
        self.envs, self.n_step, self.gamma = len(first), n_step, gamma
        size = max(capacity // self.envs, 2 * n_step + 4) * self.envs
        self.observations = np.zeros((size, first.shape[1]), np.float32)
        self.actions, self.next_slots = np.zeros((2, size), np.int32)
        self.rewards, self.discounts, self.priorities = np.zeros((3, size), np.float32)
        self.top_priority = 1.0
        self.heads = np.arange(self.envs)
        self.observations[self.heads] = first
        self.pending = np.zeros(self.envs, np.int64)

    def add(self, actions: np.ndarray, step: Transition, observations: np.ndarray) -> None:
        """Record a step of every environment, and the observations that they now show."""
        size, dones = len(self.actions), step.terminated | step.truncated
        following = (self.heads + self.envs) % size
        self.actions[self.heads], self.rewards[self.heads], self.discounts[self.heads] = actions, 0, 1
        # The new step and the pending ones before it each take in this reward.
        ages = np.arange(self.n_step)[:, None]
        age, env = (ages <= self.pending).nonzero()
        slots = (self.heads[env] - age * self.envs) % size
        discounts = self.discounts[slots]
        self.rewards[slots] += discounts * step.rewards[env]
        self.discounts[slots] = discounts * (self.gamma * ~step.terminated[env])
        self.next_slots[slots] = following[env]
        self.priorities[slots] = (dones[env] | (age == self.n_step - 1)) * self.top_priority
        self.pending = np.minimum(self.pending + 1, self.n_step - 1) * ~dones
        if len(step.last):
            self._write(following[step.truncated], step.last)
            following[step.truncated] = (following[step.truncated] + self.envs) % size
        self._write(following, observations)
        self.heads = following

    def draw(self, rng: np.random.Generator, count: int, beta: float) -> tuple[np.ndarray, np.ndarray]:
        """Slots in proportion to priority, and weights that undo that bias to the power `beta`."""
        sums = self.priorities.cumsum(dtype=np.float64)
        if sums[-1] == 0:
            return np.zeros(count, np.int64), np.zeros(count, np.float32)
        marks = (np.arange(count) + rng.random(count)) * (sums[-1] / count)  # in order, which is faster
        slots = rng.permutation(sums.searchsorted(np.minimum(marks, np.nextafter(sums[-1], 0)), "right"))
        weights = self.priorities[slots] ** -beta
        return slots, weights / weights.mean()

    def read(self, slots: np.ndarray, scaling: Callable[[np.ndarray], np.ndarray]) -> Experience:
        return Experience(
            scaling(self.observations.take(slots, axis=0)),
            self.actions[slots],
            self.rewards[slots],
            self.discounts[slots],
            scaling(self.observations.take(self.next_slots[slots], axis=0)),
        )

    def prioritise(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        self.priorities[slots] = priorities * (self.priorities[slots] > 0)
        self.top_priority = max(0.99 * self.top_priority, float(priorities.max()))

    def _write(self, slots: np.ndarray, observations: np.ndarray) -> None:
        self.observations[slots], self.priorities[slots] = observations, 0
