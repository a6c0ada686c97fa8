"""The map generator. A row depends on the seed, the rules and the two rows before it."""

from enum import IntEnum

import numpy as np

from crossy.jit import inline, routine
from crossy.rng import integer, mix, uniform
from crossy.rules import Kind
from crossy.state import COLUMN_BIT, Record

STILL = 1e-12  # the speed that stands in for 0 where one divides by it
_REDRAWS = 64  # bounds the search for a speed under rules that leave no room for one


class Draw(IntEnum):
    """Where each choice of a row sits in the row's stream. Repeated choices count up from there."""

    KIND = 0
    COUNT = 1
    EXTRA = 2
    PHASE = 3
    PLACE = 100
    GAP = 200
    WIDTH = 300
    SPEED = 400
    REPAIR = 500


@inline
def lane_at(lanes: np.ndarray, row: int) -> Record:
    return lanes[np.uint64(row & (len(lanes) - 1))]


@inline
def columns(first: int, last: int) -> int:
    """The bits of the columns from `first` to `last`."""
    return (2 << (COLUMN_BIT + last)) - (1 << (COLUMN_BIT + first))


@inline
def _any_column(choices: int, key: np.uint64, index: int) -> int:
    """One of the set bits of `choices`, at random."""
    count, rest = 0, choices
    while rest:
        count, rest = count + 1, rest & (rest - 1)
    for _ in range(integer(key, index, 0, count - 1)):
        choices &= choices - 1
    return choices & -choices


@inline
def set_motion(lane: Record, speed: float, rules: Record) -> None:
    """Give a lane whose kind is set its speed, and what follows from the two."""
    lane.speed = speed
    lane.ticks_per_column = 1 / max(abs(speed), STILL)
    lane.wrap = rules.train_wrap if lane.kind == Kind.RAIL else rules.wrap
    lane.laps_per_column = 0.5 / lane.wrap
    lane.open = columns(-rules.last_column, rules.last_column)


@inline
def _draw_kind(key: np.uint64, row: int, rules: Record) -> int:
    land = rules.grass_share + rules.road_share + rules.rail_share
    pick = uniform(key, Draw.KIND.value, 0.0, land + rules.water_share)
    if pick < rules.grass_share or row == 1:
        return Kind.GRASS.value
    if pick < rules.grass_share + rules.road_share:
        return Kind.ROAD.value
    if pick < land:
        return Kind.RAIL.value
    return Kind.LOGS.value if row & 1 else Kind.LILIES.value


@inline
def _plant_trees(key: np.uint64, rules: Record) -> int:
    last = rules.last_column
    free, index = columns(-last, last), Draw.PLACE.value
    for _ in range(integer(key, Draw.COUNT.value, rules.trees_min, rules.trees_max)):
        before = free
        while free == before:  # again if that column has its tree already
            column = integer(key, index, -last, last - 1)
            free &= ~(1 << (COLUMN_BIT + column + (column >= 0)))
            index += 1000
    return free


@inline
def _lay_pads(key: np.uint64, rules: Record) -> int:
    count = integer(key, Draw.COUNT.value, rules.pads_min, rules.pads_max)
    pads, span = min(count, 1), 0
    for pad in range(1, count):
        span += integer(key, Draw.GAP.value + pad, rules.pad_gap_min, rules.pad_gap_max)
        pads |= 1 << span
    return pads << (COLUMN_BIT + integer(key, Draw.PLACE.value, -rules.last_column, rules.last_column - span))


@inline
def _serve(free: int, stretches: int, flow: float, key: np.uint64, index: int, rules: Record) -> int:
    """Open a column for each stretch that has none in front of it or, given a flow, downstream."""
    board = columns(-rules.last_column, rules.last_column)
    while stretches:
        lowest = stretches & -stretches
        stretch = stretches & ~(stretches + lowest)
        stretches ^= stretch
        serving = stretch if flow == 0 else board & (-lowest if flow > 0 else stretch | (lowest - 1))
        if not free & serving:
            free |= _any_column(serving, key, index)
        index += 1
    return free


