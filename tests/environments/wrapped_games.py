"""The game behind wrappers, for `--env wrapped_games:NAME`."""

import gymnasium
import numpy as np
from gymnasium import wrappers


def plain(**keywords):
    return gymnasium.Wrapper(gymnasium.make("crossy:Crossy-v0", **{"step_limit": 90} | keywords))


def paid_in_cents():
    return wrappers.TransformReward(plain(), lambda reward: 100 * reward)


def brief():
    return wrappers.TimeLimit(plain(), 2)


def half_blind():
    space = gymnasium.spaces.Box(-1, 1, (100,), np.float32)
    return wrappers.TransformObservation(plain(), lambda seen: seen[:100], space)


def always_up():
    return wrappers.TransformAction(plain(), lambda _: 0, gymnasium.spaces.Discrete(2))


class Twice(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(plain())

    def step(self, action):
        first = self.env.step(action)
        return first if first[2] or first[3] else self.env.step(action)
