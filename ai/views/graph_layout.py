"""Which parts of a graph to draw, and where: inputs left, actions right, hidden nodes below."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ai.policies.graph import Graph

Point = tuple[float, float]


class Link(NamedTuple):
    source: int
    target: int
    influence: float  # signed; see `ai.views.influence`


class GraphLayout(NamedTuple):
    places: dict[int, Point]  # for each node shown: across and down, from 0 to 1
    links: list[Link]  # weakest first, so that strong ones are drawn on top


def lay_out(
    graph: Graph, influences: np.ndarray, most_inputs: int, most_hidden: int, most_links: int
) -> GraphLayout:
    """Hidden nodes, which are what evolution has added, come first, each with its strongest link in and out.

    The strongest of the other links fill the room that is left.
    """
    links = list(map(Link, graph.sources.tolist(), graph.targets.tolist(), influences.tolist()))
    links = sorted((link for link in links if link.influence), key=lambda link: -abs(link.influence))
    outputs = range(graph.nodes - graph.actions, graph.nodes)
    hidden: set[int] = set()
    while len(hidden) < most_hidden:  # from the actions backward, so that each has a way to one
        onward = (link.source for link in links if link.target in hidden or link.target in outputs)
        node = next((one for one in onward if graph.inputs < one < outputs.start and one not in hidden), None)
        if node is None:
            break
        hidden.add(node)
    unshown = set(range(graph.inputs + 1, outputs.start)) - hidden
    links = [link for link in links if link.source not in unshown and link.target not in unshown]
    into = {link.target: link for link in reversed(links) if link.target in hidden}
    out_of = {link.source: link for link in reversed(links) if link.source in hidden}
    inputs: set[int] = set()
    shown: list[Link] = []
    for link in dict.fromkeys([*into.values(), *out_of.values(), *links]):
        if link.source <= graph.inputs and len(inputs) < most_inputs:
            inputs.add(link.source)
        if link.source in inputs or link.source in hidden:
            shown.append(link)
        if len(shown) == most_links:
            break
    # Hidden nodes lie below all direct links, which would otherwise seem to pass through them.
    places = _row(sorted(inputs), (0, 0), (0, 0.82 if hidden else 1))
    places |= _row(outputs, (1, 0), (1, 0.66 if hidden else 1))
    places |= _row(sorted(hidden), (0.1, 0.96), (0.98, 0.78))
    return GraphLayout(places, sorted(shown, key=lambda link: abs(link.influence)))


def _row(nodes: Sequence[int], start: Point, end: Point) -> dict[int, Point]:
    """Nodes spread evenly along a line."""
    shares = (np.arange(len(nodes)) + 0.5) / max(len(nodes), 1)
    across, down = (np.interp(shares, (0, 1), ends).tolist() for ends in zip(start, end, strict=True))
    return dict(zip(nodes, zip(across, down, strict=True), strict=True))
