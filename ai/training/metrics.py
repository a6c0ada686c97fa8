"""The columns of a run's log."""

import re
import reprlib
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from ai.errors import RunError
from ai.tasks.base import Task

_NAME = re.compile(r"\w[\w ./@%()-]{0,99}")  # plain in a CSV, and never a formula


def training_metrics(episodes: np.ndarray, task: Task) -> dict[str, float]:
    """The log's columns on the episodes that ended in one iteration; NaN if none did."""
    count = len(episodes) or np.nan
    scores, lengths = episodes["score"], episodes["steps"]
    ends = {f"end/{name}": number / count for name, number in task.end_counts(episodes).items()}
    metrics = {
        "score_mean": scores.sum() / count,
        "return_mean": episodes["reward"].sum() / count,
        "lucky_episode": scores.max() if len(scores) else np.nan,
        "length_mean": lengths.sum() / count,
        "length_max": lengths.max() if len(scores) else np.nan,
        "limit_share": np.count_nonzero(episodes["end"] == task.limit_end) / count,
    }
    return {name: float(value) for name, value in (metrics | ends | task.episode_metrics(episodes)).items()}


def learner_metrics(reported: Any, taken: Collection[str]) -> dict[str, float]:
    """Check what a learner reports for the log, in which the trainer has `taken` some names."""
    if not isinstance(reported, Mapping | None):
        raise RunError(f"the learner returned {reprlib.repr(reported)}; return a dict of metrics, or nothing")
    metrics = {}
    for name, value in (reported or {}).items():
        if not (isinstance(name, str) and _NAME.fullmatch(name)) or name in taken:
            raise RunError(
                f"the learner cannot name a metric {reprlib.repr(name)}; use letters, digits, _ and /, "
                "and none of the trainer's own columns"
            )
        if not isinstance(value, Real | np.bool_ | None) and getattr(value, "shape", None) != ():
            shown = " ".join(reprlib.repr(value).split())
            raise RunError(f"the learner reported {shown} as {name}; report one number")
        metrics[name] = np.nan if value is None else float(value)
    return metrics
