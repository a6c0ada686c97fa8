"""Players who each play a given list of maps, one after another, and are stepped together."""

import numpy as np

from ai.learners.arena import Series, Step
from ai.memory import check_memory
from ai.tasks.base import Task
from ai.tasks.crossy import rollouts
from ai.tasks.crossy.task import GameTask
from ai.tasks.gymnasium.task import Episode, GymTask
from crossy import Action, observation
from crossy.state import LANE, PLAYER, lane_ring
from crossy.vector import rows_in_reach


def open_series(task: Task, maps: np.ndarray) -> Series:
    if isinstance(task, GameTask):
        return GameSeries(task, maps)
    assert isinstance(task, GymTask)
    return GymSeries(task, maps)


def check_series(task: Task, players: int) -> None:
    """Refuse more players than memory holds, and compile their loop before any clock runs."""
    if isinstance(task, GameTask):
        check_memory(2 * players * rows_in_reach(task.rules) * LANE.itemsize, f"{players:,} games", "pop")
        GameSeries(task, np.zeros((1, 1), np.int64)).advance(np.zeros(0, np.int64))


class GameSeries:
    def __init__(self, task: GameTask, maps: np.ndarray) -> None:
        count = len(maps)
        self.task, self.maps = task, np.array(maps, np.int64, order="C")
        self.episodes = np.zeros(maps.shape, task.episode_type)
        self.playing = np.arange(count)
        self.observations = np.empty((count, len(task.interface.inputs)), np.float32)
        self._finished = np.zeros(count, np.int64)  # maps, for each player
        self._log = np.zeros(count if task.reward else 0, PLAYER), np.zeros(count)
        games = np.zeros(count, PLAYER), lane_ring(rows_in_reach(task.rules), count)
        self._arguments = (*task.perception, *games, np.empty(observation.SIZE, np.float32))
        rollouts.start_games(*self._arguments, self.playing, self.maps[:, 0].copy(), self.observations)

    def step(self, actions: np.ndarray) -> Step:
        count, actions = len(self.playing), np.ascontiguousarray(actions, np.int64)
        if actions.shape != (count,) or actions.view(np.uint64).max() >= len(Action):
            raise ValueError(f"expected {count} actions from 0 to {len(Action) - 1}")
        if not self.task.reward:
            return self.advance(actions)
        cells = self.playing, self._finished[self.playing]
        step = self.advance(actions)
        players, rewards = (part[:count] for part in self._log)
        self.episodes["reward"][cells] += self.task.own_rewards(players, rewards) - rewards
        return step

    def advance(self, actions: np.ndarray) -> Step:
        outcomes, following = np.empty((2, *self.observations.shape), np.float32)
        stays = np.empty(len(actions), bool)
        series = self.maps, self.playing, self._finished, self.episodes
        left = rollouts.step_series(
            *self._arguments, *series, actions, outcomes, following, stays, *self._log
        )
        self.observations = following[:left]
        if left == len(actions):
            return Step(outcomes, None)
        self.playing = self.playing[stays]
        return Step(outcomes, stays)


class GymSeries:
    def __init__(self, task: GymTask, maps: np.ndarray) -> None:
        self.maps = maps
        self.episodes = np.zeros(maps.shape, task.episode_type)
        self.playing = np.arange(len(maps))
        self._finished = np.zeros(len(maps), np.int64)  # maps, for each player
        self._envs = [Episode(task).reset(seed) for seed in maps[:, 0]]
        self.observations = self._observe()

    def step(self, actions: np.ndarray) -> Step:
        for player, action in zip(self.playing, np.asarray(actions).tolist(), strict=True):
            self._envs[player].step(action)
        outcomes = self._observe()
        for player in self.playing.tolist():
            if self._envs[player].end:
                self._move_on(player)
        stays = self._finished[self.playing] < self.maps.shape[1]
        self.playing = self.playing[stays]
        self.observations = self._observe()
        return Step(outcomes, None if stays.all() else stays)

    def _move_on(self, player: int) -> None:
        env = self._envs[player]
        self.episodes[player, self._finished[player]] = env.figures()
        self._finished[player] += 1
        if self._finished[player] < self.maps.shape[1]:
            env.reset(self.maps[player, self._finished[player]])
        else:
            env.env.close()

    def _observe(self) -> np.ndarray:
        seen = np.array([self._envs[player].observation for player in self.playing], np.float32)
        return seen.reshape(-1, len(self._envs[0].observation))
