"""Games that a learner steps together, some of them as drills."""

from typing import TYPE_CHECKING

import numpy as np

from ai.learners.arena import Transition
from ai.memory import check_memory
from ai.storage.state import State
from ai.tasks.batch import Batch
from ai.tasks.crossy import rollouts
from ai.tasks.crossy.drills import Drills
from crossy import Action, End
from crossy.state import LANE, PLAYER, lane_ring

if TYPE_CHECKING:
    from ai.tasks.crossy.task import GameTask


class GameBatch(Batch):
    players: State[np.ndarray]  # each game's map is generated again from its player
    playing: State[np.ndarray]  # the record of each game's episode so far
    drills: State[Drills | None]

    def __init__(self, task: "GameTask", count: int, maps: range) -> None:
        check_memory(2 * count * task.rows_in_reach * LANE.itemsize, f"{count:,} games", "envs")
        super().__init__(count, len(task.interface.inputs), maps)
        self.task, self.playing = task, np.zeros(count, task.episode_type)
        self.players = np.zeros(count, PLAYER)
        self._lanes = lane_ring(task.rows_in_reach, count)
        self.drills = None
        self._arguments = self._bound()
        self._seen = np.empty((count, len(task.perception[2])), np.float32)  # what the kernels write
        rollouts.start_games(*self._arguments, np.arange(count), self.next_maps(count), self._seen)
        self.observations = task.inputs_from(self._seen)
        self._advance(np.zeros(0, np.int64))  # compiles, before any clock runs

    def step(self, actions: np.ndarray) -> Transition:
        count, actions = len(self.players), np.array(actions, np.int64)
        if actions.shape != (count,) or actions.view(np.uint64).max() >= len(Action):
            raise ValueError(f"expected {count} actions from 0 to {len(Action) - 1}")
        self._seen = np.empty_like(self._seen)
        if self.drills:
            self.drills.before_step(self.players)
        rewards, ends = self._advance(actions)
        if self.task.reward:
            own = self.task.own_rewards(self.players, rewards)
            self.playing["reward"] += own - rewards
            rewards = own
        self.steps += count
        truncated = ends == End.LIMIT.value
        last = self.task.inputs_from(self._seen[truncated])
        if len(ended := ends.nonzero()[0]):
            self._start_again(ended, ends[ended])
        self.observations = self.task.inputs_from(self._seen)
        return Transition(rewards, (ends > 0) ^ truncated, truncated, last)

    def drill(self, share: float, again: float = 0.0) -> None:
        if count := int(share * len(self.players)):
            self.drills = Drills(len(self.players), count, again, self.task.step_limit, seed=self.maps.start)
            nobody = np.zeros(0, np.int64)  # compiles, before any clock runs
            rollouts.place_games(*self._arguments, nobody, self.players[:0], self._seen)

    def next_maps(self, count: int) -> np.ndarray:
        stride, numbers = self.task.map_stride, super().next_maps(count)
        if stride > 1:  # each number stands for that many maps, which must all lie in the batch's range
            numbers = (
                self.maps.start // stride + 1 + (numbers - self.maps.start) % (len(self.maps) // stride - 1)
            )
        return self.task.training_maps(numbers, self.progress)

    def _start_again(self, ended: np.ndarray, ends: np.ndarray) -> None:
        whole = ended.searchsorted(self.drills.first) if self.drills else len(ended)  # drills are not logged
        # As bytes, since NumPy copies records field by field.
        raw = self.playing.view(np.uint8).reshape(len(self.players), -1)
        self.finished.append(raw[ended[:whole]])
        raw[ended] = 0
        if self.drills:
            self.drills.after_endings(ended, ends)
            if self.drills.deaths:
                moments = self.drills.draw(len(ended) - int(whole))
                rollouts.place_games(*self._arguments, ended[whole:], moments, self._seen)
                ended = ended[:whole]
        rollouts.start_games(*self._arguments, ended, self.next_maps(len(ended)), self._seen)

    def resumed(self) -> None:
        self._arguments = self._bound()
        rollouts.rebuild_maps(self._arguments[0], self.players, self._lanes, np.zeros(1, PLAYER))

    def _advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rewards, ends = np.empty(len(actions)), np.empty(len(actions), np.int64)
        rollouts.step_games(*self._arguments, actions, self.playing, rewards, ends, self._seen)
        return rewards, ends

    def _bound(self) -> tuple[np.ndarray, int, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """What every kernel for a batch takes first."""
        return *self.task.perception, self.players, self._lanes, rollouts.observation_buffer()
