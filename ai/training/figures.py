"""Summaries of many episodes."""

import numpy as np

from ai.training.task import Task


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


def _shares(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return parts / np.where(wholes > 0, wholes, np.nan)
