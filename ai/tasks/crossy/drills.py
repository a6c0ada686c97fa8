"""Drills: short episodes that start a few steps before a recent death.

A good player dies once in thousands of steps, so whole episodes show it little of what it gets
wrong. Drills replay those moments, on the same training maps and under the same rules.
"""

import numpy as np

from ai.storage.state import State
from ai.tasks.crossy.episodes import RAW_PLAYER
from crossy.rules import DEATHS, End
from crossy.state import PLAYER

RUN_UP = (2, 16)  # fewest and most steps from a drill's start to the death
LENGTH = 24  # steps, after which a drill is truncated
REMEMBERED = 4096  # moments in a store
_IS_DEATH = np.array([end in DEATHS for end in End])


class Moments:
    """A store of the latest moments to play on from. A moment is a player's record, which names its map."""

    ring: State[np.ndarray]
    added: State[int]

    def __init__(self) -> None:
        self.ring, self.added = np.zeros(REMEMBERED, RAW_PLAYER), 0

    def __len__(self) -> int:
        return min(self.added, REMEMBERED)

    def add(self, moments: np.ndarray) -> None:
        self.ring[(self.added + np.arange(len(moments))) % REMEMBERED] = moments
        self.added += len(moments)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.ring[rng.integers(len(self), size=count)]


class Drills:
    """Remembers the moments before the deaths in a batch. Its last `count` games drill them.

    A death in a drill is remembered with the probability `again`. Hopeless starts end soonest, so they then
    come to fill the memory.
    """

    rng: State[np.random.Generator]
    recent: State[np.ndarray]  # a ring of every game's last moments
    started: State[np.ndarray]  # the step at which each game last started
    starts: State[Moments]
    steps: State[int]

    def __init__(self, games: int, count: int, again: float, step_limit: int, seed: int) -> None:
        self.first, self.again, self.step_limit = games - count, again, step_limit
        self.rng = np.random.default_rng(seed)
        self.recent = np.zeros((RUN_UP[1], games), RAW_PLAYER)
        self.started = np.zeros(games, np.int64)
        self.starts = Moments()
        self.steps = 0

    @property
    def deaths(self) -> int:
        return self.starts.added

    def before_step(self, players: np.ndarray) -> None:
        self.recent[self.steps % len(self.recent)] = players.view(RAW_PLAYER)
        self.steps += 1

    def after_endings(self, games: np.ndarray, ends: np.ndarray) -> None:
        """Note that these games ended, and how."""
        counts = games < self.first
        if self.again:
            counts |= self.rng.random(len(games)) < self.again
        dead = games[_IS_DEATH[ends] & counts]
        if len(dead):
            back = np.minimum(
                self.rng.integers(RUN_UP[0], RUN_UP[1] + 1, len(dead)), self.steps - self.started[dead]
            )
            self.starts.add(self.recent[(self.steps - back) % len(self.recent), dead])
        self.started[games] = self.steps

    def draw(self, count: int) -> np.ndarray:
        """Players to start drills as."""
        players = self.starts.draw(count, self.rng).view(PLAYER)
        players["steps"] = max(self.step_limit - LENGTH, 0)
        return players