@inline
def _repair(lane: Record, before: Record, earlier: Record, key: np.uint64, rules: Record) -> None:
    """Open the columns that keep a grass or lily row passable."""
    if rules.winnable:
        if before.kind != Kind.LOGS:
            lane.open = _serve(lane.open, before.open, 0.0, key, Draw.REPAIR.value, rules)
        if (before.kind == Kind.LOGS or before.kind == Kind.ROAD) and earlier.kind != Kind.LOGS:
            lane.open = _serve(lane.open, earlier.open, before.speed, key, Draw.REPAIR.value + 50, rules)
    elif lane.kind == Kind.LILIES and before.kind == Kind.GRASS and not lane.open & before.open:
        lane.open |= _any_column(before.open, key, Draw.REPAIR.value)
    elif lane.kind == Kind.GRASS and before.kind == Kind.LILIES:
        lane.open |= before.open


@inline
def _draw_speed(
    key: np.uint64, low: float, high: float, before: Record, earlier: Record, gap: float
) -> float:
    speed = 0.0
    for attempt in range(_REDRAWS):
        signed = uniform(key, Draw.SPEED.value + attempt, -1.0, 1.0)
        speed = np.copysign(low + (high - low) * abs(signed), signed)
        if min(abs(speed - before.speed), abs(speed - earlier.speed)) >= gap:
            break
    return speed


@inline
def _draw_width(kind: int, key: np.uint64, index: int, rules: Record) -> int:
    if kind == Kind.LOGS:
        return integer(key, index, rules.log_width_min, rules.log_width_max)
    if kind == Kind.RAIL:
        return rules.train_widths[integer(key, index, 0, 1)]
    odds = rules.car_width_odds
    pick = uniform(key, index, 0.0, odds[0] + odds[1] + odds[2])
    return 1 + int(pick >= odds[0]) + int(pick >= odds[0] + odds[1])


@inline
def _add_movers(
    lane: Record, before: Record, earlier: Record, key: np.uint64, row: int, rules: Record
) -> None:
    difficulty = min(row / rules.ramp_rows, 1.0)
    if lane.kind == Kind.ROAD:
        lane.count = integer(key, Draw.COUNT.value, rules.cars_min, rules.cars_max)
        lane.count += uniform(key, Draw.EXTRA.value, 0.0, 1.0) < difficulty * rules.extra_car
        low, high, ramp, gap = rules.car_speed_min, rules.car_speed_max, rules.car_ramp, rules.speed_gap
    elif lane.kind == Kind.LOGS:
        lane.count = integer(key, Draw.COUNT.value, rules.logs_min, rules.logs_max)
        low, high, ramp, gap = rules.log_speed_min, rules.log_speed_max, rules.log_ramp, rules.speed_gap
    else:
        lane.count = 1
        low, high, ramp, gap = rules.train_speed, rules.train_speed, 0.0, 0.0
    scale = 1 + difficulty * ramp
    set_motion(lane, _draw_speed(key, low * scale, high * scale, before, earlier, gap), rules)
    centre = uniform(key, Draw.PHASE.value, -lane.wrap, lane.wrap)
    for mover in range(lane.count):
        lane.centre[mover] = centre
        lane.width[mover] = _draw_width(lane.kind, key, Draw.WIDTH.value + mover, rules)
        centre += uniform(key, Draw.GAP.value + mover, rules.spacing_min, rules.spacing_max)


@routine
def _build_row(lanes: np.ndarray, seed: int, row: int, rules: Record) -> None:
    lane, before, earlier = lane_at(lanes, row), lane_at(lanes, row - 1), lane_at(lanes, row - 2)
    key = mix(mix(seed, 1), row)
    lane.kind = _draw_kind(key, row, rules)
    if lane.kind >= Kind.ROAD:
        _add_movers(lane, before, earlier, key, row, rules)
    else:
        lane.count, lane.speed = 0, 0.0
        lane.open = _plant_trees(key, rules) if lane.kind == Kind.GRASS else _lay_pads(key, rules)
        _repair(lane, before, earlier, key, rules)


@inline
def build_start(player: Record, lanes: np.ndarray, first_row: int, rules: Record) -> None:
    """Lay the rows from `first_row` to 0, which are the same on every map."""
    for row in range(first_row, 1):
        lane = lane_at(lanes, row)
        lane.kind, lane.count, lane.speed = Kind.GRASS.value, 0, 0.0
        lane.open = columns(-rules.last_column, rules.last_column) if row >= -rules.rows_behind else 0
    player.built = 0


@inline
def build_to(player: Record, lanes: np.ndarray, row: int, rules: Record) -> None:
    """Generate the player's map as far as `row`."""
    while player.built < row:
        player.built += 1
        _build_row(lanes, player.map, player.built, rules)
