"""The pictures of graphs, weights and trees show what is in the policy, and say what they leave out."""

import numpy as np
import pytest

from ai.policies.graph import Graph
from ai.policies.network import Network
from ai.policies.tree import Split, Tree
from ai.views.game.stage import GameStage
from ai.views.report.graphs import GraphPicture
from ai.views.report.trees import MAX_TIPS, TreePicture
from ai.views.report.weights import WeightMap
from ai.views.stage import Stage
from crossy import grid
from crossy.rules import ACTION_NAMES


def words(picture):
    return {text.get_text() for text in picture.draw().axes[0].texts}


def weight_map(inputs, *layers, stage=GameStage, deviations=1):
    seen = np.array([[-1], [1]]) * np.broadcast_to(deviations, len(inputs))
    return WeightMap.of("m", Network.from_layers(layers), seen, inputs, ACTION_NAMES, stage().spot)


def test_a_weak_hidden_node_stands_out_among_strong_links():
    links = [(99, 101, 0.01), *((node, 102, 1 + node) for node in range(99)), (101, 102, -0.01)]
    sources, targets, weights = map(np.array, zip(*links, strict=True))
    names, seen = [f"in{node}" for node in range(100)], np.array([[-2], [2]]) * np.ones(100)
    seen[:, 98] = 5  # the largest weight reads an input that never changes
    picture = GraphPicture.of("m", Graph(100, 5, 1, sources, targets, weights), seen, names, ACTION_NAMES)
    assert words(picture) == {"h1", *ACTION_NAMES, *names[71:98], names[99]}
    assert "shows 29 links, and leaves out 72" in picture.note
    rows = list(picture.table()[1])
    assert len(rows) == 101 and rows[-1] == ("h1", "up", -0.01, pytest.approx(-0.01 * 0.01), True)
    assert sum(row[4] for row in rows) == 29


def test_a_graph_without_links_is_drawn():
    picture = GraphPicture.of("m", Graph(2, 5, 0, *np.zeros((3, 0), int)), np.eye(2), "ab", ACTION_NAMES)
    assert words(picture) == set(ACTION_NAMES)


def test_a_weight_lies_on_its_cell():
    inputs = ["ahead2_left1_safe", "behind_centre_safe", "ahead1_flow", "idle", "mine"]
    weights = np.zeros((6, 5))
    weights[:2, 2] = 3, 30
    picture = weight_map(inputs, weights, deviations=[1, 0.01, 1, 1, 1])
    cells, lanes, others = picture.boards
    assert cells.inputs.tolist() == [[0, -1, -1], [-1, -1, -1], [-1, -1, -1], [-1, 1, -1]]
    assert (lanes.inputs.ravel().tolist(), others.names) == ([-1, 2, -1, -1], ["idle", "mine"])
    axes = picture.draw().axes[0]
    squares, colours = axes.collections[-1].get_paths(), axes.collections[-1].get_facecolors()
    bluest = squares[np.argmin(colours[:25, 0])].vertices[:4].mean(axis=0)
    dot = axes.lines[0].get_xydata()[2]  # the player, on the board of the action left
    assert bluest - dot == pytest.approx([-1, -2])


def test_a_first_layer_over_the_grid_has_every_input_once():
    first = np.ones((len(grid.INPUTS) + 1, 2)) * (1, -7)
    picture = weight_map(grid.INPUTS, first, np.ones((3, 5)))
    placed = np.concatenate([board.inputs.ravel() for board in picture.boards])
    assert sorted(placed[placed >= 0]) == list(range(len(grid.INPUTS)))
    assert (picture.weights == 5).all() and {"lanes", "tree"} <= words(picture)


def test_of_many_plain_inputs_the_strongest_are_shown():
    names = [f"in{number}" for number in range(99)]
    picture = weight_map(names, -np.arange(500).reshape(100, 5), stage=Stage)
    assert "27 weakest" in picture.note and set(names) & words(picture) == set(names[27:])


def test_a_small_tree_is_whole_and_a_large_one_is_folded():
    small = TreePicture.of("m", Tree.of(Split(0, 0.5, 4, Split(1, -1, 2, 0)), 2, 5), "ab", ACTION_NAMES)
    assert dict(small.table()[1]) == {"": "a ≤ 0.5?", "y": "wait", "n": "b ≤ -1?", "ny": "left", "nn": "up"}
    assert {"wait", "left", "up"} <= words(small) and "left out" not in small.note
    root = 0
    for _ in range(8):
        root = Split(0, 0, root, root)
    large = TreePicture.of("m", Tree.of(root, 2, 5), "ab", ACTION_NAMES)
    assert [one.text for one in large.branches.values() if one.is_tip] == ["8 leaves"] * MAX_TIPS
    assert "256 of its 256" in large.note
