"""Instances that a learner steps together."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ai.learners.arena import Transition
from ai.parallel.pool import Pool
from ai.policies.actions import Discrete
from ai.storage.state import State
from ai.tasks.batch import Batch
from ai.tasks.gymnasium.episode import TERMINATED, TRUNCATED
from ai.tasks.gymnasium.groups import EpisodePath, Spread
from ai.tasks.gymnasium.making import warn_once
from ai.tasks.gymnasium.seeds import env_seed

if TYPE_CHECKING:
    from ai.tasks.gymnasium.task import GymTask


class GymBatch(Batch):
    """Its state is each episode's seed and actions, which a resumed run plays again."""

    paths: State[list[EpisodePath]]

    def __init__(self, task: "GymTask", count: int, maps: range, pool: Pool | None = None) -> None:
        super().__init__(count, len(task.interface.inputs), maps)
        self.task, self._space = task, task.interface.action_space
        self.paths = [(0, [])] * count
        self._instances = Spread(task, count, pool)
        try:
            self._start(range(count))
        except BaseException:
            self.close()
            raise

    def step(self, actions: np.ndarray) -> Transition:
        actions = np.asarray(actions)
        listed = actions.tolist()
        if isinstance(self._space, Discrete) and not 0 <= min(listed) <= max(listed) < self._space.size:
            raise ValueError(f"expected actions from 0 to {self._space.size - 1}")
        try:
            return self._step(actions, listed)
        except BaseException:
            self.close()
            raise

    def _step(self, actions: np.ndarray, listed: list[Any]) -> Transition:
        stepped = self._instances.step(actions, self.paths)
        for (_, path), action in zip(self.paths, listed, strict=True):
            path.append(action)
        self.steps += len(actions)
        self.observations, ends = self._rows(stepped.inputs), np.array(stepped.ends)
        truncated = ends == TRUNCATED
        last = self.observations[truncated]
        if stepped.records:
            ended = ends.nonzero()[0].tolist()
            self.finished.append(np.frombuffer(stepped.records, np.uint8).reshape(len(ended), -1))
            self.task.warn_of_cuts(np.frombuffer(stepped.records, self.task.episode_type))
            self._start(ended)
        return Transition(
            self.task.own_rewards(stepped.rewards, actions, ends), ends == TERMINATED, truncated, last
        )

    def resumed(self) -> None:
        reached = self._rows(self._instances.play(range(len(self.paths)), self.paths))
        if elsewhere := (reached != self.observations).any(axis=1).nonzero()[0].tolist():
            warn_once(f"{self.task.maker.name} does not repeat itself from a seed, so its episodes restart")
            self._start(elsewhere, [self.paths[row][0] for row in elsewhere])

    def close(self) -> None:
        self._instances.close()

    def _start(self, rows: Sequence[int], seeds: Sequence[int] = ()) -> None:
        """Begin new episodes: on the next maps, unless `seeds` are given."""
        seeds = seeds or [env_seed(number) for number in self.next_maps(len(rows)).tolist()]
        for row, seed in zip(rows, seeds, strict=True):
            self.paths[row] = seed, []
        self.observations[rows] = self._rows(self._instances.play(rows, self.paths))

    def _rows(self, inputs: bytes) -> np.ndarray:
        return np.frombuffer(bytearray(inputs), np.float32).reshape(-1, self.observations.shape[1])
