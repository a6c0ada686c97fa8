"""ERL's genome, and how it is passed on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ai.learners.arena import Mirror
from ai.learners.ga import Ga, GaSettings
from ai.learners.parts.layout import Layout
from ai.policies.base import Policy
from ai.storage.state import State

NEUTRAL_GENES = 64  # one would do as a control, but its rate is noisy
MEMORY = 50  # generations after which a change along a lineage has faded to 1/e


class Genome(Layout):
    """The action network's layout, followed by the evaluation network's genes and those that do nothing."""

    def __init__(self, inputs: int, actions: int, mirror: Mirror | None) -> None:
        super().__init__(inputs, actions, mirror=mirror)
        self._evaluation = Layout(inputs, 1, mirror=mirror and mirror._replace(actions=np.zeros(1, int)))
        # The evaluation's last gene, its bias, cancels in E(t) - E(t - 1), and so is a neutral one.
        first, neutral = self.size, self.size + self._evaluation.size - 1
        self.size = neutral + NEUTRAL_GENES
        self.parts = {
            "action": slice(0, first),
            "evaluation": slice(first, neutral),
            "neutral": slice(neutral, self.size),
        }

    def evaluators(self, genomes: np.ndarray) -> np.ndarray:
        """The evaluation networks: (count, inputs)."""
        return stacked(self._evaluation.networks(genomes[:, self.parts["evaluation"].start :]))[:, :-1, 0]

    def vector(self, policy: Policy) -> np.ndarray:
        genes = super().vector(policy)
        return np.pad(genes, (0, self.size - len(genes)))


def stacked(networks: Sequence[Any]) -> np.ndarray:
    """The weights of single-layer networks: (count, inputs + 1, outputs), with the biases last."""
    weights = np.array([network.parameters for network in networks])
    return weights.reshape(len(networks), -1, networks[0].actions)


class Lineages(Ga):
    """The genetic algorithm, keeping track of how far each gene has come along the lines that survive.

    A row of `genomes` holds the genes, and then the fading sum of the mutations that each has had in all
    its ancestors. Averaging parents passes on both alike, so a line that dies out takes its sums with it.
    """

    layout: Genome
    span: State[float]  # generations that the sums cover, counted as they have faded

    def __init__(self, settings: GaSettings, layout: Genome, rng: np.random.Generator) -> None:
        super().__init__(settings, layout, rng)
        self.genomes = np.hstack([self.genomes, np.zeros_like(self.genomes)])
        self.span = 0.0

    def ask(self) -> np.ndarray:
        return self.genomes[:, : self.layout.size]

    def rates(self, fitness: np.ndarray) -> dict[str, float]:
        """For each kind of gene, the mean squared change in a generation, over that of one mutation."""
        change = self.selection_weights(fitness) @ self.genomes[:, self.layout.size :]
        rates = (change / (self.unit * self.settings.add_sigma)) ** 2 / (self.span or np.nan)
        return {name: float(rates[part].mean()) for name, part in self.layout.parts.items()}

    def _mutate(self, children: np.ndarray, size: float) -> np.ndarray:
        genes, sums = np.hsplit(children, 2)
        mutants, kept = super()._mutate(genes, size), 1 - 1 / MEMORY
        self.span = kept**2 * self.span + 1
        return np.hstack([mutants, kept * sums + mutants - genes])
