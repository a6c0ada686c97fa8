"""What is recorded of an episode of the game."""

from typing import Any

import numpy as np

from ai.tasks.base import EPISODE_FIELDS, shares
from crossy.rules import KIND_NAMES, Action, End, Kind
from crossy.state import PLAYER, record

LAST_STEPS = 64  # of an episode, that are kept to tell why it was lost
RAW_PLAYER = np.dtype((np.void, PLAYER.itemsize))  # NumPy would copy records field by field

_FIELDS = (
    *EPISODE_FIELDS,
    ("end_lane", "i4"),  # the `Kind` of the lane that it ended on
    ("lanes", "i4", (len(Kind),)),  # rows crossed, by `Kind`
    ("actions", "i4", (len(Action),)),
)
EPISODE = record(*_FIELDS)
EPISODE_WITH_ENDING = record(
    *_FIELDS,
    ("last_moment", RAW_PLAYER),  # the player LAST_STEPS steps before the end, or at the start
    ("last_actions", "i1", (LAST_STEPS,)),  # from there on, and then -1
)


def with_endings(episodes: np.ndarray, moments: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """`actions` is (episodes, LAST_STEPS), and may hold anything past an episode's end."""
    longer = np.zeros(len(episodes), EPISODE_WITH_ENDING)
    longer[[field[0] for field in _FIELDS]] = episodes
    longer["last_moment"] = moments
    longer["last_actions"] = np.where(np.arange(LAST_STEPS) < episodes["steps"][:, None], actions, -1)
    return longer


def with_logged_endings(episodes: np.ndarray, logged: np.ndarray) -> np.ndarray:
    """The same for whole episodes, from the players that were logged after each of their steps."""
    lengths, stops = episodes["steps"], np.cumsum(episodes["steps"])
    firsts = stops - np.minimum(lengths, LAST_STEPS)
    at_start = np.zeros(len(episodes), PLAYER)
    at_start["map"], at_start["action"] = episodes["map"], Action.WAIT
    before = logged.view(RAW_PLAYER)[firsts - 1]
    moments = np.where(lengths > LAST_STEPS, before, at_start.view(RAW_PLAYER))
    actions = logged["action"][np.minimum(firsts[:, None] + np.arange(LAST_STEPS), len(logged) - 1)]
    return with_endings(episodes, moments, actions)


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
