"""Deep Q-learning with Double targets (van Hasselt et al. 2016), plain or with three extensions."""

import math
from copy import deepcopy
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Field

from ai.learners.arena import BatchArena
from ai.learners.base import Positive
from ai.learners.parts.gradient import GradientLearner, GradientSettings, Metrics, mean_metrics
from ai.learners.parts.mlp import Mlp
from ai.learners.parts.replay import Experience, ReplayBuffer
from ai.memory import check_memory
from ai.policies.base import Policy
from ai.storage.state import State

# Of prioritised replay: priority = (|error| + floor)^alpha, and beta rises from its first value to 1.
_PRIORITY_ALPHA, _FIRST_BETA, _PRIORITY_FLOOR = 0.6, 0.4, 1e-3


class DqnSettings(GradientSettings):
    lr: Positive = 0.001
    """Adam's starting rate, annealed to 0."""
    max_grad_norm: Positive = 10.0
    """Gradients are clipped to this norm."""
    buffer: int = Field(100_000, ge=1)
    """Steps that the replay buffer holds."""
    rollout: int = Field(8, ge=1, le=100_000)
    """Steps of each environment in an iteration."""
    batch: int = Field(1024, ge=1, le=1_000_000)
    """Samples in a gradient step."""
    replay_ratio: float = Field(1.5, gt=0, le=1000)
    """Samples learned from for each step played."""
    target_every: int = Field(64, ge=1)
    """Gradient steps between copies to the target network."""
    final_epsilon: float = Field(0.05, gt=0, le=1)
    """The probability of a random action decays exponentially from 1 to this."""
    explore: float = Field(0.1, gt=0, le=1)
    """The share of the budget that the decay takes."""
    huber: Positive = 10.0
    """Errors beyond this count linearly. Below the size of rare losses, it biases values upward."""
    dueling: bool = False
    """Learn a state's value and the actions' advantages apart."""
    prioritised: bool = False
    """Replay surprising steps more often."""
    n_step: int = Field(1, ge=1, le=100)
    """Rewards summed before the target network takes over."""


def q_values(outputs: np.ndarray, dueling: bool) -> np.ndarray:
    """A network's (outputs, batch) as action values. If dueling, Q = V + A - mean(A), with V the last."""
    return outputs[:-1] + (outputs[-1] - outputs[:-1].mean(axis=0)) if dueling else outputs


def double_targets(net: Mlp, target: Mlp, batch: Experience, dueling: bool) -> np.ndarray:
    """y = r + discount * Q_target(s', argmax_a Q(s', a)): one network picks, and the other values."""
    next_actions = q_values(net(batch.next_observations), dueling).argmax(axis=0)
    next_q = q_values(target(batch.next_observations), dueling)
    return batch.rewards + batch.discounts * next_q[next_actions, np.arange(len(next_actions))]


