"""Summaries of many episodes."""

import re
import reprlib
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from ai.errors import RunError
from ai.tasks.base import Task

_NAME = re.compile(r"\w[\w ./@%()-]{0,99}")  # plain in a CSV, and never a formula


def end_counts(episodes: np.ndarray, task: Task) -> dict[str, int]:
    counts = np.bincount(episodes["end"].ravel(), minlength=len(task.end_names))
    return dict(zip(task.end_names[1:], counts[1:].tolist(), strict=True))


def training_figures(episodes: np.ndarray, task: Task) -> dict[str, float]:
    """The log's columns on the episodes that ended in one iteration; NaN if none did."""
    count = len(episodes) or np.nan
    scores, lengths = episodes["score"], episodes["steps"]
    ends = {name: number / count for name, number in end_counts(episodes, task).items()}
    figures = {
        "score_mean": scores.sum() / count,
        "return_mean": episodes["reward"].sum() / count,
        "lucky_episode": scores.max() if len(scores) else np.nan,
        "length_mean": lengths.sum() / count,
        "length_max": lengths.max() if len(scores) else np.nan,
        "limit_share": ends[task.end_names[-1]],
    }
    actions = episodes["actions"].sum(axis=0)
    groups = {
        "end": ends,
        "action": dict(zip(task.action_names, _shares(actions, actions.sum()), strict=True)),
    }
    if task.lane_names:
        crossed = episodes["lanes"].sum(axis=0)
        lost = episodes["end_lane"][episodes["end"] != len(task.end_names) - 1]
        met = crossed + np.bincount(lost, minlength=len(crossed))
        groups["lanes"] = dict(zip(task.lane_names, _shares(crossed, crossed.sum()), strict=True))
        groups["crossed"] = dict(zip(task.lane_names, _shares(crossed, met), strict=True))
    figures |= {f"{group}/{name}": value for group, part in groups.items() for name, value in part.items()}
    return {name: float(value) for name, value in figures.items()}


def learner_figures(reported: Any, taken: Collection[str]) -> dict[str, float]:
    """Check what a learner reports for the log, in which the trainer has `taken` some names."""
    if not isinstance(reported, Mapping | None):
        raise RunError(f"the learner returned {reprlib.repr(reported)}; return a dict of figures, or nothing")
    figures = {}
    for name, value in (reported or {}).items():
        if not (isinstance(name, str) and _NAME.fullmatch(name)) or name in taken:
            raise RunError(
                f"the learner cannot name a figure {reprlib.repr(name)}; use letters, digits, _ and /, "
                "and none of the trainer's own columns"
            )
        if not isinstance(value, Real | np.bool_ | None) and getattr(value, "shape", None) != ():
            shown = " ".join(reprlib.repr(value).split())
            raise RunError(f"the learner reported {shown} as {name}; report one number")
        figures[name] = np.nan if value is None else float(value)
    return figures


def _shares(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return parts / np.where(wholes > 0, wholes, np.nan)
