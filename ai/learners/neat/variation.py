"""Crossover and mutation, for many genomes at once."""

import numpy as np

from ai.learners.neat.genomes import NO_NODE, Genomes

_TRIES = 8  # pairs of nodes drawn in search of a link that a genome lacks


def cross(
    genomes: Genomes, fitter: np.ndarray, other: np.ndarray, averaging: float, rng: np.random.Generator
) -> None:
    """Replace the genomes by children of pairs of them. A genome paired with itself is copied.

    A child has the fitter parent's genes. Where both parents have one, it takes either's weight, or
    in a share `averaging` of the children, their mean.
    """
    present, weights = genomes.present[fitter], genomes.weights[fitter]
    averages = rng.random((len(fitter), 1)) < averaging
    from_other = np.where(averages, np.float32(0.5), rng.random(weights.shape, np.float32) < 0.5)
    from_other *= genomes.present[other]
    genomes.present, genomes.weights = present, weights + from_other * (genomes.weights[other] - weights)


def mutate_weights(
    genomes: Genomes,
    rows: np.ndarray,
    sigma: float,
    reset: float,
    fresh_sigma: float,
    rng: np.random.Generator,
) -> None:
    """Perturb every weight of these genomes; a share `reset` is drawn anew instead."""
    weights = genomes.weights[rows]  # those of absent genes are never read
    noise = rng.standard_normal(weights.shape, np.float32)
    weights += sigma * noise
    if reset:
        weights = np.where(rng.random(weights.shape) < reset, fresh_sigma * noise, weights)
    genomes.weights[rows] = weights


def add_links(genomes: Genomes, rows: np.ndarray, sigma: float, rng: np.random.Generator) -> None:
    """Give each of these genomes, which may repeat, one link that it lacks, if one is found."""
    nodes, owned = genomes.hidden_nodes(genomes.present[rows])
    counts = owned.sum(axis=1, keepdims=True)
    listed, firsts = np.append(nodes[owned.nonzero()[1]], 0), counts.cumsum()[:, None] - counts

    def draw(first_fixed: int, fixed: int) -> np.ndarray:
        picks = (rng.random((len(rows), _TRIES)) * (fixed + counts)).astype(np.int64)
        return np.where(picks < fixed, first_fixed + picks, listed[firsts + np.maximum(picks - fixed, 0)])

    sources, targets = draw(0, genomes.inputs + 1), draw(genomes.inputs + 1, genomes.outputs)
    columns = genomes.find(sources, targets)
    usable = (genomes.depths[sources] < genomes.depths[targets]) & genomes.is_gene(sources, targets)
    which, tries = (columns >= 0).nonzero()
    usable[which, tries] &= ~genomes.present[rows[which], columns[which, tries]]
    found = np.flatnonzero(usable.any(axis=1))
    first = (found, usable[found].argmax(axis=1))
    genomes.connect(rows[found], sources[first], targets[first], rng.normal(0, sigma, len(found)))


def add_nodes(genomes: Genomes, rows: np.ndarray, sigma: float, rng: np.random.Generator) -> None:
    """Give each of these genomes a node beside one of its links. The same link gives the same node in all.

    The link stays, and the node's way out to the link's target has the weight 0, so the network computes
    what it did. The node reads the link's source, the bias and one other input: with a single input, it
    could add little to the link beside it.
    """
    bias = genomes.inputs
    rows, columns = _pick_links(rows, genomes.present[rows] & (genomes.links["source"] != bias), rng)
    first_time = np.unique(columns[genomes.links["node"][columns] == NO_NODE])
    low, high = (genomes.depths[genomes.links[end][first_time]] for end in ("source", "target"))
    genomes.links["node"][first_time] = genomes.new_nodes(
        low + (high - low) * rng.uniform(0.4, 0.6, len(low))
    )
    sources, nodes, targets = (genomes.links[name][columns] for name in ("source", "node", "target"))
    hidden, has_hidden = genomes.hidden_nodes(genomes.present[rows])
    is_new = ~(has_hidden & (hidden == nodes[:, None])).any(axis=1)
    depths = genomes.depths  # after some fifty halvings, no float lies between two depths
    grows = is_new & (depths[sources] < depths[nodes]) & (depths[nodes] < depths[targets])
    rows, sources, nodes, targets = rows[grows], sources[grows], nodes[grows], targets[grows]
    others = (sources + rng.integers(1, max(bias, 2), len(rows))) % bias
    for way_in in (sources, np.full(len(rows), bias), others):
        genomes.connect(rows, way_in, nodes, rng.normal(0, sigma, len(rows)))
    genomes.connect(rows, nodes, targets, np.zeros(len(rows)))


def remove_links(genomes: Genomes, rows: np.ndarray, rng: np.random.Generator) -> None:
    """Take one link from each of these genomes, and with it any node that then leads nowhere."""
    rows, columns = _pick_links(rows, genomes.present[rows], rng)
    genomes.present[rows, columns] = False
    sources, targets = genomes.links["source"], genomes.links["target"]
    for row in rows[sources[columns] >= genomes.first_hidden]:
        own = genomes.present[row]
        while (dead_ends := own & (targets >= genomes.first_hidden) & ~np.isin(targets, sources[own])).any():
            own[dead_ends] = False


def limit_links(genomes: Genomes, limit: int, rng: np.random.Generator) -> None:
    """Remove links until no genome's graph has more than `limit`."""
    links_a_gene = genomes.links_a_gene()
    while len(over := np.flatnonzero(genomes.present @ links_a_gene > limit)):
        remove_links(genomes, over, rng)


def _pick_links(
    rows: np.ndarray, allowed: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have an `allowed` link, and the column of one such link for each, at random."""
    has_any = allowed.any(axis=1)
    if not has_any.any():
        return rows[:0], rows[:0]
    return rows[has_any], np.where(allowed, rng.random(allowed.shape), -1).argmax(axis=1)[has_any]
