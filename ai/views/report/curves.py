"""The plots that come from the runs' logs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ai.views.measures import measure
from ai.views.report.plots import Dataset, Plot
from ai.views.report.sources import LoggedRun, RunGroup

Metrics = dict[str, np.ndarray]
Curve = tuple[np.ndarray, np.ndarray]  # x and y
POINTS = 200  # at most, in a curve; longer logs are averaged in stretches
MAX_OWN_PLOTS = 60  # for one learner
_NAMED_SPECIES = 12
_LOG_SCALE_FROM = 8  # times the shortest curve's length
_BAND = "A line is the mean over seeds, and its band runs from the lowest seed to the highest."
_TRAINER_COLUMNS = (
    *("iteration", "steps", "episodes", "seconds", "steps_per_second", "validation", "best_eval"),
    *("score_mean", "return_mean", "lucky_episode", "length_mean", "length_max", "limit_share"),
)
_TRAINER_FAMILIES = ("end/", "action/", "lanes/", "crossed/")
_SPECIES_ID, _SPECIES_SIZE = "species_id/", "species_size/"
# Columns in one unit that are read side by side: name, title, note, unit, and each column's label.
_TOGETHER = (
    (
        "lifetime",
        "Inherited and learned",
        "The gap between the two is what learning adds within a life.",
        "score",
        {"birth_score": "at birth", "life_score": "at the end of life"},
    ),
    (
        "constraint",
        "Functional constraint",
        "How fast each class of gene changes along surviving lineages. "
        "Slower than neutral means constrained; faster means driven by selection.",
        "rate of change",
        {f"constraint/{name}": f"{name} genes" for name in ("action", "evaluation", "neutral")},
    ),
)


def learning_plots(groups: Sequence[RunGroup]) -> list[Plot]:
    plots = [
        _plot(
            "validation-steps",
            "Validation against steps",
            "The best candidate's mean on the validation maps.",
            "validation score",
            _bands(groups, _column("validation")),
        ),
        _plot(
            "validation-seconds",
            "Validation against seconds",
            "The best candidate's mean on the validation maps, by the training clock of one machine.",
            "validation score",
            _bands(groups, _column("validation", "seconds")),
            "seconds",
        ),
        _plot(
            "training",
            "Training score",
            "The mean of the whole episodes played in training, with whatever exploration they hold.",
            "training score",
            _bands(groups, _column("score_mean")),
        ),
        _plot(
            "gap",
            "Gap between training and validation",
            "The training mean less the validation mean. Below 0 is usual where training explores.",
            "training − validation",
            _bands(groups, training_gap),
        ),
    ]
    return [plot for plot in plots if plot.datasets]


def learner_plots(groups: Sequence[RunGroup]) -> list[Plot]:
    """Of the groups of one learner: species, columns that belong together, and its other columns."""
    firsts = [(group, run) for group in groups for run in group.shown[:1]]
    plots = [_species(group, run) for group, run in firsts if f"{_SPECIES_ID}1" in run.metrics]
    for name, title, note, unit, columns in _TOGETHER:
        for group in groups:
            found = (
                _band(label, number, group, _column(column))
                for number, (column, label) in enumerate(columns.items())
            )
            datasets = [one for one in found if one]
            plots.append(_plot(f"{name} {group.label}", f"{title}: {group.label}", note, unit, datasets))
    plotted = {*_TRAINER_COLUMNS, *(column for *_, columns in _TOGETHER for column in columns)}
    logged = dict.fromkeys(column for group in groups for run in group.shown for column in run.metrics)
    families = (*_TRAINER_FAMILIES, _SPECIES_ID, _SPECIES_SIZE)
    own = [column for column in logged if column not in plotted and not column.startswith(families)]
    plots += [plot for column in own[:MAX_OWN_PLOTS] for plot in _column_plots(groups, column)]
    return [plot for plot in plots if plot.datasets]


def _column_plots(groups: Sequence[RunGroup], column: str) -> Iterator[Plot]:
    """One plot, unless the groups' settings make the column measure different things."""
    learner, alike = groups[0].learner, defaultdict(list)
    what = measure(column, learner)
    for group in groups:
        alike[repr([group.runs[0].settings.get(name) for name in what.depends_on])].append(group)
    for some in alike.values():
        datasets, title = _bands(some, _column(column)), f"{what.title} ({learner})"
        yield _plot(f"{learner} {column}", title, what.reading, column, datasets, allows_log_y=what.log_scale)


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


