"""The compiled loops that play the game: whole episodes for policies, and single steps for batches."""

import numpy as np

from ai.policies import forward
from crossy import grid, motion
from crossy.features import ROWS_AHEAD
from crossy.grid_observation import observe_grid
from crossy.jit import inline, kernel, routine
from crossy.lanes import build_to, lane_at
from crossy.observation import SIZE, observe
from crossy.rules import TICKS_PER_SECOND, Action, End
from crossy.state import Record

_kernel = kernel(__file__, *forward.SOURCES)
_ACTIONS = len(Action)
GRID_SIGHT = 0  # in place of a sight of `crossy.observation`: the grid


def observation_buffer() -> np.ndarray:
    """Room for one whole observation, from which a kernel picks a policy's inputs."""
    return np.empty(max(SIZE, grid.SIZE), np.float32)


@inline
def rules_for(rules: np.ndarray, seed: int) -> Record:
    """The rules of map `seed`. In a mix, the maps take the sets of rules in turn."""
    return rules[0 if len(rules) == 1 else seed % len(rules)]


@routine
def _observe_grid(player: Record, lanes: np.ndarray, rules: Record, whole: np.ndarray) -> None:
    """Compiled once, where `observe_grid` would be copied into every kernel."""
    observe_grid(player, lanes, rules, whole)


@inline
def look(
    player: Record,
    lanes: np.ndarray,
    rules: Record,
    sight: int,
    columns: np.ndarray,
    whole: np.ndarray,
    inputs: np.ndarray,
) -> None:
    if sight == GRID_SIGHT:
        _observe_grid(player, lanes, rules, whole)
    else:
        observe(player, lanes, sight, rules, whole)
    for index in range(len(columns)):
        inputs[index] = whole[columns[index]]


@inline
def play_step(player: Record, lanes: np.ndarray, action: int, rules: Record, episode: Record) -> float:
    reward = motion.step(player, lanes, action, rules)
    episode.reward += reward
    episode.actions[np.uint32(action)] += 1
    episode.waiting += player.ticks * (action == Action.WAIT) * (1 / TICKS_PER_SECOND)
    episode.lanes[np.uint32(lane_at(lanes, player.row - 1).kind)] += player.advanced
    if player.end != End.NONE:
        episode.map, episode.score, episode.steps = player.map, player.furthest, player.steps
        episode.end, episode.end_lane = player.end, lane_at(lanes, player.row).kind
        episode.time = player.tick / TICKS_PER_SECOND
    return reward


@_kernel
def play_episodes(
    rules: np.ndarray,
    sight: int,
    columns: np.ndarray,
    programs: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    who: np.ndarray,
    maps: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    episodes: np.ndarray,
    log: tuple[np.ndarray, np.ndarray],
) -> None:
    """Play program `who[i]` on `maps[i]`. If `log` has room, it gets the player and reward of each step."""
    code, weights, code_starts, weight_starts = programs
    players, lanes, whole, slots = scratch  # the lanes hold a whole map
    logged_players, logged_rewards = log
    player, logged = players[0], 0
    for index in range(len(maps)):
        own_rules = rules_for(rules, maps[index])
        if index > 0 and maps[index] == maps[index - 1]:
            motion.place_at_start(player)
        else:
            motion.restart(player, lanes, maps[index], own_rules)
        own_code = code[code_starts[who[index]] : code_starts[who[index] + 1]]
        own_weights = weights[weight_starts[who[index]] :]
        while player.end == End.NONE:
            look(player, lanes, own_rules, sight, columns, whole, slots)
            action = forward.choose(own_code, own_weights, _ACTIONS, player.steps, slots)
            reward = play_step(player, lanes, action, own_rules, episodes[index])
            if logged < len(logged_players):
                logged_players[logged], logged_rewards[logged] = player, reward
                logged += 1


@_kernel
def step_games(
    rules: np.ndarray,
    sight: int,
    columns: np.ndarray,
    players: np.ndarray,
    lanes: np.ndarray,
    whole: np.ndarray,
    actions: np.ndarray,
    episodes: np.ndarray,
    rewards: np.ndarray,
    ends: np.ndarray,
    inputs: np.ndarray,
) -> None:
    """Play one step of each game."""
    for game in range(len(actions)):
        own_rules = rules_for(rules, players[game].map)
        rewards[game] = play_step(players[game], lanes[game], actions[game], own_rules, episodes[game])
        ends[game] = players[game].end
        look(players[game], lanes[game], own_rules, sight, columns, whole, inputs[game])


