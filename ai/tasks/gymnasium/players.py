"""How each kind of player picks its actions in episodes that are played side by side."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ai.policies.actions import ActionSpace, Discrete
from ai.policies.base import Policy, Programs
from ai.policies.scripted import Random
from ai.tasks.gymnasium.episode import Episode
from ai.tasks.gymnasium.seeds import own_rng
from crossy.errors import InputError

# From episodes, their numbers in the job and their inputs, to actions as learners give them.
Choose = Callable[[Sequence[Episode], np.ndarray, np.ndarray], np.ndarray]
_RANDOM_PLAY = 1  # the purpose of `own_rng`


def choose_by_programs(programs: Programs, players: np.ndarray, space: ActionSpace) -> Choose:
    """Episode i is played by program `players[i]`. A step of all episodes is one call of compiled code."""
    return lambda _, numbers, inputs: space.greedy(
        np.concatenate(
            [programs.values(who, row[None]) for who, row in zip(players[numbers], inputs, strict=True)]
        )
    )


def choose_by_player(player: Policy, space: ActionSpace) -> Choose:
    if player.compiles:
        return lambda _, __, inputs: space.greedy(player.values(inputs))
    if isinstance(player, Random):
        return _choose_at_random(space, player.stream)
    raise InputError(f"{player.kind} can play only the game itself; give a trained model")


def random_actions(space: ActionSpace, seed: int, stream: int = 0) -> Iterator[np.ndarray]:
    """Uniform actions for the episode of `seed`, without end."""
    rng = own_rng(seed, _RANDOM_PLAY, stream)
    while True:
        if isinstance(space, Discrete):
            yield from rng.integers(space.size, size=64)
        else:
            yield from rng.uniform(-1, 1, (64, space.size)).astype(np.float32)


def _choose_at_random(space: ActionSpace, stream: int) -> Choose:
    actions: dict[Episode, Iterator[np.ndarray]] = {}

    def choose(episodes: Sequence[Episode], *_: np.ndarray) -> np.ndarray:
        actions.update({one: random_actions(space, one.seed, stream) for one in episodes if not one.actions})
        return np.array([next(actions[episode]) for episode in episodes])

    return choose
