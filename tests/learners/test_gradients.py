"""Every loss against finite differences, and the parts of the gradient learners against worked numbers."""

import numpy as np
import pytest
from toys import OneState, ToyArena, make

from ai.errors import Diverged
from ai.learners.a2c import A2c
from ai.learners.arena import Transition
from ai.learners.dqn import Ddqn, Dqn, double_targets, huber_gradient
from ai.learners.parts.mlp import Mlp
from ai.learners.parts.optimisers import Adam, Muon, clip, orthogonalised
from ai.learners.parts.replay import Experience, ReplayBuffer
from ai.learners.parts.rollout import RolloutBatch, gae
from ai.learners.parts.scaling import InputScaling, RunningMoments
from ai.learners.parts.termination import TerminationPenalty
from ai.learners.ppo import Ppo

ROWS = np.arange(12)


def exact_net(outputs, hidden, seed=0):
    rng = np.random.default_rng(seed)
    net = Mlp((4, *hidden, outputs), rng)
    net.parameters = rng.normal(0, 0.35, len(net.parameters))
    return net, rng


def finite_differences(net, loss):
    grad = []
    for index in range(len(net.parameters)):
        net.parameters[index] += 1e-6
        above = loss()
        net.parameters[index] -= 2e-6
        grad.append((above - loss()) / 2e-6)
        net.parameters[index] += 1e-6
    return grad


@pytest.mark.parametrize("hidden", [(), (6, 5)])
@pytest.mark.parametrize("clip", [None, 0.2])
def test_actor_critic_gradient(hidden, clip):
    net, rng = exact_net(4, hidden)
    old = rng.uniform(0.15, 0.6, 12)
    batch = RolloutBatch(rng.normal(size=(12, 4)), rng.integers(3, size=12), old, *rng.normal(size=(2, 12)))

    def loss():
        outputs = net.forward(batch.inputs)[0].T
        probs = np.exp(outputs[:, :3]) / np.exp(outputs[:, :3]).sum(axis=1, keepdims=True)
        played, advantages = probs[ROWS, batch.actions], batch.advantages
        clipped = np.minimum(played / old * advantages, np.clip(played / old, 0.8, 1.2) * advantages)
        entropy = -(probs * np.log(probs)).sum(axis=1)
        value_loss = 0.5 * (outputs[:, 3] - batch.returns) ** 2
        return np.mean(-(clipped if clip else np.log(played) * advantages) + 0.7 * value_loss - 0.3 * entropy)

    learner = make(Ppo if clip else A2c, envs=1, value_weight=0.7)
    learner.net = net
    gradient, metrics = learner.loss_gradient(batch, 0.3, 12)
    np.testing.assert_allclose(gradient, finite_differences(net, loss), atol=1e-6)
    assert metrics["policy_loss"] + 0.7 * metrics["value_loss"] - 0.3 * metrics["entropy"] == pytest.approx(
        loss()
    )
    assert clip is None or 0 < metrics["clip_fraction"] < 1


@pytest.mark.parametrize("dueling", [False, True])
def test_huber_gradient(dueling):
    net, rng = exact_net(3 + dueling, (6, 5))
    batch = Experience(rng.normal(size=(12, 4)), rng.integers(3, size=12), None, None, None)
    targets, weights = rng.normal(0, 2, 12), rng.random(12)

    def loss():
        q = net.forward(batch.observations)[0].T
        q = q[:, 3:] + q[:, :3] - q[:, :3].mean(axis=1, keepdims=True) if dueling else q
        error = abs(q[ROWS, batch.actions] - targets)
        return weights @ np.where(error < 1, error**2 / 2, error - 0.5)

    gradient, errors = huber_gradient(net, batch, targets, weights, dueling, 1.0)
    assert abs(errors).min() < 1 < abs(errors).max()
    np.testing.assert_allclose(gradient, finite_differences(net, loss), atol=1e-6)


def test_double_targets_pick_with_one_network_and_value_with_the_other():
    online, target = (Mlp((1, 2), np.random.default_rng(0)) for _ in range(2))
    online.parameters[:], target.parameters[:] = [0, 0, 1, 0], [0, 0, 3, 9]
    batch = Experience(None, None, np.array([1.0]), np.array([0.5]), np.zeros((1, 1)))
    assert double_targets(online, target, batch, False) == [2.5]


