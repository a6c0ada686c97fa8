"""Pictures with two axes: curves, bars, stacks, and the final scores as points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from ai.views.report.pictures import INK, Picture, Table, colour, figure_of, shortened, wrapped

_WIDTH, _HEIGHT = 5.6, 3.3  # inches
_UNITS = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
_FEW_POINTS = 12  # a curve this short has its points marked
_LOG_SCALE_FROM = 30  # the highest value over the lowest


class Dataset(NamedTuple):
    """One curve, one layer of a stack, or the bars of one colour."""

    label: str
    number: int  # decides its colour
    x: np.ndarray  # numbers, or for bars, names
    y: np.ndarray
    low: np.ndarray | None = None  # the edges of its band
    high: np.ndarray | None = None


@dataclass(frozen=True)
class Plot(Picture):
    x_label: str
    y_label: str
    datasets: list[Dataset]
    kind: Literal["lines", "steps", "bars", "stack"] = "lines"
    log_x: bool = False
    allows_log_y: bool = False

    @property
    def legend(self) -> list[tuple[str, str]]:
        return [(one.label, colour(one.number)) for one in self.datasets]

    def table(self) -> Table:
        return ("series", "x", "y", "low", "high"), self._rows()

    def draw(self) -> Figure:
        axes = Figure((_WIDTH, _HEIGHT)).add_axes((0.14, 0.145, 0.835, 0.825))  # fixed margins halve the time
        {"lines": _lines, "steps": _steps, "bars": _bars, "stack": _stack}[self.kind](axes, self.datasets)
        low, high = axes.dataLim.intervaly
        log_y = self.allows_log_y and high > _LOG_SCALE_FROM * low > 0
        if self.log_x:
            axes.set_xscale("log")
        if log_y:
            axes.set_yscale("log")
        if self.kind != "bars":
            _number(axes.xaxis)
        _number(axes.yaxis)
        axes.grid(axis="y")
        axes.set_xlabel(self.x_label + " (log scale)" * self.log_x)
        axes.set_ylabel(shortened(self.y_label, 36) + " (log scale)" * bool(log_y))
        axes.xaxis.set_label_coords(0.5, -0.105)  # given positions spare measuring every tick label
        axes.yaxis.set_label_coords(-0.13, 0.5)
        return figure_of(axes)

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        for one in self.datasets:
            edges = ([None] * len(one.x) if edge is None else edge.tolist() for edge in (one.low, one.high))
            for point in zip(one.x.tolist(), one.y.tolist(), *edges, strict=True):
                yield (one.label, *point)


class Estimate(NamedTuple):
    label: str
    number: int  # decides its colour
    scores: Sequence[float]  # of each run; a saved model has none
    mean: float
    low: float  # of the mean's interval
    high: float


@dataclass(frozen=True)
class PointPlot(Picture):
    x_label: str
    estimates: list[Estimate]

    def table(self) -> Table:
        rows = [
            (one.label, score, one.mean, one.low, one.high)
            for one in self.estimates
            for score in one.scores or [np.nan]
        ]
        return ("series", "score", "mean", "low", "high"), rows

    def draw(self) -> Figure:
        labels = [wrapped(one.label) for one in self.estimates]
        left, below = 0.3 + 0.075 * max(map(len, "\n".join(labels).splitlines())), 0.5  # inches
        width, height = left + _WIDTH - 0.8, below + 0.1 + 0.48 * len(labels)
        axes = Figure((width, height)).add_axes(
            (left / width, below / height, 0.97 - left / width, 1 - (below + 0.05) / height)
        )
        for row, one in enumerate(self.estimates):
            spread = np.linspace(-0.07, 0.07, len(one.scores))  # so that equal scores stay apart
            axes.plot(
                one.scores, row - 0.16 + spread, "o", color=colour(one.number), alpha=0.8, markersize=5.5
            )
            axes.plot([one.low, one.high], [row + 0.14] * 2, "|-", color=INK, linewidth=1.3)
            axes.plot([one.mean], [row + 0.14], "D", color=INK, markersize=5)
        axes.set_yticks(range(len(labels)), labels)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.set_xlabel(self.x_label)
        axes.grid(axis="x")
        _number(axes.xaxis)
        return figure_of(axes)


def _lines(axes: Axes, datasets: Sequence[Dataset]) -> None:
    for one in datasets:
        marker = "o" if len(one.x) <= _FEW_POINTS else ""
        axes.plot(one.x, one.y, color=colour(one.number), linewidth=1.5, marker=marker, markersize=3)
        if one.low is not None and one.high is not None:
            axes.fill_between(one.x, one.low, one.high, color=colour(one.number), alpha=0.16, linewidth=0)


def _steps(axes: Axes, datasets: Sequence[Dataset]) -> None:
    for one in datasets:  # each value holds up to its x, and after the last there is none
        axes.step(np.r_[one.x, one.x[-1]], np.r_[one.y, 0], color=colour(one.number), linewidth=1.6)
    axes.set_ylim(0, 103)


def _bars(axes: Axes, datasets: Sequence[Dataset]) -> None:
    width, places = 0.8 / len(datasets), np.arange(len(datasets[0].x))
    for index, one in enumerate(datasets):
        lefts = places - 0.4 + index * width
        boxes = [[(x, 0), (x, y), (x + width, y), (x + width, 0)] for x, y in zip(lefts, one.y, strict=True)]
        axes.add_collection(PolyCollection(boxes, facecolors=colour(one.number), linewidths=0))
    named = slice(None, None, -(-len(places) // 16))
    axes.set_xticks(places[named], [str(name).replace("_", "\n") for name in datasets[0].x[named]])
    axes.autoscale_view()
    axes.set_ylim(bottom=0)


def _stack(axes: Axes, datasets: Sequence[Dataset]) -> None:
    for one in datasets:
        assert one.low is not None and one.high is not None
        axes.fill_between(
            one.x, one.low, one.high, facecolor=colour(one.number), edgecolor="white", linewidth=0.4
        )
    axes.margins(0)


def _number(axis: Axis) -> None:
    if axis.get_scale() == "linear":
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick))


def _tick(value: float, _: object) -> str:
    units = _UNITS if abs(value) >= 1e4 else ()  # a score of 1250 reads better whole
    size, suffix = next((unit for unit in units if abs(value) >= unit[0]), (1, ""))
    return f"{round(value, 12) / size:.5g}{suffix}"
