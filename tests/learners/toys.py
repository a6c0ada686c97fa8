"""Small tasks with known answers, for testing learning rules apart from the game."""

import numpy as np

from ai.learners.arena import Transition
from ai.policies.actions import Continuous, Discrete

PLANE = Continuous((-1.0, -1.0), (1.0, 1.0), (2,))


class OneState:
    """Reward 1 a step, in episodes of five steps that are truncated or terminated."""

    def __init__(self, count, truncates=True):
        self.truncates, self.steps = truncates, 0
        self.observations = np.ones((count, 1), np.float32)

    def step(self, actions):
        self.steps += 1
        ended = np.full(len(actions), self.steps % 5 == 0)
        truncated = ended & self.truncates
        return Transition(np.ones(len(actions)), ended & ~truncated, truncated, self.observations[truncated])


class Cue:
    """Episodes of one step. The cue is -1 or 1, and is shown as `offset + unit * cue`.

    Of discrete actions, the one numbered `cue > 0` pays 1. Of continuous ones, `cue * AIM` pays most.
    """

    AIM = np.array([0.5, -0.25])

    def __init__(self, count, unit=1.0, offset=0.0):
        self.unit, self.offset, self.rng = unit, offset, np.random.default_rng(count)
        self._draw(count)

    def step(self, actions):
        if actions.ndim == 1:
            rewards = 1.0 * (actions == (self.cues[:, 0] > 0))
        else:
            rewards = -np.square(actions - self.cues * self.AIM).sum(axis=1)
        self._draw(len(actions))
        ended = np.ones(len(actions), bool)
        return Transition(rewards, ended, ~ended, self.observations[:0])

    def _draw(self, count):
        self.cues = self.rng.choice([-1, 1], (count, 1))
        self.observations = np.float32(self.offset + self.unit * self.cues)


class ToyArena:
    inputs, mirror, max_environments = 1, None, None

    def __init__(self, toy=OneState, action_space=None, **keywords):
        self.toy, self.keywords, self.action_space = toy, keywords, action_space or Discrete(3)
        self.actions = self.action_space.size

    def environments(self, count, drills=0.0, drill_again=0.0):
        return self.toy(count, **self.keywords)

    def parallel_map(self, function, items):
        return [function(item) for item in items]


def make(learner, arena=None, seed=0, **settings):
    return learner.build(learner.Settings.parse(settings), arena or ToyArena(), np.random.default_rng(seed))


def train(learner, iterations):
    """The policy after that many iterations."""
    for iteration in range(iterations):
        learner.iterate(iteration / iterations)
    return learner.candidates()[0]
