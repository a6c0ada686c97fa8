"""Deep Q-learning with Double targets (van Hasselt et al. 2016), plain or with three extensions."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from ai.learners.arena import BatchArena, Environments
from ai.learners.base import Positive
from ai.learners.parts.gradient import GradientLearner, GradientSettings
from ai.learners.parts.mlp import Mlp
from ai.learners.parts.replay import Experience, Replay
from ai.memory import check_memory
from ai.policies.base import Policy

_PRIORITY_POWER, _FIRST_CORRECTION, _PRIORITY_FLOOR = 0.6, 0.4, 1e-3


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
    """The chance of a random action decays exponentially from 1 to this."""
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
    """Along the first axis, a network's outputs as action values. It is linear."""
    return outputs[:-1] + (outputs[-1] - outputs[:-1].mean(axis=0)) if dueling else outputs


def double_targets(net: Mlp, target: Mlp, batch: Experience, dueling: bool) -> np.ndarray:
    """The online network picks the later action, and the target network values it."""
    picked = q_values(net.forward(batch.later)[0], dueling).argmax(axis=0)
    values = q_values(target.forward(batch.later)[0], dueling)[picked, np.arange(len(picked))]
    return batch.rewards + batch.discounts * values


def huber_gradient(
    net: Mlp, batch: Experience, targets: np.ndarray, weights: np.ndarray, dueling: bool, bend: float
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the weighted sum of Huber losses, and each sample's error."""
    outputs, seen = net.forward(batch.observations)
    played = (batch.actions, np.arange(len(targets)))
    errors = q_values(outputs, dueling)[played] - targets
    pull = errors.clip(-bend, bend) * weights
    slopes = np.zeros_like(outputs)
    slopes[played] = pull
    if dueling:
        slopes[:-1] -= pull / (len(slopes) - 1)
        slopes[-1] = pull
    return net.backward(seen, slopes), errors


class Explorer:
    """One shard: its environments, its own chance and its part of the replay buffer."""

    def __init__(self, envs: Environments, settings: Any, rng: np.random.Generator) -> None:
        self.envs, self.rng = envs, rng
        capacity = settings.buffer * len(envs.observations) // settings.envs
        self.replay = Replay(capacity, envs.observations, settings.n_step, settings.gamma)


class Dqn(GradientLearner):
    """Deep Q-learning with Double targets and a replay buffer."""

    Settings = DqnSettings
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

    def __init__(self, settings: Any, arena: BatchArena, rng: np.random.Generator) -> None:
        super().__init__(settings, arena, rng, extra_outputs=int(settings.dueling))
        check_memory(
            settings.buffer * (4 * arena.inputs + 28),
            f"a replay buffer of {settings.buffer:,} steps",
            "buffer",
        )
        samples = settings.envs * settings.rollout * settings.replay_ratio
        size = 24 * samples + 4 * settings.batch * (2 * arena.inputs + 4 * sum(settings.hidden))
        check_memory(size, "an iteration's samples", "batch, rollout or replay_ratio")
        self.target = deepcopy(self.net)
        sizes = self.shard_sizes()
        streams = zip(sizes, rng.spawn(len(sizes)), strict=True)
        self.explorers = [Explorer(self.environments(count), settings, own) for count, own in streams]

    def start_from(self, policy: Policy) -> None:
        super().start_from(policy)
        if self.settings.dueling:  # the value is the mean of the saved action values
            last = self.net.layers()[-1]
            last[:, -1] = last[:, :-1].mean(axis=1)
        self.target.parameters[:] = self.net.parameters

    def action_head(self, last: np.ndarray) -> np.ndarray:
        return q_values(last.T, self.settings.dueling).T

    def epsilon(self, progress: float) -> float:
        return self.settings.final_epsilon ** min(progress / self.settings.explore, 1.0)

    def iterate(self, progress: float) -> dict[str, float]:
        settings = self.settings
        updates = max(round(settings.envs * settings.rollout * settings.replay_ratio / settings.batch), 1)
        rows = -(-settings.batch // len(self.explorers))
        correction = _FIRST_CORRECTION + (1 - _FIRST_CORRECTION) * progress

        def explore(explorer: Explorer) -> tuple[np.ndarray, np.ndarray]:
            self._explore(explorer, progress)
            slots, weights = explorer.replay.draw(explorer.rng, updates * rows, correction)
            return slots.reshape(updates, rows), weights.reshape(updates, rows) / (rows * len(self.explorers))

        drawn = list(zip(self.explorers, self.arena.parallel_map(explore, self.explorers), strict=True))
        self.note_observations([explorer.envs.observations for explorer in self.explorers], progress)
        figures = []
        for update in range(updates):
            gradients, parts = zip(
                *self.arena.parallel_map(partial(self._gradient, update), drawn), strict=True
            )
            figures.append([*np.mean(parts, axis=0), self.descend(gradients, progress)])
            if self.adam.steps % settings.target_every == 0:
                self.target.parameters[:] = self.net.parameters
        means = dict(zip(("td_error", "q_mean", "gradient_norm"), np.mean(figures, axis=0), strict=True))
        return means | {"epsilon": self.epsilon(progress), "lr": self.rate(progress)}

    def _explore(self, explorer: Explorer, progress: float) -> None:
        envs, actions, epsilon = explorer.envs, self.arena.actions, self.epsilon(progress)
        shape = (self.settings.rollout, len(envs.observations))
        strays, guesses = explorer.rng.random(shape) < epsilon, explorer.rng.integers(actions, size=shape)
        for stray, guess in zip(strays, guesses, strict=True):
            greedy = self.net.forward(self.scaled(envs.observations))[0][:actions].argmax(axis=0)
            chosen = np.where(stray, guess, greedy)
            explorer.replay.add(chosen, envs.step(chosen), envs.observations)

    def _gradient(
        self, update: int, drawn: tuple[Explorer, tuple[np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, tuple[float, float]]:
        replay, (slots, weights), dueling = drawn[0].replay, drawn[1], self.settings.dueling
        batch = replay.read(slots[update])
        batch = batch._replace(observations=self.scaled(batch.observations), later=self.scaled(batch.later))
        targets = double_targets(self.net, self.target, batch, dueling)
        gradient, errors = huber_gradient(
            self.net, batch, targets, weights[update], dueling, self.settings.huber
        )
        errors = abs(errors)
        if self.settings.prioritised:
            replay.prioritise(slots[update], (errors + _PRIORITY_FLOOR) ** _PRIORITY_POWER)
        return gradient, (errors.mean(), targets.mean())


class Ddqn(Dqn):
    """dqn with dueling heads, prioritised replay and n-step returns."""

    _ALL_THREE = {"dueling": True, "prioritised": True, "n_step": 3}
    gym_defaults = Dqn.gym_defaults | _ALL_THREE
