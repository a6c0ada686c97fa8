"""Environments that return bad values, or whose episodes do not follow from their seed."""

import logging
import os
import random
import signal
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import toy_envs
from gymnasium import spaces
from tiny_runs import interrupted, outcome, train

import ai
from ai.tasks.gymnasium.habits import Habits
from ai.tasks.gymnasium.making import warn_once
from ai.tasks.gymnasium.seeds import env_seed
from ai.tasks.gymnasium.task import GymTask
from ai.training.banks import BANK_SIZE, BANKS, MAX_RUN_SEED, TRAINING_MAPS, first_training_map
from ai.training.evaluation import prepare

PAIR, BYTES = spaces.Box(-1, 1, (2,)), spaces.Box(0, 9, (2,), np.uint8)
NESTED = spaces.Dict(place=spaces.Discrete(3), speed=PAIR)
FOLLOW_THE_LAMP = ai.Network.from_layers([np.eye(3, 2)])


@pytest.fixture
def said(caplog):
    """The warnings so far."""
    warn_once.cache_clear()
    logging.getLogger("crossy").addHandler(caplog.handler)
    yield lambda: list(dict.fromkeys(caplog.records))
    logging.getLogger("crossy").removeHandler(caplog.handler)


def step_with(observation=(0, 0), reward=0.0, terminated=False):
    return observation, reward, terminated, False, {}


@pytest.mark.parametrize(
    ("space", "result", "at", "expected"),
    [
        (PAIR, step_with([0, np.nan]), 3, "nan in entry 1"),
        (PAIR, step_with([np.inf, 0], terminated=True), 3, "inf in entry 0"),
        (PAIR, step_with([0.5]), 3, "[0.5], of size 1"),
        (PAIR, step_with(None), 3, "None"),
        (PAIR, step_with("far"), 3, "'far'"),
        (PAIR, step_with(reward=np.nan), 3, "reward nan"),
        (PAIR, step_with(reward=None), 3, "reward None"),
        (PAIR, step_with(reward=np.ones(2)), 3, "reward [1.0, 1.0]"),
        (PAIR, step_with(terminated={}), 3, "terminated={}"),
        (PAIR, ([0, 0], 0.0, False, {}), 3, "old Gym"),
        (PAIR, np.zeros(2), 0, "old Gym"),
        (PAIR, ([0, 0, 0], {}), 0, "size 3"),
        (PAIR, SystemExit(0), 3, "SystemExit"),
        (BYTES, step_with([0.25, 1]), 3, "0.25 in entry 0"),
        (spaces.Discrete(3), step_with(-1), 3, "observation -1"),
        (spaces.MultiDiscrete([2, 2]), step_with([0, 2]), 3, "observation 2"),
        (NESTED, step_with({"place": 1}), 3, "speed"),
        (NESTED, step_with({"place": 1, "speed": [np.nan, 0]}), 3, "nan"),
    ],
)
def test_a_bad_value_is_named_with_its_step_and_seed(cli, space, result, at, expected):
    env = toy_envs.register("Bad-v0", space, result, at)
    done = cli("evaluate", "random", "--env", env, "--maps", 2, "--workers", 1)
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)
    assert expected in done.err and f"step {at}" in done.err and "seed=0" in done.err
    with pytest.raises(ai.RunError, match="seed="):
        train("ppo", env=env)


@pytest.mark.parametrize("space", [BYTES, NESTED, spaces.MultiDiscrete([[2, 3]], start=[[1, -1]])])
def test_observations_flatten_as_gymnasium_does_it(space):
    with closing(GymTask.of(toy_envs.register("Good-v0", space, None, at=9)).open()) as episode:
        episode.reset(1)
        assert episode.observation.tolist() == spaces.flatten(space, episode.raw_observation).tolist()


def test_a_reward_and_a_flag_may_be_arrays_of_one():
    env = toy_envs.register("Good-v0", PAIR, step_with(reward=np.array([2.5]), terminated=np.array([True])))
    assert (
        ai.evaluate("random", 2, env=env, workers=1).episodes[["score", "steps"]].tolist() == [(2.5, 3)] * 2
    )


def test_seeds_are_small_and_training_never_meets_a_bank():
    held_out = max(BANKS.values()) + BANK_SIZE
    assert [env_seed(number) for number in (0, held_out - 1)] == [0, held_out - 1]
    firsts = [first_training_map(seed) for seed in (*range(100), MAX_RUN_SEED)]
    assert all(held_out <= env_seed(first + n) < 2**31 for first in firsts for n in (0, TRAINING_MAPS - 1))
    assert np.diff(sorted(map(env_seed, firsts[:100]))).min() > 10**6
    for algo in ("ga", "ppo"):
        train(algo, env="toy_envs:TakesAnInt32", seed=MAX_RUN_SEED, steps=200)


def test_our_generators_are_not_the_environments():
    assert abs(ai.evaluate("random", 400, env="toy_envs:Door", workers=1).mean - 4) < 0.3
    assert abs(ai.evaluate("random", 3000, env="Blackjack-v1", workers=1).mean + 0.39) < 0.035
    assert GymTask.of("toy_envs:Door").rng(3).random() != np.random.default_rng(3).random()


