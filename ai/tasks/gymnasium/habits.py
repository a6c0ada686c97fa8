"""The probe: does an episode depend on its seed alone? If not, the task plays in a slower, safe way."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from ai.errors import RunError
from ai.policies.actions import ActionSpace
from ai.tasks.gymnasium.episode import Episode, step_all
from ai.tasks.gymnasium.players import random_actions
from crossy.errors import InputError

_FIRST_SEED = 2**29  # in no bank, and no training map
# The most steps of each episode. Much of what an instance carries over shows only in a few first steps.
_LENGTHS = (32, 32, *[3] * 46)
_SECONDS = 0.25  # for one pass; a slow environment plays only the first few episodes

Script = list[tuple[int, int]]  # the seed and the most steps of each episode


@dataclass(frozen=True)
class Habits:
    """An ordinary environment has none of them."""

    uses_global_generators: bool = False  # it draws from `random` or `np.random`
    remembers: bool = False  # a used instance plays a seed differently from a new one
    is_unrepeatable: bool = False  # even two new instances do
    is_exclusive: bool = False  # two instances disturb each other, or cannot both be open

    @property
    def follows_seed(self) -> bool:
        return not (self.remembers or self.is_unrepeatable)

    @property
    def plays_alone(self) -> bool:
        """Whether instances are, or for all that the probe can tell may be, in each other's way."""
        return self.is_exclusive or self.is_unrepeatable

    @property
    def cost(self) -> str | None:
        """What to tell the user."""
        if self.is_unrepeatable:
            return (
                "plays one seed differently each time, so runs will not repeat, and it is played one episode "
                "at a time on one core; to mend that, draw all of its chance from self.np_random"
            )
        if self.is_exclusive:
            return "cannot be played in two instances at once, so it plays one episode at a time, on one core"
        if self.remembers:
            return (
                "carries something over from one episode to the next, so each policy is scored on a new "
                "instance, map after map on one core, and a gradient learner will not resume exactly"
            )
        return None


def probe(open_episode: Callable[[Habits], Episode], space: ActionSpace) -> Habits:
    """Play the same seeds and actions on a new, a used, another new and an interleaved instance."""
    script = [(_FIRST_SEED + index, steps) for index, steps in enumerate(_LENGTHS)]
    with closing(open_episode(Habits(uses_global_generators=True))) as episode:
        deadline, first = time.perf_counter() + _SECONDS, []
        for part in script:
            first.append(list(_play(episode, space, [part])))
            if len(first) >= 2 and time.perf_counter() > deadline:
                break
        script = script[: len(first)]
        used = [list(_play(episode, space, [part])) for part in reversed(script)][::-1]
    before = _global_states()
    with closing(open_episode(Habits())) as episode:
        second = [list(_play(episode, space, [part])) for part in script]
    draws = Habits(uses_global_generators=_global_states() != before)
    if draws.uses_global_generators:
        with closing(open_episode(draws)) as episode:
            second = [list(_play(episode, space, [part])) for part in script]
    with closing(open_episode(draws)) as episode:
        try:
            other = open_episode(draws)
        except InputError:
            is_exclusive = True
        else:
            with closing(other):
                elsewhere = (seen for part in cycle(script[::-1]) for seen in _play(other, space, [part]))
                beside = [seen for seen, _ in zip(_play(episode, space, script[:2]), elsewhere, strict=False)]
            is_exclusive = first == second and beside != first[0] + first[1]
    return Habits(draws.uses_global_generators, used != first, second != first, is_exclusive)


def _play(episode: Episode, space: ActionSpace, script: Script) -> Iterator[Any]:
    """Yield what each reset and step gave. A failure is left for real play to report, if it meets one."""
    for seed, steps in script:
        actions = random_actions(space, seed)
        try:
            episode.reset(seed)
            yield episode.observation.tobytes()
            while not episode.end and len(episode.actions) < steps:
                step_all([episode], space, next(actions)[None])
                yield episode.observation.tobytes(), episode.rewards[-1], episode.end
        except RunError:
            yield None


def _global_states() -> tuple[Any, ...]:
    state: Any = np.random.get_state(legacy=False)
    return random.getstate(), [np.asarray(part).tobytes() for part in state["state"].values()]
