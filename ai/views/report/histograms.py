"""The plots that come from playing each run's best model on `dev` maps."""

from collections.abc import Callable, Sequence

import numpy as np

from ai.views.report.plots import Plot, Series
from ai.views.report.sources import Group
from crossy.rules import KIND_NAMES

_BINS = 24
_MAX_BARS = 24  # with more actions than this, they are drawn as a histogram


def behaviour_plots(groups: Sequence[Group]) -> list[Plot]:
    played = [
        (group, np.concatenate([game.episodes for game in group.games])) for group in groups if group.games
    ]
    if not played:
        return []
    first = played[0][0].games[0]
    task, limit = first.task, len(first.task.end_names) - 1
    note = f"Each model, or each run's best, on {len(first.episodes):,} dev maps."

    def histogram(name: str, title: str, field: str) -> Plot:
        edges = _edges(np.concatenate([episodes[field] for _, episodes in played]))
        series = _shares(played, (edges[1:] + edges[:-1]) / 2, lambda one: np.histogram(one[field], edges)[0])
        return Plot(name, title, note, field, "% of episodes", series, "histogram")

    def bars(
        name: str, title: str, names: Sequence[str], of: str, count: Callable[[np.ndarray], np.ndarray]
    ) -> Plot:
        if len(names) > _MAX_BARS:
            return Plot(
                name,
                title,
                note,
                name,
                f"% of {of}",
                _shares(played, np.array(names, int), count),
                "histogram",
            )
        return Plot(name, title, note, "", f"% of {of}", _shares(played, np.array(names), count), "bars")

    def ends(episodes: np.ndarray) -> np.ndarray:
        return np.bincount(episodes["end"], minlength=limit + 1)[1:]

    def lanes(episodes: np.ndarray) -> np.ndarray:
        return np.bincount(episodes["end_lane"][episodes["end"] != limit], minlength=len(KIND_NAMES))

    plots = [
        histogram("scores", "Scores", "score"),
        histogram("lengths", "Episode lengths", "steps"),
        bars(
            "actions", "Actions", task.action_names, "steps", lambda episodes: episodes["actions"].sum(axis=0)
        ),
        bars("ends", "How episodes end", task.end_names[1:], "episodes", ends),
    ]
    if task.is_compiled:
        plots.append(bars("end-lanes", "Where episodes are lost", KIND_NAMES, "lost episodes", lanes))
    return plots


def _shares(
    played: Sequence[tuple[Group, np.ndarray]], x: np.ndarray, count: Callable[[np.ndarray], np.ndarray]
) -> list[Series]:
    counted = [(group, count(episodes)) for group, episodes in played]
    return [Series(group.label, group.number, x, 100 * n / n.sum()) for group, n in counted if n.any()]


def _edges(values: np.ndarray) -> np.ndarray:
    """Equal bins. Of whole numbers each holds as many, since a comb of uneven bins would look like data."""
    if np.any(values % 1):
        return np.histogram_bin_edges(values, _BINS)
    width = np.ceil((np.ptp(values) + 1) / _BINS)
    return values.min() - 0.5 + width * np.arange(max(np.ptp(values) // width + 2, 3))
