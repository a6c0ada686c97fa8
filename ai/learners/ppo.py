"""Proximal policy optimisation (Schulman et al. 2017), with the clipped objective."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field

from ai.learners.base import Positive
from ai.learners.parts.actor_critic import ActorCritic, ActorCriticSettings
from ai.learners.parts.gradient import Metrics, mean_metrics
from ai.learners.parts.rollout import RolloutBatch
from ai.policies.actions import Categorical


class PpoSettings(ActorCriticSettings):
    epochs: int = Field(1, ge=1, le=1000)
    """Passes over each rollout."""
    batch: int = Field(2048, ge=1)
    """Samples in a gradient step."""
    clip: Positive = 0.2
    """An action's probability gains nothing from changing by more than this share."""


class Ppo(ActorCritic):
    """Proximal policy optimisation: several clipped policy-gradient passes over each rollout."""

    Settings = PpoSettings
    gym_defaults = ActorCritic.gym_defaults | {
        "steps": 400_000,
        "rollout": 128,
        "batch": 256,
        "epochs": 8,
        "lr": 0.001,
    }

    settings: PpoSettings

    def iterate(self, progress: float) -> Metrics:
        batches, metrics = self.collect(progress)
        updates = [
            self.update(batches, progress, rows)
            for _ in range(self.settings.epochs)
            for rows in self._minibatches(batches)
        ]
        return mean_metrics(updates) | metrics

    def policy_loss(self, policy: Categorical, batch: RolloutBatch) -> tuple[np.ndarray, Metrics]:
        """loss = -min(ratio * A, clip(ratio, 1 - clip, 1 + clip) * A), with ratio = pi(a|s) / pi_old(a|s).

        As d ratio / d log pi = ratio, the derivative is -ratio * A, or 0 where the clipped term is the lower.
        """
        clip = self.settings.clip
        ratio = policy.prob(batch.actions) / batch.probs
        unclipped = ratio * batch.advantages
        clipped = ratio.clip(1 - clip, 1 + clip) * batch.advantages
        grad_log_prob = -unclipped * (unclipped <= clipped)
        return grad_log_prob, {
            "policy_loss": -np.minimum(unclipped, clipped).mean(),
            "kl": (ratio - 1 - np.log(ratio)).mean(),
            "clip_fraction": np.count_nonzero(abs(ratio - 1) > clip) / len(ratio),
        }

    def _minibatches(self, batches: Sequence[RolloutBatch]) -> Iterator[Sequence[np.ndarray]]:
        """Shuffle, and give each minibatch's rows in every shard. Sizes are near equal, so none is tiny."""
        sizes = [len(batch.actions) for batch in batches]
        count = min(math.ceil(sum(sizes) / self.settings.batch), min(sizes))
        return zip(*(np.array_split(self.rng.permutation(size), count) for size in sizes), strict=True)
