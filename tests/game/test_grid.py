"""The raw observation, beside a picture that is sampled from the scene."""

import math
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from playing import grass, moving, random_scene

import crossy
from crossy import Action, Rules, grid

POINTS = (np.arange(1000) + 0.5) / 1000 - 0.5  # across a cell


def by_name(observation):
    return dict(zip(grid.ENTRIES, observation.ravel().tolist(), strict=True))


def sampled(game):
    """The entries that are not 0, worked out from `game.lane` alone."""
    scene, rules, entries = game.scene(), game.rules, {}
    for row in grid.ROWS:
        lane = game.lane(scene["row"] + row)
        mover, speed = "log" if lane["kind"] == "logs" else "traffic", lane.get("speed", 0)
        for column in grid.COLUMNS:
            x = math.floor(scene["x"] + 0.5) + column
            shares = [
                np.mean(abs(x + POINTS - one["centre"]) < one["width"] / 2 + rules.cover_margin)
                for one in lane.get("movers", ())
            ]
            cell = {
                lane["kind"]: 1,
                "tree": lane["kind"] == "grass" and (x in lane["trees"] or abs(x) > rules.last_column),
                "pad": x in lane.get("pads", ()),
                f"{mover}_leftward": min(sum(shares), 1) * (speed <= 0),
                f"{mover}_rightward": min(sum(shares), 1) * (speed >= 0),
                f"{mover}_speed": np.clip(speed / 0.2, -1, 1),
                "light": game.ringing(lane["row"]) / rules.ring_ticks,
                "edge": abs(x) > rules.edge,
                "player": np.mean(abs(x + POINTS - scene["x"]) < 0.5) * (row == 0),
                "last_action": (row, column)
                == [(1, 0), (-1, 0), (0, -1), (0, 1), (0, 0)][scene["last_action"]],
                "idle": scene["idle"] / rules.idle_limit * (row == column == 0),
            }
            entries |= {grid.entry_name(name, row, column): float(value) for name, value in cell.items()}
    return entries


@pytest.mark.parametrize("rules", [Rules(), Rules(last_column=15, edge=15.5, wrap=17, cover_margin=0.6)])
def test_it_shows_what_the_scene_holds(rules):
    rng = np.random.default_rng(0)
    for _ in range(40):
        game = crossy.Game(rules, 0, random_scene(rules, rng))
        game.step(rng.integers(5))
        expected = sampled(game)
        np.testing.assert_allclose(
            game.observe("grid").ravel(), [expected.get(name, 0) for name in grid.ENTRIES], atol=5e-3
        )


def test_the_furthest_row_is_on_top_and_the_player_in_the_middle():
    lanes = [moving(0, "logs", 0.05, (1, 2)), grass(3, 2)]
    seen = crossy.observe({"x": 1.25, "row": 0, "lanes": lanes}, obs_type="grid")
    assert seen.shape == grid.SHAPE
    assert seen[grid.Channel.PLAYER, 3, 6:10].tolist() == [0, 0.75, 0.25, 0]
    assert seen[grid.Channel.LOG_RIGHTWARD, 3, 5:10].tolist() == [0, 0.75, 1, 0.75, 0]
    assert seen[grid.Channel.TREE, 0, 7:10].tolist() == [0, 1, 0]


def mirrored(scene):
    lanes = [
        lane
        | {key: [-x for x in lane[key]] for key in ("trees", "pads") if key in lane}
        | ({"speed": -lane["speed"]} if "speed" in lane else {})
        | (
            {"movers": [one | {"centre": -one["centre"]} for one in lane["movers"]]}
            if "movers" in lane
            else {}
        )
        for lane in scene["lanes"]
    ]
    action = {Action.LEFT: 3, Action.RIGHT: 2}.get(scene["last_action"], scene["last_action"])
    return scene | {"x": -scene["x"], "lanes": lanes, "last_action": action}


def test_a_mirrored_scene_gives_the_mirror_images():
    rng, images = np.random.default_rng(1), [grid.mirror_image(name) for name in grid.ENTRIES]
    for _ in range(30):
        scene = random_scene(Rules(), rng)
        for lane in scene["lanes"]:  # a parked train has no side that it wrapped on, but its light needs one
            if lane["kind"] == "rail":
                lane["speed"] = lane["speed"] or 0.8
        other = by_name(crossy.observe(mirrored(scene), obs_type="grid"))
        expected = [other[name] * sign for name, sign in images]
        np.testing.assert_allclose(crossy.observe(scene, obs_type="grid").ravel(), expected, atol=1e-6)


def test_a_dense_network_reads_every_channel_and_can_tie_its_weights():
    assert {grid.mirror_image(name)[0] for name in grid.INPUTS} == set(grid.INPUTS)
    assert {grid.ENTRIES.index(name) * len(grid.CHANNELS) // grid.SIZE for name in grid.INPUTS} == {
        *grid.Channel
    }


def test_the_manual_lists_the_channels_in_order():
    page = (
        (Path(__file__).parents[2] / "docs" / "observation.md").read_text("utf-8").partition("## The grid")[2]
    )
    first_cells = "".join(re.findall(r"^\| (`.+?) \|", page, re.MULTILINE))
    assert tuple(re.findall(r"`(\w+)`", first_cells)) == grid.CHANNELS
    assert str(grid.SHAPE) in page
    assert f"the {len(grid.INPUTS)} entries" in page


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker():
    env = gymnasium.make("crossy:Crossy-v0", obs_type="grid", preset="wide").unwrapped
    assert env.observation_space.shape == grid.SHAPE
    check_env(env, skip_render_check=True)
