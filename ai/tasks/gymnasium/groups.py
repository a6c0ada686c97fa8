"""The instances of a batch, in this process or, if they are slow, spread over several."""

import time
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ai.parallel.actor import Actor, ActorLost
from ai.parallel.pool import Pool
from ai.tasks.gymnasium.episode import close_all, step_all

if TYPE_CHECKING:
    from ai.tasks.gymnasium.task import GymTask

EpisodePath = tuple[int, list[Any]]  # a seed and the actions since: what it takes to play an episode again
SECONDS_A_PROCESS = 3e-4  # of stepping, at least, for a round trip to another process to pay
_TIMED_STEPS = 16


class Stepped(NamedTuple):
    """Plain data, which crosses a pipe faster than arrays do."""

    inputs: bytes  # float32, a row for each instance
    rewards: list[float]
    ends: list[int]
    records: bytes  # of the episodes that ended


class Group:
    """Instances in one process."""

    def __init__(self, task: "GymTask", count: int) -> None:
        self._task, self._space = task, task.interface.action_space
        self._episodes = task.open_many(count)

    def step(self, actions: np.ndarray) -> Stepped:
        task, episodes = self._task, self._episodes
        step_all(episodes, self._space, actions)
        ended = [episode for episode in episodes if episode.end]
        records = np.zeros(len(ended), task.episode_type)
        for record, episode in zip(records, ended, strict=True):
            task.write_record(record, episode)
        rewards, ends = [one.rewards[-1] for one in episodes], [one.end for one in episodes]
        return Stepped(task.inputs_of(episodes).tobytes(), rewards, ends, records.tobytes())

    def play(self, paths: dict[int, EpisodePath]) -> bytes:
        """Bring some instances, by number, to the ends of paths. Return their inputs, NaN after an ending."""
        episodes = [self._episodes[row] for row in paths]
        for episode, (seed, actions) in zip(episodes, paths.values(), strict=True):
            episode.reset(seed)
            for action in actions:
                if not episode.end:
                    step_all([episode], self._space, np.array([action]))
        inputs = self._task.inputs_of(episodes)
        inputs[[episode.end > 0 for episode in episodes]] = np.nan
        return inputs.tobytes()

    def keep(self, count: int) -> None:
        """Close all but the first `count`."""
        close_all(self._episodes[count:])
        del self._episodes[count:]

    def close(self) -> None:
        self.keep(0)


class Spread:
    """A `Group` whose later instances move to other processes, once they have proved slow.

    Episodes move by being played again, so only those that follow from their seed do, and results are
    the same wherever they run. If a process dies, this one takes its episodes back in the same way.
    """

    def __init__(self, task: "GymTask", count: int, pool: Pool | None) -> None:
        self._task, self._count = task, count
        self._pool = pool if task.habits.follows_seed and not task.habits.plays_alone else None
        self._here = Group(task, count)
        self._actors: list[tuple[Actor, range]] = []  # with the rows that they play
        self._starting: list[tuple[Actor, range]] = []
        self._seconds: list[float] = []

    def step(self, actions: np.ndarray, paths: Sequence[EpisodePath]) -> Stepped:
        """`paths` lead to where the instances are now."""
        try:
            if self._starting and all(actor.is_ready() for actor, _ in self._starting):
                self._hand_over(paths)
            if not self._actors:
                return self._step_here(actions)
            for actor, rows in self._actors:
                actor.send("step", actions[rows.start : rows.stop])
            parts = [self._here.step(actions[: self._actors[0][1].start])]
            parts += [actor.receive() for actor, _ in self._actors]
        except ActorLost:
            self._take_back(paths)
            return self._here.step(actions)
        inputs, rewards, ends, records = zip(*parts, strict=True)
        return Stepped(b"".join(inputs), sum(rewards, []), sum(ends, []), b"".join(records))

    def play(self, rows: Sequence[int], paths: Sequence[EpisodePath]) -> bytes:
        """Bring the instances `rows`, which ascend, to the ends of their paths. Return their inputs."""
        stop = self._actors[0][1].start if self._actors else self._count
        here = {row: paths[row] for row in rows if row < stop}
        try:
            asked = []
            for actor, own in self._actors:
                if theirs := {row - own.start: paths[row] for row in rows if row in own}:
                    actor.send("play", theirs)
                    asked.append(actor)
            inputs = self._here.play(here) if here else b""
            return inputs + b"".join(actor.receive() for actor in asked)
        except ActorLost:
            self._take_back(paths)
            return self.play(rows, paths)

    def close(self) -> None:
        self._here.close()
        for actor, _ in self._actors + self._starting:
            actor.close()
        self._actors, self._starting = [], []

    def _step_here(self, actions: np.ndarray) -> Stepped:
        started = time.perf_counter()
        stepped = self._here.step(actions)
        if self._pool:
            self._seconds.append(time.perf_counter() - started)
            if len(self._seconds) == _TIMED_STEPS:
                self._start_actors(self._pool, int(median(self._seconds) / SECONDS_A_PROCESS))
        return stepped

    def _start_actors(self, pool: Pool, worth: int) -> None:
        self._pool = None
        processes = max(min(worth, self._count, 1 + pool.spare_actors), 1)
        starts = [-(-part * self._count // processes) for part in range(1, processes + 1)]
        try:
            for start, stop in pairwise(starts):
                self._starting.append(
                    (pool.actor(partial(Group, self._task, stop - start)), range(start, stop))
                )
        except ActorLost:  # the environment cannot be sent; as that shows at the first, none has started
            return

    def _hand_over(self, paths: Sequence[EpisodePath]) -> None:
        self._actors, self._starting = self._starting, []
        self._here.keep(self._actors[0][1].start)
        self.play(range(self._actors[0][1].start, self._count), paths)

    def _take_back(self, paths: Sequence[EpisodePath]) -> None:
        self.close()
        self._here = Group(self._task, self._count)
        self._here.play(dict(enumerate(paths)))
