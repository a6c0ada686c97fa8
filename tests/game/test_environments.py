"""The single and the vector environment, as Gymnasium's users meet them."""

import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from playing import PRESETS, careful_action, grass, random_scene

import crossy
import crossy.planner
from crossy import Action, InputError, Rules

ID = "crossy:Crossy-v0"


def episode(env, seed):
    rng = np.random.default_rng(0)
    observation, _ = env.reset(seed=seed)
    steps, info = [observation.tolist()], {}
    while "end" not in info:
        observation, *rest, info = env.step(careful_action(observation, rng))
        steps.append((observation.tolist(), rest, info))
    return steps


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("preset", PRESETS)
def test_gymnasiums_checker(preset):
    check_env(gymnasium.make(ID, preset=preset).unwrapped, skip_render_check=True)


def test_a_used_environment_plays_a_seed_as_a_new_one_does():
    used, expected = gymnasium.make(ID), episode(gymnasium.make(ID), 7)
    assert episode(used, 3) != expected
    assert episode(used, 7) == expected
    used.reset(options={"scene": {"x": 1, "row": -9, "lanes": [grass(-9), grass(0, 0), grass(3000)]}})
    assert episode(used, 7) == expected


def step_both(batch, singles, actions):
    ours, theirs = batch.step(actions), singles.step(actions)
    np.testing.assert_equal(ours, theirs)
    return ours


def batch_and_singles(count, **rules):
    batch = gymnasium.make_vec(ID, count, **rules)
    assert type(batch).__name__ == "CrossyVectorEnv"
    return batch, gymnasium.make_vec(ID, count, vectorization_mode="sync", **rules)


@pytest.mark.parametrize(
    "rules",
    [
        *({"preset": name} for name in PRESETS),
        {"idle_limit": 5, "step_limit": 20, "rows_behind": 0},
        {"obs_type": "grid", "eagle_seconds": 1},
    ],
)
def test_a_batch_plays_as_single_environments_do(rules):
    (batch, singles), rng, endings = batch_and_singles(6, **rules), np.random.default_rng(0), 0
    observations, _ = first = batch.reset(seed=11)
    np.testing.assert_equal(first, singles.reset(seed=11))
    for _ in range(400):
        actions = np.array([careful_action(observation, rng) for observation in observations])
        observations, _, terminated, truncated, _ = step_both(batch, singles, actions)
        endings += np.sum(terminated | truncated)
    assert endings > 6
    np.testing.assert_equal(batch.reset(), singles.reset())


def test_a_batch_plays_scenes_as_single_environments_do():
    (batch, singles), rng = batch_and_singles(3), np.random.default_rng(0)
    for seed in range(20):
        options = {"scene": random_scene(Rules(), rng)}
        observations, _ = first = batch.reset(seed=seed, options=options)
        np.testing.assert_equal(first, singles.reset(seed=seed, options=options))
        for _ in range(30):
            observations = step_both(
                batch, singles, np.array([careful_action(o, rng) for o in observations])
            )[0]


@pytest.mark.parametrize("steps", [None, -1, 7, 12, 2000])
def test_max_episode_steps_is_gymnasiums_time_limit(steps):
    batch, singles = batch_and_singles(4, max_episode_steps=steps, step_limit=12, idle_limit=7)
    batch.reset(seed=0), singles.reset(seed=0)
    actions = np.random.default_rng(0).choice([0, 1, 2, 4, 4], (80, 4))
    assert sum(step_both(batch, singles, row)[3].sum() for row in actions) > 0


@pytest.mark.parametrize("steps", [0, -2, 2.5, "7"])
def test_a_bad_max_episode_steps_is_refused(steps):
    with pytest.raises(InputError, match="max_episode_steps"):
        gymnasium.make_vec(ID, 2, max_episode_steps=steps)


@pytest.mark.parametrize("row", [0, 200_000])
def test_a_far_scene_leaves_a_batch_small(row):
    batch, singles = batch_and_singles(4, step_limit=200)
    options = {"scene": {"x": 0, "row": row, "lanes": [grass(row), grass(150), grass(199_999)]}}
    tracemalloc.start()
    observations, _ = batch.reset(seed=0, options=options)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 1e6
    np.testing.assert_equal(observations, singles.reset(seed=0, options=options)[0])
    plans = [crossy.planner.look_ahead(env.unwrapped.game) + [0] * 200 for env in singles.envs]
    for actions in zip(*plans, strict=False):
        step_both(batch, singles, np.array(actions))


def test_a_scene_that_a_batch_cannot_hold_is_refused():
    batch = gymnasium.make_vec(ID, 256, step_limit=100_000)
    with pytest.raises(InputError, match="fewer environments"):
        batch.reset(options={"scene": {"x": 0, "row": 0, "lanes": [grass(99_000)]}})


def test_a_batch_remembers_the_longest_retreat():
    batch, singles = batch_and_singles(1, grass_share=1, road_share=0, rail_share=0, water_share=0)
    batch.reset(seed=0), singles.reset(seed=0)
    for action in [Action.UP] * 300 + [Action.DOWN] * 120:
        info = step_both(batch, singles, np.array([action]))[-1]
    assert (info["score"][0], info["end"][0]) == (300, "idle")


