"""What PPO and A2C share: rollouts with advantages, and a loss for a policy head and a value head."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

import numpy as np
from pydantic import Field

from ai.learners.arena import BatchArena
from ai.learners.base import Share
from ai.learners.parts.gradient import GradientLearner, GradientSettings, Metrics
from ai.learners.parts.rollout import Rollout, RolloutBatch, gae, play_rollout
from ai.learners.parts.scaling import RewardScaling
from ai.memory import check_memory
from ai.policies.actions import Categorical
from ai.storage.state import State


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


class ActorCritic(GradientLearner):
    """The network's last output is the critic's value; the others give the policy."""

    gym_defaults = GradientLearner.gym_defaults | {
        "envs": 16,
        "gae_lambda": 0.95,
        "entropy": 0.01,
        "value_weight": 0.5,
        "normalise_advantages": False,  # before a first success, it would turn noise into full-sized steps
    }

    settings: ActorCriticSettings
    reward_scaling: State[RewardScaling]

    def __init__(self, settings: ActorCriticSettings, arena: BatchArena, rng: np.random.Generator) -> None:
        size = settings.envs * settings.rollout * (3 * arena.inputs + 3 * sum(settings.hidden) + 30) * 4
        check_memory(size, f"a rollout of {settings.envs * settings.rollout:,} steps", "envs or rollout")
        super().__init__(settings, arena, rng, extra_outputs=1)
        self.reward_scaling = RewardScaling([shard.size for shard in self.shards], settings.gamma)

    @abstractmethod
    def policy_loss(self, policy: Categorical, batch: RolloutBatch) -> tuple[np.ndarray, Metrics]:
        """The derivative of each sample's policy loss by its action's log-probability, and metrics."""

    def collect(self, progress: float) -> tuple[list[RolloutBatch], Metrics]:
        """Play a rollout with the present policy, and estimate advantages. Each shard gets a batch."""
        settings = self.settings
        play = partial(play_rollout, self._policy_and_values, settings.rollout)
        rollouts = self.arena.parallel_map(play, self.shards)
        if settings.normalise_rewards:
            self.reward_scaling.update([one.rewards for one in rollouts], [one.dones for one in rollouts])

        advantages = np.hstack([self._advantages(rollout) for rollout in rollouts])
        returns = advantages + np.hstack([rollout.values for rollout in rollouts])
        explained_variance = 1 - advantages.var() / (returns.var() or np.nan)
        if settings.normalise_advantages and advantages.size > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        batches, start = [], 0
        for shard, rollout in zip(self.shards, rollouts, strict=True):
            own, start = slice(start, start + shard.size), start + shard.size
            inputs = self.input_scaling(rollout.observations)
            columns = (inputs, rollout.actions, rollout.probs, advantages[:, own], returns[:, own])
            batches.append(RolloutBatch(*(column.reshape(-1, *column.shape[2:]) for column in columns)))
        self.update_input_scaling(
            [one.observations.reshape(-1, self.arena.inputs) for one in rollouts], progress
        )
        return batches, {"explained_variance": float(explained_variance)}

    def update(
        self, batches: Sequence[RolloutBatch], progress: float, rows: Sequence[np.ndarray] | None = None
    ) -> Metrics:
        """One gradient step on the shards' batches, or on the given rows of each."""
        total = sum(map(len, rows or [batch.actions for batch in batches]))
        entropy_weight = self.settings.entropy * (1 - progress)

        def gradient(shard: int) -> tuple[np.ndarray, Metrics]:
            minibatch = batches[shard].take(rows[shard]) if rows else batches[shard]
            return self.loss_gradient(minibatch, entropy_weight, total)

        return self.gradient_step(gradient, range(len(batches)), progress)

    def loss_gradient(
        self, batch: RolloutBatch, entropy_weight: float, total: int
    ) -> tuple[np.ndarray, Metrics]:
        """The gradient, by the network's parameters, of the sum over the batch of

        (policy_loss + value_weight * (V(s) - return)^2 / 2 - entropy_weight * entropy) / total.
        """
        outputs, activations = self.net.forward(batch.inputs)
        policy, value_errors = Categorical(outputs[:-1]), outputs[-1] - batch.returns
        grad_log_prob, metrics = self.policy_loss(policy, batch)

        grad_outputs = np.empty_like(outputs)
        grad_outputs[:-1] = policy.backward(batch.actions, grad_log_prob, grad_entropy=-entropy_weight)
        grad_outputs[-1] = self.settings.value_weight * value_errors
        grad_outputs /= total
        metrics["value_loss"] = value_errors @ value_errors / (2 * len(value_errors))
        metrics["entropy"] = policy.entropy.mean()
        return self.net.backward(activations, grad_outputs), metrics

    def _policy_and_values(self, observations: np.ndarray) -> tuple[Categorical, np.ndarray]:
        outputs = self.net(self.input_scaling(observations))
        return Categorical(outputs[:-1]), outputs[-1]

    def _advantages(self, rollout: Rollout) -> np.ndarray:
        rewards, gamma, lam = (
            self.reward_scaling(rollout.rewards),
            self.settings.gamma,
            self.settings.gae_lambda,
        )
        return gae(rewards, rollout.values, rollout.next_values, rollout.dones, gamma, lam)
