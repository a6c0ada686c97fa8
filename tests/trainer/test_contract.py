"""What every learner owes. A new entry of LEARNERS is covered at once."""

import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from tiny_runs import interrupted, outcome, tiny, train

import ai
from ai.experiments.train import continue_run
from ai.learners import LEARNERS
from ai.storage.folder import RunFolder
from ai.training.config import resolve
from crossy import FEATURES

each_learner = pytest.mark.parametrize("algo", LEARNERS)
CARTPOLE = {"env": "CartPole-v1", "steps": 4000}
OBSERVATIONS = np.random.default_rng(0).uniform(-1, 1, (50, len(FEATURES)))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return {algo: train(algo, logdir=tmp_path_factory.mktemp("unbroken")) for algo in LEARNERS}


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    """Runs that were interrupted here and finished by one new process."""
    logdir = tmp_path_factory.mktemp("resumed")
    runs = {(algo, "game"): interrupted(algo, at=2, logdir=logdir) for algo in LEARNERS}
    runs |= {(algo, "gym"): interrupted(algo, at=2, logdir=logdir, **CARTPOLE) for algo in LEARNERS}
    script = "import sys, ai\nfor run in sys.argv[1:]: ai.train(resume=run, workers=1)"
    subprocess.run([sys.executable, "-c", script, *runs.values()], check=True, timeout=300)
    return runs


@each_learner
def test_seed_0_repeats_and_seed_1_differs(algo, unbroken):
    again = ai.train(config=unbroken[algo].run / "config.json", workers=1)
    assert again.seed == 0
    assert outcome(again.run) == outcome(unbroken[algo].run)
    assert outcome(train(algo, seed=1).run)[1] != outcome(again.run)[1]


@each_learner
def test_two_workers_give_what_one_gives(algo, unbroken, two_workers):
    Path("run").mkdir()
    continue_run(RunFolder(Path("run")), resolve(tiny(algo)), two_workers)
    assert outcome(Path("run")) == outcome(unbroken[algo].run)


@each_learner
def test_the_saved_model_is_the_validated_one(algo):
    seen = []
    result = train(algo, observers=[lambda training, _: seen.append(training.best)])
    assert (ai.load(f"{algo}/latest").values(OBSERVATIONS) == seen[-1].values(OBSERVATIONS)).all()
    assert ai.evaluate(result.run, 40, bank="validation", workers=1).mean == result.best_eval
    assert ai.evaluate(result.run, 10, bank="test", workers=1).mean == result.test_score


@each_learner
def test_init_starts_from_the_model(algo, unbroken):
    start, hard = unbroken[algo].run, {"game.preset": "hard", "game.step_limit": 20}
    first = RunFolder(train(algo, init=start, seed=5, **hard).run).history()[0]
    assert first["iteration"] == 0
    assert first["best_eval"] == ai.evaluate(start, 40, bank="validation", settings=hard, workers=1).mean
    own = resolve(tiny(algo)).learner
    one_iteration = {"seed": 5, "steps": 1} | {name: 0 for name in ("symmetric", "warmup") if name in own}
    logs = [outcome(train(algo, **one_iteration, **more).run)[1] for more in ({"init": start}, {})]
    assert any(logs[0][name] != logs[1][name] for name in logs[0].keys() - {"best_eval", "validation"})


@each_learner
def test_a_new_process_resumes_exactly(algo, unbroken, resumed):
    assert outcome(resumed[algo, "game"]) == outcome(unbroken[algo].run)


@each_learner
def test_gymnasium_trains_and_resumes_exactly(algo, resumed):
    result = train(algo, **CARTPOLE)
    assert outcome(resumed[algo, "gym"]) == outcome(result.run)
    env, model, scored = gymnasium.make("CartPole-v1"), result.model, ai.evaluate(result.run, [7], workers=1)
    observation, total, ended = env.reset(seed=7)[0], 0.0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(model.act(observation))
        total, ended = total + reward, terminated or truncated
    assert scored.mean == total


def test_a_model_with_scaled_inputs_acts_alike_in_a_new_process():
    seen = []
    result = train("ppo", scale_inputs=True, observers=[lambda training, _: seen.append(training)])
    assert seen[-1].learner.input_scaling.moments.count
    np.save("seen.npy", OBSERVATIONS)
    script = (
        "import sys, ai, numpy as np; np.save('values', ai.load(sys.argv[1]).values(np.load('seen.npy')))"
    )
    subprocess.run([sys.executable, "-c", script, result.run], check=True)
    assert (np.load("values.npy") == seen[-1].best.values(OBSERVATIONS)).all()
