"""The gradient learners as wholes, on toys: continuous actions, odd units, and starting from a model."""

import numpy as np
import pytest
from toys import PLANE, Cue, OneState, ToyArena, make, train

from ai.learners.a2c import A2c
from ai.learners.arena import Mirror
from ai.learners.dqn import Ddqn, Dqn
from ai.learners.parts.scaling import InputScaling
from ai.learners.ppo import Ppo
from ai.policies.network import Network

CUES = np.float32([[-1], [1]])
SMALL = {"hidden": (16,), "lr": 0.01, "rollout": 8}


@pytest.mark.parametrize("kind", [Ppo, A2c])
def test_continuous_actions_find_their_aim_and_the_spread_narrows(kind):
    learner = make(kind, ToyArena(Cue, PLANE), **SMALL)
    policy = train(learner, 30 if kind is Ppo else 15)
    np.testing.assert_allclose(policy.values(CUES), CUES * Cue.AIM, atol=0.06)
    assert PLANE.distribution(learner.net(learner.input_scaling(CUES))).std.max() < 0.2


@pytest.mark.parametrize("kind", [Ppo, A2c, Dqn])
@pytest.mark.parametrize(("unit", "offset"), [(1e-7, 0), (100, 1e4), (1e6, 0)])
def test_any_units_are_learned_and_the_model_takes_them_raw(kind, unit, offset):
    policy = train(make(kind, ToyArena(Cue, unit=unit, offset=offset), **SMALL), 8)
    assert policy.values(offset + unit * CUES).argmax(axis=1).tolist() == [0, 1]


def test_scaling_standardises_but_keeps_rare_and_constant_inputs_in_range():
    observations = np.random.default_rng(0).normal([0, 900, 0, 7], [1e-5, 200, 0, 0], (10_000, 4))
    observations[0, 2], scaling = 1, InputScaling(4)
    scaling.update(np.split(observations, 2))
    inputs = scaling(observations.astype(np.float32))
    np.testing.assert_allclose(
        [inputs.mean(axis=0), inputs.std(axis=0)], [[0] * 4, [1, 1, 0.05, 0]], atol=1e-3
    )
    layer = np.random.default_rng(0).normal(size=(5, 3))
    folded = scaling.fold(layer)
    np.testing.assert_allclose(
        observations @ folded[:-1] + folded[-1], inputs @ layer[:-1] + layer[-1], atol=1e-4
    )
    np.testing.assert_allclose(scaling.unfold(folded), layer)


def test_held_exploration_keeps_the_share_of_random_actions():
    learner = make(Dqn, envs=2000, buffer=2000, hidden=(), hold=16)
    explore_mask, actions = learner._exploration(learner.shards[0], 0.2)
    assert explore_mask.mean() == pytest.approx(0.2, abs=0.015)
    assert (actions[1:] == actions[:-1]).mean() > 0.7  # a third, without holding


def started(kind, arena, **settings):
    rng = np.random.default_rng(0)
    model = Network.from_layers([rng.normal(size=(2, 16)), rng.normal(size=(17, arena.actions))])
    learner = make(kind, arena, **SMALL | settings)
    learner.start_from(model)
    return learner, model


@pytest.mark.parametrize("kind", [Ppo, A2c, Dqn, Ddqn])
def test_the_warmup_leaves_the_play_as_it_is_and_then_learning_starts(kind):
    learner, model = started(kind, ToyArena(Cue, unit=3, offset=1), warmup=5)
    observations = np.linspace(-9, 9, 50, dtype=np.float32)[:, None]
    assert [learner.iterate(0.0) for _ in range(5)] == [{}] * 5
    order = learner.candidates()[0].values(observations).argsort(axis=1)
    np.testing.assert_array_equal(order, model.values(observations).argsort(axis=1))
    assert learner.iterate(0.0)["gradient_norm"] > 0


@pytest.mark.parametrize("kind", [Ppo, A2c, Dqn, Ddqn])
def test_the_warmup_finds_the_values(kind):
    has_critic = kind in (Ppo, A2c)
    own = {"normalise_rewards": False} if has_critic else {"first_epsilon": 0.05}
    learner, _ = started(kind, ToyArena(OneState), gamma=0.8, **own)
    while learner.warmup_left:
        learner.iterate(0.0)
    state = np.ones((1, 1), np.float32)
    value = (
        learner.nets[-1](learner.input_scaling(state))
        if has_critic
        else learner.candidates()[0].values(state)
    )
    np.testing.assert_allclose(value, 5, atol=0.1)


def test_the_warmup_leaves_most_of_a_short_budget_to_learning():
    learner, _ = started(Ppo, ToyArena())
    assert [bool(learner.iterate(iteration / 5)) for iteration in range(5)] == [False] * 3 + [True] * 2


def test_centring_gives_the_critic_the_mean_value_through_its_bias():
    learner = make(A2c, gamma=0.8, lr=1e-9, normalise_rewards=False)
    train(learner, 2)
    assert learner.nets[-1].layers()[-1][-1, -1] == pytest.approx(5, abs=0.05)


def test_a_task_with_one_environment_gets_batches_of_the_same_size():
    arena = ToyArena()
    arena.max_environments = 1
    learner = make(Ppo, arena, envs=6, shards=2, rollout=5)
    assert [shard.size for shard in learner.shards] == [1]
    assert len(learner.collect()[0][0].actions) == 30


@pytest.mark.parametrize("separate", [False, True])
def test_tied_networks_stay_symmetric_as_they_learn(separate):
    arena = ToyArena(Cue)
    arena.mirror = Mirror(inputs=np.array([0]), signs=np.array([-1]), actions=np.array([1, 0, 2]))
    learner = make(Ppo, arena, separate_critic=separate, muon_lr=0.01, **SMALL)
    train(learner, 3)
    logits, values = learner.net(CUES)[:3], learner.nets[-1](CUES)[-1]
    assert logits[0, 0] > logits[1, 0] + 0.1
    np.testing.assert_allclose(logits[:, 0], logits[[1, 0, 2], 1], atol=1e-5)
    assert values[0] == pytest.approx(values[1], abs=1e-5)