@pytest.mark.parametrize(
    ("name", "habits"),
    [
        ("Door", Habits()),
        ("ReusesItsArray", Habits()),
        ("Singleton", Habits(is_exclusive=True)),
        ("Licensed", Habits(is_exclusive=True)),
        ("Playlist", Habits(remembers=True)),
        ("LicensedPlaylist", Habits(remembers=True, is_exclusive=True)),
        ("PythonDice", Habits(uses_global_generators=True)),
        ("NumpyDice", Habits(uses_global_generators=True)),
        ("Unseeded", Habits(remembers=True, is_unrepeatable=True)),
    ],
)
def test_the_probe_finds_a_habit_and_says_its_cost_once(said, name, habits):
    assert [GymTask.of(f"toy_envs:{name}").habits for _ in range(2)] == [habits] * 2
    assert len(said()) == (habits.cost is not None)


@pytest.mark.parametrize("name", ["Singleton", "Licensed", "PythonDice", "Unseeded", "ReusesItsArray"])
def test_a_perfect_player_scores_in_full_however_it_is_played(name, two_workers):
    task, maps = GymTask.of(f"toy_envs:{name}"), np.arange(12)
    with closing(task.batch(task.max_environments or 3, range(100))) as batch:
        for _ in range(10):  # with validations in the middle of its episodes
            assert batch.step(FOLLOW_THE_LAMP.act(batch.observations)).rewards.min() == 1
            assert task.play([FOLLOW_THE_LAMP] * 2, maps, two_workers)["score"].min() == 8
    series = task.series(maps.reshape(3, 4))
    while len(series.playing):
        series.step(FOLLOW_THE_LAMP.act(series.observations))
    assert series.episodes["score"].min() == 8 and not Path("licence").exists()


@pytest.mark.parametrize("name", ["Playlist", "LicensedPlaylist"])
def test_each_policy_meets_the_same_history(name, two_workers):
    task = GymTask.of(f"toy_envs:{name}")
    for pool in (None, two_workers):
        scores = task.play([FOLLOW_THE_LAMP] * 2, np.arange(20), pool)["score"]
        assert scores.tolist() == [list(range(0, 160, 8))] * 2


@pytest.mark.parametrize("name", ["Singleton", "Licensed", "LicensedPlaylist"])
def test_a_gradient_learner_trains_on_one_instance(name):
    assert train("ppo", env=f"toy_envs:{name}", steps=300).run and not Path("licence").exists()


@pytest.mark.parametrize("name", ["PythonDice", "NumpyDice"])
def test_chance_from_global_generators_repeats_and_leaves_them_alone(name, two_workers):
    env = f"toy_envs:{name}"
    model, task = prepare("random", env)
    before = random.getstate(), np.random.get_state()[1].tolist()
    here, there = (task.play([model.policy], np.arange(30), pool)["score"] for pool in (None, two_workers))
    assert here.tolist() == there.tolist() and here.std() > 0
    assert before == (random.getstate(), np.random.get_state()[1].tolist())
    resumed = ai.train(resume=interrupted("ppo", env=env, steps=400, rollout=13), env=env, workers=1)
    assert outcome(resumed.run) == outcome(train("ppo", env=env, steps=400, rollout=13, logdir="whole").run)


def test_the_step_cap_is_far_off_and_says_when_it_cuts(said):
    how = {"env": "toy_envs:Counter", "workers": 1}
    long = {"env_kwargs.length": 15_000}
    assert ai.evaluate("random", 1, settings=long, **how).mean == 1 and not said()
    cut = ai.evaluate("random", 2, settings=long | {"step_cap": 10}, **how)
    assert (cut.mean, cut.ends["truncated"]) == (0, 2)
    assert ["step_cap" in record.getMessage() for record in said()] == [True]
    limited = ai.evaluate("random", 2, env="Pendulum-v1", settings={"step_cap": 10}, workers=1)
    assert limited.episodes["steps"].tolist() == [200, 200] and not limited.rules


@pytest.mark.parametrize("algo", ["ga", "ppo", "erl"])
def test_every_instance_is_closed(said, algo):
    train(algo, env="toy_envs:Tracked", steps=300, **{"env_kwargs.close_fails": True})
    assert not list(Path().glob("open-*")) and len(said()) == 1
    with pytest.raises(ai.RunError, match="has gone") as failure:
        train(algo, env="toy_envs:Tracked", steps=300, **{"env_kwargs.fails_at": 5})
    assert failure.value and not list(Path().glob("open-*"))  # while the traceback still holds them


def test_slow_instances_move_to_a_worker_and_back_with_the_same_results(two_workers):
    def elsewhere():
        return {int(file.name.split("-")[1]) for file in Path().glob("open-*")} - {os.getpid()}

    def step_both():
        actions = rng.integers(2, size=5)
        for ours, theirs in zip(alone.step(actions), spread.step(actions), strict=True):
            assert np.array_equal(ours, theirs)
        assert np.array_equal(alone.observations, spread.observations)

    task, rng = GymTask.of("toy_envs:Tracked", env_kwargs={"seconds": 0.001}), np.random.default_rng(0)
    alone, spread = task.batch(5, range(1000)), task.batch(5, range(1000), two_workers)
    deadline = time.monotonic() + 120
    while len(list(Path().glob(f"open-{os.getpid()}-*"))) != 5 + 3:
        assert time.monotonic() < deadline
        step_both()
    for _ in range(20):
        step_both()
    os.kill(*elsewhere(), getattr(signal, "SIGKILL", signal.SIGTERM))
    for _ in range(20):
        step_both()
    assert np.array_equal(np.concatenate(alone.finished), np.concatenate(spread.finished))
    assert two_workers.spare_actors == 1
    alone.close(), spread.close()
