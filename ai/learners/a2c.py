"""Advantage actor-critic (Mnih et al. 2016), in its synchronous form."""

import numpy as np
from pydantic import Field

from ai.learners.parts.actor_critic import ActorCritic, ActorCriticSettings

_ROUNDS = 16  # in an iteration, so that logging costs little beside them


class A2cSettings(ActorCriticSettings):
    rollout: int = Field(4, ge=1, le=100_000)
    """Steps of each environment between updates."""


class A2c(ActorCritic):
    """Advantage actor-critic: one policy-gradient step after each short rollout."""

    Settings = A2cSettings
    gym_defaults = ActorCritic.gym_defaults | {"steps": 500_000, "rollout": 8, "lr": 0.001}

    def iterate(self, progress: float) -> dict[str, float]:
        rounds = [self.round(progress) for _ in range(_ROUNDS)]
        names = [name for name in rounds[0] if name not in ("kl", "clip_fraction")]  # 0 with one step
        return {name: sum(figures[name] for figures in rounds) / _ROUNDS for name in names}

    def learn(self, progress: float) -> np.ndarray:
        return self.update([(actor.samples, None) for actor in self.actors], None, progress)