def huber_gradient(
    net: Mlp, batch: Experience, targets: np.ndarray, weights: np.ndarray, dueling: bool, huber_delta: float
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of sum(weights * huber(Q(s, a) - y)), and each sample's error Q(s, a) - y.

    huber(e) = e^2 / 2 up to |e| = huber_delta, and goes on in a straight line from there.
    """
    outputs, activations = net.forward(batch.observations)
    played = (batch.actions, np.arange(len(targets)))
    td_errors = q_values(outputs, dueling)[played] - targets
    grad_q = td_errors.clip(-huber_delta, huber_delta) * weights
    grad_outputs = np.zeros_like(outputs)
    grad_outputs[played] = grad_q
    if dueling:
        grad_outputs[:-1] -= grad_q / (len(outputs) - 1)
        grad_outputs[-1] = grad_q
    return net.backward(activations, grad_outputs), td_errors


class _Drawn(NamedTuple):
    """A shard's part of a minibatch."""

    buffer: ReplayBuffer
    slots: np.ndarray
    weights: np.ndarray


class Dqn(GradientLearner):
    """Deep Q-learning with Double targets and a replay buffer."""

    Settings = DqnSettings
    continuous = False
    gym_defaults = GradientLearner.gym_defaults | {
        "steps": 150_000,
        "envs": 8,
        "rollout": 32,
        "batch": 128,
        "replay_ratio": 32,
        "buffer": 50_000,
        "explore": 0.2,
        "eval.every": 20,
    }

    settings: DqnSettings
    target: State[Mlp]
    buffers: State[list[ReplayBuffer]]  # one for each shard

    def __init__(self, settings: DqnSettings, arena: BatchArena, rng: np.random.Generator) -> None:
        _check_memory(settings, arena.inputs)
        super().__init__(settings, arena, rng, extra_outputs=int(settings.dueling))
        self.target = deepcopy(self.net)
        self.buffers = []
        for shard in self.shards:
            capacity = settings.buffer * shard.size // settings.envs
            self.buffers.append(
                ReplayBuffer(capacity, shard.envs.observations, settings.n_step, settings.gamma)
            )

    def iterate(self, progress: float) -> Metrics:
        settings, shards = self.settings, range(len(self.shards))
        epsilon = self.epsilon(progress)
        self.arena.parallel_map(partial(self._play, epsilon), shards)
        self.update_input_scaling([shard.envs.observations for shard in self.shards], progress)

        count = max(round(settings.envs * settings.rollout * settings.replay_ratio / settings.batch), 1)
        beta = _FIRST_BETA + (1 - _FIRST_BETA) * progress
        draws = self.arena.parallel_map(partial(self._draw, count, beta), shards)
        updates = []
        for minibatch in zip(*draws, strict=True):
            updates.append(self.gradient_step(self._loss_gradient, minibatch, progress))
            if self.optimiser.adam.steps % settings.target_every == 0:
                self.target.parameters[:] = self.net.parameters
        return mean_metrics(updates) | {"epsilon": epsilon}

    def epsilon(self, progress: float) -> float:
        return self.settings.final_epsilon ** min(progress / self.settings.explore, 1.0)

    def action_head(self, last: np.ndarray) -> np.ndarray:
        return q_values(last.T, self.settings.dueling).T  # which is linear, so it applies to weights too

    def start_from(self, policy: Policy) -> None:
        super().start_from(policy)
        if self.settings.dueling:  # the value is the mean of the saved action values
            last = self.net.layers()[-1]
            last[:, -1] = last[:, :-1].mean(axis=1)
        self.target.parameters[:] = self.net.parameters

    def _play(self, epsilon: float, index: int) -> None:
        """Play a shard's rollout, epsilon-greedily, into its buffer."""
        shard, buffer = self.shards[index], self.buffers[index]
        envs, shape = shard.envs, (self.settings.rollout, shard.size)
        explore_mask = shard.rng.random(shape) < epsilon
        random_actions = shard.rng.integers(self.arena.actions, size=shape)
        for step in range(self.settings.rollout):
            outputs = self.net(self.input_scaling(envs.observations))
            greedy_actions = outputs[: self.arena.actions].argmax(axis=0)  # dueling's V shifts all alike
            actions = np.where(explore_mask[step], random_actions[step], greedy_actions)
            transition = envs.step(actions)
            buffer.add(actions, transition, envs.observations)

    def _draw(self, count: int, beta: float, index: int) -> list[_Drawn]:
        """A shard's parts of `count` minibatches. Drawing them at once sums the priorities only once."""
        buffer, rows = self.buffers[index], math.ceil(self.settings.batch / len(self.shards))
        slots, weights = buffer.draw(self.shards[index].rng, count * rows, beta)
        weights = weights / (rows * len(self.shards))  # so that the loss is a mean over the minibatch
        parts = zip(slots.reshape(count, rows), weights.reshape(count, rows), strict=True)
        return [_Drawn(buffer, *part) for part in parts]

    def _loss_gradient(self, drawn: _Drawn) -> tuple[np.ndarray, Metrics]:
        settings = self.settings
        batch = drawn.buffer.read(drawn.slots, self.input_scaling)
        targets = double_targets(self.net, self.target, batch, settings.dueling)
        grad, td_errors = huber_gradient(
            self.net, batch, targets, drawn.weights, settings.dueling, settings.huber
        )
        if settings.prioritised:
            drawn.buffer.prioritise(drawn.slots, (abs(td_errors) + _PRIORITY_FLOOR) ** _PRIORITY_ALPHA)
        return grad, {"td_error": abs(td_errors).mean(), "q_mean": targets.mean()}


class Ddqn(Dqn):
    """dqn with dueling heads, prioritised replay and n-step returns."""

    _ALL_THREE = {"dueling": True, "prioritised": True, "n_step": 3}
    gym_defaults = Dqn.gym_defaults | _ALL_THREE


def _check_memory(settings: DqnSettings, inputs: int) -> None:
    check_memory(
        settings.buffer * (4 * inputs + 28), f"a replay buffer of {settings.buffer:,} steps", "buffer"
    )
    samples = settings.envs * settings.rollout * settings.replay_ratio
    size = 24 * samples + 4 * settings.batch * (2 * inputs + 4 * sum(settings.hidden))
    check_memory(size, "an iteration's samples", "batch, rollout or replay_ratio")
