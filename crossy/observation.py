"""What the player perceives. Each entry describes the player, one lane or one cell.

A cell is judged at the earliest time that the player could land on it: a neighbour after one hop,
a cell two hops away after two, and so on. Whether the cells on the way are safe plays no part.
"""

from functools import lru_cache

import numpy as np

from crossy.features import (
    COLUMN_NAMES,
    COLUMNS_ASIDE,
    FEATURES,
    HALF_TIME,
    PLAYER_ENTRIES,
    ROW_ENTRIES,
    ROWS_AHEAD,
    PlayerEntry,
    RowEntry,
)
from crossy.jit import inline
from crossy.lanes import lane_at
from crossy.motion import dies_at_takeoff, hop_target, is_obstacle, ticks_to_eagle
from crossy.rules import TICKS_PER_SECOND, Action, Kind
from crossy.simd import WIDTH, Numbers, load, store, where
from crossy.state import COLUMN_BIT, Record
from crossy.timing import (
    NEVER,
    drift,
    landing,
    nearest_column,
    ringing,
    sweep,
    ticks_to_death,
    ticks_to_opening,
)

SIZE = len(FEATURES)
EVERYTHING = -1  # the mask that computes every entry
_FIRST_ROW, _ROW_SIZE, _CELLS = len(PLAYER_ENTRIES), len(ROW_ENTRIES), len(COLUMN_NAMES)
_FREE_CELLS = 1 << (ROWS_AHEAD + 2)  # in a mask; bit r + 1 stands for row r
_SPEED_SCALE = 0.2  # columns a tick that read as 1; only trains are faster
_RETREAT_SCALE = 4  # rows
_OPENING_HORIZON = 240.0  # ticks
_SEEN = 10  # columns within which a gap or a wall is seen

# A pack has one element more than a row has cells. The entry that follows overwrites it.
_OFFSETS = np.arange(WIDTH, dtype=np.float64) - COLUMNS_ASIDE
_HOPS_BEFORE = abs(np.arange(ROWS_AHEAD + 1)[:, None] + abs(_OFFSETS) - 1).ravel()  # 1 to come back
_BITS = ((np.arange(1 << WIDTH)[:, None] >> np.arange(WIDTH)) & 1).astype(np.float64).ravel()
_NEAR_RIGHT = np.array([0] + [1 / (bits & -bits).bit_length() for bits in range(1, 1 << _SEEN)], np.float32)
_NEAR_LEFT = np.array(
    [0] + [1 / (_SEEN + 1 - bits.bit_length()) for bits in range(1, 1 << _SEEN)], np.float32
)


@lru_cache(maxsize=64)
def sight(names: tuple[str, ...]) -> int:
    """A bit mask of the parts of the observation that `observe` must compute to give these entries."""
    mask = 0b111  # the survival flags read the three nearest rows
    for index in map(FEATURES.index, names):
        if index >= _FIRST_ROW:
            mask |= 1 << (index - _FIRST_ROW) // _ROW_SIZE
            mask |= _FREE_CELLS * FEATURES[index].endswith("_free")
    return mask


@inline
def _squash(ticks: Numbers) -> Numbers:
    return ticks / (ticks + HALF_TIME)


@inline
def _flag(condition: Numbers) -> Numbers:
    return where(condition, 1.0, -1.0)


@inline
def open_cells(lane: Record, first_column: int) -> Numbers:
    """A pack of cells of a grass or lily row: 1 where the player may stand, and otherwise 0."""
    return load(_BITS, (lane.open >> (COLUMN_BIT + first_column) & (1 << WIDTH) - 1) * WIDTH)


@inline
def scaled_speed(lane: Record) -> float:
    return min(max(lane.speed * (1 / _SPEED_SCALE), -1.0), 1.0)


@inline
def idle_share(player: Record, rules: Record) -> float:
    """How near the player is to idling out or, if that is nearer, to being taken by the eagle."""
    share = player.idle / rules.idle_limit
    if rules.eagle_seconds > 0:
        share = max(share, player.idle_ticks / (rules.eagle_seconds * TICKS_PER_SECOND))
    return min(share, 1.0)


@inline
def _row_start(offset: int) -> int:
    return _FIRST_ROW + (offset + 1) * _ROW_SIZE


@inline
def _observe_cells(
    lane: Record, x: float, offset: int, tick: int, mask: int, rules: Record, out: np.ndarray
) -> None:
    start = _row_start(offset)
    if lane.kind >= Kind.ROAD:
        cells = load(_OFFSETS, 0) + x
        takeoff = load(_HOPS_BEFORE, abs(offset) * WIDTH) * rules.hop_ticks + tick
        delay, lifetime = landing(lane, cells, takeoff, rules)
        safe, ttc, opens = _flag(delay <= 0.0), where(delay <= 0.0, _squash(lifetime), 0.0), _squash(delay)
        spare = lifetime - where(lane.kind == Kind.LOGS, 0, rules.arrival_tick - 1)  # a hop stays that long
        slack = where(delay <= 0.0, where(spare > 0.0, _squash(spare), -1.0), -1.0)
        free = safe
        if mask & _FREE_CELLS:
            free = _flag(sweep(lane, cells, float(tick), 0, rules)[0] > 0.0) * _flag(lane.kind != Kind.LOGS)
    else:
        ttc = open_cells(lane, int(x) - COLUMNS_ASIDE)
        safe, opens = ttc * 2.0 - 1.0, 1.0 - ttc
        slack = free = safe
    for entry, values in enumerate((safe, ttc, slack, opens, free)):
        store(out, start + entry * _CELLS, values)


