"""One generation of NEAT: share fitness within species, breed, mutate, and sort into species again."""

from functools import partial

import numpy as np
from pydantic import Field

from ai.learners.base import Positive, Share
from ai.learners.neat import variation
from ai.learners.neat.genomes import Genomes, link_ends, link_keys
from ai.learners.neat.species import SPECIES, share_out, speciate, survivors
from ai.learners.parts.evolution import EvolutionSettings, Strategy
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
    add_node: Share = 0.01
    """Chance that a child has a link split by a new node."""
    remove_link: Share = 0.0
    """Chance that a child loses a link."""
    mutate_weights: Share = 1.0
    """Chance that a child's weights are perturbed."""
    weight_sigma: Positive = 0.2
    """Size of a perturbation."""
    reset_weight: Share = 0.0
    """Chance that a weight is drawn anew instead."""
    new_weight_sigma: Positive = 0.2
    """Size of a weight that is drawn anew."""
    crossover: Share = 1.0
    """Chance that a child has two parents."""
    averaging: Share = 1.0
    """Chance that crossover averages matching weights, rather than picking either."""
    interspecies: Share = 1.0
    """Chance that the second parent is one of the best of the whole population, of whatever species."""
    survival: float = Field(0.25, gt=0, le=1)
    """The share of a species that breeds."""
    species: int = Field(8, ge=1, le=1000)
    """The count of species that the threshold adapts toward."""
    threshold: Positive = 6.0
    """Starting distance within which genomes are of one species."""
    distance_weights: tuple[Positive, ...] = Field((1.0, 1.0, 20.0), min_length=3, max_length=3)
    """Of excess genes, disjoint genes and the mean weight difference; large beside the threshold's steps."""
    stagnation: int = Field(15, ge=1)
    """Generations without a new best after which a species goes; the best two always stay."""


