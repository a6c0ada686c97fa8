"""Your own agent: crossy evaluate examples/heuristic.py:agent"""

import numpy as np

from crossy import FEATURES, Action


def agent(observations):
    """Hop up when that is safe. Otherwise sidestep toward the nearest gap ahead, or wait."""
    see = dict(zip(FEATURES, observations.T, strict=True))  # each entry by name, for the whole batch
    can = {
        way: (see[f"survives_{way}"] > 0) & (see[f"blocked_{way}"] == 0) for way in ("up", "left", "right")
    }
    rules = [
        (can["up"], Action.UP),
        (can["left"] & (see["ahead1_gap_left"] > see["ahead1_gap_right"]), Action.LEFT),
        (can["right"] & (see["ahead1_gap_right"] > 0), Action.RIGHT),
        (see["survives_wait"] > 0, Action.WAIT),
    ]
    return np.select(*zip(*rules, strict=True), default=Action.DOWN)  # the first rule that holds
