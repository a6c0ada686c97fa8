"""Networks and graphs as ONNX: a `Gemm` for each layer, between the observation and the action."""

import json
from pathlib import Path
from typing import Any

import numpy as np

import crossy
from ai.analysis.outputs import file_of
from ai.policies.actions import ActionSpace, Discrete
from ai.policies.forms import STEEPNESS
from ai.policies.graph import Graph
from ai.policies.network import Network
from ai.storage.files import output_file, replacing
from ai.storage.registry import LOGDIR
from ai.tasks.loading import find_player
from ai.tasks.model import Model
from crossy.errors import InputError, require

OPSET, IR_VERSION = 13, 7  # old enough for any runtime in use
MAX_OPERATIONS = 100_000
MAX_WEIGHTS = 100_000_000  # an ONNX file holds 2 GB


def export(model: str | Path | Model, out: str | Path, *, logdir: str | Path = LOGDIR) -> Path:
    """Write a model as ONNX: float32 `observations` (batch, size) in, the environment's `actions` out."""
    path = output_file(out, ".onnx", inputs=[file_of(model, logdir)])
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path} should end in .onnx; name such a file")
    content = to_onnx(find_player(model, logdir)).SerializeToString()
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
    if len(interface.columns) < len(interface.inputs):
        raise InputError(
            "this model reads inputs that your own function computes, and an ONNX file cannot hold Python; "
            "export a model that reads the observation's entries alone"
        )
    build = _GraphBuilder(interface.observation_size)
    inputs = build.columns("observations", interface.columns)
    values = _network(build, policy, inputs) if isinstance(policy, Network) else _graph(build, policy, inputs)
    _actions(build, interface.action_space, values)
    about = {
        "env": interface.env,
        "about": json.dumps(model.about),
        "interface": json.dumps(interface.model_dump(mode="json")),
    }
    return build.model(about | interface.export_notes())


class _GraphBuilder:
    """Collects operations. A tensor goes by its name, and its first axis is the batch."""

    def __init__(self, observation_size: int) -> None:
        self.onnx = require("onnx", "export")
        self.inputs = [self._declared("observations", np.float32, [observation_size])]
        self.outputs: list[Any] = []
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.weights = 0

    def apply(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operation on tensors and arrays, and return its result."""
        self.reserve(0)
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"{operation.lower()}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operation, names, [output], **attributes))
        return output

    def reserve(self, weights: int) -> None:
        self.weights += weights
        if len(self.nodes) >= MAX_OPERATIONS or self.weights > MAX_WEIGHTS:
            raise InputError(
                f"this model is over the export's limit of {MAX_OPERATIONS:,} operations "
                f"or {MAX_WEIGHTS:,} weights; train a smaller one"
            )

    def columns(self, tensor: str, indices: Any) -> str:
        return self.apply("Gather", tensor, np.asarray(indices, np.int64), axis=1)

    def dense(self, tensor: str, layer: np.ndarray) -> str:
        """`layer` is an (inputs + 1, outputs) matrix, with the biases last."""
        if len(layer) == 1:  # runtimes refuse a product of empty matrices
            tensor, layer = self.columns("observations", [0]), np.vstack([0 * layer, layer])
        return self.apply("Gemm", tensor, layer[:-1], layer[-1])

    def activate(self, tensor: str, activation: str) -> str:
        if activation == "sigmoid":
            tensor = self.apply("Mul", tensor, np.float32(STEEPNESS))
        return self.apply(activation.capitalize(), tensor)

    def finish(self, dtype: type, shape: tuple[int, ...]) -> None:
        """Name the last operation's result `actions`."""
        self.nodes[-1].output[0] = "actions"
        self.outputs = [self._declared("actions", dtype, list(shape))]

    def model(self, about: dict[str, str]) -> Any:
        helper = self.onnx.helper
        model = helper.make_model(
            helper.make_graph(self.nodes, "policy", self.inputs, self.outputs, self.constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="crossy",
            producer_version=crossy.__version__,
        )
        helper.set_model_props(model, about)
        return model

    def _declared(self, name: str, dtype: type, shape: list[int]) -> Any:
        element = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.onnx.helper.make_tensor_value_info(name, element, ["batch", *shape])

    def _constant(self, array: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(array), name))
        return name


def _network(build: _GraphBuilder, network: Network, tensor: str) -> str:
    build.reserve(len(network.parameters))
    for depth, layer in enumerate(network.layers()):
        tensor = build.dense(build.activate(tensor, network.activation) if depth else tensor, layer)
    return tensor


def _graph(build: _GraphBuilder, graph: Graph, known: str) -> str:
    """The nodes of one depth are a layer, which reads and then joins `known`: inputs and earlier nodes."""
    bias, first_output = graph.inputs, graph.nodes - graph.actions
    starts = np.searchsorted(graph.targets, np.arange(graph.nodes + 1))  # of each node's links
    depths = np.zeros(graph.nodes, np.int64)
    for node in range(bias + 1, graph.nodes):
        depths[node] = 1 + depths[graph.sources[starts[node] : starts[node + 1]]].max(initial=0)
    order = np.argsort(depths, kind="stable")
    places = np.argsort(order) - (np.arange(graph.nodes) > bias)  # in `known`, which has no bias
    places[bias] = -1  # the last row of a layer
    for depth in range(1, depths.max() + 1):
        nodes, links = np.flatnonzero(depths == depth), depths[graph.targets] == depth
        shape = (places[nodes[0]] + 1, len(nodes))
        build.reserve(shape[0] * shape[1])
        layer = np.zeros(shape, np.float32)
        cells = places[graph.sources[links]], nodes.searchsorted(graph.targets[links])
        np.add.at(layer, cells, graph.weights[links])
        values = build.dense(known, layer)
        if (is_hidden := nodes < first_output).any():  # outputs are linear
            values = build.apply("Where", is_hidden, build.activate(values, graph.activation), values)
        known = build.apply("Concat", known, values, axis=1)
    return build.columns(known, places[first_output:])


def _actions(build: _GraphBuilder, space: ActionSpace, values: str) -> None:
    """What `space.to_env(space.greedy(values))` does."""
    if isinstance(space, Discrete):
        best = build.apply("ArgMax", values, axis=1, keepdims=0)  # the first on a tie
        build.apply("Add", best, np.int64(space.first))
        build.finish(np.int64, ())
    else:
        low, high, centre, radius = space.bounds
        scaled = build.apply("Add", build.apply("Mul", values, radius), centre)
        inside = build.apply("Min", build.apply("Max", scaled, low), high)
        build.apply("Reshape", inside, np.array([-1, *space.shape], np.int64))
        build.finish(np.float32, space.shape)
