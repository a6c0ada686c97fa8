"""Fitness: from a generation's episodes, (candidates, maps), to one number for each candidate."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from crossy.errors import InputError, unknown


def _normalised(values: np.ndarray) -> np.ndarray:
    """Each candidate's mean, from 0 for the generation's lowest to 1 for its highest."""
    means = values.mean(axis=1)
    return (means - means.min()) / (np.ptp(means) or 1.0)


FITNESSES: dict[str, Callable[[np.recarray], np.ndarray]] = {
    "return": lambda played: played.reward,
    "score": lambda played: played.score,
    "score_per_time": lambda played: played.score / played.time,
    "score_minus_time": lambda played: played.score - played.time,
    "clipped": lambda played: np.maximum(played.score - played.time, 0),
    "squared": lambda played: np.maximum(played.score**2 - played.time, 0),
    "normalised": lambda played: np.maximum(
        0.8 * _normalised(played.score) - 0.2 * _normalised(played.time), 0
    ),
}
WEIGHTED = "weighted"
_QUANTITIES = ("score", "time", "waiting")


class Weight(NamedTuple):
    generation: int  # the first that it holds for
    name: str
    value: float


def parse_weights(items: Sequence[str], ends: Sequence[str]) -> list[Weight]:
    """Read items such as `score:1` and `car@50:-20`, the latter in force from generation 50 on."""
    weights = []
    for item in items:
        match = re.fullmatch(
            r"(\w+)(?:@(\d+))?\s*:\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?)", item.strip()
        )
        if match is None:
            raise InputError(f"cannot read the fitness weight {item!r}; write score:1, or car@50:-20")
        if match[1] not in (*_QUANTITIES, *ends[1:]):
            raise unknown("fitness weight", match[1], [*_QUANTITIES, *ends[1:]])
        weights.append(Weight(int(match[2] or 0), match[1], float(match[3])))
    return sorted(weights, key=lambda weight: weight.generation)


def weighted(
    played: np.recarray, weights: Sequence[Weight], ends: Sequence[str], generation: int
) -> np.ndarray:
    in_force = {weight.name: weight.value for weight in weights if weight.generation <= generation}
    total = np.zeros(played.shape)
    for name, value in in_force.items():
        total += value * (played[name] if name in _QUANTITIES else played.end == ends.index(name))
    return total


def finite(fitness: np.ndarray) -> np.ndarray:
    """NaN and minus infinity go below every other value, and plus infinity above."""
    usable = fitness[np.isfinite(fitness)]
    low, high = (usable.min(), usable.max()) if len(usable) else (0.0, 0.0)
    margin = (high - low) * 0.01 or max(abs(low) * 0.01, 1.0)
    return np.nan_to_num(fitness, nan=low - margin, neginf=low - margin, posinf=high + margin)


def by_rank(fitness: np.ndarray, prizes: np.ndarray) -> np.ndarray:
    """Hand out `prizes`, the first to the fittest. Candidates that tie share theirs equally."""
    _, group, sizes = np.unique(-fitness, return_inverse=True, return_counts=True)
    return (np.add.reduceat(prizes, np.cumsum(sizes) - sizes) / sizes)[group]


def centred_ranks(fitness: np.ndarray) -> np.ndarray:
    """From -0.5 for the worst to 0.5 for the best."""
    return by_rank(fitness, np.linspace(0.5, -0.5, len(fitness)))
