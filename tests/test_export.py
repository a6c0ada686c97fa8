import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest

import ai
from ai.analysis import export as exporting
from ai.policies.base import ACTIVATIONS
from ai.policies.graph import Graph
from ai.policies.network import Network, parameter_count
from ai.tasks.crossy.players import moves
from ai.tasks.crossy.task import GameTask
from ai.tasks.gymnasium.interface import EnvOptions, GymInterface
from ai.tasks.gymnasium.task import GymTask
from ai.tasks.interface import Interface
from ai.tasks.model import Model
from crossy import FEATURES, Game, InputError, Rules

STORED = Path(__file__).parent / "stored" / "0.1.0"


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


def random_network(rng, inputs, hidden, activation, outputs=3):
    weights = rng.normal(0, 0.5, parameter_count((inputs, *hidden, outputs))).astype(np.float32)
    return Network(inputs, outputs, weights, hidden, activation)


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
def test_a_network_has_the_same_values(activation, inputs, hidden):
    rng = np.random.default_rng(0)
    model = elsewhere(random_network(rng, inputs, hidden, activation))
    observations = rng.normal(size=(300, inputs)).astype(np.float32)
    np.testing.assert_allclose(onnx_values(model, observations), model.values(observations), 1e-4, 1e-4)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("hidden", "density"), [(0, 0), (0, 0.7), (20, 0.1), (12, 0.6)])
def test_a_graph_has_the_same_values(activation, hidden, density):
    rng = np.random.default_rng(1)
    model = elsewhere(random_graph(rng, hidden, density, activation))
    observations = rng.normal(size=(300, 7)).astype(np.float32)
    np.testing.assert_allclose(onnx_values(model, observations), model.values(observations), 1e-4, 1e-4)


@pytest.mark.parametrize("name", ["champion", str(STORED / "neat"), str(STORED / "ga")])
def test_a_trained_model_picks_the_same_actions_in_play_but_for_ties(name):
    model = ai.load(name)
    observations = played(model)
    values, actions = model.values(observations), onnx_actions(model, observations)
    np.testing.assert_allclose(values[np.arange(len(values)), actions], values.max(axis=1), 1e-5, 1e-5)
    assert (actions == model.act(observations)).mean() > 0.99
    assert "Gemm" in {node.op_type for node in exporting.to_onnx(model).graph.node}


@pytest.mark.parametrize("shape", [(4,), (2, 2)])
def test_continuous_actions_stay_inside_their_bounds(shape):
    low, high = np.reshape([[-2, 0.1, 0, -np.inf], [2, 0.3, np.inf, np.inf]], (2, *shape))
    box, rng = gymnasium.spaces.Box(low, high, dtype=np.float64), np.random.default_rng(4)
    interface = GymInterface.of("Other-v0", EnvOptions(), gymnasium.spaces.Box(-1, 1, (3,)), box)
    model = Model(random_network(rng, 3, (), "relu", outputs=4), interface)
    observations = rng.normal(0, 3, (200, 3)).astype(np.float32)
    actions = onnx_actions(model, observations)
    np.testing.assert_allclose(actions, model.act(observations), 1e-5, 1e-5)
    assert all(box.contains(action) for action in actions)


@pytest.mark.parametrize(
    "make_task",
    [
        lambda: GameTask.of(Rules(preset="hard"), ["grid"]),
        lambda: GymTask.of("CartPole-v1", frames=3),
        lambda: GymTask.of("Pendulum-v1"),
        lambda: GymTask.of("FrozenLake-v1", env_kwargs={"is_slippery": False}),
    ],
    ids=["grid", "frames", "continuous", "one-hot"],
)
def test_an_exported_file_plays_as_its_model_does(cli, make_task):
    interface = make_task().interface
    network = random_network(np.random.default_rng(5), len(interface.inputs), (), "relu", interface.actions)
    Model(network, interface).save("model.npz")
    assert cli("export", "model.npz").status == 0
    onnx.checker.check_model("model.onnx", full_check=True)
    exported, original = (ai.evaluate(name, 4, workers=1) for name in ("model.onnx", "model.npz"))
    np.testing.assert_allclose(exported.scores, original.scores, 1e-3)
    assert exported.episodes["steps"].tolist() == original.episodes["steps"].tolist()
    assert exported.rules == original.rules


def test_a_model_with_inputs_from_code_is_refused(cli):
    interface = GameTask.of(Rules(), ["x", lambda seen: {"twice": 2 * seen[:, 0]}]).interface
    Model(random_network(np.random.default_rng(6), 2, (), "relu", 5), interface).save("own.npz")
    cli("export", "own.npz").assert_refused("your own function")


def test_no_file_is_lost(cli):
    assert [cli("export", "reflex", "--json").json["out"] for _ in range(2)] == ["model.onnx", "model-2.onnx"]
    assert cli("export", "forward", "--out", "model.onnx").status == 0
    Path("notes.onnx").write_text("mine")
    cli("export", "reflex", "--out", "notes.onnx").assert_refused("would be lost")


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


@pytest.mark.parametrize("limit", ["MAX_OPERATIONS", "MAX_WEIGHTS"])
def test_a_model_over_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(exporting, limit, 2)
    with pytest.raises(InputError, match="limit"):
        exporting.to_onnx(ai.load("reflex"))
