"""What PPO and A2C share: rollouts, advantages, and the loss of a network with a policy and a value head."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from ai.learners.arena import BatchArena, Environments
from ai.learners.base import Share
from ai.learners.parts.gradient import GradientLearner, GradientSettings
from ai.learners.parts.mlp import Mlp, Moments
from ai.memory import check_memory


class ActorCriticSettings(GradientSettings):
    rollout: int = Field(8, ge=1, le=100_000)
    """Steps of each environment between updates."""
    gae_lambda: Share = 0.3
    """How far advantages look ahead: 0 trusts the critic, 1 the returns."""
    entropy: float = Field(0.1, ge=0)
    """Starting weight of the entropy bonus, annealed to 0."""
    value_weight: float = Field(10.0, ge=0)
    """Weight of the critic's loss."""
    normalise_advantages: bool = True
    """Standardise the advantages of each rollout."""
    normalise_rewards: bool = True
    """Divide rewards by the running deviation of the discounted return."""


class Samples(NamedTuple):
    inputs: np.ndarray
    actions: np.ndarray
    chances: np.ndarray  # of the actions, when they were played
    advantages: np.ndarray
    returns: np.ndarray

    def take(self, rows: np.ndarray) -> "Samples":
        return Samples(*(array.take(rows, axis=0) for array in self))


LOSS_FIGURES = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction")


def advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    ended: np.ndarray,
    gamma: float,
    lam: float,
) -> np.ndarray:
    """Generalised advantage estimates, over (steps, environments).

    `next_values` is 0 after a termination, and the last observation's value after a truncation.
    """
    result = rewards + gamma * next_values - values
    carried = (gamma * lam * ~ended).astype(result.dtype)
    for step in range(len(result) - 2, -1, -1):
        result[step] += carried[step] * result[step + 1]
    return result