def test_a_reset_mask_leaves_the_other_games_alone():
    batch, singles = batch_and_singles(3)
    batch.reset(seed=0), singles.reset(seed=0)
    step_both(batch, singles, np.zeros(3, int))
    ours, theirs = (
        envs.reset(options={"reset_mask": np.array([False, True, False])}) for envs in (batch, singles)
    )
    np.testing.assert_equal(ours[0], theirs[0])
    step_both(batch, singles, np.zeros(3, int))
    with pytest.raises(InputError, match="reset_mask"):
        batch.reset(options={"reset_mask": np.array([True, False])})


@pytest.mark.parametrize("action", [-1, 5, 1.5, "up", None])
def test_bad_actions_are_refused(action):
    env, batch = gymnasium.make(ID).unwrapped, gymnasium.make_vec(ID, 2)
    env.reset(seed=0), batch.reset(seed=0)
    with pytest.raises(InputError, match="action"):
        env.step(action)
    with pytest.raises(InputError, match="action"):
        batch.step([0, action])


@pytest.mark.parametrize("seed", [-1, 2**63, 1.5, "7"])
def test_bad_seeds_are_refused(seed):
    for env in (gymnasium.make(ID).unwrapped, gymnasium.make_vec(ID, 1)):
        with pytest.raises(InputError, match="seed"):
            env.reset(seed=seed)


def test_a_step_after_the_end_is_refused():
    env = gymnasium.make(ID)
    episode(env, 0)
    with pytest.raises(InputError, match="reset"):
        env.step(0)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"hop_tick": 3}, "did you mean 'hop_ticks'"),
        ({"preset": "easy"}, "preset"),
        ({"hop_ticks": 0}, "hop_ticks"),
        ({"hop_ticks": 12.5}, "hop_ticks"),
        ({"hop_ticks": 4}, "arrival_tick"),
        ({"wait_min": 50}, "wait_max"),
        ({"edge": float("nan")}, "edge"),
        ({"pads_max": 8}, "pads do not fit"),
        ({"wrap": 3}, "wrap"),
        ({"car_width_odds": (0, 0, 0)}, "car_width_odds"),
        ({"preset": "hard", "car_speed_max": 0.9}, "car_ramp"),
        ({"obs_type": "gird"}, "did you mean 'grid'"),
        ({f"{kind}_share": 0 for kind in ("grass", "road", "rail", "water")}, "share"),
    ],
)
def test_bad_rules_are_refused_in_one_line(rules, words):
    for make in (gymnasium.make, gymnasium.make_vec):
        with pytest.raises(InputError, match=words) as refusal:
            make(ID, **rules)
        assert "\n" not in str(refusal.value)


def fingerprint():
    """Episodes of each preset, a batch and a plan, as text."""
    episodes = [episode(gymnasium.make(ID, preset=name), seed) for name in PRESETS for seed in range(4)]
    episodes.append(episode(gymnasium.make(ID, obs_type="grid", eagle_seconds=1), 0))
    episodes.append(crossy.planner.look_ahead(crossy.Game(Rules(step_limit=20), 1)))
    batch = gymnasium.make_vec(ID, 2)
    batch.reset(seed=2**63 - 2)
    steps = [batch.step([0, 0])[0].tolist() for _ in range(20)]
    return repr((episodes, steps, crossy.plan(crossy.Game(Rules(step_limit=30), 1), width=4)))


def test_the_same_results_without_the_compiler():
    program = "import test_environments; print(test_environments.fingerprint())"
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", program],
        cwd=Path(__file__).parent,
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip().split(", ") == fingerprint().split(", ")


@pytest.mark.parametrize("limit", [{"step_limit": 9}, {"max_episode_steps": 5}])
@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
def test_each_autoreset_mode_is_that_of_gymnasium(mode, limit):
    ours = gymnasium.make_vec(ID, 4, autoreset_mode=mode.value, **limit)
    theirs = gymnasium.make_vec(ID, 4, "sync", {"autoreset_mode": mode}, **limit)
    assert ours.metadata["autoreset_mode"] is mode
    np.testing.assert_equal(ours.reset(seed=3), theirs.reset(seed=3))
    for actions in np.random.default_rng(0).choice([0, 0, 0, 2, 4], (60, 4)):
        step = ours.step(actions)
        for one, other in zip(step[:4], (expected := theirs.step(actions))[:4], strict=True):
            np.testing.assert_array_equal(one, other)
        for info in (step[4], expected[4]):
            info["final_obs"] = list(info.get("final_obs", ()))
        np.testing.assert_equal(step[4], expected[4])
        if mode.value == "Disabled" and (ended := step[2] | step[3]).any():
            with pytest.raises(InputError, match="reset_mask"):
                ours.step(actions)
            np.testing.assert_array_equal(
                *(one.reset(options={"reset_mask": ended})[0] for one in (ours, theirs))
            )


def test_an_unknown_autoreset_mode_is_refused():
    with pytest.raises(InputError, match="SameStep"):
        gymnasium.make_vec(ID, 2, autoreset_mode="same_step")