class Neat(Strategy):
    """NEAT: evolves a network's nodes and links along with its weights, in species."""

    Settings = NeatSettings
    gym_defaults = Strategy.gym_defaults | {"pop": 64, "add_node": 0.03}
    settings: NeatSettings
    genomes: State[Genomes]
    species: State[np.ndarray]  # a SPECIES record for each that is alive
    labels: State[np.ndarray]  # each genome's place in `species`
    species_founded: State[int]
    threshold: State[float]

    def __init__(self, settings: NeatSettings, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(settings, layout, rng)
        pop = settings.pop
        columns = (layout.inputs + 1) * layout.actions + 30 * settings.add_node * pop
        check_memory(40 * pop * columns, f"a population of {pop:,}", "pop")
        self.genomes = Genomes(pop, layout.inputs, layout.actions, layout.mirror)
        sources, outputs = np.indices((layout.inputs + 1, layout.actions)).reshape(2, -1)
        targets = layout.inputs + 1 + outputs
        drawn = rng.random((pop, len(sources))) < settings.start_links
        rows, links = (drawn & self.genomes.is_gene(sources, targets)).nonzero()
        weights = rng.normal(0, settings.new_weight_sigma, len(rows))
        self.genomes.connect(rows, sources[links], targets[links], weights)
        self.threshold = settings.threshold
        self.species, self.species_founded = np.zeros(0, SPECIES), 0
        self.labels = np.zeros(pop, np.int64)
        self._speciate()

    def start_from(self, policy: Policy) -> None:
        graph, pop, inputs = _as_graph(policy), self.settings.pop, self.layout.inputs
        if self.layout.mirror is not None or (graph.hidden and graph.activation != self.settings.activation):
            raise InputError("symmetric and activation would change the model; leave them out with --init")
        self.genomes = genomes = Genomes(pop, inputs, graph.actions)
        hidden = genomes.new_nodes(np.linspace(0, 1, graph.hidden + 2)[1:-1])
        nodes = np.concatenate([np.arange(inputs + 1), hidden, inputs + 1 + np.arange(graph.actions)])
        keys, same = np.unique(link_keys(nodes[graph.sources], nodes[graph.targets]), return_inverse=True)
        links = (*link_ends(keys), np.bincount(same, graph.weights))
        genomes.connect(np.repeat(np.arange(pop), len(keys)), *(np.tile(part, pop) for part in links))
        self._mutate(np.arange(1, pop))
        self.species = self.species[:0]
        self._speciate()

    def ask(self) -> list[Policy]:
        return self.genomes.express(self.settings.activation)

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        metrics = self._metrics()
        ranked = np.lexsort((-fitness, self.labels))
        members = np.split(ranked, np.bincount(self.labels).cumsum()[:-1])  # of each species, best first
        stays = survivors(self.species, fitness[[group[0] for group in members]], self.settings.stagnation)
        self.species, members = (
            self.species[stays],
            [group for group, stay in zip(members, stays, strict=True) if stay],
        )
        # Sharing divides a genome's fitness by the size of its species, so a species claims its mean.
        counts = share_out(
            np.array([fitness[group].mean() for group in members]) - fitness.min(), len(fitness)
        )
        self._breed(members, np.asarray(counts), fitness)
        self._speciate()
        step = _THRESHOLD_STEP * np.sign(len(self.species) - self.settings.species)
        self.threshold = max(self.threshold + float(step), _THRESHOLD_FLOOR)
        return metrics

    def _breed(self, members: list[np.ndarray], counts: np.ndarray, fitness: np.ndarray) -> None:
        """Leave a representative of each species, followed by the next generation."""
        settings, rng, pop = self.settings, self.rng, len(fitness)
        sizes = np.array([len(group) for group in members])
        everyone, firsts = np.concatenate(members), sizes.cumsum() - sizes
        breeders = np.ceil(settings.survival * sizes)
        own = np.repeat(np.arange(len(members)), counts)
        one, two = everyone[firsts[own] + (rng.random((2, pop)) * breeders[own]).astype(int)]
        ranked = everyone[np.argsort(-fitness[everyone], kind="stable")]
        strangers = ranked[(rng.random(pop) * settings.survival * len(ranked)).astype(int)]
        two = np.where(rng.random(pop) < settings.interspecies, strangers, two)
        two = np.where(rng.random(pop) < settings.crossover, two, one)
        keeps_champion = ((sizes >= _CHAMPION_FROM) | (fitness[everyone[firsts]] == fitness.max())) & (
            counts > 1
        )
        champions = (counts.cumsum() - counts)[keeps_champion]
        one[champions] = two[champions] = everyone[firsts[keeps_champion]]
        fitter, other = np.where(fitness[one] >= fitness[two], [one, two], [two, one])
        representatives = everyone[firsts + (rng.random(len(sizes)) * sizes).astype(int)]
        pairs = np.append(representatives, fitter), np.append(representatives, other)
        variation.cross(self.genomes, *pairs, settings.averaging, rng)
        self._mutate(len(members) + np.delete(np.arange(pop), champions))

    def _mutate(self, rows: np.ndarray) -> None:
        settings, rng, genomes = self.settings, self.rng, self.genomes

        def some(rate: float) -> np.ndarray:
            return np.repeat(rows, (rate + rng.random(len(rows))).astype(int))

        sizes = settings.weight_sigma, settings.reset_weight, settings.new_weight_sigma
        variation.mutate_weights(genomes, some(settings.mutate_weights), *sizes, rng)
        variation.remove_links(genomes, some(settings.remove_link), rng)
        variation.add_nodes(genomes, some(settings.add_node), rng)
        variation.add_links(genomes, some(settings.add_link), settings.new_weight_sigma, rng)

    def _speciate(self) -> None:
        """Sort the genomes that follow the representatives into species, and drop the representatives."""
        known, distances = (
            len(self.species),
            partial(self.genomes.distances, factors=self.settings.distance_weights),
        )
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
            "links_mean": np.count_nonzero(genomes.enabled) / len(self.labels),
            "nodes_mean": np.count_nonzero(genomes.hidden_nodes(genomes.enabled)[1]) / len(self.labels),
        }
        largest = np.argsort(-sizes, kind="stable")
        for rank in range(LISTED_SPECIES):
            listed = (
                (self.species["id"][largest[rank]], sizes[largest[rank]])
                if rank < len(sizes)
                else (np.nan,) * 2
            )
            metrics[f"species_id/{rank + 1}"], metrics[f"species_size/{rank + 1}"] = listed
        return metrics


def _as_graph(policy: Policy) -> Graph:
    if isinstance(policy, Graph):
        return policy
    if not isinstance(policy, Network) or policy.hidden:
        raise InputError("neat starts from its own graphs or from linear policies; give --init one of those")
    targets, sources = np.indices((policy.actions, policy.inputs + 1)).reshape(2, -1)
    return Graph(
        policy.inputs, policy.actions, 0, sources, policy.inputs + 1 + targets, policy.layers()[0].T.ravel()
    )