@inline
def _observe_lane(lane: Record, x: float, offset: int, tick: int, rules: Record, out: np.ndarray) -> None:
    start = _row_start(offset)
    store(out, start + RowEntry.GRASS.value, load(_BITS, WIDTH << lane.kind))
    speed = scaled_speed(lane)
    out[start + RowEntry.TRAFFIC.value] = where(lane.kind == Kind.LOGS, 0.0, speed)
    out[start + RowEntry.FLOW.value] = where(lane.kind == Kind.LOGS, speed, 0.0)
    rung = ringing(lane, float(tick), rules)
    out[start + RowEntry.LIGHT.value] = rung > 0
    out[start + RowEntry.RINGING.value] = rung / rules.ring_ticks
    seen = ((1 << _SEEN) - 1) * (lane.kind < Kind.ROAD)
    left, right = lane.open >> (COLUMN_BIT + int(x) - _SEEN), lane.open >> (COLUMN_BIT + int(x) + 1)
    out[start + RowEntry.GAP_LEFT.value] = _NEAR_LEFT[left & seen]
    out[start + RowEntry.GAP_RIGHT.value] = _NEAR_RIGHT[right & seen]
    out[start + RowEntry.WALL_LEFT.value] = _NEAR_LEFT[~left & seen]
    out[start + RowEntry.WALL_RIGHT.value] = _NEAR_RIGHT[~right & seen]


@inline
def _observe_actions(
    player: Record, lanes: np.ndarray, death_tick: float, rules: Record, out: np.ndarray
) -> None:
    """Whether each action is survived or blocked. The cells' entries are in `out` already."""
    takes_off = not dies_at_takeoff(lane_at(lanes, player.row), death_tick, rules)
    eagle_tick = ticks_to_eagle(player, rules)
    for action, rows, sideways in ((0, 1, 0), (1, -1, 0), (2, 0, -1), (3, 0, 1)):
        row, x = hop_target(player, action)
        blocked = is_obstacle(lane_at(lanes, row), x)
        lands = out[_row_start(rows) + RowEntry.CENTRE_SAFE.value + sideways] > 0
        survives = (blocked & (death_tick > rules.hop_ticks)) | (takes_off & lands)
        survives &= (eagle_tick > rules.hop_ticks) | ((row > player.furthest) & (not blocked))
        out[PlayerEntry.SURVIVES_UP.value + action] = _flag(survives)
        out[PlayerEntry.BLOCKED_UP.value + action] = blocked
    # A wait that is longer than the shortest ends in time.
    out[PlayerEntry.SURVIVES_WAIT.value] = _flag(min(death_tick, eagle_tick) > rules.wait_min)
    for action in range(Action.WAIT.value + 1):
        out[PlayerEntry.LAST_UP.value + action] = player.action == action


@inline
def observe(player: Record, lanes: np.ndarray, mask: int, rules: Record, out: np.ndarray) -> None:
    """Write the observation to the start of `out`. Entries that `mask` (see `sight`) omits are undefined."""
    here, column = lane_at(lanes, player.row), nearest_column(player.x)
    for offset in range(-1, ROWS_AHEAD + 1):
        if mask >> (offset + 1) & 1:
            lane = lane_at(lanes, player.row + offset)
            _observe_cells(lane, column if offset else player.x, offset, player.tick, mask, rules, out)
            _observe_lane(lane, column, offset, player.tick, rules, out)
    death_tick = ticks_to_death(here, player.x, player.tick, rules)
    _observe_actions(player, lanes, death_tick, rules, out)
    out[PlayerEntry.IDLE.value] = idle_share(player, rules)
    out[PlayerEntry.RETREAT.value] = min(max(player.furthest - player.row, 0) / _RETREAT_SCALE, 1.0)
    out[PlayerEntry.X.value] = min(max(player.x / rules.edge, -1.0), 1.0)
    out[PlayerEntry.X_OFFSET.value] = round((player.x - column) * 2e6) * 1e-6
    lifetime = _squash(death_tick)
    out[PlayerEntry.STANDING_TTC.value] = lifetime
    out[PlayerEntry.EDGE_LEFT.value] = where(drift(here) < 0, 1 - lifetime, 0.0)
    out[PlayerEntry.EDGE_RIGHT.value] = where(drift(here) > 0, 1 - lifetime, 0.0)
    out[PlayerEntry.WAY_OPENS.value] = out[_row_start(1) + RowEntry.CENTRE_OPENS.value]
    if here.kind == Kind.LOGS and out[PlayerEntry.WAY_OPENS.value] > 0:
        ticks = ticks_to_opening(here, lane_at(lanes, player.row + 1), player, 0.0, _OPENING_HORIZON, rules)
        out[PlayerEntry.WAY_OPENS.value] = _squash(ticks if ticks < _OPENING_HORIZON else NEVER)
