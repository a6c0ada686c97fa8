"""How each kind of player picks its actions in episodes that are played side by side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from ai.policies.actions import ActionSpace, Discrete
from ai.policies.agent import Agent
from ai.policies.base import Policy, Programs
from ai.policies.scripted import Random
from ai.tasks.gymnasium.episode import Episode
from ai.tasks.gymnasium.seeds import own_rng
from crossy.errors import InputError

# From episodes, their numbers in the job and their inputs, to an action for each.
Choose = Callable[[Sequence[Episode], np.ndarray, np.ndarray], np.ndarray]
_RANDOM_PLAY = 1  # the purpose of `own_rng`


class Chooser(NamedTuple):
    choose: Choose
    space: ActionSpace  # turns what it chooses into the environment's actions
    has_memory: bool = False  # if so, it plays one episode at a time


def programs_chooser(programs: Programs, players: np.ndarray, space: ActionSpace) -> Chooser:
    """Episode i is played by program `players[i]`. A step of all episodes is one call of compiled code."""
    who = np.asarray(players, np.int64)
    return Chooser(lambda _, numbers, inputs: space.greedy(programs.values_of(who[numbers], inputs)), space)


def chooser(player: Policy, space: ActionSpace) -> Chooser:
    if player.compiles:
        return Chooser(lambda _, __, inputs: space.greedy(player.values(inputs)), space)
    if isinstance(player, Random):
        return Chooser(_choose_at_random(space, player.stream), space)
    if isinstance(player, Agent):
        return _agent_chooser(player, space)
    raise InputError(
        f"{player.kind} searches the game itself, so it cannot play through --env; leave that out"
    )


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


def _agent_chooser(agent: Agent, space: ActionSpace) -> Chooser:
    def choose(episodes: Sequence[Episode], *_: np.ndarray) -> np.ndarray:
        if not episodes[0].actions:
            agent.reset(episodes[0].seed)
        steps = [len(one.actions) + 1 for one in episodes]
        actions = agent.decide(_observations_for(agent, episodes), [one.seed for one in episodes], steps)
        return actions - space.first if isinstance(space, Discrete) else actions.reshape(len(episodes), -1)

    if not isinstance(space, Discrete):  # it gives the environment's own numbers, which need no scaling
        space = replace(space, low=(-np.inf,) * space.size, high=(np.inf,) * space.size)
    return Chooser(choose, space, agent.has_memory)


def _observations_for(agent: Agent, episodes: Sequence[Episode]) -> Any:
    """A batch of the environment's own observations, as a vector environment would give it."""
    if agent.flat or episodes[0].frames > 1:
        flat = np.array([episode.observation for episode in episodes])
        return flat if agent.flat else flat.reshape(-1, *agent.observation_shape)
    space, each = episodes[0].env.observation_space, [episode.raw_observation for episode in episodes]
    if isinstance(space, spaces.Box):
        return np.array(each, space.dtype).reshape(-1, *space.shape)
    empty: Any = create_empty_array(space, len(each))
    return concatenate(space, each, empty)
