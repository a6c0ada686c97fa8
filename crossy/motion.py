"""One step of the game: what an action does, what it earns, and how an episode ends.

A hop leaves the player on the old cell until `arrival_tick` and on the new one from then on; over
water it must end on a pad or a log. A hop into an obstacle, and a wait, are spent standing, so logs
carry and cars kill. A wait ends when a hop up becomes safe or when staying stops being safe.
The eagle, if there is one, comes at the end of the step in which its time runs out.
"""

import numpy as np

from crossy.features import ROWS_AHEAD
from crossy.jit import inline
from crossy.lanes import build_start, build_to, lane_at
from crossy.rules import DEATHS, TICKS_PER_SECOND, Action, End, Kind
from crossy.state import Record
from crossy.timing import NEVER, TIE, drift, is_open, nearest_column, sweep, ticks_to_death, ticks_to_opening

REWARD_TERMS = ("step", "row", "down", "bump", "death", "idle")
_DEATH_BITS = sum(1 << end for end in DEATHS)  # compiled code cannot read a set


@inline
def place_at_start(player: Record) -> None:
    """Start an episode on the map that the player has."""
    player.x, player.tick, player.row, player.furthest = 0.0, 0, 0, 0
    player.idle, player.idle_ticks, player.steps, player.end = 0, 0, 0, End.NONE.value
    player.action, player.ticks, player.blocked, player.advanced = Action.WAIT.value, 0, False, False


@inline
def restart(player: Record, lanes: np.ndarray, seed: int, rules: Record) -> None:
    """Start an episode on map `seed`."""
    player.map = seed
    place_at_start(player)
    build_start(player, lanes, -rules.rows_behind - 2, rules)
    build_to(player, lanes, ROWS_AHEAD, rules)


@inline
def is_dead(player: Record) -> bool:
    return (_DEATH_BITS >> int(player.end)) & 1 == 1


@inline
def ticks_to_eagle(player: Record, rules: Record) -> float:
    """The ticks that the player has left to reach a new furthest row."""
    if rules.eagle_seconds == 0:
        return NEVER
    return np.ceil(rules.eagle_seconds * TICKS_PER_SECOND - TIE) - player.idle_ticks


@inline
def direction(action: int) -> tuple[int, int]:
    """The rows up and the columns to the right that an action aims at."""
    rows = int(action == Action.UP) - int(action == Action.DOWN)
    return rows, int(action == Action.RIGHT) - int(action == Action.LEFT)


@inline
def hop_target(player: Record, action: int) -> tuple[int, float]:
    rows, sideways = direction(action)
    return player.row + rows, nearest_column(player.x) if rows else player.x + sideways


@inline
def is_obstacle(lane: Record, x: float) -> bool:
    return (lane.kind == Kind.GRASS) & (not is_open(lane, x))


@inline
def dies_at_takeoff(here: Record, death_tick: float, rules: Record) -> bool:
    """Whether a hop ends on the old cell. Logs do not carry a hopping player, so only traffic counts."""
    return (here.kind != Kind.LOGS) & (death_tick < rules.arrival_tick)


@inline
def _killer(lane: Record) -> int:
    """What ends a player who stays on this lane."""
    if lane.kind == Kind.LOGS:
        return End.EDGE.value
    return End.CAR.value if lane.kind == Kind.ROAD else End.TRAIN.value


@inline
def _stand(player: Record, here: Record, ticks: float, death_tick: float) -> None:
    player.ticks = int(min(ticks, death_tick))
    player.x += drift(here) * player.ticks
    if death_tick <= ticks:
        player.end = _killer(here)


@inline
def _land(player: Record, lane: Record, rules: Record) -> None:
    """Play out a hop from its arrival tick on. The player is on the new cell already."""
    player.ticks = rules.hop_ticks
    if abs(player.x) > rules.edge + TIE:
        player.ticks, player.end = rules.arrival_tick, End.EDGE.value
    elif lane.kind < Kind.ROAD:
        if not is_open(lane, player.x):
            player.end = End.WATER.value
    elif lane.kind == Kind.LOGS:
        if sweep(lane, player.x, float(player.tick + rules.hop_ticks), 0, rules)[0] > 0:
            player.end = End.WATER.value
    else:
        hit = rules.arrival_tick + sweep(lane, player.x, float(player.tick + rules.arrival_tick), 0, rules)[0]
        if hit <= rules.hop_ticks:
            player.ticks, player.end = int(hit), _killer(lane)


@inline
def move(player: Record, lanes: np.ndarray, action: int, rules: Record) -> None:
    """Play one action on a map that is generated far enough."""
    here = lane_at(lanes, player.row)
    death_tick = ticks_to_death(here, player.x, player.tick, rules)
    row, x = hop_target(player, action)
    player.action, player.blocked = action, False
    if action == Action.WAIT:
        safe_for = min(death_tick - rules.arrival_tick, ticks_to_eagle(player, rules) - 1)
        longest = max(min(safe_for, rules.wait_max), rules.wait_min)
        ticks = ticks_to_opening(here, lane_at(lanes, row + 1), player, float(rules.wait_min), longest, rules)
        _stand(player, here, ticks, death_tick)
    elif is_obstacle(lane_at(lanes, row), x):
        player.blocked = True
        _stand(player, here, float(rules.hop_ticks), death_tick)
    elif dies_at_takeoff(here, death_tick, rules):
        _stand(player, here, death_tick, death_tick)
    else:
        player.row, player.x = row, x
        _land(player, lane_at(lanes, row), rules)
    player.tick += player.ticks
    player.steps += 1
    player.advanced = (player.end == End.NONE) & (player.row > player.furthest)
    player.furthest = player.row if player.advanced else player.furthest
    player.idle = 0 if player.advanced else player.idle + 1
    player.idle_ticks = 0 if player.advanced else player.idle_ticks + player.ticks
    if player.end == End.NONE and not player.advanced and ticks_to_eagle(player, rules) <= 0:
        player.end = End.EAGLE.value
    if player.end == End.NONE and player.idle >= rules.idle_limit:
        player.end = End.IDLE.value
    if player.end == End.NONE and player.steps >= rules.step_limit:
        player.end = End.LIMIT.value


@inline
def reward_terms(player: Record, rules: Record) -> tuple[float, float, float, float, float, float]:
    """The parts of the last step's reward, in the order of `REWARD_TERMS`."""
    return (
        rules.reward_step,
        rules.reward_row * player.advanced,
        rules.reward_down * (player.action == Action.DOWN),
        rules.reward_bump * ((player.action == Action.UP) & player.blocked),
        rules.reward_death * is_dead(player),
        rules.reward_idle * (player.end == End.IDLE),
    )


@inline
def step(player: Record, lanes: np.ndarray, action: int, rules: Record) -> float:
    """Play one action, generate the rows that come into view, and return the reward."""
    move(player, lanes, action, rules)
    build_to(player, lanes, player.row + ROWS_AHEAD, rules)
    every, row, down, bump, death, idle = reward_terms(player, rules)
    return float(every + row + down + bump + death + idle)
