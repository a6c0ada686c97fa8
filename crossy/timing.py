"""When a cell is deadly and when it opens, in closed form.

A mover's centre at tick t is its centre at tick 0 plus t times its speed, wrapped. It covers x while
|x - centre| < width / 2 + margin. `sweep` solves that for t; stepping, waiting and observing all
use it. Times are whole ticks held in floats, and an `x` may be a pack of positions.
"""

import numpy as np

from crossy.jit import inline
from crossy.rules import Kind
from crossy.simd import Numbers, floor, maximum, minimum, where
from crossy.state import COLUMN_BIT, Record

NEVER = 1e15  # ticks
TIE = 1e-9  # columns; settles exact ties as decimal arithmetic would, whatever the rounding


@inline
def nearest_column(x: float) -> float:
    return floor(x + (0.5 + TIE))


@inline
def is_open(lane: Record, column: float) -> bool:
    """Whether a column of a grass or lily row can be stood on."""
    return (lane.open >> (COLUMN_BIT + int(column))) & 1 == 1


@inline
def drift(lane: Record) -> float:
    """How far a lane carries a standing player each tick."""
    return lane.speed if lane.kind == Kind.LOGS else 0.0


@inline
def centre_at(lane: Record, mover: int, tick: float) -> float:
    centre = lane.centre[mover] + lane.speed * tick
    return centre - 2 * lane.wrap * floor((centre + lane.wrap) / (2 * lane.wrap))


@inline
def ringing(lane: Record, tick: float, rules: Record) -> float:
    """How many ticks a rail's light has been ringing for, counting this one; 0 if it is off."""
    longest = 0.0
    for mover in range(lane.count if lane.kind == Kind.RAIL else 0):
        since_wrap = np.copysign(1.0, lane.speed) * centre_at(lane, mover, tick) + lane.wrap
        ticks = floor((since_wrap + TIE) * lane.ticks_per_column) + 1
        longest = max(longest, ticks if ticks <= rules.ring_ticks else 0.0)
    return longest


@inline
def sweep(lane: Record, x: Numbers, tick: Numbers, window: int, rules: Record) -> tuple[Numbers, Numbers]:
    """From `tick` on: the ticks until a mover covers `x`, and until those due within `window` are past."""
    direction, speed = np.copysign(1.0, lane.speed), abs(lane.speed)
    along, travelled = x * direction, tick * speed  # seen so that the movers go to the right
    arriving, passing = along * 0.0 + NEVER, along * 0.0
    for mover in range(lane.count):
        reach = lane.width[mover] * 0.5 + (rules.cover_margin - TIE)
        leaves = minimum(along + reach, lane.wrap)
        covered = leaves - maximum(along - reach, -lane.wrap)
        to_go = leaves - (travelled + lane.centre[mover] * direction)
        to_go = to_go - floor(to_go * lane.laps_per_column) * (2 * lane.wrap)
        arriving = minimum(arriving, to_go - covered)
        passing = maximum(passing, where(to_go - covered <= window * speed, to_go, 0.0))
    return minimum(maximum(0.0 - floor(arriving * -lane.ticks_per_column), 0.0), NEVER), floor(
        passing * lane.ticks_per_column
    ) + 1.0


@inline
def ticks_to_edge(lane: Record, x: Numbers, rules: Record) -> Numbers:
    """The first tick on which a log has carried a player at `x` over the edge."""
    return (
        maximum(floor((rules.edge + TIE - x * np.copysign(1.0, lane.speed)) * lane.ticks_per_column), 0.0)
        + 1.0
    )


@inline
def ticks_to_death(lane: Record, x: float, tick: int, rules: Record) -> float:
    """The first tick, counted from 1, on which a player who stands still dies."""
    if lane.kind < Kind.ROAD:
        return NEVER
    if lane.kind == Kind.LOGS:
        return ticks_to_edge(lane, x, rules)
    return sweep(lane, x, tick + 1.0, 0, rules)[0] + 1.0


@inline
def landing(lane: Record, x: Numbers, tick: Numbers, rules: Record) -> tuple[Numbers, Numbers]:
    """For a hop onto a lane with movers that takes off after `tick`: two counts of ticks.

    The first is how long to delay it for the movers in the way, so 0 if it is safe. The second is
    when a player who lands and stays would die, counted from the landing, if it is safe.
    """
    afloat = lane.kind == Kind.LOGS
    window = 0 if afloat else rules.hop_ticks - rules.arrival_tick
    arriving, passed = sweep(lane, x, tick + float(rules.hop_ticks - window), window, rules)
    delay = where(afloat, arriving, where(arriving > window, 0.0, passed))
    delay = where(maximum(x, 0.0 - x) > rules.edge + TIE, NEVER, delay)
    return delay, where(afloat, ticks_to_edge(lane, x, rules), arriving - window)


@inline
def ticks_to_opening(
    here: Record, ahead: Record, player: Record, first: float, last: float, rules: Record
) -> float:
    """The first tick from `first` after which the cell ahead of a standing player is safe; at most `last`."""
    ticks = first
    while ticks < last:
        x = player.x + drift(here) * ticks
        column = nearest_column(x)
        if abs(column) > rules.edge + 1:
            break
        if ahead.kind >= Kind.ROAD:
            delay = landing(ahead, column, player.tick + ticks, rules)[0]
        else:
            delay = 0.0 if is_open(ahead, column) else NEVER
        if delay == 0:
            return ticks
        if here.kind == Kind.LOGS:  # look again when the log brings the next column
            to_next = 0.5 - 2 * TIE - (x - column) * np.copysign(1.0, here.speed)
            delay = min(delay, max(floor(to_next * here.ticks_per_column) + 1, 1.0))
        ticks += delay
    return last
