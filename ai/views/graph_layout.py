"""Which parts of a graph to draw, and where: inputs on the left, then hidden nodes, then actions."""

from typing import NamedTuple

import numpy as np

from ai.policies.graph import Graph


class Link(NamedTuple):
    source: int
    target: int
    influence: float  # signed; see `ai.views.influence`


class GraphLayout(NamedTuple):
    places: dict[int, tuple[float, float]]  # for each node shown: across and down, from 0 to 1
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
    places = _column(sorted(inputs), 0) | _column(list(outputs), 1)
    places |= _hidden_places(hidden, shown, places)
    return GraphLayout(places, sorted(shown, key=lambda link: abs(link.influence)))


def _hidden_places(
    hidden: set[int], links: list[Link], places: dict[int, tuple[float, float]]
) -> dict[int, tuple[float, float]]:
    """Each stands right of all that feed it, and in its column near what it is linked with."""
    depths, heights = dict.fromkeys(hidden, 1), {node: [0.5] for node in hidden}
    for source, target, _ in sorted(links, key=lambda link: link.target):
        if target in hidden:
            depths[target] = max(depths[target], depths.get(source, 0) + 1)
        for node, other in ((source, target), (target, source)):
            if node in hidden and other in places:
                heights[node].append(places[other][1])
    deepest = max(depths.values(), default=0)
    found: dict[int, tuple[float, float]] = {}
    for depth in range(1, deepest + 1):
        nodes = sorted(
            (node for node in hidden if depths[node] == depth), key=lambda node: np.mean(heights[node])
        )
        found |= _column(nodes, depth / (deepest + 1))
    return found


def _column(nodes: list[int], across: float) -> dict[int, tuple[float, float]]:
    return {node: (across, (index + 0.5) / len(nodes)) for index, node in enumerate(nodes)}
