"""Proximal policy optimisation (Schulman et al. 2017), with the clipped objective."""

import numpy as np
from pydantic import Field

from ai.learners.base import Positive
from ai.learners.parts.actor_critic import ActorCritic, ActorCriticSettings


class PpoSettings(ActorCriticSettings):
    epochs: int = Field(1, ge=1, le=1000)
    """Passes over each rollout."""
    batch: int = Field(2048, ge=1)
    """Samples in a gradient step."""
    clip: Positive = 0.2
    """An action's chance gains nothing from changing by more than this share."""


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

    def iterate(self, progress: float) -> dict[str, float]:
        return self.round(progress)

    def learn(self, progress: float) -> np.ndarray:
        settings, figures = self.settings, []
        sizes = [len(actor.samples.actions) for actor in self.actors]
        batches = min(-(-sum(sizes) // settings.batch), min(sizes))  # of near-equal size, so none is tiny
        for _ in range(settings.epochs):
            splits = [np.array_split(self.rng.permutation(size), batches) for size in sizes]
            for rows in zip(*splits, strict=True):
                parts = [(actor.samples, own) for actor, own in zip(self.actors, rows, strict=True)]
                figures.append(self.update(parts, settings.clip, progress))
        return np.mean(figures, axis=0)
