"""Where a player is drawn on each tick of a step."""

import math
from typing import NamedTuple

import numpy as np

from crossy.rules import Action, End, Rules
from crossy.state import Record

ENDING_TICKS = 48  # how long the animation of an ending lasts
_HOP_HEIGHT, _BUMP_HEIGHT = 0.5, 0.15  # columns


class Pose(NamedTuple):
    tick: float
    x: float
    row: float
    score: int = 0
    facing: Action = Action.UP
    height: float = 0.0  # above the ground, in columns
    stretch: float = 1.0  # of the body's height
    end: End = End.NONE
    since_end: float = 0.0  # ticks


def pose_at(rules: Rules, before: Record, after: Record, tick: float) -> Pose:
    """The pose at `tick` of the episode, in the step between two copies of a player's record.

    From the step's last tick on, the player is where `after` has them. So the pose of a game as it
    stands is `pose_at(rules, player, player, player.tick)`.
    """
    facing = Action.UP if after.action == Action.WAIT else Action(after.action)
    if tick >= after.tick:
        pose = Pose(tick, float(after.x), float(after.row), int(after.furthest), facing)
        return pose._replace(end=End(after.end), since_end=float(tick - after.tick)) if after.end else pose
    elapsed = max(float(tick - before.tick), 0.0)
    share = elapsed / max(int(after.ticks), 1)  # a log carries a standing player evenly
    height, stretch = 0.0, 1.0
    if after.action != Action.WAIT:
        phase = elapsed / rules.hop_ticks
        height = (_BUMP_HEIGHT if after.blocked else _HOP_HEIGHT) * math.sin(math.pi * phase)
        stretch = 1 + 0.15 * math.sin(2 * math.pi * phase)
        if not after.blocked:  # the hop crosses into the new cell just before the game puts it there
            share = float(np.interp(elapsed, [0, rules.arrival_tick - 0.5, rules.hop_ticks], [0, 0.5, 1]))
    x = float(before.x + (after.x - before.x) * share)
    row = float(before.row + (after.row - before.row) * share)
    return Pose(tick, x, row, int(before.furthest), facing, height, stretch)


def step_poses(rules: Rules, before: Record, after: Record) -> list[Pose]:
    """A pose for each tick of a step, and of the ending's animation if the step was the last."""
    last = after.tick + (ENDING_TICKS if after.end else 0)
    return [pose_at(rules, before, after, tick) for tick in range(before.tick + 1, last + 1)]