def _plot(
    name: str,
    title: str,
    note: str,
    y_label: str,
    datasets: list[Dataset],
    x_label: str = "steps",
    allows_log_y: bool = False,
) -> Plot:
    if any(one.low is not None for one in datasets):
        note += f" {_BAND}"
    ends = [float(one.x[-1]) for one in datasets] or [0]
    log_x = max(ends) > _LOG_SCALE_FROM * min(ends) > 0
    return Plot(name, title, note, x_label, y_label, datasets, "lines", log_x, allows_log_y)


def _bands(groups: Sequence[RunGroup], curve: Callable[[Metrics], Curve]) -> list[Dataset]:
    return [one for group in groups if (one := _band(group.label, group.number, group, curve))]


def _band(label: str, number: int, group: RunGroup, curve: Callable[[Metrics], Curve]) -> Dataset | None:
    """One run's curve, or the mean and the range of several. A run that ends early keeps its last value."""
    curves = [_thinned(*curve(run.metrics)) for run in group.shown]
    curves = [(x, y) for x, y in curves if len(x)]
    if len(curves) < 2:
        return Dataset(label, number, *curves[0]) if curves else None
    longest, start = max((x for x, _ in curves), key=lambda x: x[-1]), max(x[0] for x, _ in curves)
    grid = np.unique(np.maximum(longest, start))
    values = np.array([np.interp(grid, x, y) for x, y in curves])
    return Dataset(label, number, grid, values.mean(axis=0), values.min(axis=0), values.max(axis=0))


def _thinned(x: np.ndarray, y: np.ndarray) -> Curve:
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if len(x) <= POINTS:
        return x, y
    starts = np.linspace(0, len(x), POINTS, endpoint=False).astype(int)
    sizes = np.diff(starts, append=len(x))
    return np.add.reduceat(x, starts) / sizes, np.add.reduceat(y, starts) / sizes


def _species(group: RunGroup, run: LoggedRun) -> Plot:
    """A layer for each of the largest species over the run, oldest lowest, and one for the rest."""
    metrics = run.metrics
    ranks = [name.removeprefix(_SPECIES_ID) for name in metrics if name.startswith(_SPECIES_ID)]
    ids, sizes = (
        np.nan_to_num([_column(family + rank)(metrics)[1] for rank in ranks])
        for family in (_SPECIES_ID, _SPECIES_SIZE)
    )  # (ranks, generations)
    known, which = np.unique(ids[sizes > 0], return_inverse=True)
    named = np.sort(known[np.argsort(-np.bincount(which, sizes[sizes > 0]))[:_NAMED_SPECIES]])
    layers = [(f"species {species:.0f}", number, ids == species) for number, species in enumerate(named)]
    if len(known) > len(named):
        layers.append((f"{len(known) - len(named):,} smaller species", -1, ~np.isin(ids, named)))
    generations, floor = _thinned(metrics["iteration"], 0 * metrics["iteration"])
    datasets = []
    for label, number, is_member in layers:
        _, members = _thinned(metrics["iteration"], (sizes * is_member).sum(axis=0))
        datasets.append(Dataset(label, number, generations, members, floor, floor + members))
        floor = floor + members
    note = (
        "Each band is a species, as thick as it has members. One that lasts shelters its structure; "
        f"one that fills the plot has taken over. Seed {run.facts['seed']}."
    )
    title = f"Species: {group.label}"
    return Plot(f"species {group.label}", title, note, "generation", "genomes", datasets, "stack")