def loss_gradient(
    net: Mlp, samples: Samples, clip: float | None, entropy_weight: float, value_weight: float, total: int
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of policy loss + value_weight * value loss - entropy_weight * entropy, and `LOSS_FIGURES`.

    Both are sums over the samples divided by `total`. The policy loss is PPO's if `clip` is set.
    """
    outputs, seen = net.forward(samples.inputs)
    played = samples.actions * len(samples.actions) + np.arange(len(samples.actions))  # into (actions, batch)
    logs = outputs[:-1] - outputs[:-1].max(axis=0)
    np.maximum(logs, -30, out=logs)  # smaller chances would become subnormal numbers, which are slow
    chances = np.exp(logs)
    sums = chances.sum(axis=0)
    chances /= sums
    logs -= np.log(sums)
    entropy = -(chances * logs).sum(axis=0)
    ratio = chances.take(played) / samples.chances
    if clip is None:
        gain, pull = samples.advantages * logs.take(played), samples.advantages
    else:
        free = ratio * samples.advantages
        gain = np.minimum(free, ratio.clip(1 - clip, 1 + clip) * samples.advantages)
        pull = free * (gain == free)  # the gain's slope by the played action's log chance
    error = outputs[-1] - samples.returns
    slopes = np.empty_like(outputs)
    slopes[:-1] = chances * (pull + entropy_weight * (logs + entropy))
    slopes.ravel()[played] -= pull
    slopes[-1] = value_weight * error
    slopes /= total
    clipped = 0 if clip is None else np.count_nonzero(abs(ratio - 1) > clip)
    figures = [-gain.sum(), 0.5 * error @ error, entropy.sum(), (ratio - 1 - np.log(ratio)).sum(), clipped]
    return net.backward(seen, slopes), np.array(figures) / total


class Actor:
    """One shard: its environments, its own chance, and its last rollout as (steps, environments) arrays."""

    transient = ("raw", "actions", "chances", "rewards", "values", "next_values", "ended", "samples")

    def __init__(self, envs: Environments, steps: int, rng: np.random.Generator) -> None:
        self.envs, self.rng = envs, rng
        shape = (steps, len(envs.observations))
        self.discounted = np.zeros(shape[1])  # each episode's discounted return so far
        self.raw = np.empty((*shape, envs.observations.shape[1]), np.float32)
        self.actions, self.ended = np.empty(shape, np.int64), np.empty(shape, bool)
        self.chances, self.rewards, self.values, self.next_values = np.empty((4, *shape), np.float32)
        self.samples: Samples

    def collect(self, learner: GradientLearner) -> None:
        def outputs(observations: np.ndarray) -> np.ndarray:
            return learner.net.forward(learner.scaled(observations))[0]

        draws, everyone = self.rng.random(self.rewards.shape, np.float32), np.arange(len(self.discounted))
        cut_short = []
        for step, draw in enumerate(draws):
            self.raw[step] = self.envs.observations
            output = outputs(self.envs.observations)
            odds = np.exp(output[:-1] - output[:-1].max(axis=0))
            sums = odds.cumsum(axis=0)
            actions = self.actions[step] = (sums[:-1] <= draw * sums[-1]).sum(axis=0)
            self.chances[step], self.values[step] = odds[actions, everyone] / sums[-1], output[-1]
            self.rewards[step], terminated, truncated, last = self.envs.step(actions)
            self.ended[step] = terminated | truncated
            if len(last):
                cut_short.append((step, truncated, outputs(last)[-1]))
        self.next_values[:-1], self.next_values[-1] = self.values[1:], outputs(self.envs.observations)[-1]
        self.next_values[self.ended] = 0
        for step, truncated, values in cut_short:
            self.next_values[step, truncated] = values

    def discounted_returns(self, gamma: float) -> np.ndarray:
        returns = np.empty(self.rewards.shape)
        for step, rewards in enumerate(self.rewards):
            returns[step] = self.discounted * gamma + rewards
            self.discounted = returns[step] * ~self.ended[step]
        return returns.ravel()


class ActorCritic(GradientLearner):
    gym_defaults = GradientLearner.gym_defaults | {
        "envs": 16,
        "gae_lambda": 0.95,
        "entropy": 0.01,
        "value_weight": 0.5,
        "normalise_advantages": False,  # before a first success, it would turn noise into full-sized steps
    }

    def __init__(self, settings: Any, arena: BatchArena, rng: np.random.Generator) -> None:
        super().__init__(settings, arena, rng, extra_outputs=1)
        size = settings.envs * settings.rollout * (3 * arena.inputs + 3 * sum(settings.hidden) + 30) * 4
        check_memory(size, f"a rollout of {settings.envs * settings.rollout:,} steps", "envs or rollout")
        sizes = self.shard_sizes()
        streams = zip(sizes, rng.spawn(len(sizes)), strict=True)
        self.actors = [Actor(self.environments(count), settings.rollout, own) for count, own in streams]
        self.return_moments = Moments()

    @abstractmethod
    def learn(self, progress: float) -> np.ndarray:
        """Update the network from the actors' samples. Return `LOSS_FIGURES` and the gradient's norm."""

    def round(self, progress: float) -> dict[str, float]:
        """One rollout, and the updates from it."""
        self.arena.parallel_map(lambda actor: actor.collect(self), self.actors)
        explained = self._prepare_samples()
        figures = dict(zip((*LOSS_FIGURES, "gradient_norm"), self.learn(progress), strict=True))
        self.note_observations([actor.raw.reshape(-1, self.arena.inputs) for actor in self.actors], progress)
        return figures | {"explained_variance": explained, "lr": self.rate(progress)}

    def update(
        self, parts: list[tuple[Samples, np.ndarray | None]], clip: float | None, progress: float
    ) -> np.ndarray:
        """One gradient step on some rows, or all, of each shard's samples."""
        total = sum(len(samples.actions if rows is None else rows) for samples, rows in parts)
        weights = self.settings.entropy * (1 - progress), self.settings.value_weight

        def gradient(part: tuple[Samples, np.ndarray | None]) -> tuple[np.ndarray, np.ndarray]:
            samples, rows = part
            return loss_gradient(
                self.net, samples if rows is None else samples.take(rows), clip, *weights, total
            )

        gradients, figures = zip(*self.arena.parallel_map(gradient, parts), strict=True)
        return np.append(sum(figures), self.descend(gradients, progress))

    def _prepare_samples(self) -> float:
        """Give each actor its `samples`. Return the share of variance that the critic explains."""
        settings, actors = self.settings, self.actors
        if settings.normalise_rewards:
            self.return_moments.update(
                np.concatenate([actor.discounted_returns(settings.gamma) for actor in actors])
            )
        rewards, values, next_values, ended = (
            np.hstack([getattr(actor, name) for actor in actors])
            for name in ("rewards", "values", "next_values", "ended")
        )
        rewards /= self.return_moments.deviation
        gains = advantages(rewards, values, next_values, ended, settings.gamma, settings.gae_lambda)
        returns = gains + values
        explained = 1 - gains.var() / (returns.var() or np.nan)
        if settings.normalise_advantages and gains.size > 1:
            gains = (gains - gains.mean()) / (gains.std() + 1e-8)
        cuts = np.cumsum(self.shard_sizes())[:-1]
        for actor, own_gains, own_returns in zip(
            actors, np.hsplit(gains, cuts), np.hsplit(returns, cuts), strict=True
        ):
            inputs = self.scaled(actor.raw.reshape(-1, self.arena.inputs))
            columns = (actor.actions, actor.chances, own_gains, own_returns)
            actor.samples = Samples(inputs, *(column.ravel() for column in columns))
        return float(explained)
