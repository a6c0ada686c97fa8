"""Drawing a plot with Matplotlib, without pyplot, so that no display or backend is involved."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from ai.views.report.plots import Plot, Series, printable

_COLOURS = (
    *("#2a6fbb", "#e8702a", "#23966b", "#c7384f", "#8458b3", "#8a5a3c", "#df6fb0", "#56606b"),
    *("#b5a300", "#18aec4", "#173a6b", "#f5b04d", "#83c95b", "#f29a94", "#b9a2e0", "#111111"),
)
_STYLE = {
    "font.size": 9.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,  # a $ in a run's name is a $
    "svg.fonttype": "none",
    "svg.hashsalt": "crossy",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3ad",
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "xtick.color": "#48515b",
    "ytick.color": "#48515b",
}
_UNITS = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
_FEW_POINTS = 12  # a curve this short has its points marked


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def svg(plot: Plot) -> bytes:
    """For the page, which adds the title and the legend as text."""
    with _drawn(plot) as axes:
        return _saved(axes, "svg", metadata={"Date": None})


def pictures(plot: Plot) -> dict[str, bytes]:
    """For a paper: PNG and PDF, with the title and the legend."""
    with _drawn(plot) as axes:
        axes.set_title(_short(plot.title, 70), loc="left", fontweight="bold")
        if plot.kind != "stack":
            keys = [Line2D([], [], color=colour(one.number), linewidth=3) for one in plot.series]
            labels = [textwrap.fill(_short(one.label, 120), 40) for one in plot.series]
            axes.legend(keys, labels, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=8.5)
        return {
            "png": _saved(axes, "png", dpi=200, bbox_inches="tight"),
            "pdf": _saved(axes, "pdf", bbox_inches="tight", metadata={"CreationDate": None}),
        }


@contextmanager
def _drawn(plot: Plot) -> Iterator[Axes]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser finds such letters in other fonts
        axes = Figure((5.6, 3.3)).add_axes((0.125, 0.145, 0.85, 0.825))  # fixed margins halve the time
        {"lines": _lines, "histogram": _histogram, "bars": _bars, "stack": _stack}[plot.kind](
            axes, plot.series
        )
        if plot.log_x:
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        elif plot.kind != "bars":
            axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        if plot.kind != "bars":
            axes.xaxis.set_major_formatter(FuncFormatter(_tick))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(FuncFormatter(_tick))
        axes.grid(axis="y")
        # Given positions spare Matplotlib from measuring every tick label.
        axes.set_xlabel(plot.x_label + " (log scale)" * plot.log_x)
        axes.set_ylabel(_short(plot.y_label, 36))
        axes.xaxis.set_label_coords(0.5, -0.105)
        axes.yaxis.set_label_coords(-0.11, 0.5)
        yield axes


def _saved(axes: Axes, kind: str, **options: Any) -> bytes:
    file, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(file, format=kind, **options)
    return file.getvalue()


def _lines(axes: Axes, series: Sequence[Series]) -> None:
    for one in series:
        marker = "o" if len(one.x) <= _FEW_POINTS else ""
        axes.plot(one.x, one.y, color=colour(one.number), linewidth=1.5, marker=marker, markersize=3)
        if one.low is not None and one.high is not None:
            axes.fill_between(one.x, one.low, one.high, color=colour(one.number), alpha=0.16, linewidth=0)


def _histogram(axes: Axes, series: Sequence[Series]) -> None:
    for one in series:
        half = (one.x[1] - one.x[0]) / 2
        edges, shade = np.append(one.x - half, one.x[-1] + half), colour(one.number)
        x, y = np.repeat(edges, 2), np.pad(np.repeat(one.y, 2), 1)
        axes.fill(x, y, facecolor=(shade, 0.45 / len(series)), edgecolor=shade, linewidth=1.4)
    axes.set_ylim(bottom=0)


def _bars(axes: Axes, series: Sequence[Series]) -> None:
    width, places = 0.8 / len(series), np.arange(len(series[0].x))
    for index, one in enumerate(series):
        lefts = places - 0.4 + index * width
        boxes = [[(x, 0), (x, y), (x + width, y), (x + width, 0)] for x, y in zip(lefts, one.y, strict=True)]
        axes.add_collection(PolyCollection(boxes, facecolors=colour(one.number), linewidths=0))
    axes.set_xticks(places, [str(name).replace("_", "\n") for name in series[0].x])
    axes.autoscale_view()
    axes.set_ylim(bottom=0)


def _stack(axes: Axes, series: Sequence[Series]) -> None:
    layers = [np.column_stack([np.r_[one.x, one.x[::-1]], np.r_[one.high, one.low[::-1]]]) for one in series]  # type: ignore[index]
    axes.add_collection(
        PolyCollection(layers, facecolors=[colour(one.number) for one in series], linewidths=0)
    )
    axes.margins(0)
    axes.autoscale_view()


def _tick(value: float, _: object) -> str:
    size, suffix = next((unit for unit in _UNITS if abs(value) >= unit[0]), (1, ""))
    return f"{round(value, 12) / size:.5g}{suffix}"


def _short(text: str, limit: int) -> str:
    text = printable(text)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
