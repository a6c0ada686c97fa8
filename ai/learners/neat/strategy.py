"""One generation of NEAT: share fitness within species, breed, mutate, and sort into species again."""

from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from ai.learners.arena import Mirror
from ai.learners.base import Positive, Share
from ai.learners.neat import variation
from ai.learners.neat.genomes import Genomes
from ai.learners.neat.species import SPECIES, share_out, speciate, survivors
from ai.learners.parts.evolution import EvolutionSettings, Strategy, weight_unit
from ai.learners.parts.layout import Layout
from ai.memory import check_memory
from ai.policies.base import Policy
from ai.policies.graph import Graph
from ai.policies.network import Network
from ai.storage.state import State
from crossy.errors import InputError

MAX_POP = 10_000
_THRESHOLD_STEP, _THRESHOLD_FLOOR = 0.3, 0.5
_CHAMPION_FROM = 5  # members; a species of this size keeps its best genome unchanged
LISTED_SPECIES = 16  # the log has the id and size of the largest


class NeatSettings(EvolutionSettings):
    pop: int = Field(64, ge=2, le=MAX_POP)
    """Genomes in a generation."""
    start_links: Share = 1.0
    """The share of the links from inputs to outputs that a first genome has."""
    add_link: float = Field(0.1, ge=0, le=100)
    """New links for each child, on average."""
    add_node: Share = 0.03
    """Probability that a child gets a new node."""
    remove_link: Share = 0.0
    """Probability that a child loses a link."""
    max_links: int | None = Field(None, ge=1)
    """If set, a child with more links than this, mirror images included, loses some at random."""
    mutate_weights: Share = 1.0
    """Probability that a child's weights are perturbed."""
    weight_sigma: Positive = 0.2
    """Size of a perturbation."""
    anneal_to: Share = 1.0
    """The share of weight_sigma and new_weight_sigma that is left at the end of the budget."""
    reset_weight: Share = 0.0
    """Probability that a weight is drawn anew instead."""
    new_weight_sigma: Positive = 0.2
    """Size of a weight that is drawn anew."""
    crossover: Share = 1.0
    """Probability that a child has two parents."""
    averaging: Share = 1.0
    """Probability that crossover averages matching weights, rather than picking either."""
    interspecies: Share = 0.25
    """Probability that the second parent is one of the best of all, of whatever species."""
    survival: float = Field(0.25, gt=0, le=1)
    """The share of a species that breeds."""
    species: int = Field(4, ge=1, le=1000)
    """The count of species that the threshold adapts toward."""
    threshold: Positive = 3.0
    """Starting distance within which genomes are of one species."""
    distance_weights: tuple[Positive, ...] = Field((1.0, 1.0, 0.4), min_length=3, max_length=3)
    """Of excess genes, disjoint genes and the mean weight difference."""
    stagnation: int = Field(15, ge=1)
    """Generations without a new best after which a species goes; the best two always stay."""


