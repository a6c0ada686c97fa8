"""A whole population's genomes, as matrices with one column for each link that any of them has.

Columns are in order of innovation, so genomes are always aligned. Nodes are numbered: the inputs,
the bias, the outputs, then hidden nodes as they arise. Each node has a depth, and links only run to
a greater depth, so neither mutation nor crossover can close a loop.
"""

from typing import NamedTuple

import numpy as np

from ai.learners.arena import Mirror
from ai.policies.graph import Graph
from ai.storage.state import State

LINK = np.dtype([("innovation", "i8"), ("source", "i8"), ("target", "i8"), ("node", "i8")])
NO_NODE = -1  # in `node`: none has grown on this link yet


def link_keys(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """One number for each link, by which links are compared and sorted."""
    return sources << 32 | targets


def link_ends(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return keys >> 32, keys & 0xFFFFFFFF


class UnionGraph(NamedTuple):
    """Every link that any genome has, mirror images included, with nodes numbered as in a `Graph`."""

    sources: np.ndarray
    targets: np.ndarray  # in rising order
    columns: np.ndarray  # of the gene that gives the link its weight
    signs: np.ndarray  # -1 for the image of a link whose input changes sign in the mirror


class Genomes:
    """With a mirror, every link and hidden node also stands for its mirror image."""

    depths: State[np.ndarray]  # of every node that ever arose: 0 for inputs, 1 for outputs
    innovations: State[int]  # how many numbers have been given out
    links: State[np.ndarray]  # a LINK for each column
    weights: State[np.ndarray]  # (genomes, links), as is the next
    present: State[np.ndarray]

    def __init__(self, count: int, inputs: int, outputs: int, mirror: Mirror | None = None) -> None:
        self.inputs, self.outputs, self.mirror = inputs, outputs, mirror
        self.first_hidden = inputs + 1 + outputs
        self.depths = np.repeat([0.0, 1.0], [inputs + 1, outputs])
        self.innovations = 0
        self.links = np.zeros(0, LINK)
        self.weights = np.zeros((count, 0), np.float32)
        self.present = np.zeros((count, 0), bool)

    @classmethod
    def copies_of(cls, graph: Graph, count: int, mirror: Mirror | None) -> "Genomes":
        """The inverse of `express`. With a mirror, it gives `graph` back only if that is symmetric."""
        genomes, bias = cls(count, graph.inputs, graph.actions, mirror), graph.inputs
        hidden = np.full(graph.hidden, NO_NODE)  # the images stay so
        own = hidden[:: genomes._copies]
        own[:] = genomes.new_nodes(np.linspace(0, 1, len(own) + 2)[1:-1])
        nodes = np.concatenate([np.arange(bias + 1), hidden, bias + 1 + np.arange(graph.actions)])
        sources, targets = nodes[graph.sources], nodes[graph.targets]
        genes = (sources != NO_NODE) & (targets != NO_NODE) & genomes.is_gene(sources, targets)
        keys, same = np.unique(link_keys(sources, targets)[genes], return_inverse=True)
        links = (*link_ends(keys), np.bincount(same, graph.weights[genes]))
        genomes.connect(np.repeat(np.arange(count), len(keys)), *(np.tile(part, count) for part in links))
        return genomes

    def images(self, nodes: np.ndarray) -> np.ndarray:
        """The mirror images of inputs and outputs; other nodes are left as they are."""
        if self.mirror is None:
            return nodes
        fixed = np.concatenate([self.mirror.inputs, [self.inputs], self.inputs + 1 + self.mirror.actions])
        return np.where(nodes < self.first_hidden, fixed.take(nodes, mode="clip"), nodes)

    def signs(self, sources: np.ndarray) -> np.ndarray:
        """-1 for the inputs that change their sign in the mirror, and 1 for all other nodes."""
        flips = np.ones(self.inputs, np.float32) if self.mirror is None else self.mirror.signs
        return np.append(flips, np.float32(1))[np.minimum(sources, self.inputs)]

    def is_gene(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Of a direct link and its mirror image, only one is a gene; neither, if the two cancel out."""
        keys, images = link_keys(sources, targets), link_keys(self.images(sources), self.images(targets))
        is_first = np.where(keys == images, self.signs(sources) > 0, keys < images)
        return is_first | (np.maximum(sources, targets) >= self.first_hidden)

    def find(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The columns of some links; -1 for those that no genome has."""
        known, wanted = link_keys(self.links["source"], self.links["target"]), link_keys(sources, targets)
        if not len(known):
            return np.full(wanted.shape, -1)
        order = known.argsort()
        nearest = order[known.searchsorted(wanted, sorter=order) % len(known)]
        return np.where(known[nearest] == wanted, nearest, -1)

    def connect(
        self, rows: np.ndarray, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> None:
        """Give genomes links. A link has one innovation number, however many genomes it arises in."""
        fresh = np.unique(link_keys(sources, targets)[self.find(sources, targets) < 0])
        if len(fresh):
            added = np.empty(len(fresh), LINK)
            added["innovation"] = self.innovations + np.arange(len(fresh))
            added["source"], added["target"] = link_ends(fresh)
            added["node"] = NO_NODE
            self.innovations += len(fresh)
            self.links = np.concatenate([self.links, added])
            self.weights, self.present = (
                np.hstack([matrix, np.zeros((len(matrix), len(fresh)), matrix.dtype)])
                for matrix in (self.weights, self.present)
            )
        cells = (rows, self.find(sources, targets))
        self.weights[cells], self.present[cells] = weights, True

    def new_nodes(self, depths: np.ndarray) -> np.ndarray:
        self.depths = np.append(self.depths, depths)
        return np.arange(len(self.depths) - len(depths), len(self.depths))

    def hidden_nodes(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The population's hidden nodes by depth, and for each row of `genes`, which of them it touches."""
        ends = np.concatenate([self.links["source"], self.links["target"]])
        touching = np.flatnonzero(ends >= self.first_hidden)
        touching = touching[np.lexsort((ends[touching], self.depths[ends[touching]]))]
        starts = np.flatnonzero(np.diff(ends[touching], prepend=NO_NODE))
        if not len(starts):
            return starts, genes[:, :0]
        return ends[touching[starts]], np.logical_or.reduceat(
            genes[:, touching % len(self.links)], starts, axis=1
        )

    def keep(self, rows: slice) -> None:
        """Keep these genomes, and forget the links that none of them has."""
        alive = np.flatnonzero(self.present[rows].any(axis=0))
        self.links = self.links[alive]
        self.weights, self.present = (
            matrix[rows].take(alive, axis=1) for matrix in (self.weights, self.present)
        )

    def distances(self, row: int, others: np.ndarray, factors: tuple[float, ...]) -> np.ndarray:
        """Compatibility distances from one genome: c1 excess + c2 disjoint + c3 mean weight difference.

        A gene that only one of two genomes has is excess if it is newer than all the other's, else disjoint.
        """
        own, theirs = self.present[row], self.present[others]
        matching, unmatched = theirs & own, theirs ^ own
        gaps = (abs(self.weights[others] - self.weights[row]) * matching).sum(axis=1)
        order = np.arange(1, len(own) + 1, dtype=np.int32)
        shared_span = np.minimum((theirs * order).max(axis=1, initial=0), (own * order).max(initial=0))
        excess = (unmatched & (order > shared_span[:, None])).sum(axis=1)
        disjoint = unmatched.sum(axis=1) - excess
        return factors[0] * excess + factors[1] * disjoint + factors[2] * gaps / matching.sum(axis=1).clip(1)

    def express(self, activation: str) -> list[Graph]:
        """Each genome's graph: the part of the union graph that its genes pick out."""
        hidden, has_hidden = self.hidden_nodes(self.present)
        union = self._union_graph(hidden)
        has_hidden = has_hidden.repeat(self._copies, axis=1)
        has_node = np.pad(has_hidden, [(0, 0), (self.inputs + 1, self.outputs)], constant_values=True)
        renumbered = has_node.cumsum(axis=1, dtype=np.int32) - 1  # without the nodes that a genome lacks
        has_link, weights = self.present[:, union.columns], self.weights[:, union.columns] * union.signs
        graphs = []
        for row, hidden_count in enumerate(has_hidden.sum(axis=1).tolist()):
            own, numbers = has_link[row], renumbered[row]
            links = numbers[union.sources[own]], numbers[union.targets[own]], weights[row][own]
            graphs.append(Graph(self.inputs, self.outputs, hidden_count, *links, activation))
        return graphs

    def links_a_gene(self) -> np.ndarray:
        """How many of a graph's links each column stands for: 2 if it has a mirror image, else 1."""
        return np.bincount(self._union_graph(self.hidden_nodes(self.present)[0]).columns)

    @property
    def _copies(self) -> int:
        """How many of a graph's nodes a hidden node stands for."""
        return 1 if self.mirror is None else 2

    def _union_graph(self, hidden: np.ndarray) -> UnionGraph:
        """`hidden` lists the hidden nodes by depth. The image of each is numbered right after it."""
        bias, sources, targets = self.inputs, self.links["source"], self.links["target"]
        number = np.arange(len(self.depths))
        number[hidden] = bias + 1 + self._copies * np.arange(len(hidden))
        number[bias + 1 : self.first_hidden] += self._copies * len(hidden)  # the outputs come last
        columns = np.arange(len(self.links))
        union = UnionGraph(number[sources], number[targets], columns, np.ones(len(columns), np.float32))
        if self.mirror is not None:
            image = number[self.images(np.arange(len(number)))]
            image[hidden] += 1
            signs = self.signs(sources)
            images = UnionGraph(image[sources], image[targets], columns, signs)
            differs = (images.sources != union.sources) | (images.targets != union.targets) | (signs < 0)
            union = UnionGraph(
                *(np.append(own, other[differs]) for own, other in zip(union, images, strict=True))
            )
        order = union.targets.argsort(kind="stable")
        return UnionGraph(*(part[order] for part in union))
