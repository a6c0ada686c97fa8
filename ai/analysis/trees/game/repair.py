"""Repairing a tree until it is proved. A repaired tree differs only where it would have died."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from ai.analysis.trees.game.entries import SURVIVES, survival_columns
from ai.analysis.trees.game.proof import Box, Prover, halves
from ai.analysis.trees.refining import Prunings
from ai.analysis.trees.routing import by_leaf
from ai.analysis.trees.student import Student
from ai.policies.tree import Node, Split, Tree
from ai.tasks.base import Task
from ai.tasks.crossy.task import GameTask
from crossy import Action, InputError

LEAVES_FOR_ONE = len(Action)  # the most that repairs make of one leaf


def check_repairable(task: Task, max_leaves: int | None) -> None:
    """Refuse, before any work, a student's task or a size for which no tree can be proved."""
    if not isinstance(task, GameTask):
        raise InputError(
            f"only the game itself says which actions are fatal; leave out --safe for {task.interface.env}"
        )
    if not survival_columns(task.interface.inputs):
        raise InputError("the grid does not say which actions are fatal; leave out --safe for this teacher")
    if task.variants():
        raise InputError("a proof holds under one set of rules; leave out --safe, or mix")
    if max_leaves is not None and max_leaves < LEAVES_FOR_ONE:
        raise InputError(
            f"a proved tree needs a leaf for each action; raise --max-leaves to {LEAVES_FOR_ONE}"
        )


def repaired(student: Student, tree: Tree, max_leaves: int | None) -> tuple[Tree, int]:
    """One of a student's trees with repairs, and how many leaves they added.

    If that makes more than `max_leaves`, the last round's tree is pruned until it fits with its repairs.
    """
    assert isinstance(student.task, GameTask)
    prover = Prover(student.task.rules)

    def is_too_large(tree: Tree) -> bool:
        return max_leaves is not None and _with_fallbacks(student, tree, prover).leaves > max_leaves

    if is_too_large(tree):
        prunings, sizes = Prunings.of(student.root, student.samples), range(1, student.leaves + 1)
        fitting = bisect_left(
            sizes, True, key=lambda size: is_too_large(student.tree_of(prunings.tree(size)))
        )
        tree = student.tree_of(prunings.tree(fitting))
    proved = _with_fallbacks(student, tree, prover)
    return proved, proved.leaves - tree.leaves


def _with_fallbacks(student: Student, tree: Tree, prover: Prover) -> Tree:
    """Fallbacks are ranked by regret, above all on the samples for which the leaf's action is fatal."""
    (observations, regrets), names = student.last_round, student.task.interface.inputs
    flags = np.take(survival_columns(names), tree.act(observations))
    weighted = regrets * np.where(observations[np.arange(len(flags)), flags] < 0, 1, 1e-3)[:, None]
    totals = np.array([weighted[rows].sum(axis=0) for rows in by_leaf(tree.root, observations)])
    root = repair(tree.root, names, totals.argsort(axis=1, kind="stable"), prover)
    return Tree.of(root, tree.inputs, tree.actions)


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
