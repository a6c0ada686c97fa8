"""Advantage actor-critic (Mnih et al. 2016), in its synchronous form."""

import numpy as np
from pydantic import Field

from ai.learners.base import Positive
from ai.learners.parts.actor_critic import ActorCritic, ActorCriticSettings
from ai.learners.parts.gradient import Metrics, mean_metrics
from ai.learners.parts.rollout import RolloutBatch
from ai.policies.actions import Distribution

_ROLLOUTS = 16  # in an iteration, so that logging costs little beside them


class A2cSettings(ActorCriticSettings):
    lr: Positive = 0.002
    """Adam's starting rate, annealed to 0."""
    rollout: int = Field(16, ge=1, le=100_000)
    """Steps of each environment between updates."""
    entropy: float = Field(0.01, ge=0)
    """Starting weight of the entropy bonus, annealed to 0."""


class A2c(ActorCritic):
    """Advantage actor-critic: one policy-gradient step after each short rollout."""

    Settings = A2cSettings
    gym_defaults = {"steps": 800_000, "eval.every": 10}

    def learn(self, progress: float) -> Metrics:
        updates = []
        for _ in range(_ROLLOUTS):
            batches, metrics = self.collect()
            updates.append(self.update(batches, progress) | metrics)
        return mean_metrics(updates)

    def policy_loss(self, policy: Distribution, batch: RolloutBatch) -> tuple[np.ndarray, Metrics]:
        """loss = -A * log pi(a|s)."""
        loss = -batch.advantages * policy.log_prob(batch.actions)
        return -batch.advantages, {"policy_loss": loss.mean()}
