"""A user's own learners, strategies, rewards, fitnesses and environments."""

import shlex
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from tiny_runs import ctrl_c_at, interrupted, outcome, tiny, train

import ai
from ai.experiments.train import continue_run
from ai.parallel.pool import Pool
from ai.storage.folder import RunFolder
from ai.storage.metrics import read_metrics
from ai.training.config import resolve

MINE = '''
import gymnasium.envs.classic_control
import numpy as np
import ai

class Climb(ai.Strategy):
    class Settings(ai.VectorSettings):
        reach: float = 0.3
        """How far to look."""

    def __init__(self, settings, layout, rng):
        super().__init__(settings, layout, rng)
        self.best = np.zeros(layout.size)

    def ask(self):
        self.asked = self.rng.normal(self.best, self.settings.reach, (8, len(self.best)))
        return self.asked

    def tell(self, fitness):
        self.best = self.asked[fitness.argmax()]

class Guess(ai.Learner):
    def __init__(self, *given):
        super().__init__(*given)
        self.extra = None

    def iterate(self, progress):
        layer = self.rng.normal(size=(self.arena.inputs + 1, self.arena.actions))
        self.policy = ai.Network.from_layers([layer])
        self.arena.play([self.policy], self.arena.new_maps(30))
        return {"mine": 1}

    def candidates(self):
        return [self.policy]

def sevens(steps):
    return np.full(len(steps), 7.0)

def longest(episodes):
    return episodes.steps

class Pole(gymnasium.envs.classic_control.CartPoleEnv):
    pass

gymnasium.register("Pole-v0", Pole, max_episode_steps=50)
'''
SHORT = {"steps": 2500, "eval.every": 2, "eval.maps": 40, "eval.test_maps": 5}
pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")


@pytest.fixture(autouse=True)
def _my_file(_in_a_scratch_folder):
    Path("my.py").write_text(MINE)


def run_in(pool, name, settings):
    Path(name).mkdir()
    return continue_run(RunFolder(Path(name)), resolve(settings), pool)


@pytest.mark.parametrize(
    "settings",
    [
        tiny("ga", env="my.py:Pole-v0", reward="my.py:sevens"),  # first: no worker has seen the file yet
        SHORT | {"algo": "my.py:Guess"},
        SHORT | {"algo": "my.py:Climb", "reach": 0.5, "reward": "my.py:sevens", "fitness": "my.py:longest"},
        tiny("ga", reward=lambda steps: steps.advanced, fitness=lambda episodes: episodes.reward),
        tiny("ga", **{"ga.fitness": "my.py:longest"}),
    ],
    ids=["environment", "learner", "strategy", "lambdas", "prefixed"],
)
def test_own_code_gives_the_same_in_workers(settings, two_workers):
    assert outcome(run_in(two_workers, "two", settings).run) == outcome(run_in(Pool(1), "one", settings).run)


def test_code_that_cannot_be_sent_to_a_worker(two_workers):
    lock = threading.Lock()
    with pytest.raises(ai.RunError, match="my.py:name"):
        run_in(two_workers, "run", tiny("ga", reward=lambda steps: steps.reward + lock.locked()))


@pytest.mark.parametrize("algo", ["ga", "ppo"])
def test_a_reward_changes_the_return_and_never_the_score(algo):
    result = train(algo, reward="my.py:sevens")
    log = read_metrics(result.run)
    assert log["return_mean"] == pytest.approx(7 * log["length_mean"], rel=1e-5, nan_ok=True)
    assert ai.evaluate(result.run, 40, bank="validation", workers=1).mean == result.best_eval


def test_resuming_needs_the_names_again_and_the_file_may_move(cli):
    settings = SHORT | {"game.step_limit": 20, "algo": "my.py:Climb", "fitness": "my.py:longest"}
    expected = outcome(ai.train(settings=settings, workers=1).run)
    with pytest.raises(ai.Interrupted) as stop:
        ai.train(settings=settings, workers=1, observers=[ctrl_c_at(2)])
    words = shlex.split(str(stop.value).partition("crossy ")[2].replace("my.py", "moved.py"))
    Path("my.py").rename("moved.py")
    cli(*words[:3]).assert_refused("--algo my.py:Climb")
    assert cli(*words, "--workers", 1).status == 0 and outcome(Path(words[2]))[1] == expected[1]
    assert cli("evaluate", words[2], "--maps", 2).status == 0


