"""The plots that come from the runs' logs."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ai.views.report.plots import Plot, Series
from ai.views.report.sources import Group, Run

Metrics = dict[str, np.ndarray]
Curve = tuple[np.ndarray, np.ndarray]  # x and y
POINTS = 200  # at most, in a curve; longer logs are averaged in stretches
MAX_OWN_PLOTS = 60
_LOG_SCALE_FROM = 8  # times the shortest curve's length
_TRAINER_COLUMNS = (
    *("iteration", "steps", "episodes", "seconds", "steps_per_second", "validation", "best_eval"),
    *("score_mean", "return_mean", "lucky_episode", "length_mean", "length_max", "limit_share"),
)
_TRAINER_FAMILIES = ("end/", "action/", "lanes/", "crossed/")
_SPECIES_ID, _SPECIES_SIZE = "species_id/", "species_size/"
# Columns that are read side by side, in one plot for each group: name, title, note, unit and columns.
_TOGETHER = (
    (
        "lifetime",
        "Inherited and learned",
        "The action networks, frozen: birth_score as inherited, and life_score at the end of life.",
        "score",
        ("birth_score", "life_score"),
    ),
    (
        "constraint",
        "Functional constraint",
        "How fast each class of gene changes along surviving lineages. "
        "Slower than neutral means constrained; faster means driven by selection.",
        "rate of change",
        ("constraint/action", "constraint/evaluation", "constraint/neutral"),
    ),
)


def learning_plots(groups: Sequence[Group]) -> list[Plot]:
    validation = "The best candidate's mean on the validation maps."
    plot = partial(_across_groups, groups)
    return [
        plot(
            "validation-steps",
            "Validation against steps",
            validation,
            "validation score",
            _column("validation"),
        ),
        plot(
            "validation-seconds",
            "Validation against seconds",
            "The same by the training clock, which depends on the machine.",
            "validation score",
            _column("validation", "seconds"),
            "seconds",
        ),
        plot(
            "training",
            "Training score",
            "The mean of all training episodes, exploration and weak candidates too.",
            "training score",
            _column("score_mean"),
        ),
        plot(
            "gap",
            "Gap between training and validation",
            "The training mean since the last validation, less the validation mean.",
            "training − validation",
            training_gap,
        ),
    ]


def learner_plots(groups: Sequence[Group]) -> list[Plot]:
    """Species, the columns that belong together, and then each other column that a learner logs."""
    plots = [
        _species(group, run)
        for group in groups
        for run in group.shown[:1]
        if f"{_SPECIES_ID}1" in run.metrics
    ]
    for name, title, note, unit, columns in _TOGETHER:
        for group in groups:
            found = (_band(column, number, group, _column(column)) for number, column in enumerate(columns))
            series = [one for one in found if one]
            plots.append(
                Plot(f"{name} {group.label}", f"{title}: {group.label}", note, "steps", unit, series)
            )
    plotted = {*_TRAINER_COLUMNS, *(column for *_, columns in _TOGETHER for column in columns)}
    logged = dict.fromkeys(column for group in groups for run in group.shown for column in run.metrics)
    families = (*_TRAINER_FAMILIES, _SPECIES_ID, _SPECIES_SIZE)
    own = [column for column in logged if column not in plotted and not column.startswith(families)]
    return plots + [
        _across_groups(groups, f"learner {column}", column, "", column, _column(column))
        for column in own[:MAX_OWN_PLOTS]
    ]


def training_gap(metrics: Metrics) -> Curve:
    """At each validation, the mean training score since the one before, less the validation mean."""
    at = np.flatnonzero(~np.isnan(metrics["validation"]))
    episodes = np.diff(metrics["episodes"], prepend=0) * ~np.isnan(metrics["score_mean"])
    totals, counts = (
        np.diff(np.cumsum(values)[at], prepend=0)
        for values in (np.nan_to_num(metrics["score_mean"]) * episodes, episodes)
    )
    return metrics["steps"][at], totals / np.where(counts > 0, counts, np.nan) - metrics["validation"][at]


def _column(name: str, against: str = "steps") -> Callable[[Metrics], Curve]:
    return lambda metrics: (metrics[against], metrics.get(name, np.full(len(metrics[against]), np.nan)))


def _across_groups(
    groups: Sequence[Group],
    name: str,
    title: str,
    note: str,
    y_label: str,
    curve: Callable[[Metrics], Curve],
    x_label: str = "steps",
) -> Plot:
    series = [one for group in groups if (one := _band(group.label, group.number, group, curve))]
    ends = [float(one.x[-1]) for one in series] or [0]
    return Plot(
        name, title, note, x_label, y_label, series, log_x=max(ends) > _LOG_SCALE_FROM * min(ends) > 0
    )


def _band(label: str, number: int, group: Group, curve: Callable[[Metrics], Curve]) -> Series | None:
    """One run's curve, or the mean and the range of several. A run that ends early keeps its last value."""
    curves = [_thinned(*curve(run.metrics)) for run in group.shown]
    curves = [(x, y) for x, y in curves if len(x)]
    if len(curves) < 2:
        return Series(label, number, *curves[0]) if curves else None
    longest, start = max((x for x, _ in curves), key=lambda x: x[-1]), max(x[0] for x, _ in curves)
    grid = np.unique(np.maximum(longest, start))
    values = np.array([np.interp(grid, x, y) for x, y in curves])
    return Series(label, number, grid, values.mean(axis=0), values.min(axis=0), values.max(axis=0))


def _thinned(x: np.ndarray, y: np.ndarray) -> Curve:
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if len(x) <= POINTS:
        return x, y
    starts = np.linspace(0, len(x), POINTS, endpoint=False).astype(int)
    sizes = np.diff(starts, append=len(x))
    return np.add.reduceat(x, starts) / sizes, np.add.reduceat(y, starts) / sizes


def _species(group: Group, run: Run) -> Plot:
    """A layer for each species, oldest at the bottom, over the generations in which it was listed."""
    metrics = run.metrics
    rows = np.unique(np.linspace(0, len(metrics["iteration"]) - 1, POINTS).astype(int))
    ranks = [name.removeprefix(_SPECIES_ID) for name in metrics if name.startswith(_SPECIES_ID)]
    ids, sizes = (
        np.array([_column(family + rank)(metrics)[1][rows] for rank in ranks])
        for family in (_SPECIES_ID, _SPECIES_SIZE)
    )  # (ranks, rows)
    series, floor = [], np.zeros(len(rows))
    for number, species in enumerate(np.unique(ids[np.isfinite(ids)])):
        members = np.nansum(np.where(ids == species, sizes, 0), axis=0)
        listed = np.flatnonzero((ids == species).any(axis=0))
        span = slice(max(listed[0] - 1, 0), listed[-1] + 2)  # with the empty generations on both sides
        columns = (metrics["iteration"][rows], members, floor, floor + members)
        series.append(Series(f"species {species:.0f}", number, *(column[span] for column in columns)))
        floor = floor + members
    note = (
        f"One colour for each of the {len(ranks)} largest species of a generation; seed {run.facts['seed']}."
    )
    return Plot(
        f"species {group.label}", f"Species: {group.label}", note, "generation", "genomes", series, "stack"
    )
