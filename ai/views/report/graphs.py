"""A NEAT graph, drawn for print."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ai.policies.graph import Graph
from ai.views.graph_layout import GraphLayout, Link, Point, lay_out
from ai.views.influence import link_influences
from ai.views.report.pictures import (
    INK,
    NEGATIVE,
    POSITIVE,
    SOFT,
    Picture,
    Table,
    canvas,
    figure_of,
    shortened,
)

_MOST_INPUTS, _MOST_HIDDEN, _MOST_LINKS = 28, 12, 60
_WIDTH, _LINE = 6.0, 0.165  # inches
_GOLD = "#ffce3e"


@dataclass(frozen=True)
class GraphPicture(Picture):
    graph: Graph
    influences: np.ndarray
    layout: GraphLayout
    node_names: Sequence[str]
    is_intricate = True

    @classmethod
    def of(
        cls, label: str, graph: Graph, seen: np.ndarray, inputs: Sequence[str], actions: Sequence[str]
    ) -> "GraphPicture":
        """`seen` is a sample of its inputs in play."""
        influences = link_influences(graph, seen)
        layout = lay_out(graph, influences, _MOST_INPUTS, _MOST_HIDDEN, _MOST_LINKS)
        names = [*inputs, "bias", *(f"h{number + 1}" for number in range(graph.hidden)), *actions]
        hidden = sum(0 < across < 1 for across, _ in layout.places.values())
        links, shown = len(graph.weights), len(layout.links)
        nodes = (
            f"Gold marks hidden nodes ({hidden} of {graph.hidden})."
            if hidden
            else "It has no hidden node at work."
        )
        note = (
            "Inputs are on the left, and actions on the right. "
            f"{nodes} "
            "A solid blue link is positive, and a dashed red one negative. A wider one has more influence: "
            "its weight times the standard deviation of its source in play. "
        )
        if shown < links:
            note += f"It shows {shown} links, and leaves out {links - shown:,}."
        else:
            note += "No link is left out."
        return cls(f"graph {label}", f"The graph: {label}", note, graph, influences, layout, names)

    def table(self) -> Table:
        graph, drawn = self.graph, {link[:2] for link in self.layout.links}
        ends = zip(graph.sources.tolist(), graph.targets.tolist(), strict=True)
        rows = [
            (self.node_names[source], self.node_names[target], weight, influence, (source, target) in drawn)
            for (source, target), weight, influence in zip(ends, graph.weights, self.influences, strict=True)
        ]
        return ("source", "target", "weight", "influence", "drawn"), rows

    def draw(self) -> Figure:
        places, links = self.layout
        inputs = [node for node in places if places[node][0] == 0]
        outputs = [node for node in places if places[node][0] == 1]
        hidden = [node for node in places if 0 < places[node][0] < 1]
        names = {node: shortened(self.node_names[node], 32) for node in places}
        left = 0.2 + 0.065 * max((len(names[node]) for node in inputs), default=0)
        height = max(_LINE * max(len(inputs), 1.5 * len(outputs)), 2.4) * (1.22 if hidden else 1)
        at = {node: (left + x * (_WIDTH - 0.95 - left), y * height) for node, (x, y) in places.items()}
        axes = canvas(_WIDTH, height)
        courses = [
            _course(at[source], at[target], source in hidden and target in hidden)
            for source, target, _ in links
        ]
        _draw_links(axes, links, courses)
        _draw_dots(axes, [at[node] for node in inputs], 5, SOFT, SOFT)
        _draw_dots(axes, [at[node] for node in hidden], 16, _GOLD, INK)
        _draw_dots(axes, [at[node] for node in outputs], 11, INK, INK)
        for node in inputs:
            axes.text(at[node][0] - 0.09, at[node][1], names[node], size=8, ha="right", va="center")
        for node in hidden:
            axes.text(*at[node], names[node], size=7, ha="center", va="center")
        for node in outputs:
            axes.text(at[node][0] + 0.14, at[node][1], names[node], size=10, weight="bold", va="center")
        return figure_of(axes)


def _course(start: Point, end: Point, is_bent: bool) -> np.ndarray:
    """A link between hidden nodes bends, so as to miss those between them."""
    along = np.linspace(0, 1, 17 if is_bent else 2)
    return np.linspace(start, end, len(along)) + np.outer(np.sqrt(along * (1 - along)), (0.1, 0.5))


def _draw_links(axes: Axes, links: Sequence[Link], courses: Sequence[np.ndarray]) -> None:
    if links:
        strengths = [abs(link.influence / links[-1].influence) for link in links]
        lines = LineCollection(
            courses,
            colors=[POSITIVE if link.influence > 0 else NEGATIVE for link in links],
            linestyles=["solid" if link.influence > 0 else (0, (4, 1.2)) for link in links],
            linewidths=[0.5 + 2.2 * strength**2 for strength in strengths],
            alpha=[0.5 + 0.45 * strength for strength in strengths],
        )
        axes.add_collection(lines)


def _draw_dots(axes: Axes, points: Sequence[Point], size: float, fill: str, edge: str) -> None:
    across, down = [x for x, _ in points], [y for _, y in points]
    axes.plot(across, down, "o", markersize=size, markerfacecolor=fill, markeredgecolor=edge)