@pytest.mark.parametrize(
    ("old", "new", "status", "cause"),
    [
        ('{"mine": 1}', "1 / 0", 1, "ZeroDivisionError: division by zero (my.py, line 31, in iterate)"),
        ('{"mine": 1}', "0.5", 1, "dict of metrics"),
        ('{"mine": 1}', '{"mine": "high"}', 1, "'high' as mine"),
        ('{"mine": 1}', '{"mine": layer}', 1, "one number"),
        ('{"mine": 1}', '{"steps": 1}', 1, "'steps'"),
        ('{"mine": 1}', '{"=1+1": 1}', 1, "'=1+1'"),
        ('{"mine": 1}', "{3: 1}", 1, "metric 3"),
        ('{"mine": 1}', '{f"n{i}": i for i in range(1000)}', 1, "limit"),
        ("return [self.policy]", "return self.policy", 1, "list of policies"),
        ("return [self.policy]", "return [np.zeros(3)]", 1, "ai.Network"),
        ("return [self.policy]", "return [ai.Network.from_layers([np.zeros((2, 2))])]", 1, "5 actions"),
        ("self.arena.play(", "(", 1, "no step"),
        ("self.arena.new_maps(30)", "np.arange(30)", 1, "new_maps"),
        ("self.extra = None", "self.extra = {}[0]", 2, "KeyError: 0 (my.py, line 25, in __init__)"),
        ("self.extra = None", "self.extra = {1}", 2, "extra, a set"),
        ("self.extra = None", "self.extra = __import__('random').Random()", 2, "extra, a Random"),
        ("self.extra = None", "self.extra = self", 2, "circle"),
        ("def candidates", "def other", 2, "lacks candidates"),
        ("class Guess(ai.Learner):", "class Guess:", 2, "ai.Learner"),
        ("class Guess(ai.Learner):", "class Guess(ai.Learner):\n    Settings = dict", 2, "ai.Settings"),
        ("class Guess", "class Gues", 2, "'Gues'"),
        ("import ai\n", "import ai(\n", 2, "SyntaxError"),
        ("def sevens", "ai.train('my.py:Guess')\ndef sevens", 2, "__main__"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_faulty_learner_gets_one_useful_line(cli, old, new, status, cause):
    Path("my.py").write_text(MINE.replace(old, new))
    stopped = cli("train", "--algo", "my.py:Guess", "--steps", 500, "--workers", 1)
    assert (stopped.status, stopped.err.count("\n")) == (status, 1) and cause in stopped.err, stopped.err
    assert Path("runs").exists() == (status == 1)


class Signs(gymnasium.Env):
    """Pays the action itself, which is -1, 0 or 1."""

    action_space = spaces.Discrete(3, start=-1)
    played = set()

    def __init__(self, space, repeats=True, breaks=False):
        self.observation_space, self.repeats, self.breaks = space, repeats, breaks

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed if self.repeats else None)
        return self.observation_space.sample(), {}

    def step(self, action):
        self.played.add(int(action))
        return self.observation_space.sample(), action / (not self.breaks), False, False, {}


@pytest.fixture
def register():
    def add(space, **options):
        gymnasium.register("Signs-v0", lambda: Signs(space, **options), max_episode_steps=5)
        Signs.played.clear()
        return "Signs-v0"

    yield add
    gymnasium.registry.pop("Signs-v0")


@pytest.mark.parametrize("algo", ["neat", "es", "dqn", "ppo"])
@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(4, start=2),
        spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]),
        spaces.Dict({"image": spaces.Box(0, 255, (2, 2), np.uint8), "at": spaces.MultiDiscrete([2, 3])}),
    ],
    ids=lambda space: type(space).__name__,
)
def test_any_flat_observation_and_actions_from_minus_1(register, algo, space):
    result = train(algo, env=register(space), steps=200)
    assert Signs.played == {-1, 0, 1}
    assert result.model.act(spaces.flatten(space, space.sample())) in (-1, 0, 1)
    assert ai.evaluate(result.run, 10, bank="test", workers=1).mean == result.test_score


def test_observations_that_do_not_flatten(cli, register):
    cli("train", "--env", register(spaces.Sequence(spaces.Discrete(2)))).assert_refused("flatten")


def test_an_environment_that_raises(register):
    with pytest.raises(ai.RunError, match=r"Signs-v0 failed .*ZeroDivisionError.*in step"):
        train(env=register(spaces.Discrete(2), breaks=True))


def test_episodes_that_cannot_be_replayed_restart_and_say_so(cli, register):
    run = interrupted("ppo", env=register(spaces.Box(0, 1, (2,)), repeats=False), steps=1000)
    resumed = cli("train", "--resume", run, "--workers", 1)
    assert resumed.status == 0 and "episodes restart" in resumed.err


def test_a_model_in_another_environment(cli):
    run = train(env="CartPole-v1").run
    cli("evaluate", run, "--env", "Acrobot-v1").assert_refused("CartPole-v1")
    cli("train", "--algo", "ga", "--init", run).assert_refused("CartPole-v1")