def test_advantages_stop_at_an_ending():
    rewards, values, later = np.array([[1.0, 2, 3], [1, 1, 1], [1, 4, 2]])[:, :, None]
    result = gae(rewards, values, later, np.array([[False], [True], [False]]), 0.5, 0.5)
    assert result.ravel().tolist() == [0.5 + 0.25 * 3, 3, 3]


def test_adam_follows_the_textbook():
    rng, adam, ours = np.random.default_rng(0), Adam(5), np.zeros(5, np.float32)
    first = second = theirs = np.zeros(5)
    for step in range(1, 30):
        gradient = rng.normal(size=5).astype(np.float32)
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        theirs = theirs - 0.01 * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
        adam.descend(ours, gradient, 0.01)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_clipping_keeps_the_direction_and_refuses_nan():
    gradient = np.float32([30, 40])
    assert clip(gradient, 10) == 50
    np.testing.assert_allclose(gradient, [6, 8])
    with pytest.raises(Diverged):
        clip(np.float32([np.nan, 1]))


@pytest.mark.parametrize("shape", [(12, 5), (5, 12)])
def test_orthogonalising_keeps_singular_vectors_and_evens_their_values(shape):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    matrix = (left * [100, 30, 10, 3, 1] @ right).astype(np.float32)
    values = left.T @ orthogonalised(matrix) @ right.T
    np.testing.assert_allclose(values, np.diag(values.diagonal()), atol=1e-3)
    np.testing.assert_allclose(values.diagonal(), 1, atol=0.35)


def test_muon_finds_the_minimum_of_a_badly_scaled_bowl():
    goal, layer, muon = (
        np.random.default_rng(0).normal(size=(6, 4)),
        np.zeros((6, 4), np.float32),
        Muon((6, 4)),
    )
    for rate in np.linspace(0.2, 0, 300):
        muon.descend(layer, np.float32((layer - goal) * [100, 30, 10, 3]), float(rate))
    np.testing.assert_allclose(layer, goal, atol=0.05)


def test_moments_equal_those_of_all_batches():
    data, moments = np.random.default_rng(0).normal(3, 2, (50, 2)), RunningMoments(2)
    for part in np.split(data, [7, 8, 30]):
        moments.update(part)
    np.testing.assert_allclose([moments.mean, moments.std], [data.mean(axis=0), data.std(axis=0)])


@pytest.mark.parametrize("kind", [Ppo, A2c])
def test_entropy_rises_when_nothing_else_pulls(kind):
    learner = make(kind, envs=4, hidden=(8,), entropy=0.1)
    learner.net.layers()[-1][-1, :3] = [2, 0, -1]
    inputs, zeros = np.ones((16, 1), np.float32), np.zeros(16, np.float32)
    entropies = []
    for _ in range(20):
        batch = RolloutBatch(inputs, zeros.astype(int), zeros + 0.8, zeros, learner.net(inputs)[-1])
        entropies.append(learner.update([batch], 0.0)["entropy"])
    assert (np.diff(entropies) > 0).all()


@pytest.mark.parametrize("kind", [Ppo, A2c, Dqn, Ddqn])
@pytest.mark.parametrize("truncates", [True, False])
def test_values_bootstrap_through_truncation_only(kind, truncates):
    settings = {"envs": 4, "hidden": (8,), "gamma": 0.9, "lr": 0.03, "rollout": 7}
    if kind in (Ppo, A2c):
        settings |= {"normalise_rewards": False}
    else:
        settings |= {"batch": 32, "replay_ratio": 8, "target_every": 4, "dueling": kind is Ddqn}
        settings |= {"n_step": 3, "prioritised": True} if kind is Ddqn else {}
    learner, iterations = make(kind, ToyArena(truncates), **settings), 40 if kind is A2c else 300
    for iteration in range(iterations):
        learner.iterate(iteration / iterations)
    state = np.ones((1, 1), np.float32)
    value = (
        learner.net.forward(state)[0][-1, 0]
        if kind in (Ppo, A2c)
        else learner.candidates()[0].values(state).max()
    )
    assert value == pytest.approx(10, abs=0.3) if truncates else 2 < value < 5


