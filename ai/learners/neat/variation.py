"""Crossover and mutation, for many genomes at once."""

import numpy as np

from ai.learners.neat.genomes import NO_NODE, Genomes

_STAYS_DISABLED = 0.75  # chance for a gene that either parent has disabled
_TRIES = 8  # pairs of nodes drawn in search of a link that a genome lacks


def cross(
    genomes: Genomes, fitter: np.ndarray, other: np.ndarray, averaging: float, rng: np.random.Generator
) -> None:
    """Replace the genomes by children of pairs of them. A genome paired with itself is copied.

    A child has the fitter parent's genes. Where both parents have one, it takes either's weight, or
    in a share `averaging` of the children, their mean.
    """
    present, weights, enabled = genomes.present[fitter], genomes.weights[fitter], genomes.enabled[fitter]
    matching = np.flatnonzero(present & genomes.present[other] & (fitter != other)[:, None])
    rows, columns = np.divmod(matching, max(present.shape[1], 1))
    mates = other[rows] * present.shape[1] + columns
    shares = np.where((rng.random(len(fitter)) < averaging)[rows], 0.5, rng.random(len(rows)) < 0.5)
    weights.ravel()[matching] = weights.take(matching) * (1 - shares) + genomes.weights.take(mates) * shares
    doubtful = matching[~(enabled.take(matching) & genomes.enabled.take(mates))]
    enabled.ravel()[doubtful] = rng.random(len(doubtful)) >= _STAYS_DISABLED
    genomes.present, genomes.weights, genomes.enabled = present, weights, enabled


def mutate_weights(
    genomes: Genomes,
    rows: np.ndarray,
    sigma: float,
    reset: float,
    fresh_sigma: float,
    rng: np.random.Generator,
) -> None:
    """Perturb every weight of these genomes; a share `reset` is drawn anew instead."""
    which, columns = genomes.present[rows].nonzero()
    cells, noise = (
        rows[which] * genomes.present.shape[1] + columns,
        rng.standard_normal(len(which), np.float32),
    )
    perturbed = genomes.weights.take(cells) + sigma * noise
    genomes.weights.put(cells, np.where(rng.random(len(which)) < reset, fresh_sigma * noise, perturbed))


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


def add_nodes(genomes: Genomes, rows: np.ndarray, rng: np.random.Generator) -> None:
    """Split one enabled link of each of these genomes. The same link gives the same node in all of them."""
    splittable = genomes.enabled[rows] & (genomes.links["source"] != genomes.inputs)  # not the bias's links
    rows, splittable = rows[splittable.any(axis=1)], splittable[splittable.any(axis=1)]
    if not len(rows):
        return
    columns = ((1 + rng.random(splittable.shape)) * splittable).argmax(axis=1)
    unsplit = np.unique(columns[genomes.links["split"][columns] == NO_NODE])
    low, high = (genomes.depths[genomes.links[end][unsplit]] for end in ("source", "target"))
    genomes.links["split"][unsplit] = genomes.new_nodes(
        low + (high - low) * rng.uniform(0.4, 0.6, len(unsplit))
    )
    links = genomes.links[columns]
    entries = genomes.find(links["source"], links["split"])
    depths = [genomes.depths[links[end]] for end in ("source", "split", "target")]
    is_new = (
        ((entries < 0) | ~genomes.present[rows, entries]) & (depths[0] < depths[1]) & (depths[1] < depths[2])
    )
    rows, columns, links = rows[is_new], columns[is_new], links[is_new]
    genomes.enabled[rows, columns] = False
    weights = np.append(np.ones(len(rows)), genomes.weights[rows, columns])
    sources, targets = np.append(links["source"], links["split"]), np.append(links["split"], links["target"])
    genomes.connect(np.tile(rows, 2), sources, targets, weights)


def remove_links(genomes: Genomes, rows: np.ndarray, rng: np.random.Generator) -> None:
    """Take one link from each of these genomes that has any."""
    if len(genomes.links):
        columns = ((1 + rng.random((len(rows), len(genomes.links)))) * genomes.present[rows]).argmax(axis=1)
        genomes.present[rows, columns] = genomes.enabled[rows, columns] = False
