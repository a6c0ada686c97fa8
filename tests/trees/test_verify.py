import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import ai
from ai.analysis.trees.game import proof
from ai.analysis.trees.game.proof import Proof, Prover
from ai.analysis.trees.game.repair import repair
from ai.analysis.trees.verify import verify
from ai.policies.tree import Split, Tree
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.interface import Interface
from ai.tasks.model import Model
from crossy import FEATURES, End, Game, Rules

UP, DOWN, LEFT, RIGHT, WAIT = range(5)


def split(name, threshold, low, high):
    return Split(FEATURES.index(name), float(np.float32(threshold)), low, high)


def model_of(root, **rules):
    return Model(Tree.of(root, len(FEATURES), 5), GameInterface(inputs=FEATURES, rules=Rules(**rules)))


LAST_RESORTS = split("survives_left", 0, split("survives_right", 0, DOWN, RIGHT), LEFT)
CAREFUL = split("survives_up", 0, split("survives_wait", 0, LAST_RESORTS, WAIT), UP)


def test_a_tree_that_checks_each_action_is_proved_by_boxes(cli):
    model_of(CAREFUL).save("tree.npz")
    result = cli("verify", "tree.npz", "--out", "scenes", "--json").json
    assert (result["proved"], result["counterexamples"], result["undecided"]) == (True, [], 0)
    assert result["proofs"] == {"box": 5, "constraints": 0}
    assert not Path("scenes").exists()
    assert cli("verify", "tree.npz").out.startswith("proved")


def test_constraints_prove_what_a_box_cannot():
    root = split("ahead1_centre_ttc", 0.1, CAREFUL, split("standing_ttc", 0.5, CAREFUL, UP))
    result = verify(model_of(root))
    assert result.proved
    assert result.proofs[-1] == Proof.CONSTRAINTS


def test_a_proof_holds_only_under_its_rules():
    root = split("standing_ttc", 8.5 / 32.5, CAREFUL, WAIT)  # death is 9 ticks away or more
    assert verify(model_of(root)).proved
    assert list(verify(model_of(root, wait_min=9)).scenes) == [5]
    assert list(verify(model_of(root), settings={"game.wait_min": 9}).scenes) == [5]


def test_with_an_eagle_being_taken_counts_as_fatal():
    root = split("here_grass", 0.5, CAREFUL, WAIT)
    assert verify(model_of(root)).proved
    [scene] = verify(model_of(root, eagle_seconds=2)).scenes.values()
    assert Game(Rules(eagle_seconds=2), 0, scene).step(WAIT)[2] == End.EAGLE
    assert verify(model_of(CAREFUL, eagle_seconds=2)).proved


def test_progress_counts_each_leaf_once_it_is_settled():
    seen = []
    verify(model_of(split("ahead1_lilies", 0.5, CAREFUL, UP)), on_leaf=lambda *pair: seen.append(pair))
    assert seen == [(settled, 6) for settled in (1, 2, 3, 4, 5, 5, 6)]


COMMON = split("ahead1_lilies", 0.5, CAREFUL, UP)
RARE = CAREFUL
for entry, least in [
    ("idle", 0.95),
    ("retreat", 0.7),
    ("behind_rail", 0.5),
    ("ahead2_rail", 0.5),
    ("x", 0.7),
]:
    RARE = split(entry, least, CAREFUL, COMMON if RARE is CAREFUL else RARE)


@pytest.mark.parametrize("root", [COMMON, RARE], ids=["common", "rare"])
def test_a_planted_fatal_leaf_is_found_and_its_scene_kills(cli, root):
    model_of(root).save("tree.npz")
    result = cli("verify", "tree.npz", "--out", "scenes", "--json").json
    assert (result["proved"], result["undecided"]) == (False, 0)
    assert result["counterexamples"] == [str(Path("scenes", f"leaf-{result['leaves'] - 1}.json"))]
    scene = json.loads(Path(result["counterexamples"][0]).read_text())
    game = Game(Rules(), 77, scene)
    assert ai.load("tree.npz").act(game.observe()) == UP
    assert game.step(UP)[2] in (End.WATER, End.CAR, End.TRAIN, End.EDGE)
    assert any(Game(Rules(), 77, scene).step(action)[2] in (End.NONE, End.IDLE) for action in range(5))


def test_a_leaf_with_neither_proof_nor_scene_is_undecided(cli):
    """No row is both a road and a rail, but no constraint says so of the second row ahead."""
    model_of(split("ahead2_road", 0.5, CAREFUL, split("ahead2_rail", 0.5, CAREFUL, UP))).save("tree.npz")
    result = cli("verify", "tree.npz", "--json").json
    assert (result["proved"], result["counterexamples"], result["undecided_leaves"]) == (False, [], [10])
    assert cli("verify", "tree.npz").out.startswith("not proved")


@pytest.mark.parametrize("status", [0, 1, 2, 3, 4])
def test_only_infeasible_proves(monkeypatch, status):
    box = {"here_grass": (1.0, 1.0)}
    assert Prover(Rules()).prove(WAIT, box) == Proof.CONSTRAINTS
    monkeypatch.setattr(
        proof, "linprog", lambda *_, **__: SimpleNamespace(status=status, message="Model error")
    )
    assert Prover(Rules()).prove(WAIT, box) is None


@pytest.mark.parametrize(
    ("threshold", "proved"), [(-1.0, True), (np.nextafter(np.float32(-1), np.float32(-2)), False)]
)
def test_boxes_are_exact_in_float32(threshold, proved):
    assert verify(model_of(split("survives_up", threshold, CAREFUL, UP))).proved == proved


@pytest.mark.parametrize("action", range(5))
def test_any_leaf_is_repaired_with_at_most_five(action):
    model = model_of(repair(action, FEATURES, np.array([range(5)]), Prover(Rules())))
    assert model.policy.leaves <= 5
    assert verify(model).proved


def test_refusals(cli):
    cli("verify", "reflex").assert_refused("crossy distill")
    pole = Interface(env="CartPole-v1", inputs=("a", "b", "c", "d"), actions=2)
    Model(Tree.of(0, 4, 2), pole).save("pole.npz")
    cli("verify", "pole.npz").assert_refused("CartPole-v1", "the game")
    model_of(UP).save("tree.npz")
    cli("verify", "tree.npz", "--out", "pole.npz").assert_refused("not a folder")
    cli("verify", "tree.npz", "--set", "mix=default,hard").assert_refused("one set of rules")
    Path("leaf-0.json").write_text('{"mine": 1}')
    cli("verify", "tree.npz", "--out", ".").assert_refused("leaf-0.json", "would be lost")
