"""Problems with published results, shared by `published.py` and the tests."""

from collections.abc import Callable

import numpy as np

from ai.learners.cmaes import CmaEs
from ai.learners.neat import Neat
from ai.learners.parts.layout import Layout
from ai.policies.base import Programs

XOR_INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32)
XOR_OUTPUTS = np.array([0, 1, 1, 0])
# As in Stanley and Miikkulainen (2002), down to `averaging`. The rest is not given there, and is ours.
XOR_SETTINGS = {
    "pop": 150,
    "distance_weights": (1, 1, 0.4),
    "threshold": 3.0,
    "add_node": 0.03,
    "add_link": 0.05,
    "activation": "sigmoid",
    "start_links": 1.0,
    "mutate_weights": 0.8,
    "reset_weight": 0.1,
    "crossover": 0.75,
    "interspecies": 0.001,
    "averaging": 0.4,
    "remove_link": 0.0,
    "species": 20,
    "survival": 0.2,
    "weight_sigma": 1.5,
    "new_weight_sigma": 2.5,
}


def solve_xor(seed: int, generations: int = 300, **changes: object) -> int | None:
    """The generation in which NEAT first gets all four cases right."""
    neat = Neat(Neat.Settings.parse(XOR_SETTINGS | changes), Layout(2, 1), np.random.default_rng(seed))
    for generation in range(1, generations + 1):
        programs, pop = Programs.pack(neat.ask()), neat.settings.pop
        sums = programs.values_of(np.arange(pop).repeat(4), np.tile(XOR_INPUTS, (pop, 1))).reshape(pop, 4)
        errors = abs(0.5 + 0.5 * np.tanh(4.9 / 2 * sums) - XOR_OUTPUTS)
        if (errors < 0.5).all(axis=1).any():
            return generation
        neat.tell((4 - errors.sum(axis=1)) ** 2)
    return None


def sphere(points: np.ndarray) -> np.ndarray:
    return (points**2).sum(axis=-1)


def ellipsoid(points: np.ndarray) -> np.ndarray:
    return points**2 @ np.logspace(0, 6, points.shape[-1])


def our_cmaes(dimensions: int, covariance: str, seed: int, pop: int | None = None) -> CmaEs:
    """From all ones with step size 1, and by default the textbook's population."""
    settings = {"pop": pop or 4 + int(3 * np.log(dimensions)), "sigma": 1.0, "covariance": covariance}
    strategy = CmaEs(CmaEs.Settings.parse(settings), Layout(dimensions - 1, 1), np.random.default_rng(seed))
    strategy.mean[:] = 1
    return strategy


def evaluations(generation: Callable[[], np.ndarray], limit: int = 200_000) -> int:
    """How many evaluations it takes until one is below 1e-9. `generation` runs one and returns its values."""
    count = 0
    while count < limit:
        values = generation()
        count += len(values)
        if min(values) < 1e-9:
            break
    return count


def our_generation(strategy: CmaEs, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    values = function(strategy.ask())
    strategy.tell(-values)
    return values
