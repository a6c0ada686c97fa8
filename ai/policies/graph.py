"""A feed-forward graph of any shape, as NEAT grows them."""

from dataclasses import dataclass

import numpy as np

from ai.policies.base import ACTIVATIONS, Policy, Program, is_vector
from ai.policies.forward import Form

MAX_HIDDEN_NODES = 1_000_000


@dataclass(frozen=True, eq=False)
class Graph(Policy):
    """Nodes are numbered: the inputs, a bias that is always 1, the hidden nodes, the linear outputs.

    Links are sorted by target, and each runs from a lower number to a higher one.
    """

    kind = "graph"
    hidden: int
    sources: np.ndarray  # int32
    targets: np.ndarray
    weights: np.ndarray  # float32
    activation: str = "relu"

    @property
    def nodes(self) -> int:
        return self.inputs + 1 + self.hidden + self.actions

    def program(self) -> Program:
        head = [Form.GRAPH, ACTIVATIONS.index(self.activation), self.inputs, self.hidden]
        return Program(np.concatenate([head, self.sources, self.targets]), self.weights, self.nodes)

    def is_sound(self) -> bool:
        return bool(
            isinstance(self.hidden, int)
            and 0 <= self.hidden <= MAX_HIDDEN_NODES
            and self.activation in ACTIVATIONS
            and is_vector(self.weights, np.float32)
            and all(is_vector(ends, np.int32, len(self.weights)) for ends in (self.sources, self.targets))
            and (np.diff(self.targets) >= 0).all()
            and ((self.sources >= 0) & (self.sources < self.targets)).all()
            and ((self.targets > self.inputs) & (self.targets < self.nodes)).all()
        )
