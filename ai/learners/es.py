"""Evolution strategies as in Salimans et al. (2017): mirrored pairs, centred ranks, Adam, weight decay."""

from typing import Any

import numpy as np
from pydantic import Field

from ai.learners.arena import Mirror
from ai.learners.base import Positive, Share
from ai.learners.parts.evolution import MAX_POP, Strategy, VectorSettings, weight_unit
from ai.learners.parts.fitness import centred_ranks
from ai.learners.parts.layout import Layout
from ai.learners.parts.noise import standard_normal
from ai.learners.parts.optimisers import Adam, clip
from ai.policies.base import Policy
from ai.storage.state import State


class EsSettings(VectorSettings):
    pop: int = Field(64, ge=2, le=MAX_POP, multiple_of=2)
    """Candidates in a generation; even, as they come in mirrored pairs."""
    sigma: Positive = 0.45
    """Size of the perturbations."""
    lr: Positive = 0.12
    """Adam's starting rate."""
    anneal_to: Share = 0.1
    """The share of lr that is left at the end of the budget."""
    weight_decay: Share = 0.1
    """Each step shrinks the weights by this times the rate."""


class Es(Strategy):
    """Evolution strategies: follows a gradient estimated from mirrored perturbations."""

    Settings = EsSettings
    settings: EsSettings
    mean: State[np.ndarray]
    adam: State[Adam]

    def __init__(self, settings: EsSettings, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(settings, layout, rng)
        self.mean = np.zeros(layout.size, np.float32)
        self.adam = Adam(layout.size)

    @classmethod
    def defaults_from(cls, policy: Policy, mirror: Mirror | None) -> dict[str, Any]:
        return super().defaults_from(policy, mirror) | {"sigma": 0.1, "lr": 0.01, "weight_decay": 0}

    def start_from(self, policy: Policy) -> None:
        self.mean = self.layout.vector(policy).astype(np.float32)
        self.unit = weight_unit(self.mean)

    def centre(self) -> np.ndarray:
        return self.mean

    def ask(self) -> np.ndarray:
        pairs = self.settings.pop // 2
        self._noise = standard_normal(self.rng, pairs, self.layout.size)
        points = np.empty((2, *self._noise.shape), np.float32)
        steps = np.multiply(self._noise, self.unit * self.settings.sigma, out=points[1])
        np.add(self.mean, steps, out=points[0])
        np.subtract(self.mean, steps, out=points[1])
        return points.reshape(2 * pairs, -1)

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        plus, minus = centred_ranks(fitness).astype(np.float32).reshape(2, -1)
        gradient = (plus - minus) @ self._noise / (self.settings.pop * self.settings.sigma)
        lr = self.settings.lr * self.annealed(self.settings.anneal_to)
        self.mean *= 1 - lr * self.settings.weight_decay
        norm = clip(gradient)
        self.adam.descend(self.mean, -gradient, self.unit * lr)
        return {"gradient_norm": norm, "weight_size": float(self.mean.std()), "lr": lr}
