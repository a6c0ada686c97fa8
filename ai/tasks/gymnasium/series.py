"""Whole episodes, played side by side on a few instances."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ai.learners.arena import Step
from ai.policies.actions import ActionSpace
from ai.tasks.gymnasium.episode import close_all, step_all
from ai.tasks.gymnasium.seeds import env_seed

if TYPE_CHECKING:
    from ai.tasks.gymnasium.task import GymTask


class GymSeries:
    """Each instance takes the numbers of its episodes from a queue, which several instances may share.

    An episode's number is its place in `maps` and in `episodes`, counted flat.
    """

    def __init__(
        self, task: "GymTask", maps: np.ndarray, queues: Sequence[Iterator[int]], space: ActionSpace
    ) -> None:
        self.task, self._space = task, space
        self._maps, self._queues = maps.ravel(), queues
        self.episodes = np.zeros(maps.shape, task.episode_type)
        self.playing = np.arange(len(queues))
        self.numbers = np.array([next(queue) for queue in queues])  # of the episodes under way
        self.under_way = task.open_many(len(queues))
        try:
            for episode, number in zip(self.under_way, self.numbers, strict=True):
                episode.reset(env_seed(self._maps[number]))
        except BaseException:
            self.close()
            raise
        self.observations = task.inputs_of(self.under_way)
        self._sums, self._squares = np.zeros((2, *self.observations.shape))  # of each episode's inputs

    def step(self, actions: np.ndarray) -> Step:
        try:
            return self._step(actions)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        close_all(self.under_way)

    def _step(self, actions: np.ndarray) -> Step:
        inputs = self.observations.astype(np.float64)
        self._sums += inputs
        self._squares += inputs * inputs
        step_all(self.under_way, self._space, np.asarray(actions))
        self.observations = outcomes = self.task.inputs_of(self.under_way)
        ended = [row for row, episode in enumerate(self.under_way) if episode.end]
        if not ended:
            return Step(outcomes, None)
        stays = np.ones(len(outcomes), bool)
        for row in ended:
            self._record(row)
            stays[row] = self._start_next(row)
        if not stays.all():
            self.under_way = [self.under_way[row] for row in np.flatnonzero(stays)]
            self.playing, self.numbers = self.playing[stays], self.numbers[stays]
            self._sums, self._squares = self._sums[stays], self._squares[stays]
        self.observations = self.task.inputs_of(self.under_way) if self.under_way else outcomes[:0]
        return Step(outcomes, None if stays.all() else stays)

    def _record(self, row: int) -> None:
        record, episode = self.episodes.reshape(-1)[self.numbers[row]], self.under_way[row]
        self.task.write_record(record, episode)
        mean, mean_square = self._sums[row] / len(episode.actions), self._squares[row] / len(episode.actions)
        record["input_mean"], record["input_variance"] = mean, np.maximum(mean_square - mean * mean, 0)
        self._sums[row] = self._squares[row] = 0

    def _start_next(self, row: int) -> bool:
        number = next(self._queues[self.playing[row]], None)
        if number is None:
            self.under_way[row].close()
            return False
        self.numbers[row] = number
        self.under_way[row].reset(env_seed(self._maps[number]))
        return True
