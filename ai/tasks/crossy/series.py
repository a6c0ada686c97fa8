"""Players who each play a given list of maps, one after another, and are stepped together."""

from typing import TYPE_CHECKING

import numpy as np

from ai.learners.arena import Step
from ai.memory import check_memory
from ai.tasks.crossy import rollouts
from crossy import Action
from crossy.state import LANE, PLAYER, lane_ring

if TYPE_CHECKING:
    from ai.tasks.crossy.task import GameTask


def prepare_series(task: "GameTask", players: int) -> None:
    check_memory(2 * players * task.rows_in_reach * LANE.itemsize, f"{players:,} games", "pop")
    GameSeries(task, np.zeros((1, 1), np.int64)).advance(np.zeros(0, np.int64))


class GameSeries:
    def __init__(self, task: "GameTask", maps: np.ndarray) -> None:
        count = len(maps)
        self.task, self.maps = task, np.array(maps, np.int64, order="C")
        self.episodes = np.zeros(maps.shape, task.episode_type)
        self.playing = np.arange(count)
        seen = np.empty((count, len(task.perception[2])), np.float32)
        self._finished = np.zeros(count, np.int64)  # maps, for each player
        self._log = np.zeros(count if task.reward else 0, PLAYER), np.zeros(count)
        games = np.zeros(count, PLAYER), lane_ring(task.rows_in_reach, count)
        self._arguments = (*task.perception, *games, rollouts.observation_buffer())
        rollouts.start_games(*self._arguments, self.playing, self.maps[:, 0].copy(), seen)
        self.observations = task.inputs_from(seen)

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
        outcomes, following = np.empty((2, len(actions), len(self.task.perception[2])), np.float32)
        stays = np.empty(len(actions), bool)
        series = self.maps, self.playing, self._finished, self.episodes
        left = rollouts.step_series(
            *self._arguments, *series, actions, outcomes, following, stays, *self._log
        )
        outcomes, self.observations = self.task.inputs_from(outcomes), self.task.inputs_from(following[:left])
        if left == len(actions):
            return Step(outcomes, None)
        self.playing = self.playing[stays]
        return Step(outcomes, stays)
