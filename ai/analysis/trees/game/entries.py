"""What the names of the game's entries tell a student. Another task has none of them, and is told nothing."""

from collections.abc import Sequence

import numpy as np

from ai.policies.tree import Tree
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.interface import Interface
from crossy.rules import ACTION_NAMES

SURVIVES = tuple(f"survives_{action}" for action in ACTION_NAMES)


def survival_columns(names: Sequence[str]) -> list[int]:
    """For each action, the input that is negative where it is fatal; empty if there are no such inputs."""
    return [names.index(name) for name in SURVIVES] if set(SURVIVES) <= set(names) else []


def columns_to_split_on(names: Sequence[str]) -> list[int]:
    """Splits on the player's own cell would stand in for `standing_ttc`, which proofs can use."""
    return [column for column, name in enumerate(names) if not name.startswith("here_centre_")]


def action_names(interface: Interface) -> Sequence[str]:
    if isinstance(interface, GameInterface):
        return ACTION_NAMES
    return [f"action {name}" for name in interface.action_space.names]


def trimmed(tree: Tree, interface: Interface) -> tuple[Tree, Interface]:
    """A model of the game names just the entries that it tests, which spares the game computing the rest."""
    if not isinstance(interface, GameInterface):
        return tree, interface
    is_used = np.isin(np.arange(tree.inputs), tree.nodes)
    names = [name for name, used in zip(interface.inputs, is_used, strict=True) if used]
    fewer = type(interface).parse(interface.model_dump(mode="json") | {"inputs": names})
    return tree.rewired(is_used.cumsum() - 1, len(names)), fewer
