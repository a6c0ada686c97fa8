"""A feed-forward graph of any shape, as NEAT grows them."""

from dataclasses import dataclass, replace

import numpy as np

from ai.policies.base import ACTIVATIONS, Policy, Program, is_vector
from ai.policies.forms import Form
from ai.policies.network import Network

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

    def parts(self) -> tuple[Network, "Graph"]:
        """Two policies whose values add up to this one's: the links from inputs to outputs, and the rest.

        The first are most of a graph, and run several times as fast as a matrix.
        """
        outputs = self.targets - (self.nodes - self.actions)
        direct = (self.sources <= self.inputs) & (outputs >= 0)
        cells = self.sources[direct] * self.actions + outputs[direct]
        matrix = np.bincount(cells, self.weights[direct], (self.inputs + 1) * self.actions)
        rest = ~direct
        return Network(self.inputs, self.actions, matrix.astype(np.float32)), replace(
            self, sources=self.sources[rest], targets=self.targets[rest], weights=self.weights[rest]
        )

    def input_weights(self) -> np.ndarray:
        """The links from the inputs and the bias, as an (inputs + 1, hidden + actions) matrix."""
        first, units = self.sources <= self.inputs, self.hidden + self.actions
        cells = self.sources[first] * units + self.targets[first] - (self.inputs + 1)
        return np.bincount(cells, self.weights[first], (self.inputs + 1) * units).reshape(-1, units)

    def with_input_weights(self, matrix: np.ndarray) -> "Graph":
        """The graph with other `input_weights`: a link for each entry that is not 0."""
        rest = self.sources > self.inputs
        units, sources = matrix.T.nonzero()
        targets = np.concatenate([self.inputs + 1 + units, self.targets[rest]], dtype=np.int32)
        weights = np.concatenate([matrix[sources, units], self.weights[rest]], dtype=np.float32)
        sources = np.concatenate([sources, self.sources[rest]], dtype=np.int32)
        order = targets.argsort(kind="stable")
        return replace(self, sources=sources[order], targets=targets[order], weights=weights[order])

    def program(self) -> Program:
        direct, rest = self.parts()
        head = [Form.GRAPH, ACTIVATIONS.index(self.activation), self.inputs, self.hidden]
        code = np.concatenate([head, rest.sources, rest.targets])
        return Program(code, np.concatenate([rest.weights, direct.parameters]), self.nodes)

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
