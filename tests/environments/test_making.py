"""Naming an environment, its keywords and frames, and its actions."""

import json
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import toy_envs
from tiny_runs import interrupted, outcome, tiny, train

import ai
from ai.tasks.gymnasium.camera import Camera
from ai.tasks.gymnasium.task import GymTask
from ai.training.evaluation import prepare


def score(model, env=None, maps=4, **settings):
    return ai.evaluate(model, maps, env=env, settings=settings, workers=1).mean


def test_a_file_gives_a_function_a_class_or_an_id():
    own = "\nclass Pendulum(Counter): pass\ngymnasium.register('Counter-v0', Counter, max_episode_steps=2)\n"
    Path("my.py").write_text(Path(toy_envs.__file__).read_text() + own)
    assert score("random", "my.py:counter_doubled") == 2
    assert score("random", "my.py:Pendulum") == 1  # not Gymnasium's
    assert score("random", "my.py:Counter-v0") == score("random", "my.py:Counter") == 0  # as registered


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--env Nowhere/Game-v0", "--env module:Nowhere/Game-v0"),
        ("--env Cartpole-v1", "CartPole"),
        ("--env toy_envs:missing", "no function or class"),
        ("--env my.py", "my.py:make"),
        ("--env builtins:dict", "gymnasium.Env"),
        ("--env toy_envs:Door --set env_kwargs.colour=red", "colour"),
        ("--env toy_envs:Door --set env_kwargs=3", "env_kwargs.is_slippery"),
        ("--env toy_envs:Door --set frames=0", "frames"),
        ("--env toy_envs:Door --set inputs=near", "does not apply"),
        ("--set frames=2", "does not apply"),
    ],
)
def test_refusals(cli, words, expected):
    cli("evaluate", "random", "--workers", 1, *words.split()).assert_refused(expected)


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("false", False),
        ("None", None),
        ("3", 3),
        ("1e3", 1000),
        ("0.5", 0.5),
        ("1e-3", 0.001),
        ("8x8", "8x8"),
        ("no", "no"),
        ("nan", "nan"),
        ("left, right", "left, right"),
        ("'3'", "3"),
        ("1,2", [1, 2]),
        ("[SF, FG]", ["SF", "FG"]),
        ('{"a": [true]}', {"a": [True]}),
        (np.arange(2), [0, 1]),
    ],
)
def test_keywords_arrive_as_typed_also_through_a_file(typed, value):
    first = GymTask.of("toy_envs:Counter", env_kwargs={"Key": typed})
    second = GymTask.of("toy_envs:Counter", **json.loads(json.dumps(first.settings.to_json())))
    for task in (first, second):
        assert repr(task.maker().others) == repr({"Key": value})


def test_the_model_remembers_keywords_and_frames():
    env = "toy_envs:Counter"
    run = train(env=env, steps=100, frames=2, **{"env_kwargs.prize": "7"}).run
    assert score(run, env) == 7 and score(run, env, **{"env_kwargs.prize": 3}) == 3
    again = train(env=env, steps=100, init=str(run)).model
    assert again.interface.settings() == {"env_kwargs.prize": 7, "frames": 2}
    with pytest.raises(ai.InputError, match="other observations"):
        score(run, env, frames=3)


def test_frames_are_those_of_gymnasiums_wrapper():
    model = train(env="CartPole-v1", steps=500, frames=3).model
    env = gymnasium.wrappers.FrameStackObservation(gymnasium.make("CartPole-v1"), 3)
    seen, rows = env.reset(seed=5)[0], list(prepare(model)[1].trace(model, 5))
    for row in rows:
        assert [row[name] for name in model.interface.inputs] == seen.ravel().tolist()
        seen, _, terminated, truncated, _ = env.step(model.act(seen))
    assert (terminated or truncated) and len(rows) == score(model, maps=[5])


def test_records_hold_the_moments_of_the_inputs():
    episodes = ai.evaluate("random", 9, env="toy_envs:Counter", settings={"frames": 2}, workers=1).episodes
    seen = np.array([[0, 0], [0, 1], [1, 2]])
    assert np.allclose(episodes["input_mean"], seen.mean(axis=0))
    assert np.allclose(episodes["input_variance"], seen.var(axis=0))


@pytest.mark.parametrize("algo", ["cmaes", "neat", "ppo"])
def test_box_actions_stay_in_their_space_and_resume_exactly(algo):
    env, how = "toy_envs:Aim", {"steps": 900}
    whole = train(algo, env=env, logdir="whole", **how)
    resumed = ai.train(resume=interrupted(algo, at=2, env=env, **how), env=env, workers=1)
    assert outcome(resumed.run) == outcome(whole.run)
    model = ai.load(whole.run)
    assert all(action in toy_envs.Aim.action_space for action in model.act([[-1e6], [1.5], [1e6]]))


def test_box_actions_are_learned():
    env = "toy_envs:Aim"
    assert (
        score(train("cmaes", env=env, steps=8000, hidden=[]).run, env, 20) > -0.5 > score("random", env, 20)
    )


def test_an_agent_gets_the_environments_own_observations_and_gives_its_own_actions():
    assert score(lambda lamps: 5 + lamps.argmax(axis=1), "toy_envs:FromFive", 20) == 8
    assert score(lambda shown: np.stack([2 * shown, 0 * shown], axis=2), "toy_envs:Aim", 20) == 0
    assert score(lambda hands: hands[0] < 17, "Blackjack-v1", 500) > -0.2


def test_an_agent_need_not_have_a_module():
    assert score(SimpleNamespace(act=partial(np.argmax, axis=1)), "toy_envs:Door") == 8


def test_an_agent_with_memory_plays_one_episode_at_a_time():
    class Counts:
        def reset(self):
            self.count = 0

        def act(self, counts):
            assert counts.tolist() == [[self.count]]
            self.count += 1
            return [0]

    assert score(Counts(), "toy_envs:Counter", 12) == 1


def test_an_agents_mistake_names_the_map_and_the_step():
    with pytest.raises(ai.RunError, match="on map 0, step 3, .* action 2"):
        score(lambda counts: counts[:, 0], "toy_envs:Counter", 12)


def test_the_camera_shows_the_episode_that_is_scored():
    model, task = prepare("random", "toy_envs:Door")
    with closing(Camera(task)) as camera:
        frames = list(camera.frames(model, 3))
        assert sum(camera.episode.rewards) == score("random", "toy_envs:Door", [3])
    assert (len(frames), frames[0].shape, camera.frame_rate) == (9, (4, 6, 3), 5)
    assert np.unique(frames).tolist() == [0, 255]
    with pytest.raises(ai.InputError, match="cannot be drawn"):
        Camera(GymTask.of("toy_envs:Counter"))


def test_workers_know_an_environment_that_the_script_registers():
    settings = tiny("ga", env="Mine-v0", steps=200)
    del settings["algo"]
    Path("script.py").write_text(
        Path(toy_envs.__file__).read_text()
        + "\nimport ai\ngymnasium.register('Mine-v0', '__main__:Counter', kwargs={'prize': 7})\n"
        + f"ai.benchmark('ga', '0..1', settings={settings}, workers=2, report=False)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert [ai.load(file).about["best_eval"] for file in Path().rglob("best.npz")] == [7, 7]