class Neat(Strategy):
    """NEAT: evolves a network's nodes and links along with its weights, in species."""

    Settings = NeatSettings
    gym_defaults = Strategy.gym_defaults | {"pop": 64}
    settings: NeatSettings
    genomes: State[Genomes]
    species: State[np.ndarray]  # a SPECIES record for each that is alive
    labels: State[np.ndarray]  # each genome's place in `species`
    species_founded: State[int]
    threshold: State[float]

    def __init__(self, settings: NeatSettings, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(settings, layout, rng)
        pop = settings.pop
        self.is_dense = settings.start_links == 1 and not settings.remove_link and not settings.max_links
        columns = (layout.inputs + 1) * layout.actions + 30 * settings.add_node * pop
        check_memory(40 * pop * columns, f"a population of {pop:,}", "pop")
        self.genomes = Genomes(pop, layout.inputs, layout.actions, layout.mirror)
        sources, outputs = np.indices((layout.inputs + 1, layout.actions)).reshape(2, -1)
        targets = layout.inputs + 1 + outputs
        drawn = rng.random((pop, len(sources))) < settings.start_links
        rows, links = (drawn & self.genomes.is_gene(sources, targets)).nonzero()
        weights = rng.normal(0, settings.new_weight_sigma, len(rows))
        self.genomes.connect(rows, sources[links], targets[links], weights)
        if settings.max_links is not None:
            variation.limit_links(self.genomes, settings.max_links, rng)
        self.threshold = settings.threshold
        self.species, self.species_founded = np.zeros(0, SPECIES), 0
        self.labels = np.zeros(pop, np.int64)
        self._speciate()

    @classmethod
    def defaults_from(cls, policy: Policy, mirror: Mirror | None) -> dict[str, Any]:
        graph = _as_graph(policy)
        own: dict[str, Any] = {"weight_sigma": 0.03, "new_weight_sigma": 0.03}
        own["symmetric"] = mirror is not None and _is_symmetric(graph, mirror)
        if (filled := np.mean(graph.input_weights()[:, graph.hidden :] != 0)) < 0.5:
            own["start_links"] = float(filled)  # a sparse graph stays sparse
        return super().defaults_from(policy, mirror) | own

    def start_from(self, policy: Policy) -> None:
        graph, mirror = _as_graph(policy), self.layout.mirror
        other_activation = graph.hidden and graph.activation != self.settings.activation
        if other_activation or (mirror is not None and not _is_symmetric(graph, mirror)):
            raise InputError("symmetric and activation would change the model; leave them out with --init")
        self.genomes = Genomes.copies_of(graph, self.settings.pop, mirror)
        self.unit = weight_unit(graph.weights)
        self._mutate(np.arange(1, self.settings.pop))
        self.species = self.species[:0]
        self._speciate()

    def ask(self) -> list[Graph]:
        return self.genomes.express(self.settings.activation)

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        """One generation."""
        metrics = self._metrics()
        members = self._drop_stagnant_species(fitness)
        # Fitness sharing divides each genome's fitness by the size of its species. The sum of that over a
        # species is its mean fitness, and it gets offspring in proportion, counted from the lowest fitness.
        means = np.array([fitness[group].mean() for group in members])
        offspring = share_out(means - fitness.min(), len(fitness))
        fitter, other, is_champion = self._choose_parents(members, offspring, fitness)
        # One old member of each species stays in the first rows, as its representative, until `_speciate`.
        kept = np.array([self.rng.choice(group) for group in members])
        parents = np.append(kept, fitter), np.append(kept, other)
        variation.cross(self.genomes, *parents, self.settings.averaging, self.rng)
        self._mutate(len(kept) + np.flatnonzero(~is_champion))
        self._speciate()
        step = _THRESHOLD_STEP * np.sign(len(self.species) - self.settings.species)
        self.threshold = max(self.threshold + float(step), _THRESHOLD_FLOOR)
        return metrics

    def _drop_stagnant_species(self, fitness: np.ndarray) -> list[np.ndarray]:
        """Return the members of each species that goes on, best first."""
        ranking = np.argsort(-fitness, kind="stable")
        members = [ranking[self.labels[ranking] == label] for label in range(len(self.species))]
        stays = survivors(self.species, fitness[[group[0] for group in members]], self.settings.stagnation)
        self.species = self.species[stays]
        return [members[label] for label in np.flatnonzero(stays)]

    def _choose_parents(
        self, members: list[np.ndarray], offspring: np.ndarray, fitness: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each child: its fitter parent, its other parent, and whether it is a champion's plain copy."""
        settings, rng, pop = self.settings, self.rng, len(fitness)

        def breeders(ranked: np.ndarray) -> np.ndarray:
            return ranked[: int(np.ceil(settings.survival * len(ranked)))]

        pairs = [
            rng.choice(breeders(group), (2, count)) for group, count in zip(members, offspring, strict=True)
        ]
        one, two = np.hstack(pairs)
        everyone = np.concatenate(members)
        strangers = rng.choice(breeders(everyone[np.argsort(-fitness[everyone], kind="stable")]), pop)
        two = np.where(rng.random(pop) < settings.interspecies, strangers, two)
        two = np.where(rng.random(pop) < settings.crossover, two, one)
        is_champion = np.zeros(pop, bool)
        for group, count, first_child in zip(members, offspring, offspring.cumsum() - offspring, strict=True):
            if count > 1 and (len(group) >= _CHAMPION_FROM or fitness[group[0]] == fitness.max()):
                one[first_child] = two[first_child] = group[0]
                is_champion[first_child] = True
        fitter, other = np.where(fitness[one] >= fitness[two], [one, two], [two, one])
        return fitter, other, is_champion

    def _mutate(self, rows: np.ndarray) -> None:
        settings, rng, genomes = self.settings, self.rng, self.genomes
        scale = self.unit * self.annealed(settings.anneal_to)
        sigma, new_sigma = scale * settings.weight_sigma, scale * settings.new_weight_sigma

        def some(rate: float) -> np.ndarray:
            """Each row, `rate` times on average."""
            return np.repeat(rows, (rate + rng.random(len(rows))).astype(int))

        variation.mutate_weights(
            genomes, some(settings.mutate_weights), sigma, settings.reset_weight, new_sigma, rng
        )
        if len(chosen := some(settings.remove_link)):
            variation.remove_links(genomes, chosen, rng)
        if len(chosen := some(settings.add_node)):
            variation.add_nodes(genomes, chosen, new_sigma, rng)
        if len(chosen := some(settings.add_link)):
            variation.add_links(genomes, chosen, new_sigma, rng)
        if settings.max_links is not None:
            variation.limit_links(genomes, settings.max_links, rng)

    def _speciate(self) -> None:
        """Sort the genomes that follow the representatives into species, and drop the representatives."""
        known = len(self.species)
        distances = partial(self.genomes.distances, factors=self.settings.distance_weights)
        labels = speciate(distances, known, self.settings.pop, self.threshold)
        founded = np.zeros(max(labels.max() + 1 - known, 0), SPECIES)
        founded["id"], founded["best"] = self.species_founded + 1 + np.arange(len(founded)), -np.inf
        self.species_founded += len(founded)
        alive, self.labels = np.unique(labels, return_inverse=True)
        self.species = np.concatenate([self.species, founded])[alive]
        self.genomes.keep(slice(known, None))

    def _metrics(self) -> dict[str, float]:
        genomes, sizes = self.genomes, np.bincount(self.labels)
        sample = np.arange(1, len(self.labels), max(len(self.labels) // 32, 1))
        metrics = {
            "species": len(sizes),
            "threshold": self.threshold,
            "diversity": genomes.distances(0, sample, self.settings.distance_weights).mean(),
        }
        largest = np.argsort(-sizes, kind="stable")
        listed = zip(self.species["id"][largest], sizes[largest], strict=True)
        for rank in range(1, LISTED_SPECIES + 1):
            metrics[f"species_id/{rank}"], metrics[f"species_size/{rank}"] = next(listed, (np.nan, np.nan))
        return metrics


def _is_symmetric(graph: Graph, mirror: Mirror) -> bool:
    """Whether genomes with tied weights can hold this graph."""
    [tied] = Genomes.copies_of(graph, 1, mirror).express(graph.activation)
    probes = np.random.default_rng(0).normal(size=(16, graph.inputs))
    values = graph.values(probes)
    return np.allclose(tied.values(probes), values, atol=1e-4 * abs(values).max())


def _as_graph(policy: Policy) -> Graph:
    if isinstance(policy, Graph):
        return policy
    if not isinstance(policy, Network) or policy.hidden:
        raise InputError("neat starts from its own graphs or from linear policies; give --init one of those")
    targets, sources = np.indices((policy.actions, policy.inputs + 1)).reshape(2, -1)
    return Graph(
        policy.inputs, policy.actions, 0, sources, policy.inputs + 1 + targets, policy.layers()[0].T.ravel()
    )