@pytest.mark.parametrize(("envs", "rollout", "batch"), [(1, 9, 4), (1, 1, 1), (3, 1, 2), (2, 5, 1)])
def test_tiny_minibatches_give_no_nan(envs, rollout, batch):
    learner = make(Ppo, envs=envs, rollout=rollout, batch=batch, hidden=(4,))
    for _ in range(3):
        assert np.isfinite(learner.iterate(0.1)["policy_loss"])
    assert np.isfinite(learner.net.parameters).all()


def test_epsilon_decays_exponentially_over_a_share_of_the_budget():
    learner = make(Dqn, envs=2, buffer=100, explore=0.2)
    assert [learner.epsilon(share) for share in (0, 0.1, 0.2, 1)] == pytest.approx([1, 0.05**0.5, 0.05, 0.05])


@pytest.mark.parametrize("steps", [1, 3])
def test_replay_returns_what_was_played(steps):
    """Observations are serial numbers, so that each drawn sample can be looked up in a plain record."""
    rng, serials, played = np.random.default_rng(0), iter(range(10**6)), {}

    def fresh(count):
        return np.array([next(serials) for _ in range(count)], np.float32).reshape(count, 1)

    now = fresh(3)
    replay = ReplayBuffer(45, now, steps, 0.5)
    for _ in range(80):
        actions, rewards, ends = rng.integers(5, size=3), rng.random(3), rng.choice(3, 3, p=[0.7, 0.15, 0.15])
        later, last = fresh(3), fresh(3)
        for env in range(3):
            played[now[env, 0]] = (
                actions[env],
                rewards[env],
                ends[env],
                (last if ends[env] else later)[env, 0],
            )
        replay.add(actions, Transition(rewards, ends == 1, ends == 2, last[ends == 2]), later)
        now = later
        slots, weights = replay.draw(rng, 20, 1.0)
        for first, action, reward, discount, after in zip(
            *replay.read(slots[weights > 0], InputScaling(1)), strict=True
        ):
            at, total, factor = first[0], 0.0, 1.0
            for _ in range(steps):
                _, gain, end, at = played[at]
                total, factor = total + factor * gain, factor * 0.5 * (end != 1)
                if end:
                    break
            assert (action, reward, discount) == pytest.approx((played[first[0]][0], total, factor))
            assert discount == 0 or after[0] == at


def test_priorities_decide_draws_and_weights_undo_them():
    replay, no = ReplayBuffer(10, np.zeros((1, 1)), 1, 0.9), np.array([False])
    for _ in range(2):
        replay.add([0], Transition(np.zeros(1), no, no, np.zeros((0, 1))), np.zeros((1, 1)))
    replay.prioritise(np.array([0, 1]), np.array([1.0, 3.0]))
    slots, weights = replay.draw(np.random.default_rng(0), 400, 1.0)
    assert np.bincount(slots).tolist() == [100, 300]
    assert np.bincount(slots, weights) == pytest.approx([200, 200])


def test_a_termination_costs_what_a_life_earns_up_to_the_limit():
    def last_reward(most):
        envs = TerminationPenalty(OneState(4, truncates=False), most)
        return [envs.step(np.zeros(4)).rewards[0] for _ in range(500)][-1]

    assert last_reward(most=2) == 1 - 2
    assert last_reward(most=50) == pytest.approx(1 - 5, abs=0.2)


def test_the_saved_policy_holds_the_input_scaling():
    arena = ToyArena()
    arena.inputs = 4
    learner = make(Ppo, arena, envs=1, scale_inputs=True)
    observations = np.random.default_rng(0).normal([0, 0, 900, 50], [0.1, 0.1, 1, 200], (1000, 4))
    learner.input_scaling.update([observations])
    observations = observations[:20].astype(np.float32)
    inputs = learner.input_scaling(observations)
    assert abs(inputs).max() < 4
    np.testing.assert_allclose(
        learner.candidates()[0].values(observations), learner.net(inputs)[:-1].T, atol=1e-4
    )
