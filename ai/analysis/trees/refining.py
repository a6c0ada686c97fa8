"""Making the most of few leaves. Trees here split on levels, and are judged by the samples' summed regret."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from ai.analysis.trees.routing import by_leaf, goes_low, sides
from ai.analysis.trees.samples import LEVELS, FittingData
from ai.policies.tree import Node, Split

_NOISE = 1e-6  # of a sum of regrets; a smaller gain is none
_CELLS = 1 << 17  # levels counted at a time, to stay in the processor's cache
_ONES = np.ones(_CELLS)
_RIVALS = 2  # actions that are tried against a leaf's own


def realign(root: Node, samples: FittingData) -> Node:
    """From the root down, give each split the best test for the two branches as they stand.

    This is one pass of tree alternating optimisation (Carreira-Perpiñán and Tavallali 2018). It never
    raises the regret, and it drops branches that no sample reaches.
    """
    actions = np.empty(len(samples.labels), np.uint8)

    def regrets_under(node: Node, rows: np.ndarray) -> np.ndarray:
        _decide(node, samples.levels, rows, actions)
        return samples.regrets[rows, actions[rows]].astype(float)

    def visit(node: Node, rows: np.ndarray, regrets: np.ndarray) -> Node:
        """`regrets` are those of `rows` under `node`, so only the side that each does not take is new."""
        if not isinstance(node, Split):
            return int(samples.regrets[rows].sum(axis=0, dtype=float).argmin())
        is_low, if_low, if_high = goes_low(node, samples.levels, rows), regrets.copy(), regrets.copy()
        if_low[~is_low] = regrets_under(node.low, rows[~is_low])
        if_high[is_low] = regrets_under(node.high, rows[is_low])
        cares = np.flatnonzero(if_low != if_high)
        costs = _costs(samples.levels, rows[cares], (if_low - if_high)[None, cares])[:, 0]
        if costs.min() < costs[0, node.input, int(node.threshold)] - _NOISE:
            is_swapped, column, level = map(int, np.unravel_index(costs.argmin(), costs.shape))
            node = Split(column, level, *((node.high, node.low) if is_swapped else (node.low, node.high)))
            if_low, if_high = (if_high, if_low) if is_swapped else (if_low, if_high)
            is_low = goes_low(node, samples.levels, rows)
        if is_low.all() or not is_low.any():
            return visit(node.low, rows, if_low) if is_low.all() else visit(node.high, rows, if_high)
        low = visit(node.low, rows[is_low], if_low[is_low])
        return node._replace(low=low, high=visit(node.high, rows[~is_low], if_high[~is_low]))

    everyone = np.arange(len(actions))
    return visit(root, everyone, regrets_under(root, everyone))


def grow(root: Node, samples: FittingData, price: float, depth: int) -> Node:
    """Split leaves, up to twice over, where that may come to save `price` in regret for each new leaf."""

    def visit(node: Node, rows: np.ndarray, room: int) -> Node:
        if not isinstance(node, Split):
            node, room = _split(node, samples, rows, price) if room > 0 else node, min(room, 2)
        if not isinstance(node, Split):
            return node
        low, high = sides(node, samples.levels, rows)
        return node._replace(low=visit(node.low, low, room - 1), high=visit(node.high, high, room - 1))

    return visit(root, np.arange(len(samples.labels)), depth)


def _split(action: int, samples: FittingData, rows: np.ndarray, price: float) -> Node:
    """The split that saves most by giving one side of a leaf to another action."""
    regrets = samples.regrets[rows].astype(float)
    if regrets[:, action].sum() <= price:
        return action
    extra = (regrets - regrets[:, [action]]).T
    rivals = np.argsort(np.minimum(extra, 0).sum(axis=1), kind="stable")[:_RIVALS]
    costs = _costs(samples.levels, rows, extra[rivals])
    if costs.min() > -price / 4 - _NOISE:  # a small saving can open the way to a larger one
        return action
    is_high, rival, column, level = map(int, np.unravel_index(costs.argmin(), costs.shape))
    other = int(rivals[rival])
    return Split(column, level, *((action, other) if is_high else (other, action)))


def _costs(levels: np.ndarray, rows: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """(2, k, inputs, LEVELS): the sums of k amounts over the low and the high side of every possible test.

    A sparse matrix with a 1 for each sample's level of each input gives all histograms in one product.
    """
    inputs = levels.shape[1]
    offsets, block = LEVELS * np.arange(inputs, dtype=np.int32), _CELLS // inputs
    histograms = np.zeros((len(amounts), inputs * LEVELS))
    for first in range(0, len(rows), block):
        cells = (levels.take(rows[first : first + block], axis=0) + offsets).ravel()
        starts = np.arange(0, len(cells) + 1, inputs, dtype=np.int32)
        one_hot = csc_array((_ONES[: len(cells)], cells, starts), (inputs * LEVELS, len(starts) - 1))
        for histogram, amount in zip(histograms, amounts, strict=True):
            histogram += one_hot @ amount[first : first + block]
    low = histograms.reshape(len(amounts), inputs, LEVELS).cumsum(axis=2)
    return np.stack([low, low[..., -1:] - low])


def _decide(node: Node, levels: np.ndarray, rows: np.ndarray, actions: np.ndarray) -> None:
    if not isinstance(node, Split):
        actions[rows] = node
    elif len(rows):
        low, high = sides(node, levels, rows)
        _decide(node.low, levels, low, actions)
        _decide(node.high, levels, high, actions)


class Prunings(NamedTuple):
    """For each size, the pruning of a tree that has the least regret, found by dynamic programming."""

    totals: np.ndarray  # the regret of each action, were the whole tree one leaf
    regrets: np.ndarray  # the least with 1, 2, ... leaves
    low_leaves: np.ndarray  # how many of those leaves are on the low side
    parts: tuple[Split, "Prunings", "Prunings"] | None = None

    @classmethod
    def of(cls, root: Node, samples: FittingData) -> "Prunings":
        totals = (samples.regrets[rows].sum(axis=0, dtype=float) for rows in by_leaf(root, samples.levels))

        def visit(node: Node) -> Prunings:
            if isinstance(node, Split):
                return cls._joined(node, visit(node.low), visit(node.high))
            own = next(totals)
            return cls(own, own.min(keepdims=True), np.zeros(1, int))

        return visit(root)

    @classmethod
    def _joined(cls, split: Split, low: "Prunings", high: "Prunings") -> "Prunings":
        totals = low.totals + high.totals
        regrets = np.full(len(low.regrets) + len(high.regrets), np.inf)
        regrets[0], low_leaves = totals.min(), np.zeros(len(regrets), int)
        for count, regret in enumerate(low.regrets, 1):
            sizes = slice(count, count + len(high.regrets))
            low_leaves[sizes][regret + high.regrets < regrets[sizes]] = count
            regrets[sizes] = np.minimum(regrets[sizes], regret + high.regrets)
        return cls(totals, regrets, low_leaves, (split, low, high))

    def tree(self, leaves: int) -> Node:
        """The best pruning with at most so many leaves, and of equals the smallest."""
        within = self.regrets[:leaves]
        leaves = int((within <= within.min() + _NOISE).argmax()) + 1
        if self.parts is None or leaves == 1:
            return int(self.totals.argmin())
        (split, low, high), share = self.parts, self.low_leaves[leaves - 1]
        return split._replace(low=low.tree(share), high=high.tree(leaves - share))

    def price(self, leaves: int) -> float:
        """The regret that each of the last tenth of so many leaves saves; 0 if the tree has fewer."""
        tenth = leaves // 10 + 1
        if not tenth < leaves <= len(self.regrets):
            return 0.0
        return float(self.regrets[leaves - tenth - 1] - self.regrets[leaves - 1]) / tenth
