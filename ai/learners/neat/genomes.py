"""A whole population's genomes, as matrices with one column for each link that any of them has.

Columns are in order of innovation, so genomes are always aligned. Nodes are numbered: the inputs,
the bias, the outputs, then hidden nodes as they arise. Each node has a depth, and links only run to
a greater depth, so neither mutation nor crossover can close a loop.
"""

import numpy as np

from ai.learners.arena import Mirror
from ai.policies.base import Policy
from ai.policies.graph import Graph

LINK = np.dtype([("innovation", "i8"), ("source", "i8"), ("target", "i8"), ("split", "i8")])
NO_NODE = -1  # in `split`: no node has been put into this link yet


class Genomes:
    """With a mirror, every link and hidden node also stands for its mirror image."""

    transient = ("mirror",)

    def __init__(self, count: int, inputs: int, outputs: int, mirror: Mirror | None = None) -> None:
        self.inputs, self.outputs, self.mirror = inputs, outputs, mirror
        self.first_hidden = inputs + 1 + outputs
        self.depths = np.repeat([0.0, 1.0], [inputs + 1, outputs])  # of every node that ever arose
        self.innovations = 0
        self.links = np.zeros(0, LINK)
        self.weights = np.zeros((count, 0), np.float32)
        self.present = np.zeros((count, 0), bool)
        self.enabled = np.zeros((count, 0), bool)  # only where present

    def images(self, nodes: np.ndarray) -> np.ndarray:
        """The mirror images of inputs and outputs; other nodes are left as they are."""
        if self.mirror is None:
            return nodes
        fixed = np.concatenate([self.mirror.inputs, [self.inputs], self.inputs + 1 + self.mirror.actions])
        return np.where(nodes < self.first_hidden, fixed.take(nodes, mode="clip"), nodes)

    def is_gene(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Of a direct link and its mirror image, only one is a gene."""
        is_first = (sources << 32 | targets) <= (self.images(sources) << 32 | self.images(targets))
        return is_first | (np.maximum(sources, targets) >= self.first_hidden)

    def find(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The columns of some links; -1 for those that no genome has."""
        known, wanted = self.links["source"] << 32 | self.links["target"], sources << 32 | targets
        if not len(known):
            return np.full(wanted.shape, -1)
        order = known.argsort()
        nearest = order[known.searchsorted(wanted, sorter=order) % len(known)]
        return np.where(known[nearest] == wanted, nearest, -1)

    def connect(
        self, rows: np.ndarray, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> None:
        """Give genomes links. A link has one innovation number, however many genomes it arises in."""
        fresh = np.unique((sources << 32 | targets)[self.find(sources, targets) < 0])
        if len(fresh):
            added = np.empty(len(fresh), LINK)
            added["innovation"] = self.innovations + np.arange(len(fresh))
            added["source"], added["target"], added["split"] = fresh >> 32, fresh & 0xFFFFFFFF, NO_NODE
            self.innovations += len(fresh)
            self.links = np.concatenate([self.links, added])
            self.weights, self.present, self.enabled = (
                np.hstack([matrix, np.zeros((len(matrix), len(fresh)), matrix.dtype)])
                for matrix in (self.weights, self.present, self.enabled)
            )
        cells = (rows, self.find(sources, targets))
        self.weights[cells], self.present[cells], self.enabled[cells] = weights, True, True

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
        self.weights, self.present, self.enabled = (
            matrix[rows].take(alive, axis=1) for matrix in (self.weights, self.present, self.enabled)
        )

    def distances(self, row: int, others: np.ndarray, factors: tuple[float, float, float]) -> np.ndarray:
        """Compatibility distances from one genome: excess genes, disjoint genes, mean weight difference."""
        own, theirs = np.flatnonzero(self.present[row]), self.present[others]
        sizes, matching = np.count_nonzero(theirs, axis=1), theirs[:, own]
        matches = np.count_nonzero(matching, axis=1)
        gaps = (abs(self.weights[:, own][others] - self.weights[row, own]) * matching).sum(axis=1)
        their_ends = (
            (theirs.shape[1] - theirs[:, ::-1].argmax(axis=1)) * (sizes > 0) if theirs.size else sizes
        )
        beyond_own = np.count_nonzero(theirs[:, own[-1] + 1 if len(own) else 0 :], axis=1)
        excess = beyond_own + len(own) - own.searchsorted(their_ends)
        disjoint = sizes + len(own) - 2 * matches - excess
        longer = np.maximum(sizes, len(own))
        structure = (factors[0] * excess + factors[1] * disjoint) / np.where(longer < 20, 1, longer)
        return structure + factors[2] * gaps / np.maximum(matches, 1)

    def express(self, activation: str) -> list[Policy]:
        """Each genome's graph."""
        mirror = self.mirror
        nodes, used = self.hidden_nodes(self.enabled)
        copies, bias = (1 if mirror is None else 2), self.inputs
        counts = copies * used.sum(axis=1, keepdims=True)
        # Where each genome keeps the outputs and each hidden node; a hidden node's image is the next slot.
        slots = bias + 1 + np.hstack([counts + np.arange(self.outputs), copies * (used.cumsum(axis=1) - 1)])
        slots = np.hstack([np.broadcast_to(np.arange(bias + 1), (len(used), bias + 1)), slots]).astype(
            np.int32
        )
        place = np.arange(len(self.depths))
        place[nodes] = self.first_hidden + np.arange(len(nodes))
        columns, signs = np.arange(len(self.links)), np.ones(len(self.links), np.float32)
        ends = place[np.array([self.links["source"], self.links["target"]])]
        shifts = np.zeros(ends.shape, np.int32)
        if mirror is not None:
            images, twins = self.images(ends), ends >= self.first_hidden
            flips = np.append(mirror.signs, np.float32(1))[np.minimum(ends[0], bias)]
            own = np.flatnonzero(((images != ends) | twins).any(axis=0) | (flips < 0))  # not their own image
            columns, signs = np.append(columns, own), np.append(signs, flips[own])
            ends, shifts = np.hstack([ends, images[:, own]]), np.hstack([shifts, twins[:, own]])
        order = np.lexsort((shifts[1], ends[1], ends[1] < self.first_hidden))
        rows, genes = self.enabled[:, columns[order]].nonzero()
        genes = order[genes]
        sources, targets = (slots[rows, ends[side, genes]] + shifts[side, genes] for side in (0, 1))
        weights = self.weights[rows, columns[genes]] * signs[genes]
        cuts = rows.searchsorted(np.arange(len(used) + 1)).tolist()
        return [
            Graph(
                bias,
                self.outputs,
                hidden,
                sources[start:stop],
                targets[start:stop],
                weights[start:stop],
                activation,
            )
            for hidden, start, stop in zip(counts.ravel().tolist(), cuts, cuts[1:], strict=False)
        ]
