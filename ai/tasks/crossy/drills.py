"""Drills: short episodes that start a few steps before a recent death.

A good player dies once in thousands of steps, so whole episodes show it little of what it gets
wrong. Drills replay those moments, on the same training maps and under the same rules.
"""

import numpy as np

from ai.storage.state import State
from crossy import End
from crossy.state import PLAYER

RUN_UP = (2, 16)  # fewest and most steps from a drill's start to the death
LENGTH = 24  # steps, after which a drill is truncated
REMEMBERED = 4096  # deaths
_RAW = np.dtype((np.void, PLAYER.itemsize))  # NumPy would copy records field by field


class Drills:
    """Remembers the moments before the deaths in a batch. Its last `count` games drill them.

    A death in a drill is remembered with the probability `again`. Hopeless starts end soonest, so they then
    come to fill the memory.
    """

    rng: State[np.random.Generator]
    recent: State[np.ndarray]  # a ring of every game's last moments
    started: State[np.ndarray]  # the step at which each game last started
    starts: State[np.ndarray]  # a ring of moments before deaths
    steps: State[int]
    deaths: State[int]

    def __init__(self, games: int, count: int, again: float, step_limit: int, seed: int) -> None:
        self.first, self.again, self.step_limit = games - count, again, step_limit
        self.rng = np.random.default_rng(seed)
        self.recent = np.zeros((RUN_UP[1], games), _RAW)
        self.started = np.zeros(games, np.int64)
        self.starts = np.zeros(REMEMBERED, _RAW)
        self.steps = self.deaths = 0

    def before_step(self, players: np.ndarray) -> None:
        self.recent[self.steps % len(self.recent)] = players.view(_RAW)
        self.steps += 1

    def after_endings(self, games: np.ndarray, ends: np.ndarray) -> None:
        """Note that these games ended, and how."""
        counts = games < self.first
        if self.again:
            counts |= self.rng.random(len(games)) < self.again
        dead = games[(ends < End.IDLE.value) & counts]
        if len(dead):
            back = np.minimum(
                self.rng.integers(RUN_UP[0], RUN_UP[1] + 1, len(dead)), self.steps - self.started[dead]
            )
            places = (self.deaths + np.arange(len(dead))) % REMEMBERED
            self.starts[places] = self.recent[(self.steps - back) % len(self.recent), dead]
            self.deaths += len(dead)
        self.started[games] = self.steps

    def draw(self, count: int) -> np.ndarray:
        """Players to start drills as."""
        players = self.starts[self.rng.integers(min(self.deaths, REMEMBERED), size=count)].view(PLAYER)
        players["steps"] = max(self.step_limit - LENGTH, 0)
        return players
