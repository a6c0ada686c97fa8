"""Fills in the grid that `crossy.grid` lays out. Nothing in it is projected forward in time."""

import numpy as np

from crossy.features import ROWS_AHEAD
from crossy.grid import COLUMNS_ASIDE, SHAPE, SIZE, Channel
from crossy.jit import inline, routine
from crossy.lanes import lane_at
from crossy.motion import direction
from crossy.observation import idle_share, scaled_speed
from crossy.rules import Kind
from crossy.state import Record
from crossy.timing import TIE, centre_at, is_open, nearest_column, ringing

_, _ROWS, _COLUMNS = SHAPE


@inline
def _row_start(channel: int, row: int) -> int:
    """Where the leftmost cell of a channel's row is in the flat grid. `row` counts from the player's."""
    return (channel * _ROWS + ROWS_AHEAD - row) * _COLUMNS


@inline
def _fill(out: np.ndarray, start: int, value: float) -> None:
    for cell in range(_COLUMNS):
        out[np.uint64(start + cell)] = value  # Numba checks a signed index for counting from the end


@inline
def _cover(out: np.ndarray, start: int, centre: float, reach: float) -> None:
    """Add the share of each cell that lies within `reach` of `centre`, which counts from the middle cell."""
    left, right = centre - reach + _COLUMNS / 2, centre + reach + _COLUMNS / 2  # cell c spans c to c + 1
    for cell in range(int(max(left, 0.0)), int(min(right + 1, _COLUMNS))):
        share = min(right, cell + 1.0) - max(left, float(cell))
        out[start + cell] = min(out[start + cell] + share, 1.0)


@inline
def _draw_ground(lane: Record, row: int, column: float, out: np.ndarray) -> None:
    """A grass row's trees and walls, or a lily row's pads."""
    on_water = lane.kind == Kind.LILIES
    start = _row_start(Channel.PAD.value if on_water else Channel.TREE.value, row)
    for cell in range(_COLUMNS):
        out[np.uint64(start + cell)] = is_open(lane, int(column) + cell - COLUMNS_ASIDE) == on_water


@inline
def _draw_movers(lane: Record, row: int, column: float, tick: float, rules: Record, out: np.ndarray) -> None:
    afloat = lane.kind == Kind.LOGS
    leftward = Channel.LOG_LEFTWARD.value if afloat else Channel.TRAFFIC_LEFTWARD.value
    for rightward in range(int(lane.speed > 0), int(lane.speed >= 0) + 1):  # a parked mover is in both
        for mover in range(lane.count):
            centre, reach = centre_at(lane, mover, tick) - column, lane.width[mover] / 2 + rules.cover_margin
            _cover(out, _row_start(leftward + rightward, row), centre, reach)
    speed = Channel.LOG_SPEED.value if afloat else Channel.TRAFFIC_SPEED.value
    _fill(out, _row_start(speed, row), scaled_speed(lane))
    if lane.kind == Kind.RAIL:
        _fill(out, _row_start(Channel.LIGHT.value, row), ringing(lane, tick, rules) / rules.ring_ticks)


@routine
def observe_grid(player: Record, lanes: np.ndarray, rules: Record, out: np.ndarray) -> None:
    """Write the grid, flattened, to the start of `out`."""
    for entry in range(SIZE):
        out[entry] = 0.0
    column = nearest_column(player.x)
    for row in range(-1, ROWS_AHEAD + 1):
        lane = lane_at(lanes, player.row + row)
        _fill(out, _row_start(lane.kind, row), 1.0)
        if lane.kind >= Kind.ROAD:
            _draw_movers(lane, row, column, float(player.tick), rules, out)
        else:
            _draw_ground(lane, row, column, out)
        start = _row_start(Channel.EDGE.value, row)
        for cell in range(_COLUMNS):
            out[np.uint64(start + cell)] = abs(column + (cell - COLUMNS_ASIDE)) > rules.edge + TIE
    _cover(out, _row_start(Channel.PLAYER.value, 0), player.x - column, 0.5)
    rows, sideways = direction(player.action)
    out[_row_start(Channel.LAST_ACTION.value, rows) + COLUMNS_ASIDE + sideways] = 1.0
    out[_row_start(Channel.IDLE.value, 0) + COLUMNS_ASIDE] = idle_share(player, rules)
