import pytest

import ai
from ai.training.config import resolve
from ai.training.loop import Training

SHORT_BUDGETS = {
    "neat": 1e7,
    "cmaes": 1e7,
    "es": 1e7,
    "ga": 1e7,
    "dqn": 4e5,
    "ddqn": 4e5,
    "ppo": 6e5,
    "a2c": 6e5,
}


def trained(**settings):
    training = Training(resolve(settings))
    while not training.done:
        training.advance()
    return training


@pytest.mark.parametrize(("algo", "steps"), SHORT_BUDGETS.items())
def test_a_short_run_clearly_beats_reflex(algo, steps):
    learned = ai.evaluate(trained(algo=algo, steps=steps).best, workers=1)
    assert learned.ci95[0] > 2 * ai.evaluate("reflex", workers=1).ci95[1]


@pytest.mark.parametrize("algo", SHORT_BUDGETS)
def test_cartpole_is_solved_with_the_defaults(algo):
    model = trained(algo=algo, env="CartPole-v1", target=500).best
    assert ai.evaluate(model, 40, workers=1).mean >= 475


@pytest.mark.parametrize("algo", ["ppo", "a2c"])
def test_acrobot_is_solved_although_early_episodes_all_fail(algo):
    assert trained(algo=algo, env="Acrobot-v1", target=-100).reached_target
