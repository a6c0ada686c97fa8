"""Networks and graphs as ONNX.

A mirror-symmetric policy values left and right alike in a symmetric state, so rounding picks its
action. A matrix product rounds as its library pleases. The sums are therefore spelled out, in the
order of `ai.policies.forward`.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

import crossy
from ai.policies.forms import STEEPNESS
from ai.policies.graph import Graph
from ai.policies.network import Network
from ai.storage.files import output_file, replacing
from ai.storage.registry import LOGDIR
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.loading import load
from ai.tasks.model import Model
from crossy.errors import InputError, require

OPSET, IR_VERSION = 13, 7  # old enough for any runtime in use
MAX_OPERATIONS = 100_000
MAX_TERMS = 70_000_000  # of sums, with their padding; an ONNX file holds 2 GB
_SUMS = 4  # running sums for each unit of a network


def export(model: str | Path | Model, out: str | Path, *, logdir: str | Path = LOGDIR) -> Path:
    """Write a model as ONNX: float32 `observations` (batch, size) in, int64 `actions` (batch) out."""
    path = output_file(out)
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path} should end in .onnx; name such a file")
    content = to_onnx(load(model, logdir)).SerializeToString()
    with replacing(path) as file:
        file.write(content)
    return path


def to_onnx(model: Model) -> Any:
    """The model as an `onnx.ModelProto`."""
    policy, interface = model.policy, model.interface
    if not isinstance(policy, Network | Graph):
        raise InputError(
            f"only networks and NEAT's graphs can be exported, and this model is of the kind "
            f"{policy.kind!r}; give a model that `crossy train` made"
        )
    build = _Builder()
    inputs = build.columns("observations", interface.columns)
    values = _network(build, policy, inputs) if isinstance(policy, Network) else _graph(build, policy, inputs)
    best = build.apply("ArgMax", values, axis=1, keepdims=0)  # the first on a tie
    build.apply("Add", best, np.int64(interface.first_action), output="actions")
    about = {"env": interface.env, "about": json.dumps(model.about)}
    if isinstance(interface, GameInterface):
        about["observations"] = json.dumps(list(crossy.FEATURES))
        about["rules"] = interface.rules.model_dump_json()
    return build.model(interface.observation_size, about)


class _Builder:
    """Collects operations. A tensor goes by its name, and its first axis is the batch."""

    def __init__(self) -> None:
        self.onnx = require("onnx", "export")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.terms = 0

    def apply(self, operation: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        """Add an operation on tensors and arrays, and return its result."""
        self.reserve(0)
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = output or f"t{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operation, names, [output], **attributes))
        return output

    def reserve(self, terms: int) -> None:
        self.terms += terms
        if len(self.nodes) >= MAX_OPERATIONS or self.terms > MAX_TERMS:
            raise InputError(
                f"this model is over the export's limit of {MAX_OPERATIONS:,} operations "
                f"or {MAX_TERMS:,} terms; train a smaller one"
            )

    def columns(self, tensor: str, indices: Any) -> str:
        return self.apply("Gather", tensor, np.asarray(indices, np.int64), axis=1)

    def with_bias(self, tensor: str) -> str:
        """Append a column of ones."""
        return self.apply("Pad", tensor, np.array([0, 0, 0, 1], np.int64), np.float32(1))

    def sum_in_order(self, tensor: str, sources: np.ndarray, weights: np.ndarray) -> str:
        """The sum over i of `tensor[:, sources[i]] * weights[i]`, rounded after each operation."""
        total = None
        for columns, factors in zip(sources, weights, strict=True):
            term = self.apply("Mul", self.columns(tensor, columns), factors)
            total = self.apply("Add", total, term) if total else term
        assert total is not None
        return total

    def activate(self, tensor: str, activation: str) -> str:
        if activation == "relu":
            return self.apply("Relu", tensor)
        wide = self.apply("Cast", tensor, to=self.onnx.TensorProto.DOUBLE)
        if activation == "tanh":
            wide = self.apply("Tanh", wide)
        else:
            wide = self.apply("Tanh", self.apply("Mul", wide, np.float64(STEEPNESS / 2)))
            wide = self.apply("Add", self.apply("Mul", wide, np.float64(0.5)), np.float64(0.5))
        return self.apply("Cast", wide, to=self.onnx.TensorProto.FLOAT)

    def model(self, observation_size: int, about: dict[str, str]) -> Any:
        helper, types = self.onnx.helper, self.onnx.TensorProto
        observations = helper.make_tensor_value_info("observations", types.FLOAT, ["batch", observation_size])
        actions = helper.make_tensor_value_info("actions", types.INT64, ["batch"])
        model = helper.make_model(
            helper.make_graph(self.nodes, "policy", [observations], [actions], self.constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="crossy",
            producer_version=crossy.__version__,
        )
        helper.set_model_props(model, about)
        return model

    def _constant(self, array: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(array), name))
        return name


def _network(build: _Builder, network: Network, tensor: str) -> str:
    for depth, layer in enumerate(network.layers()):
        if depth:
            tensor = build.activate(tensor, network.activation)
        rows = _rows_in_order(len(layer) - 1)
        build.reserve(rows.size * layer.shape[1])
        weights = np.where(rows[..., None] < 0, 0, layer[rows]).astype(np.float32)
        sums = build.sum_in_order(build.with_bias(tensor), rows[..., None] % len(layer), weights)
        a, b, c, d = (build.columns(sums, index) for index in range(_SUMS))
        tensor = build.apply("Add", build.apply("Add", a, b), build.apply("Add", c, d))
    return tensor


def _rows_in_order(inputs: int) -> np.ndarray:
    """(steps, sums): the row of a layer that each running sum takes at each step, or -1 for none."""
    quads, rest = divmod(inputs, _SUMS)
    rows = np.full((1 + quads + rest, _SUMS), -1)
    rows[0, 0] = inputs  # the biases
    rows[1 : 1 + quads] = np.arange(quads * _SUMS).reshape(quads, _SUMS)
    rows[1 + quads :, 0] = np.arange(quads * _SUMS, inputs)
    return rows


def _graph(build: _Builder, whole: Graph, inputs: str) -> str:
    """Nodes of one depth are computed together, and appended to a tensor of all known nodes."""
    matrix, graph = whole.parts()
    direct = _network(build, matrix, inputs)
    bias, first_output = graph.inputs, graph.nodes - graph.actions
    starts = np.searchsorted(graph.targets, np.arange(graph.nodes + 1))  # of each node's links
    depths = np.zeros(graph.nodes, np.int64)
    for node in range(bias + 1, graph.nodes):
        depths[node] = 1 + depths[graph.sources[starts[node] : starts[node + 1]]].max(initial=0)
    places = np.argsort(np.argsort(depths, kind="stable"))  # each node's column
    known = build.with_bias(inputs)
    for depth in range(1, depths.max() + 1):
        nodes = np.flatnonzero(depths == depth)
        counts = starts[nodes + 1] - starts[nodes]
        shape = (max(int(counts.max()), 1), len(nodes))
        build.reserve(shape[0] * shape[1])
        sources, weights = np.full(shape, bias), np.zeros(shape, np.float32)
        for column, (node, count) in enumerate(zip(nodes.tolist(), counts, strict=True)):
            links = slice(starts[node], starts[node + 1])
            sources[:count, column], weights[:count, column] = (
                places[graph.sources[links]],
                graph.weights[links],
            )
        totals = build.sum_in_order(known, sources, weights)
        values = build.apply("Add", build.columns(direct, np.maximum(nodes - first_output, 0)), totals)
        if (hidden := nodes < first_output).any():
            values = build.apply("Where", hidden, build.activate(totals, graph.activation), values)
        known = build.apply("Concat", known, values, axis=1)
    return build.columns(known, places[first_output:])
