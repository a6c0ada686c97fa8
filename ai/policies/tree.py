"""A decision tree: each split compares one input with a threshold, and each leaf names an action."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ai.policies.base import Policy, Program, is_vector
from ai.policies.forms import Form

MAX_LEAVES = 50_000
MAX_DEPTH = 200


class Split(NamedTuple):
    input: int
    threshold: float  # a float32 value
    low: "Node"  # where the input is at most the threshold
    high: "Node"


Node: TypeAlias = Split | int  # a leaf is its action


@dataclass(frozen=True, eq=False)
class Tree(Policy):
    """Nodes are listed depth first: a split, all of its low side, then all of its high side.

    That order alone gives the shape, so no file can describe a loop or a shared branch.
    """

    kind = "tree"
    nodes: np.ndarray  # int32: a split's input, or for a leaf, -1 - its action
    thresholds: np.ndarray  # float32; 0 for a leaf

    @classmethod
    def of(cls, root: Node, inputs: int, actions: int) -> "Tree":
        nodes, thresholds, waiting = [], [], [root]
        while waiting:
            node = waiting.pop()
            if isinstance(node, Split):
                waiting += (node.high, node.low)
            nodes.append(node.input if isinstance(node, Split) else -1 - node)
            thresholds.append(node.threshold if isinstance(node, Split) else 0.0)
        return cls(inputs, actions, np.array(nodes, np.int32), np.array(thresholds, np.float32))

    @cached_property
    def root(self) -> Node:
        """The tree as nested splits."""
        built: list[Node] = []
        for node, threshold in zip(self.nodes[::-1].tolist(), self.thresholds[::-1].tolist(), strict=True):
            built.append(Split(node, threshold, built.pop(), built.pop()) if node >= 0 else -1 - node)
        return built[0]

    @property
    def leaves(self) -> int:
        return (len(self.nodes) + 1) // 2

    @property
    def depth(self) -> int:
        """The most splits on the way to a leaf."""
        depths: list[int] = []
        for node in self.nodes[::-1].tolist():
            depths.append(1 + max(depths.pop(), depths.pop()) if node >= 0 else 0)
        return depths[0]

    def size(self) -> dict[str, Any]:
        """Its splits count as hidden nodes, and their two sides as links."""
        return {"kind": self.kind, "hidden_nodes": self.leaves - 1, "links": 2 * (self.leaves - 1)}

    def program(self) -> Program:
        high_sides, waiting = [0] * len(self.nodes), []
        for index, node in enumerate(self.nodes[:-1].tolist()):
            if node >= 0:
                waiting.append(index)
            else:  # a low side ends here
                high_sides[waiting.pop()] = index + 1
        code = np.concatenate([[Form.TREE], self.nodes, high_sides])
        return Program(code, self.thresholds, max(self.inputs, self.actions))

    def is_sound(self) -> bool:
        if not (
            all(type(size) is int for size in (self.inputs, self.actions))
            and is_vector(self.nodes, np.int32)
            and is_vector(self.thresholds, np.float32, len(self.nodes))
            and 0 < len(self.nodes) < 2 * MAX_LEAVES
            and -self.actions <= int(self.nodes.min()) <= int(self.nodes.max()) < self.inputs
        ):
            return False
        unfilled = 1 + np.cumsum(np.where(self.nodes >= 0, 1, -1))  # sides that still lack their node
        return bool(unfilled[:-1].all() and unfilled[-1] == 0 and self.depth <= MAX_DEPTH)

    def rewired(self, places: np.ndarray, inputs: int) -> "Tree":
        """The same tree for another list of inputs, in which input i is at `places[i]`."""
        nodes = self.nodes.copy()
        nodes[nodes >= 0] = places[nodes[nodes >= 0]]
        return replace(self, inputs=inputs, nodes=nodes)

    def rules(self, input_names: Sequence[str], action_names: Sequence[str]) -> str:
        """The tree as nested if and else. Each threshold has just the digits that make it exact."""
        numbers = iter(range(self.leaves))

        def lines(node: Node, indent: str) -> Iterator[str]:
            if isinstance(node, Split):
                yield f"{indent}if {input_names[node.input]} <= {np.float32(node.threshold)!s}:"
                yield from lines(node.low, indent + "  ")
                yield f"{indent}else:"
                yield from lines(node.high, indent + "  ")
            else:
                yield f"{indent}{action_names[node]}  # leaf {next(numbers)}"

        return "\n".join(lines(self.root, ""))
