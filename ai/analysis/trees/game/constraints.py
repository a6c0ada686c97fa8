"""Linear constraints that every observation of a living player satisfies, each with its derivation.

A constraint that is too tight proves anything, so each follows from `crossy/observation.py` alone, for
any scene and any rules, and never from what the map generator happens to make. In a constraint a flag
counts as 0 or 1. D is `ticks_to_death`, the first tick on which a standing player dies: a whole number.
An eagle can make any action fatal, so with one, nothing follows from an action's being fatal.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from crossy import Rules
from crossy.features import HALF_TIME
from crossy.rules import KIND_NAMES

ROUNDING = 1e-6  # allowed on each bound of a time; float32 rounds numbers below 1 by at most 3e-8

# Each hop, with the row and the cell that it aims at.
_HOPS = {
    "up": ("ahead1", "ahead1_centre"),
    "down": ("behind", "behind_centre"),
    "left": ("here", "here_left1"),
    "right": ("here", "here_right1"),
}
_ROWS = ("behind", "here", "ahead1")
_STILL_KINDS = ("grass", "lilies")


class Domain(NamedTuple):
    low: float
    high: float
    is_flag: bool = False  # takes only those two values


class Constraint(NamedTuple):
    """The sum of each entry times its factor is at most `most`."""

    claim: str
    factors: Mapping[str, float]
    most: float


def domain(name: str) -> Domain:
    """The values of an entry that the constraints use."""
    if name.startswith("survives_") or name.endswith("_safe"):
        return Domain(-1, 1, True)  # written by `_flag`
    if name.startswith("blocked_") or name.endswith(KIND_NAMES):
        return Domain(0, 1, True)  # a truth value, or a bit
    if name.endswith(("_traffic", "_flow", "_slack")):
        return Domain(-1, 1)  # a clipped speed; -1 or a squashed time
    return Domain(0, 1)  # t / (t + HALF_TIME) for a time t >= 0, 1 less that, or 1 / a distance


def span(name: str) -> tuple[float, float]:
    """The least and the most that an entry counts as in a constraint."""
    low, high, is_flag = domain(name)
    return (0, 1) if is_flag else (low, high)


def constraints(rules: Rules) -> list[Constraint]:
    found = [*_standing(rules), *_way(), *_beside("left"), *_beside("right")]
    for row in _ROWS:
        found += _lane(row)
    for action, (row, cell) in _HOPS.items():
        found += [*_cell(row, cell), *_obstacle(action, row, cell), *_hop(action, cell, rules)]
    return found


def _lane(row: str) -> Iterator[Constraint]:
    # `_observe_lane` writes the bits of 1 << kind, so exactly one of the kinds' flags is set.
    kinds = [f"{row}_{kind}" for kind in KIND_NAMES]
    yield Constraint(f"{row} has at most one kind", dict.fromkeys(kinds, 1), 1)
    yield Constraint(f"{row} has at least one kind", dict.fromkeys(kinds, -1), -1)
    # It writes the speed to `flow` on logs and to `traffic` elsewhere, and 0 to the other.
    yield from _when(f"not {row}_logs", f"{row}_flow", least=0, most=0)
    yield from _when(f"{row}_logs", f"{row}_traffic", least=0, most=0)
    # A lane without movers has the speed 0: the generator gives it none, and a scene with one is refused.
    for kind in _STILL_KINDS:
        yield from _when(f"{row}_{kind}", f"{row}_traffic", least=0, most=0)


def _standing(rules: Rules) -> Iterator[Constraint]:
    # `standing_ttc` is D squashed, and squashing keeps order. `survives_wait` is D > wait_min.
    yield from _when("survives_wait", "standing_ttc", least=_from(rules.wait_min + 1))
    if not rules.eagle_seconds:
        yield from _when("not survives_wait", "standing_ttc", most=_until(rules.wait_min))
    # On a lane without movers D is NEVER, which squashes to 1 in float32.
    for kind in _STILL_KINDS:
        yield from _when(f"here_{kind}", "standing_ttc", least=1)
    # An edge entry is 1 - standing_ttc on the side that the player drifts to, and else 0; only logs drift.
    sides = ("edge_left", "edge_right")
    factors = dict.fromkeys((*sides, "standing_ttc"), 1)
    yield Constraint("the edge is no nearer than death", factors, 1 + ROUNDING)
    for side in sides:
        yield from _when("not here_logs", side, most=0)


def _way() -> Iterator[Constraint]:
    # `way_opens` starts as the `opens` of the cell ahead. Only where that is above 0 is it replaced, by
    # `ticks_to_opening` from tick 0, which finds the same cell closed and so moves on by a tick or more.
    yield from _when("ahead1_centre_safe", "way_opens", most=0)
    yield from _when("not ahead1_centre_safe", "way_opens", least=_from(1))


def _beside(side: str) -> Iterator[Constraint]:
    # Without movers, a gap entry is 1 / the distance to the nearest open column on that side, and a wall
    # entry the same for a closed one. The neighbour is `safe` if it is open, and so makes one of the two
    # entries 1 and leaves the other at most 1/2. Among movers both are 0.
    safe = f"here_{side}1_safe"
    for entry, near, far in (("gap", safe, f"not {safe}"), ("wall", f"not {safe}", safe)):
        yield from _when(far, f"here_{entry}_{side}", most=0.5)
        yield from _when("not here_grass, not here_lilies", f"here_{entry}_{side}", most=0)
        for kind in _STILL_KINDS:
            yield from _when(f"here_{kind}, {near}", f"here_{entry}_{side}", least=1)


def _cell(row: str, cell: str) -> Iterator[Constraint]:
    # Among movers, `safe` is delay <= 0 for a whole delay >= 0, `opens` is the delay squashed, and `ttc`
    # is 0 unless safe. Without movers, (ttc, opens) is (1, 0) if safe and (0, 1) if not.
    yield from _when(f"{cell}_safe", f"{cell}_opens", most=0)
    yield from _when(f"not {cell}_safe", f"{cell}_opens", least=_from(1))
    yield from _when(f"not {cell}_safe", f"{cell}_ttc", most=0)
    for kind in _STILL_KINDS:
        yield from _when(f"{row}_{kind}, {cell}_safe", f"{cell}_ttc", least=1)
        yield from _when(f"{row}_{kind}, not {cell}_safe", f"{cell}_opens", least=1)
    # In `landing`, a safe cell's lifetime is arriving - window with arriving > window, or on logs the
    # ticks to an edge that the cell is not beyond. Both are whole and at least 1.
    yield from _when(f"{cell}_safe", f"{cell}_ttc", least=_from(1))
    # `slack` is -1 unless safe, and 1 if safe without movers. Among movers it is the lifetime squashed,
    # on logs as it is, and in traffic less some ticks, or -1 if none are left: never more than `ttc`.
    slack = f"{cell}_slack"
    yield Constraint(f"{slack} <= {cell}_ttc", {slack: 1, f"{cell}_ttc": -1}, ROUNDING)
    yield from _when(f"not {cell}_safe", slack, most=-1)
    yield from _when(f"{row}_logs, {cell}_safe", slack, least=_from(1))
    for kind in _STILL_KINDS:
        yield from _when(f"{row}_{kind}, {cell}_safe", slack, least=1)


def _obstacle(action: str, row: str, cell: str) -> Iterator[Constraint]:
    # `is_obstacle` is grass with the target's bit of `lane.open` clear, and on grass `safe` is that bit.
    yield from _when(f"blocked_{action}", f"{row}_grass", least=1)
    yield from _when(f"blocked_{action}", f"{cell}_safe", most=0)
    yield from _when(f"{row}_grass, not {cell}_safe", f"blocked_{action}", least=1)


def _hop(action: str, cell: str, rules: Rules) -> Iterator[Constraint]:
    # In `_observe_actions`, survives = (blocked and D > hop_ticks) or (takes off and the cell is safe),
    # where the player takes off if on logs or if D >= arrival_tick. A blocked hop's cell is never safe.
    survives, blocked, safe = f"survives_{action}", f"blocked_{action}", f"{cell}_safe"
    # Blocked, the first term decides alone.
    yield from _when(f"{blocked}, {survives}", "standing_ttc", least=_from(rules.hop_ticks + 1))
    # Not blocked, surviving needs both halves of the second term.
    yield from _when(f"{survives}, not {blocked}", safe, least=1)
    yield from _when(f"{survives}, {safe}, not here_logs", "standing_ttc", least=_from(rules.arrival_tick))
    if rules.eagle_seconds:
        return
    yield from _when(f"{blocked}, not {survives}", "standing_ttc", most=_until(rules.hop_ticks))
    # Dying on the way to a safe cell means not taking off: off logs, and with D < arrival_tick.
    yield from _when(f"{safe}, not {survives}", "here_logs", most=0)
    yield from _when(f"{safe}, not {survives}", "standing_ttc", most=_until(rules.arrival_tick - 1))


def _from(ticks: int) -> float:
    """A number that the entry for `ticks` or more is never below."""
    return ticks / (ticks + HALF_TIME) - ROUNDING


def _until(ticks: int) -> float:
    """A number that the entry for `ticks` or fewer is never above."""
    return ticks / (ticks + HALF_TIME) + ROUNDING


def _when(conditions: str, entry: str, least: float = -np.inf, most: float = np.inf) -> Iterator[Constraint]:
    """Bound an entry where all of some flags are set, or with "not", clear.

    With k conditions unmet, `entry <= most + k * (top - most)` is the bound itself for k = 0, and for
    k >= 1 no more than the top of the entry's own span. A lower bound is the same with signs turned.
    """
    wanted = {part.removeprefix("not "): not part.startswith("not ") for part in conditions.split(", ")}
    bottom, top = span(entry)
    for sign, bound, furthest, relation in ((1, most, top, "<="), (-1, -least, -bottom, ">=")):
        if bound < furthest:
            room = furthest - bound
            factors = {flag: room if is_set else -room for flag, is_set in wanted.items()} | {entry: sign}
            claim = f"if {conditions}: {entry} {relation} {sign * bound:g}"
            yield Constraint(claim, factors, bound + room * sum(wanted.values()))
