"""Species: who belongs to which, which have stagnated, and how many offspring each gets."""

from collections.abc import Callable

import numpy as np

SPECIES = np.dtype([("id", "i8"), ("best", "f8"), ("stagnant", "i8")])  # generations without a new best
ALWAYS_STAY = 2
MAX_SHARE = 0.4


def speciate(
    distances: Callable[[int, np.ndarray], np.ndarray], known: int, count: int, threshold: float
) -> np.ndarray:
    """The species of `count` genomes, which follow one representative of each of `known` species.

    A genome joins the first species within `threshold`, or else founds the next one.
    """
    labels, homeless, species = np.empty(count, np.int64), known + np.arange(count), 0
    while len(homeless):
        near = distances(species if species < known else homeless[0], homeless) < threshold
        labels[homeless[near] - known] = species
        homeless, species = homeless[~near], species + 1
    return labels


def survivors(species: np.ndarray, bests: np.ndarray, patience: int) -> np.ndarray:
    """Note each species' best fitness of this generation, and return which species go on."""
    improved = bests > species["best"]
    species["best"] = np.maximum(species["best"], bests)
    species["stagnant"] = np.where(improved, 0, species["stagnant"] + 1)
    stays = species["stagnant"] < patience
    stays[np.argsort(-bests, kind="stable")[:ALWAYS_STAY]] = True
    return stays


def share_out(claims: np.ndarray, total: int) -> np.ndarray:
    """Offspring by largest remainder: at least one each, and at most 40% where there are enough species."""
    cap = int(MAX_SHARE * total)
    cap = cap if cap * len(claims) >= total else total
    claims = claims / claims.max() + 1e-9 if claims.max() > 0 else np.ones(len(claims))
    # The quotas are the claims times one factor, kept within the bounds. Their sum is piecewise linear in it.
    bends = np.sort(np.append(1 / claims, cap / claims))
    factor = np.interp(total, np.clip(bends[:, None] * claims, 1, cap).sum(axis=1), bends)
    quotas = np.clip(factor * claims, 1, cap)
    counts = np.floor(quotas + 1e-6).astype(np.int64)
    counts[np.argsort(counts - quotas, kind="stable")[: total - counts.sum()]] += 1
    return counts
