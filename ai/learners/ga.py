"""A genetic algorithm on the weights of a network of fixed shape."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ai.learners.arena import Mirror
from ai.learners.base import Positive, Share
from ai.learners.parts.evolution import Strategy, VectorSettings, weight_unit
from ai.learners.parts.fitness import by_rank
from ai.learners.parts.layout import Layout
from ai.policies.base import Policy
from ai.storage.state import State


class GaSettings(VectorSettings):
    elites: int = Field(1, ge=0)
    """The best few are carried over unchanged, and scored again."""
    elite_threshold: float | None = None
    """If set, an elite is carried over only with a fitness above this."""
    selection: Literal["truncation", "softmax"] = "truncation"
    """Parents are drawn evenly from the best, or by a softmax of z-scored fitness."""
    survival: float = Field(0.3, gt=0, le=1)
    """For truncation: the share that breeds."""
    temperature: Positive = 0.5
    """For softmax: z-scores are divided by this."""
    parents: int = Field(4, ge=1, le=64)
    """Parents of each child."""
    crossover: Literal["average", "uniform", "weighted"] = "average"
    """A gene is the parents' mean, any parent's, or a parent's in proportion to its selection weight."""
    add_rate: Share = 1.0
    """Probability that a gene has N(0, add_sigma) added."""
    add_sigma: Positive = 0.3
    """Size of additive mutation, and of the first generation's genes."""
    anneal_to: Share = 1.0
    """The share of add_sigma and scale_sigma that is left at the end of the budget."""
    scale_rate: Share = 0.0
    """Probability that a gene is multiplied by e^N(0, scale_sigma)."""
    scale_sigma: Positive = 0.2
    """Size of multiplicative mutation."""
    boost: float = Field(1.0, ge=1, le=100)
    """Mutation is this many times larger while the best fitness is close to the mean."""
    boost_within: Share = 0.1
    """Close means within this share of the best fitness."""
    hold_maps_after: Share | None = None
    """If set: when the mean fitness falls by this share, keep the maps until it has recovered."""

    @model_validator(mode="after")
    def _check_elites(self) -> Self:
        if self.elites >= self.pop:
            raise ValueError(f"elites ({self.elites}) must be fewer than pop ({self.pop})")
        return self


class Ga(Strategy):
    """A genetic algorithm: selection, crossover and mutation of a network's weights."""

    Settings = GaSettings
    settings: GaSettings
    genomes: State[np.ndarray]  # (pop, genes)
    level: State[float]  # the last mean fitness that was not a fall
    keeps_maps: State[bool]

    def __init__(self, settings: GaSettings, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(settings, layout, rng)
        self.genomes = settings.add_sigma * self._normal(settings.pop)
        self.level = -np.inf

    @classmethod
    def defaults_from(cls, policy: Policy, mirror: Mirror | None) -> dict[str, Any]:
        return super().defaults_from(policy, mirror) | {"add_sigma": 0.05}

    def start_from(self, policy: Policy) -> None:
        """The first genome is the model, and the others are mutants of it."""
        genomes, vector = self.ask(), self.layout.vector(policy)
        self.unit = weight_unit(vector)
        genomes[0] = 0
        genomes[:] = vector + self.unit * genomes

    def ask(self) -> np.ndarray:
        return self.genomes

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        settings = self.settings
        elites = np.argsort(-fitness, kind="stable")[: settings.elites]
        if settings.elite_threshold is not None:
            elites = elites[fitness[elites] > settings.elite_threshold]
        is_close = fitness.max() - fitness.mean() <= settings.boost_within * abs(fitness.max())
        boost = settings.boost if is_close else 1.0
        children = self._cross(self.selection_weights(fitness), settings.pop - len(elites))
        children = self._mutate(children, boost * self.annealed(settings.anneal_to))
        self.genomes = np.vstack([self.genomes[elites], children])
        self._watch_for_a_fall(float(fitness.mean()))
        return {"elites": len(elites), "mutation_boost": boost, "maps_held": self.keeps_maps}

    def selection_weights(self, fitness: np.ndarray) -> np.ndarray:
        """Each genome's probability of being drawn as a parent."""
        if self.settings.selection == "softmax":
            weights = np.exp((fitness - fitness.max()) / ((fitness.std() or 1.0) * self.settings.temperature))
        else:
            breeders = max(round(self.settings.survival * len(fitness)), 1)
            weights = by_rank(fitness, (np.arange(len(fitness)) < breeders).astype(float))
        return weights / weights.sum()

    def _cross(self, weights: np.ndarray, count: int) -> np.ndarray:
        parents = self.rng.choice(len(weights), (self.settings.parents, count), p=weights)
        children = self.genomes[parents[0]]
        shares = weights[parents] if self.settings.crossover == "weighted" else np.ones(parents.shape)
        # Each further parent takes over its share of the total so far.
        for parent, share in zip(parents[1:], (shares / shares.cumsum(axis=0))[1:, :, None], strict=True):
            taken = share if self.settings.crossover == "average" else self.rng.random(children.shape) < share
            children = (children * (1 - taken) + self.genomes[parent] * taken).astype(np.float32)
        return children

    def _mutate(self, children: np.ndarray, size: float) -> np.ndarray:
        settings = self.settings
        if settings.scale_rate:
            children *= np.exp(size * settings.scale_sigma * self._normal(len(children), settings.scale_rate))
        return children + size * self.unit * settings.add_sigma * self._normal(
            len(children), settings.add_rate
        )

    def _normal(self, count: int, rate: float = 1.0) -> np.ndarray:
        """Standard normal numbers for a share `rate` of the genes, and 0 for the rest."""
        noise = self.rng.standard_normal((count, self.layout.size), np.float32)
        return noise if rate == 1 else noise * (self.rng.random(noise.shape, np.float32) < rate)

    def _watch_for_a_fall(self, mean: float) -> None:
        if self.settings.hold_maps_after is not None:
            self.keeps_maps = self.level - mean > self.settings.hold_maps_after * abs(self.level)
            self.level = self.level if self.keeps_maps else mean
