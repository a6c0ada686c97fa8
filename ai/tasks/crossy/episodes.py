"""What is recorded of an episode of the game."""

from typing import Any

import numpy as np

from ai.tasks.base import EPISODE_FIELDS, shares
from crossy.rules import KIND_NAMES, Action, End, Kind
from crossy.state import record

EPISODE = record(
    *EPISODE_FIELDS,
    ("end_lane", "i4"),  # the `Kind` of the lane that it ended on
    ("lanes", "i4", (len(Kind),)),  # rows crossed, by `Kind`
    ("actions", "i4", (len(Action),)),
)


def lost_by_lane(episodes: np.ndarray) -> np.ndarray:
    """For each kind of lane, how many episodes ended on it before the step limit."""
    return np.bincount(episodes["end_lane"][episodes["end"] != End.LIMIT], minlength=len(Kind))


def lane_metrics(episodes: np.ndarray) -> dict[str, float]:
    """Each kind's share of the rows crossed, and the share of its rows met that were crossed."""
    crossed = episodes["lanes"].sum(axis=0)
    met = crossed + lost_by_lane(episodes)
    return shares("lanes", KIND_NAMES, crossed, crossed.sum()) | shares("crossed", KIND_NAMES, crossed, met)


def details(episode: Any) -> dict[str, Any]:
    return {"end_lane": KIND_NAMES[episode["end_lane"]]}
