from dataclasses import replace

import numpy as np
import pytest

import ai
from ai.policies.tree import MAX_DEPTH, Split, Tree
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.crossy.players import moves
from ai.tasks.model import Model
from crossy import Action, Game, Rules

NAMES = ("survives_up", "ahead1_centre_ttc")
ROOT = Split(0, 0.0, Action.WAIT.value, Split(1, float(np.float32(0.3)), Action.LEFT.value, Action.UP.value))
TREE = Tree.of(ROOT, 2, 5)


def model_of(tree):
    return Model(tree, GameInterface(inputs=NAMES, rules=Rules()))


def test_a_threshold_itself_goes_low_and_the_next_float32_goes_high():
    edge = np.float32(0.3)
    inputs = [[-1, 1], [0, 1], [1, edge], [1, np.nextafter(edge, np.float32(1))]]
    assert TREE.act(np.array(inputs, np.float32)).tolist() == [4, 4, 2, 0]


def test_it_prints_as_rules():
    assert TREE.rules(NAMES, ["up", "down", "left", "right", "wait"]).splitlines() == [
        "if survives_up <= 0.0:",
        "  wait  # leaf 0",
        "else:",
        "  if ahead1_centre_ttc <= 0.3:",
        "    left  # leaf 1",
        "  else:",
        "    up  # leaf 2",
    ]


def test_a_saved_tree_plays_alike_in_rollouts_and_step_by_step():
    model_of(TREE).save("tree.npz")
    model, scores = ai.load("tree.npz"), []
    assert model.policy.root == ROOT
    for seed in range(10):
        game = Game(Rules(), seed)
        for action in moves(model, game):
            game.step(action)
        scores.append(game.player.furthest)
    assert ai.evaluate("tree.npz", 10, workers=1).scores.tolist() == scores
    assert max(scores) > 3


def chain(depth):
    return [0, -1] * depth + [-1]


def with_nodes(nodes):
    return replace(TREE, nodes=np.array(nodes, np.int32), thresholds=np.zeros(len(nodes), np.float32))


@pytest.mark.parametrize(
    "tree",
    [
        with_nodes([]),
        with_nodes([0]),
        with_nodes([0, -1]),
        with_nodes([-1, 0, -1]),
        with_nodes([0, -1, -1, -1]),
        with_nodes([2, -1, -1]),
        with_nodes([0, -6, -1]),
        with_nodes([0, -(2**31), -1]),
        with_nodes(chain(MAX_DEPTH + 1)),
        replace(TREE, thresholds=TREE.thresholds[:-1]),
        replace(TREE, thresholds=TREE.thresholds * np.nan),
        replace(TREE, nodes=TREE.nodes.astype(np.int64)),
        replace(TREE, nodes=TREE.nodes.tolist()),
        replace(TREE, inputs=2.0),
    ],
)
def test_a_crafted_file_is_refused(cli, tree):
    model_of(tree).save("bad.npz")
    cli("evaluate", "bad.npz").assert_refused("damaged")


def test_the_deepest_tree_is_played_printed_and_verified(cli):
    model_of(with_nodes(chain(MAX_DEPTH))).save("deep.npz")
    assert cli("evaluate", "deep.npz", "--maps", 2, "--workers", 1).status == 0
    assert f"leaf {MAX_DEPTH}" in cli("distill", "deep.npz", "--rules").out
    assert len(cli("verify", "deep.npz", "--json").json["counterexamples"]) == 1
