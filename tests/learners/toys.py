"""Small tasks with known answers, for testing learning rules apart from the game."""

import numpy as np

from ai.learners.arena import Transition
from ai.policies.actions import Discrete


class OneState:
    """Reward 1 a step, in episodes of five steps that are truncated or terminated."""

    def __init__(self, count, truncates):
        self.truncates, self.steps = truncates, 0
        self.observations = np.ones((count, 1), np.float32)

    def step(self, actions):
        self.steps += 1
        ended = np.full(len(actions), self.steps % 5 == 0)
        truncated = ended & self.truncates
        return Transition(np.ones(len(actions)), ended & ~truncated, truncated, self.observations[truncated])


class ToyArena:
    inputs, actions, ends, mirror = 1, 3, ("none", "terminated", "truncated"), None
    action_space = Discrete(3)

    def __init__(self, truncates=True):
        self.truncates = truncates

    def environments(self, count, drills=0.0, drill_again=0.0):
        return OneState(count, self.truncates)

    def parallel_map(self, function, items):
        return [function(item) for item in items]


def make(learner, arena=None, seed=0, **settings):
    return learner.build(
        learner.Settings.parse({"termination_cost": 0} | settings),
        arena or ToyArena(),
        np.random.default_rng(seed),
    )
