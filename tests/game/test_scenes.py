"""Scenes, and the observation as seen through them."""

import json

import gymnasium
import numpy as np
import pytest
from playing import PRESETS, careful_action, grass, moving, random_scene

import crossy
from crossy import FEATURES, Action, Game, InputError, Rules


def moments(preset, count):
    """The environment and its observation at each moment of random play, endings included."""
    env, rng = gymnasium.make("crossy:Crossy-v0", preset=preset).unwrapped, np.random.default_rng(0)
    observation, info = env.reset(seed=0)
    for _ in range(count):
        yield env, observation
        observation, *_, info = env.reset() if "end" in info else env.step(careful_action(observation, rng))


@pytest.mark.parametrize("preset", PRESETS)
def test_observe_gives_the_environments_own_observation(preset):
    for env, observation in moments(preset, 700):
        scene = json.loads(json.dumps(env.scene()))
        np.testing.assert_array_equal(crossy.observe(scene, preset=preset), observation)
        assert observation in env.observation_space


@pytest.mark.parametrize("preset", PRESETS)
def test_a_scene_survives_a_round_trip(preset):
    for env, _ in moments(preset, 300):
        if not env.game.player.end:
            scene = env.scene()
            assert {lane["row"] - scene["row"] for lane in scene["lanes"]} >= set(range(-2, 9))
            assert Game(env.rules, 99, scene).scene() == scene


def test_what_a_scene_leaves_out():
    game, plain = Game(seed=5, scene={"x": 0, "row": 12, "lanes": [grass(12, 1, 2)]}), Game(seed=5)
    scene = game.scene()
    assert (scene["furthest"], scene["idle"], scene["last_action"], game.player.steps) == (12, 0, 4, 0)
    assert [row for row in range(-6, 60) if game.lane(row) != plain.lane(row)] == [12]


def mirrored(scene):
    def flip(lane):
        if "movers" in lane:
            movers = [(-mover["centre"], mover["width"]) for mover in lane["movers"]]
            return moving(lane["row"], lane["kind"], -lane["speed"], *movers)
        return lane | {key: [-x for x in lane[key]] for key in ("trees", "pads") if key in lane}

    action = {Action.LEFT: Action.RIGHT, Action.RIGHT: Action.LEFT}.get(
        scene["last_action"], scene["last_action"]
    )
    return scene | {"x": -scene["x"], "last_action": int(action), "lanes": list(map(flip, scene["lanes"]))}


def test_observations_are_bounded_and_mirror_symmetric():
    swapped = [name.replace("left", "#").replace("right", "left").replace("#", "right") for name in FEATURES]
    partners = [FEATURES.index(name) for name in swapped]
    signs = [
        -1 if name in ("x", "x_offset") or name.endswith(("traffic", "flow")) else 1 for name in FEATURES
    ]
    space, rng = gymnasium.make("crossy:Crossy-v0").observation_space, np.random.default_rng(0)
    for _ in range(400):
        scene = random_scene(Rules(), rng)
        observation = crossy.observe(scene)
        assert observation in space
        differs = ~np.isclose(crossy.observe(mirrored(scene))[partners] * signs, observation, atol=1e-6)
        assert not differs.any(), (np.array(FEATURES)[differs], scene)


def at_origin(*lanes, **fields):
    return {"x": 0, "row": 0, "lanes": list(lanes)} | fields


BAD_SCENES = [
    ([], "object"),
    ({"row": 0}, "x is missing"),
    (at_origin(colour=1), "unknown scene field 'colour'"),
    (at_origin(x=float("nan")), "x cannot be nan"),
    (at_origin(x=40), "off the board"),
    (at_origin(x=0.5), "whole number"),
    (at_origin(row=10**9), "row"),
    (at_origin(furthest=-7), "furthest"),
    (at_origin(last_action=5), "last_action"),
    (at_origin(idle=-1), "idle"),
    (at_origin(grass(1), grass(1)), "row 1 twice"),
    (at_origin(grass(1, 7)), "column 7"),
    (at_origin({"row": 1, "kind": "lava"}), "kind"),
    (at_origin({"row": 1, "kind": "grass", "tres": [1]}), "did you mean 'lanes.0.trees'"),
    (at_origin({"row": 1, "kind": "road", "trees": [1]}), "has no trees"),
    (at_origin({"row": 1, "kind": "road", "movers": [{"centre": 0, "width": 2}]}), "no speed"),
    (at_origin(moving(1, "road", 3, (0, 2))), "speed"),
    (at_origin(moving(1, "road", 0.1, (0, 0))), "width"),
    (at_origin(moving(1, "road", 0.1, *[(0, 1)] * 9)), "at most 8"),
    (at_origin(grass(0, 0)), "inside a tree"),
    (at_origin(x=5), "wall"),
    (at_origin({"row": 0, "kind": "lilies", "pads": [1]}), "open water"),
    (at_origin(moving(0, "logs", 0.1, (4, 2))), "open water"),
    (at_origin(moving(0, "logs", 0.1, (5, 4)), x=5.5), "beyond the edge"),
]


@pytest.mark.parametrize(("scene", "words"), BAD_SCENES, ids=[words for _, words in BAD_SCENES])
def test_a_bad_scene_is_refused_in_one_line_and_changes_nothing(scene, words):
    env, batch = gymnasium.make("crossy:Crossy-v0").unwrapped, gymnasium.make_vec("crossy:Crossy-v0", 1)
    env.reset(seed=3), batch.reset(seed=3)
    before = env.scene()
    for refuser in (env, batch):
        with pytest.raises(InputError, match=words) as refusal:
            refuser.reset(seed=4, options={"scene": scene})
        assert "\n" not in str(refusal.value)
    assert env.scene() == before
    np.testing.assert_array_equal(batch.step([0])[0][0], env.step(0)[0])


def test_a_misspelt_option_is_refused():
    for env in (gymnasium.make("crossy:Crossy-v0"), gymnasium.make_vec("crossy:Crossy-v0", 1)):
        with pytest.raises(InputError, match="did you mean 'scene'"):
            env.reset(options={"scenes": at_origin()})


def test_the_last_observation_after_a_hop_over_the_edge_is_within_the_box():
    logs = {"row": 1, "kind": "logs", "speed": 0.02, "movers": [{"centre": 4.9, "width": 4}]}
    game = crossy.Game(scene={"x": 4.9, "row": 1, "lanes": [logs]})
    assert game.step(crossy.Action.RIGHT)[2] == crossy.End.EDGE
    assert abs(game.observe()).max() <= 1
