"""Instances that a learner steps together."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ai.learners.arena import Transition
from ai.policies.actions import Discrete
from ai.storage.state import State
from ai.tasks.batch import Batch
from ai.tasks.gymnasium.episode import TERMINATED, TRUNCATED, close_all, step_all
from ai.tasks.gymnasium.making import warn_once
from ai.tasks.gymnasium.seeds import env_seed

if TYPE_CHECKING:
    from ai.tasks.gymnasium.task import GymTask


class GymBatch(Batch):
    """Its state is each episode's seed and actions, which a resumed run plays again."""

    paths: State[list[tuple[int, list[Any]]]]

    def __init__(self, task: "GymTask", count: int, maps: range) -> None:
        super().__init__(count, len(task.interface.inputs), maps)
        self.task, self._space = task, task.interface.action_space
        self._episodes = task.start(self._next_seeds(count))
        self._observe()

    def step(self, actions: np.ndarray) -> Transition:
        actions = np.asarray(actions)
        if isinstance(self._space, Discrete) and not 0 <= actions.min() <= actions.max() < self._space.size:
            raise ValueError(f"expected actions from 0 to {self._space.size - 1}")
        step_all(self._episodes, self._space, actions)
        self.steps += len(actions)
        ends = np.array([episode.end for episode in self._episodes])
        rewards = self.task.own_rewards([episode.rewards[-1] for episode in self._episodes], actions, ends)
        self.observations = self.task.inputs_of(self._episodes)
        truncated = ends == TRUNCATED
        last = self.observations[truncated]
        if ended := [episode for episode in self._episodes if episode.end]:
            records = np.zeros(len(ended), self.task.episode_type)
            for record, episode, seed in zip(records, ended, self._next_seeds(len(ended)), strict=True):
                self.task.write_record(record, episode)
                episode.reset(seed)
            self.finished.append(records.view(np.uint8).reshape(len(ended), -1))
            self.task.warn_of_cuts(records)
            self._observe()
        return Transition(rewards, ends == TERMINATED, truncated, last)

    def resumed(self) -> None:
        for episode, (seed, actions), inputs in zip(
            self._episodes, self.paths, self.observations, strict=True
        ):
            episode.reset(seed)
            for action in actions:
                if not episode.end:
                    step_all([episode], self._space, np.array([action]))
            if episode.end or not np.array_equal(self.task.inputs_of([episode])[0], inputs):
                episode.reset(seed)
                warn_once(f"{episode.name} does not repeat itself from a seed, so its episodes restart")
        self._observe()

    def close(self) -> None:
        close_all(self._episodes)

    def _next_seeds(self, count: int) -> list[int]:
        return [env_seed(number) for number in self.next_maps(count).tolist()]

    def _observe(self) -> None:
        self.observations = self.task.inputs_of(self._episodes)
        self.paths = [(episode.seed, episode.actions) for episode in self._episodes]
