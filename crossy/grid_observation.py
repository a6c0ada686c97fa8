"""Fills in the grid that `crossy.grid` lays out. Nothing in it is projected forward in time."""

import numpy as np

from crossy.features import ROWS_AHEAD
from crossy.grid import COLUMNS_ASIDE, SHAPE, SIZE, Channel
from crossy.jit import inline, routine
from crossy.lanes import lane_at
from crossy.motion import direction
from crossy.observation import idle_share, open_cells, scaled_speed
from crossy.rules import Kind
from crossy.simd import WIDTH, Numbers, load, maximum, minimum, store, where
from crossy.state import Record
from crossy.timing import TIE, centre_at, nearest_column, ringing

_, _ROWS, _COLUMNS = SHAPE
_OFFSETS = np.arange(_COLUMNS, dtype=np.float64) - COLUMNS_ASIDE  # of a row's cells from the player's
_PACKS = (0, _COLUMNS - WIDTH)  # a row is two packs of cells, which overlap; these are their first cells


@inline
def _put(out: np.ndarray, channel: int, row: int, first: int, values: Numbers) -> None:
    """Write a pack of cells, from cell `first` of a row on. `row` counts from the player's."""
    store(out, _index(channel, row, first), values)


@inline
def _index(channel: int, row: int, cell: int) -> int:
    return (channel * _ROWS + ROWS_AHEAD - row) * _COLUMNS + cell


@inline
def _share_within(cells: Numbers, centre: float, reach: float) -> Numbers:
    """The share of each cell that lies within `reach` of `centre`."""
    return maximum(minimum(cells + 0.5, centre + reach) - maximum(cells - 0.5, centre - reach), 0.0)


@inline
def _draw_lane(
    lane: Record, row: int, first: int, column: float, tick: float, rules: Record, out: np.ndarray
) -> None:
    """Draw one pack of a lane's cells, for a player on `column`."""
    cells = load(_OFFSETS, first) + column
    zeros = cells - cells
    _put(out, lane.kind, row, first, zeros + 1.0)
    _put(out, Channel.EDGE.value, row, first, where(maximum(cells, 0.0 - cells) > rules.edge + TIE, 1.0, 0.0))
    if lane.kind < Kind.ROAD:
        is_open = open_cells(lane, int(column) - COLUMNS_ASIDE + first)
        _put(out, Channel.TREE.value, row, first, where(lane.kind == Kind.GRASS, 1.0 - is_open, zeros))
        _put(out, Channel.PAD.value, row, first, where(lane.kind == Kind.LILIES, is_open, zeros))
        return
    covered = zeros
    for mover in range(lane.count):
        reach = lane.width[mover] / 2 + rules.cover_margin
        covered = minimum(covered + _share_within(cells, centre_at(lane, mover, tick), reach), 1.0)
    afloat = lane.kind == Kind.LOGS
    leftward = Channel.LOG_LEFTWARD.value if afloat else Channel.TRAFFIC_LEFTWARD.value
    _put(out, leftward, row, first, where(lane.speed <= 0, covered, zeros))  # a parked mover is in both
    _put(out, leftward + 1, row, first, where(lane.speed >= 0, covered, zeros))
    speed = Channel.LOG_SPEED.value if afloat else Channel.TRAFFIC_SPEED.value
    _put(out, speed, row, first, zeros + scaled_speed(lane))
    if lane.kind == Kind.RAIL:
        _put(out, Channel.LIGHT.value, row, first, zeros + ringing(lane, tick, rules) / rules.ring_ticks)


@routine
def observe_grid(player: Record, lanes: np.ndarray, rules: Record, out: np.ndarray) -> None:
    """Write the grid, flattened, to the start of `out`, which must be contiguous."""
    for entry in range(SIZE):
        out[entry] = 0.0
    column = nearest_column(player.x)
    for first in _PACKS:
        for row in range(-1, ROWS_AHEAD + 1):
            _draw_lane(lane_at(lanes, player.row + row), row, first, column, float(player.tick), rules, out)
        _put(
            out, Channel.PLAYER.value, 0, first, _share_within(load(_OFFSETS, first), player.x - column, 0.5)
        )
    rows, sideways = direction(player.action)
    out[_index(Channel.LAST_ACTION.value, rows, COLUMNS_ASIDE + sideways)] = 1.0
    out[_index(Channel.IDLE.value, 0, COLUMNS_ASIDE)] = idle_share(player, rules)