@_kernel
def step_playing(
    rules: np.ndarray,
    sight: int,
    columns: np.ndarray,
    players: np.ndarray,
    lanes: np.ndarray,
    whole: np.ndarray,
    lane_of: np.ndarray,
    episodes: np.ndarray,
    games: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    following: np.ndarray,
    inputs: np.ndarray,
) -> int:
    """Play `actions[i]`, if there are any, in game `games[i]`.

    Return how many games go on; their numbers come first in `following`, and their inputs in `inputs`.
    """
    left = 0
    for index, game in enumerate(games):
        player, own = players[game], lanes[lane_of[game]]
        own_rules = rules_for(rules, player.map)
        if len(actions):
            rewards[index] = play_step(player, own, actions[index], own_rules, episodes[game])
        if player.end == End.NONE:
            look(player, own, own_rules, sight, columns, whole, inputs[left])
            following[left] = game
            left += 1
    return left


@_kernel
def step_series(
    rules: np.ndarray,
    sight: int,
    columns: np.ndarray,
    players: np.ndarray,
    lanes: np.ndarray,
    whole: np.ndarray,
    maps: np.ndarray,
    games: np.ndarray,
    finished: np.ndarray,
    episodes: np.ndarray,
    actions: np.ndarray,
    outcomes: np.ndarray,
    inputs: np.ndarray,
    stays: np.ndarray,
    logged_players: np.ndarray,
    logged_rewards: np.ndarray,
) -> int:
    """Play `actions[i]` in game `games[i]`, which after an ending goes on to the next of its `maps`.

    Return how many games stay; their next `inputs` come first. The log is filled if it has room.
    """
    left = 0
    for index in range(len(actions)):
        game = games[index]
        player, own = players[game], lanes[game]
        own_rules = rules_for(rules, player.map)
        reward = play_step(player, own, actions[index], own_rules, episodes[game, finished[game]])
        if index < len(logged_players):
            logged_players[index], logged_rewards[index] = player, reward
        look(player, own, own_rules, sight, columns, whole, outcomes[index])
        finished[game] += player.end != End.NONE
        stays[index] = finished[game] < maps.shape[1]
        outcome, following = outcomes[index], inputs[left]
        for entry in range(len(columns)):
            following[entry] = outcome[entry]
        if player.end != End.NONE and stays[index]:
            own_rules = rules_for(rules, maps[game, finished[game]])
            motion.restart(player, own, maps[game, finished[game]], own_rules)
            look(player, own, own_rules, sight, columns, whole, following)
        left += stays[index]
    return left


@_kernel
def start_games(
    rules: np.ndarray,
    sight: int,
    columns: np.ndarray,
    players: np.ndarray,
    lanes: np.ndarray,
    whole: np.ndarray,
    games: np.ndarray,
    maps: np.ndarray,
    inputs: np.ndarray,
) -> None:
    """Put game `games[i]` at the start of `maps[i]`."""
    for index, game in enumerate(games):
        own_rules = rules_for(rules, maps[index])
        motion.restart(players[game], lanes[game], maps[index], own_rules)
        look(players[game], lanes[game], own_rules, sight, columns, whole, inputs[game])


@_kernel
def place_games(
    rules: np.ndarray,
    sight: int,
    columns: np.ndarray,
    players: np.ndarray,
    lanes: np.ndarray,
    whole: np.ndarray,
    games: np.ndarray,
    moments: np.ndarray,
    inputs: np.ndarray,
) -> None:
    """Put game `games[i]` where the player `moments[i]` stands, on that player's map."""
    for index, game in enumerate(games):
        player, own_rules = players[game], rules_for(rules, moments[index].map)
        motion.restart(player, lanes[game], moments[index].map, own_rules)
        build_to(player, lanes[game], moments[index].furthest + ROWS_AHEAD, own_rules)
        players[game] = moments[index]
        look(player, lanes[game], own_rules, sight, columns, whole, inputs[game])


@_kernel
def rebuild_maps(rules: np.ndarray, players: np.ndarray, lanes: np.ndarray, scratch: np.ndarray) -> None:
    """Generate each player's map as far as they have seen it."""
    for game in range(len(players)):
        own_rules = rules_for(rules, players[game].map)
        motion.restart(scratch[0], lanes[game], players[game].map, own_rules)
        build_to(scratch[0], lanes[game], players[game].furthest + ROWS_AHEAD, own_rules)
        players[game].built = scratch[0].built
