import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import ai
from ai.learners.parts.layout import Layout
from ai.policies import export as exporting
from ai.policies.base import ACTIVATIONS
from ai.policies.graph import Graph
from ai.policies.network import Network, parameter_count
from ai.tasks.crossy.players import moves
from ai.tasks.crossy.task import GameTask
from ai.tasks.interface import Interface
from ai.tasks.model import Model
from ai.training.config import resolve
from ai.training.loop import Training
from crossy import FEATURES, Action, Game, InputError, Rules


def session(proto):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])


def onnx_actions(model, observations):
    return session(exporting.to_onnx(model)).run(["actions"], {"observations": observations})[0]


def onnx_values(model, observations):
    proto = exporting.to_onnx(model)
    [values] = next(node.input for node in proto.graph.node if node.op_type == "ArgMax")
    proto.graph.output.append(onnx.helper.make_tensor_value_info(values, onnx.TensorProto.FLOAT, None))
    return session(proto).run([values], {"observations": observations})[0]


def played(model, maps=20, steps=50):
    seen = []
    for seed in range(maps):
        game = Game(Rules(), seed)
        for _, action in zip(range(steps), moves(model, game), strict=False):
            seen.append(game.observe().copy())
            game.step(action)
    return np.array(seen, np.float32)


def elsewhere(policy, first_action=0):
    inputs = tuple(f"observation{index}" for index in range(policy.inputs))
    interface = Interface(env="Other-v0", inputs=inputs, actions=policy.actions, first_action=first_action)
    return Model(policy, interface)


def random_network(rng, inputs, hidden, activation):
    weights = rng.normal(0, 0.5, parameter_count((inputs, *hidden, 3))).astype(np.float32)
    return Network(inputs, 3, weights, hidden, activation)


def random_graph(rng, hidden, density, activation):
    """Some nodes have no link, and some outputs feed others."""
    nodes = 7 + 1 + hidden + 3
    targets, sources = np.nonzero(np.tril(rng.random((nodes, nodes)) < density, -1)[8:])
    order = np.lexsort((rng.random(len(targets)), targets))
    ends = (sources[order].astype(np.int32), (targets[order] + 8).astype(np.int32))
    graph = Graph(7, 3, hidden, *ends, rng.normal(size=len(order)).astype(np.float32), activation)
    assert graph.is_sound()
    return graph


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("inputs", "hidden"), [(1, ()), (23, ()), (8, (5,)), (30, (17, 2, 12))])
def test_a_network_has_the_same_values_bit_for_bit(activation, inputs, hidden):
    rng = np.random.default_rng(0)
    model = elsewhere(random_network(rng, inputs, hidden, activation))
    observations = rng.normal(size=(300, inputs)).astype(np.float32)
    np.testing.assert_array_equal(onnx_values(model, observations), model.values(observations))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("hidden", "density"), [(0, 0), (0, 0.7), (20, 0.1), (12, 0.6)])
def test_a_graph_has_the_same_values_bit_for_bit(activation, hidden, density):
    rng = np.random.default_rng(1)
    model = elsewhere(random_graph(rng, hidden, density, activation))
    observations = rng.normal(size=(300, 7)).astype(np.float32)
    np.testing.assert_array_equal(onnx_values(model, observations), model.values(observations))


def test_left_and_right_tie_the_same_way_in_symmetric_states():
    rng, task = np.random.default_rng(2), GameTask.of(Rules(), ["all"])
    layout = Layout(len(FEATURES), len(Action), mirror=task.mirror)
    [network] = layout.networks(rng.normal(size=(1, layout.size)))
    network.layers()[0][-1, [Action.UP, Action.DOWN, Action.WAIT]] = -1000
    model = Model(network, task.interface)
    inputs = rng.random((500, len(FEATURES)), np.float32)
    observations = np.empty_like(inputs)
    observations[:, task.interface.columns] = inputs + task.mirror.signs * inputs[:, task.mirror.inputs]
    expected = model.act(observations)
    assert set(expected) == {Action.LEFT, Action.RIGHT}  # by rounding alone
    np.testing.assert_array_equal(onnx_actions(model, observations), expected)


@pytest.mark.parametrize(("algo", "steps"), [("ga", 200_000), ("neat", 200_000), ("ppo", 30_000)])
def test_a_trained_model_picks_the_same_actions_in_play(algo, steps):
    training = Training(resolve({"algo": algo, "steps": steps, "eval.maps": 40}))
    while not training.done:
        training.advance()
    observations = played(training.best)
    np.testing.assert_array_equal(onnx_actions(training.best, observations), training.best.act(observations))


@pytest.mark.parametrize("batch", [1, 200])
def test_actions_count_from_the_first_action(batch):
    rng = np.random.default_rng(3)
    model = elsewhere(random_network(rng, 4, (), "relu"), first_action=-1)
    observations = rng.normal(0, 5, (batch, 4)).astype(np.float32)
    actions = onnx_actions(model, observations)
    np.testing.assert_array_equal(actions, model.act(observations))
    assert batch == 1 or set(actions) == {-1, 0, 1}


@pytest.mark.parametrize("name", ["forward", "reflex"])
def test_the_command_writes_a_valid_file_that_takes_the_whole_observation(cli, name):
    assert cli("export", name, "--out", "a.onnx", "--json").json["observation_size"] == len(FEATURES)
    proto = onnx.load("a.onnx")
    onnx.checker.check_model(proto, full_check=True)
    runner, observations = session(proto), played(ai.load("reflex"), maps=3)
    assert [(one.name, one.shape) for one in (*runner.get_inputs(), *runner.get_outputs())] == [
        ("observations", ["batch", len(FEATURES)]),
        ("actions", ["batch"]),
    ]
    assert json.loads(runner.get_modelmeta().custom_metadata_map["observations"]) == list(FEATURES)
    [actions] = runner.run(None, {"observations": observations})
    np.testing.assert_array_equal(actions, ai.load(name).act(observations))


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["planner"], "'planner'"),
        (["random"], "only networks"),
        (["absent.npz"], "no model"),
        (["reflex", "--out", "best.npz"], ".onnx"),
        (["reflex", "--out", "absent/a.onnx"], "does not exist"),
    ],
)
def test_bad_input_is_refused(cli, words, said):
    cli("export", *words).assert_refused(said)
    assert not list(Path().iterdir())


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    cli("export", "reflex").assert_refused(".[export]")


@pytest.mark.parametrize("limit", ["MAX_OPERATIONS", "MAX_TERMS"])
def test_a_model_over_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(exporting, limit, 10)
    with pytest.raises(InputError, match="limit"):
        exporting.to_onnx(ai.load("reflex"))
