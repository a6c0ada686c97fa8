"""Proving a leaf: no observation that reaches it has its action fatal while another action survives."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csc_array

from ai.analysis.trees.game.constraints import constraints, domain, span
from ai.analysis.trees.game.entries import SURVIVES
from ai.policies.tree import Node, Split
from crossy import Rules

ANYTHING = (-np.inf, np.inf)
_INFEASIBLE = 2  # linprog's status; it gives a malformed model the same number, but another message

Box = Mapping[str, tuple[float, float]]  # for each entry that is tested, its least and most float32 value


class Proof(Enum):
    BOX = "box"
    CONSTRAINTS = "constraints"


class Leaf(NamedTuple):
    action: int
    box: Box


def halves(box: Box, name: str, threshold: float) -> tuple[Box, Box]:
    """The parts of a box in which an entry is at most a float32 threshold, and above it."""
    low, high = box.get(name, ANYTHING)
    with np.errstate(over="ignore"):
        above = float(np.nextafter(np.float32(threshold), np.float32(np.inf)))
    return {**box, name: (low, min(high, threshold))}, {**box, name: (max(low, above), high)}


def leaves_of(node: Node, names: Sequence[str], box: Box | None = None) -> Iterator[Leaf]:
    """A tree's leaves, in the order in which its rules number them."""
    if isinstance(node, Split):
        low, high = halves(box or {}, names[node.input], node.threshold)
        yield from leaves_of(node.low, names, low)
        yield from leaves_of(node.high, names, high)
    else:
        yield Leaf(node, box or {})


def allowed(box: Box, name: str) -> tuple[float, float]:
    """What an entry can count as in a constraint, within a box. Empty if the first exceeds the second."""
    (low, high), own = box.get(name, ANYTHING), domain(name)
    if own.is_flag:
        return float(not low <= own.low <= high), float(low <= own.high <= high)
    return max(low, own.low), min(high, own.high)


class Prover:
    """Decides leaves under one set of rules, and remembers the programs that it has solved."""

    def __init__(self, rules: Rules) -> None:
        known = constraints(rules)
        self.names = tuple(dict.fromkeys([*SURVIVES, *(name for one in known for name in one.factors)]))
        rows = [[one.factors.get(name, 0) for name in self.names] for one in known]
        rows.append([-(name in SURVIVES) for name in self.names])  # some action survives
        self._factors = csc_array(np.array(rows, float))
        self._most = np.array([one.most for one in known] + [-1.0])
        self._is_flag = np.array([domain(name).is_flag for name in self.names], int)
        self._spans = {name: span(name) for name in self.names}
        self._solved: dict[bytes, bool] = {}

    def prove(self, action: int, box: Box) -> Proof | None:
        """How it is shown that `action` is never an avoidable death within `box`, if it can be."""
        bounds = self._spans | {name: allowed(box, name) for name in box if name in self._spans}
        bounds[SURVIVES[action]] = (bounds[SURVIVES[action]][0], 0.0)  # suppose that it is fatal
        is_empty = any(low > high for low, high in (*box.values(), *bounds.values()))
        if is_empty or not any(bounds[name][1] for name in SURVIVES):
            return Proof.BOX
        limits = np.array(list(bounds.values()), float)
        key = limits.tobytes()
        if key not in self._solved:
            self._solved[key] = self._is_infeasible(limits)
        return Proof.CONSTRAINTS if self._solved[key] else None

    def _is_infeasible(self, limits: np.ndarray) -> bool:
        """Any other outcome, such as numerical trouble, proves nothing."""
        result = linprog(
            np.zeros(len(self.names)),
            self._factors,
            self._most,
            bounds=limits,
            method="highs",
            integrality=self._is_flag,
        )
        return bool(result.status == _INFEASIBLE and result.message.startswith("The problem is infeasible"))
