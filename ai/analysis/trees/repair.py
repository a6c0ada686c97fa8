"""Repairing a tree until it is proved. A repaired tree differs only where it would have died."""

from collections.abc import Sequence

import numpy as np

from ai.analysis.trees.proof import SURVIVES, Box, Prover, halves
from ai.policies.tree import Node, Split
from crossy import Action

LEAVES_FOR_ONE = len(Action)  # the most that repairs make of one leaf


def repair(node: Node, names: Sequence[str], rankings: np.ndarray, prover: Prover) -> Node:
    """Give each unproved leaf a fallback. `rankings` lists, leaf by leaf, the actions in order of merit."""
    orders = iter(rankings.tolist())

    def visit(node: Node, box: Box) -> Node:
        if not isinstance(node, Split):
            return guard(node, next(orders), box)
        low, high = halves(box, names[node.input], node.threshold)
        return node._replace(low=visit(node.low, low), high=visit(node.high, high))

    def guard(action: int, order: list[int], box: Box) -> Node:
        """It ends at the fifth action at the latest, as the box then has the other four fatal."""
        if prover.prove(action, box):
            return action
        fatal, _ = halves(box, SURVIVES[action], 0.0)
        rest = [other for other in order if other != action]
        wait = Action.WAIT.value  # often provable, which saves the leaves of a longer chain
        fallback = wait if wait in rest and prover.prove(wait, fatal) else rest[0]
        return Split(names.index(SURVIVES[action]), 0.0, guard(fallback, rest, fatal), action)

    return visit(node, {})
