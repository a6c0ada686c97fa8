"""Evolution strategies as in Salimans et al. (2017): mirrored pairs, centred ranks, Adam, weight decay."""

import numpy as np
from pydantic import Field

from ai.learners.base import Positive, Share
from ai.learners.parts.evolution import MAX_POP, Strategy, VectorSettings
from ai.learners.parts.fitness import centred_ranks
from ai.learners.parts.layout import Layout
from ai.learners.parts.optimisers import Adam, clip
from ai.policies.base import Policy
from ai.storage.state import State


class EsSettings(VectorSettings):
    pop: int = Field(64, ge=2, le=MAX_POP, multiple_of=2)
    """Candidates in a generation; even, as they come in mirrored pairs."""
    sigma: Positive = 0.45
    """Size of the perturbations."""
    lr: Positive = 0.12
    """Adam's starting rate, annealed to a tenth."""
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

    def start_from(self, policy: Policy) -> None:
        self.mean = self.layout.vector(policy).astype(np.float32)

    def centre(self) -> np.ndarray:
        return self.mean

    def ask(self) -> np.ndarray:
        self._noise = self.rng.standard_normal((self.settings.pop // 2, self.layout.size), np.float32)
        return self.mean + self.settings.sigma * np.vstack([self._noise, -self._noise])

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        plus, minus = centred_ranks(fitness).astype(np.float32).reshape(2, -1)
        gradient = (plus - minus) @ self._noise / (self.settings.pop * self.settings.sigma)
        lr = self.settings.lr * (1 - 0.9 * self.progress)
        self.mean *= 1 - lr * self.settings.weight_decay
        norm = clip(gradient)
        self.adam.descend(self.mean, -gradient, lr)
        return {"gradient_norm": norm, "weight_size": float(self.mean.std()), "lr": lr}
