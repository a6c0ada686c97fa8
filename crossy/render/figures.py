"""Which models stand where: those of a lane, and those of a player."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from crossy.render import models
from crossy.render.blocks import Block
from crossy.render.pose import ENDING_TICKS, Pose
from crossy.rules import DEATHS, End

FLOOR, SHADOWS, STANDING, AIR = range(4)  # layers, in the order in which they are drawn
FOOTING = {"logs": models.LOG_TOP, "lilies": models.PAD_TOP}  # the height that a player stands at
_LONGEST_PART = 4.7  # columns; a longer mover is drawn in parts, such as a train's carriages
_BLINK_TICKS, _SINK_TICKS = 10, 10
_SPECKS = 14
_FLAP_TICKS, _EAGLE_CLIMB = 7, 1.6  # the climb is in columns, over the whole ending


class Figure(NamedTuple):
    layer: int
    x: float
    row: float
    model: Callable[..., list[Block]]
    options: tuple[Any, ...]  # the model's arguments, from a small set, since each has its own sprite
    height: float = 0.0
    opacity: float = 1.0
    shadow: bool = True


def lane_figures(lane: dict[str, Any], ringing: int, last_column: int, reach: int) -> Iterator[Figure]:
    """What is on a lane within `reach` columns of the middle."""
    row = lane["row"]
    if lane["kind"] == "grass":
        walls = [side * x for x in range(last_column + 1, reach + 1) for side in (-1, 1)]
        for x in lane["trees"] + walls:
            look = _pick(row, x)
            tiers = 1 + look % 2 + (abs(x) > last_column + 1)
            yield Figure(STANDING, x, row, models.tree, (tiers, look // 2 % len(models.LEAVES)))
    for x in lane.get("pads", ()):
        yield Figure(FLOOR, x, row, models.pad, (_pick(row, x) % 3 == 0,))
    if lane["kind"] == "rail":
        burning = ringing // _BLINK_TICKS % 2 if ringing else None
        for x in (0.5 - last_column, last_column - 0.5):
            yield Figure(STANDING, x, row + 0.01, models.signal, (burning,))
    for index in range(len(lane.get("movers", ()))):
        yield from _mover_figures(lane, index, reach)


def _mover_figures(lane: dict[str, Any], index: int, reach: int) -> Iterator[Figure]:
    row, mover, leftward = lane["row"], lane["movers"][index], lane["speed"] < 0
    parts = math.ceil(mover["width"] / _LONGEST_PART)
    length = round(mover["width"] / parts * 64) / 64
    for part in range(parts):
        x = mover["centre"] + mover["width"] * ((part + 0.5) / parts - 0.5)
        if abs(x) - length / 2 > reach:
            continue
        if lane["kind"] == "logs":
            yield Figure(FLOOR, x, row, models.log, (length,), shadow=False)
        elif lane["kind"] == "road":
            yield Figure(
                STANDING, x, row, models.vehicle, (length, _pick(row, index) % len(models.PAINTS), leftward)
            )
        else:
            yield Figure(
                STANDING, x, row, models.carriage, (length, part == (0 if leftward else parts - 1), leftward)
            )


def player_figures(pose: Pose, footing: float, ghost: bool) -> Iterator[Figure]:
    """A chicken on ground of height `footing`, with its shadow or the signs of its death."""
    opacity = 0.45 * (1 - pose.since_end / ENDING_TICKS) if ghost else 1.0
    layer, stretch, height = STANDING, pose.stretch, footing + pose.height
    if pose.end in (End.CAR, End.TRAIN):
        layer, stretch = SHADOWS, 0.15
    elif pose.end in (End.WATER, End.EDGE):
        left = max(1 - pose.since_end / _SINK_TICKS, 0)
        stretch, height, opacity = 0.15 + 0.6 * left, 0.0, opacity * min(3 * left, 1)
    elif pose.end == End.IDLE:
        stretch = 0.75
    elif pose.end == End.EAGLE:
        layer, height = AIR, height + 0.3 + _EAGLE_CLIMB * min(pose.since_end / ENDING_TICKS, 1)
        if not ghost:  # a hair nearer than the chicken, so that it is drawn over it
            wings_up = pose.since_end // _FLAP_TICKS % 2 == 0
            yield Figure(AIR, pose.x, pose.row - 0.01, models.eagle, (wings_up,), height + 1.3, shadow=False)
    elif not ghost:
        yield Figure(SHADOWS, pose.x, pose.row, models.hop_shadow, (), footing, 0.25, False)
    if opacity > 0:
        options = pose.facing, round(stretch * 14) / 14, pose.height > 0.3
        yield Figure(layer, pose.x, pose.row, models.chicken, options, height, opacity, False)
    if pose.end in DEATHS and not ghost and pose.since_end < ENDING_TICKS:
        yield from _burst(pose)


def _burst(pose: Pose) -> Iterator[Figure]:
    """Feathers or drops, which are in the air from the tick of the death on."""
    age = 0.15 + 0.85 * pose.since_end / ENDING_TICKS
    colours = (
        (models.FOAM, models.WHITE) if pose.end == End.WATER else (models.WHITE, models.WHITE, models.ORANGE)
    )
    for speck in range(_SPECKS):
        angle, vigour = speck * 2.4, 0.5 + speck * 5 % _SPECKS / _SPECKS
        distance, height = vigour * math.sqrt(age), 4 * vigour * age * (1 - age)
        x, row = pose.x + distance * math.cos(angle), pose.row + 0.7 * distance * math.sin(angle)
        options = colours[speck % len(colours)], round(0.19 - 0.13 * age, 2)
        yield Figure(AIR, x, row, models.speck, options, height, shadow=False)


def _pick(row: int, place: int) -> int:
    """A number that looks random, but is the same in every frame."""
    return ((row * 31 + place * 17) ** 2 * 2654435761 >> 11) % 1009
