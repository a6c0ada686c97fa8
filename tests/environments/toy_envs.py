"""Small environments with the habits of real ones, for `--env toy_envs:NAME`."""

import os
import random
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Door(gymnasium.Env):
    """A lamp shows which of two doors pays 1. Eight rounds: the best score is 8, and blind play scores 4."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}
    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, rounds=8):
        self.rounds = rounds

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.round = 0
        return self.light(), {}

    def step(self, action):
        assert action in self.action_space
        reward = float(action == self.door + self.action_space.start)
        self.round += 1
        return self.light(), reward, self.round == self.rounds, False, {}

    def light(self):
        self.door = self.draw()
        return np.eye(2, dtype=np.float32)[self.door]

    def draw(self):
        return int(self.np_random.random() < 0.5)

    def render(self):
        return np.full((4, 6, 3), float(self.door)) if self.render_mode == "rgb_array" else None


class FromFive(Door):
    action_space = spaces.Discrete(2, start=5)


class TakesAnInt32(Door):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=int(np.int32(seed)))


class Singleton(Door):
    """The state is the class's, as with a simulator in a C library."""

    def light(self):
        Singleton.door = self.draw()
        return np.eye(2, dtype=np.float32)[self.door]


class Licensed(Door):
    """One instance on the whole machine."""

    def __init__(self):
        super().__init__()
        Path("licence").touch(exist_ok=False)

    def close(self):
        Path("licence").unlink()


class Playlist(Door):
    """Its nth episode pays n for each round."""

    track = -1

    def reset(self, *, seed=None, options=None):
        self.track += 1
        return super().reset(seed=seed)

    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, self.track, *rest


class LicensedPlaylist(Licensed, Playlist):
    pass


class PythonDice(Door):
    def draw(self):
        return random.getrandbits(1)


class NumpyDice(Door):
    def draw(self):
        return int(np.random.normal() > 0)


class Unseeded(Door):
    def draw(self):
        return os.urandom(1)[0] % 2


class ReusesItsArray(Door):
    def light(self):
        self.lamp = getattr(self, "lamp", np.zeros(2, np.float32))
        self.lamp[:] = super().light()
        return self.lamp


class Tracked(Door):
    """Each open instance is a file, which names its process. A step takes `seconds`."""

    def __init__(self, seconds=0, fails_at=None, close_fails=False):
        super().__init__()
        self.seconds, self.fails_at, self.close_fails = seconds, fails_at, close_fails
        self.file = Path(f"open-{os.getpid()}-{id(self)}")
        self.file.touch()

    def step(self, action):
        time.sleep(self.seconds)
        if self.round == self.fails_at:
            raise OSError("the simulator has gone")
        return super().step(action)

    def close(self):
        self.file.unlink()
        if self.close_fails:
            raise OSError("already gone")


class Aim(gymnasium.Env):
    """Pays for an action near twice what it shows. It refuses one outside its space."""

    observation_space = spaces.Box(1, 2, (1,))
    action_space = spaces.Box(np.array([[2.0, -0.1]]), np.array([[4.0, np.inf]]), dtype=np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.round = 0
        return self.show(), {}

    def step(self, action):
        assert action in self.action_space
        reward = -abs(action[0, 0] - 2 * self.shown[0])
        self.round += 1
        return self.show(), reward, False, self.round == 5, {}

    def show(self):
        self.shown = self.np_random.uniform(1, 2, 1).astype(np.float32)
        return self.shown


class Counter(gymnasium.Env):
    """It shows the count of its steps, and ends with the reward `prize` after `length` of them."""

    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, length=3, prize=1, **others):
        self.length, self.prize, self.others = length, prize, others

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return [0], {}

    def step(self, action):
        self.count += 1
        return [self.count], self.prize * (self.count == self.length), self.count == self.length, False, {}


def counter_doubled(length=3):
    return gymnasium.wrappers.TransformReward(Counter(length), lambda reward: 2 * reward)


def register(name, space, result, at=3):
    """An id whose step `at`, or whose reset if that is 0, returns or raises `result`."""

    class Returns(gymnasium.Env):
        observation_space, action_space = space, spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.count = 0
            space.seed(seed)
            self.usual = space.sample()
            return result if at == 0 else (self.usual, {})

        def step(self, action):
            self.count += 1
            if self.count == at and isinstance(result, BaseException):
                raise result
            return result if self.count == at else (self.usual, 0.0, self.count == 4, False, {})

    gymnasium.registry.pop(name, None)
    gymnasium.register(name, Returns)
    return name
