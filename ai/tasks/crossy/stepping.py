"""Whole episodes with Python in the loop, for what kernels cannot call: users' agents and input functions."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ai.policies.agent import Agent
from ai.policies.base import Programs
from ai.tasks.crossy import rollouts
from ai.tasks.crossy.episodes import EPISODE, LAST_STEPS, RAW_PLAYER, with_endings
from crossy.state import LANE, PLAYER, lane_ring

if TYPE_CHECKING:
    from ai.tasks.crossy.task import GameTask

# From the inputs of the games that are still playing, their numbers, and the steps so far, to their actions.
Choose = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
_BYTES_AT_ONCE = 64 << 20  # of the maps of games that are stepped together
_GAMES_AT_ONCE = 1024


def by_programs(programs: Programs, who: np.ndarray) -> Choose:
    """Game i is played by program `who[i]`."""
    return lambda inputs, games, step: programs.values_of(who[games], inputs, step).argmax(axis=1)


def by_agent(agent: Agent, maps: np.ndarray) -> Choose:
    def choose(inputs: np.ndarray, games: np.ndarray, step: int) -> np.ndarray:
        if step == 0:
            agent.reset(maps[0])
        return agent.decide(inputs.reshape(-1, *agent.observation_shape), maps[games], step + 1)

    return choose


def start(task: "GameTask", maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The players and lanes of a game at the start of each map, or in the task's scene."""
    if task.scene is not None:
        games = [task.game(seed) for seed in maps.tolist()]
        players, lanes = np.empty(len(games), PLAYER), np.empty((len(games), len(games[0].lanes)), LANE)
        for index, game in enumerate(games):
            players[index], lanes[index] = game.player, game.lanes
        return players, lanes
    players, lanes = np.zeros(len(maps), PLAYER), lane_ring(task.rows_in_reach, len(maps))
    seen = np.empty((len(maps), len(task.perception[2])), np.float32)
    everyone, buffer = np.arange(len(maps)), rollouts.observation_buffer()
    rollouts.start_games(*task.perception, players, lanes, buffer, everyone, np.array(maps, np.int64), seen)
    return players, lanes


def play_maps(
    task: "GameTask", maps: np.ndarray, choose_for: Callable[[slice], Choose], one_by_one: bool = False
) -> np.ndarray:
    """An episode on each map. They are played in parts, and `choose_for` gives the players of a part."""
    map_bytes = start(task, maps[:1])[1].nbytes
    size = 1 if one_by_one else min(max(_BYTES_AT_ONCE // map_bytes, 1), _GAMES_AT_ONCE)
    parts = [slice(first, first + size) for first in range(0, len(maps), size)]
    episodes = np.zeros(len(maps), task.episode_type)
    for part in parts:
        episodes[part] = play_from(task, choose_for(part), *start(task, maps[part]))
    return episodes


def play_from(
    task: "GameTask",
    choose: Choose,
    players: np.ndarray,
    lanes: np.ndarray,
    lane_of: np.ndarray | None = None,
    on_step: Callable[[np.ndarray, np.ndarray], None] | None = None,
) -> np.ndarray:
    """Play `players`, in place, to their ends. Game i is on `lanes[lane_of[i]]`; by default each has its own.

    `on_step` is shown the players, and the numbers of those still playing, before each step.
    """
    count, (rules, sight, columns) = len(players), task.perception
    playing, episodes = np.arange(count), np.zeros(count, EPISODE)
    lane_of = np.arange(count) if lane_of is None else np.ascontiguousarray(lane_of, np.int64)
    shared = (rules, sight, columns, players, lanes, rollouts.observation_buffer(), lane_of, episodes)
    endings = _Endings(count) if task.records_endings else None
    actions, step = np.zeros(0, np.int64), 0  # with no actions, the kernel only looks
    while True:
        seen = np.empty((len(playing), len(columns)), np.float32)
        rewards, following = np.empty(len(playing)), np.empty_like(playing)
        left = rollouts.step_playing(*shared, playing, actions, rewards, following, seen)
        if task.reward and step:
            episodes["reward"][playing] += task.own_rewards(players[playing], rewards) - rewards
        if not left:
            return endings.added_to(episodes) if endings else episodes
        playing = following[:left]
        if on_step:
            on_step(players, playing)
        actions = np.ascontiguousarray(choose(task.inputs_from(seen[:left]), playing, step), np.int64)
        if endings:
            endings.note(players, playing, actions, step)
        step += 1


class _Endings:
    """A ring of each game's last moments and actions."""

    def __init__(self, count: int) -> None:
        self.moments, self.actions = (
            np.zeros((LAST_STEPS, count), RAW_PLAYER),
            np.zeros((LAST_STEPS, count), np.int8),
        )

    def note(self, players: np.ndarray, playing: np.ndarray, actions: np.ndarray, step: int) -> None:
        self.moments[step % LAST_STEPS, playing] = players.view(RAW_PLAYER)[playing]
        self.actions[step % LAST_STEPS, playing] = actions

    def added_to(self, episodes: np.ndarray) -> np.ndarray:
        games, firsts = np.arange(len(episodes)), np.maximum(episodes["steps"] - LAST_STEPS, 0)
        steps = firsts[:, None] + np.arange(LAST_STEPS)
        moments = self.moments[firsts % LAST_STEPS, games]
        return with_endings(episodes, moments, self.actions[steps % LAST_STEPS, games[:, None]])
