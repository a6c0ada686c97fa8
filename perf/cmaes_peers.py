"""CMA-ES beside the packages `cma` and `cmaes`, on one core: pip install cma cmaes"""

import time
from collections.abc import Callable

import cma
import cmaes
import numpy as np
from problems import ellipsoid, evaluations, our_cmaes, our_generation, sphere
from threadpoolctl import threadpool_limits
from timing import show

Function = Callable[[np.ndarray], np.ndarray]
Generation = Callable[[], np.ndarray]


def ours(function: Function, dimensions: int, covariance: str, seed: int, pop: int | None) -> Generation:
    strategy = our_cmaes(dimensions, covariance, seed, pop)
    return lambda: our_generation(strategy, function)


def with_cma(function: Function, dimensions: int, covariance: str, seed: int, pop: int | None) -> Generation:
    options = {"seed": seed + 1, "verbose": -9, "CMA_diagonal": covariance == "diagonal"}
    strategy = cma.CMAEvolutionStrategy(np.ones(dimensions), 1.0, options | ({"popsize": pop} if pop else {}))

    def generation() -> np.ndarray:
        points = strategy.ask()
        values = function(np.array(points))
        strategy.tell(points, values.tolist())
        return values

    return generation


def with_cmaes(
    function: Function, dimensions: int, covariance: str, seed: int, pop: int | None
) -> Generation:
    kind = cmaes.SepCMA if covariance == "diagonal" else cmaes.CMA
    strategy = kind(np.ones(dimensions), 1.0, seed=seed, population_size=pop)

    def generation() -> np.ndarray:
        points = [strategy.ask() for _ in range(strategy.population_size)]
        values = function(np.array(points))
        strategy.tell(list(zip(points, values, strict=True)))
        return values

    return generation


def milliseconds(generation: Generation) -> float:
    """The mean of at least 60 generations, so as to include the occasional decompositions."""
    count, started = 0, time.perf_counter()
    while count < 60 or time.perf_counter() - started < 0.5:
        generation()
        count += 1
    return (time.perf_counter() - started) / count * 1000


def main() -> None:
    makers = (ours, with_cma, with_cmaes)
    for function, dimensions, covariance in (
        (ellipsoid, 20, "diagonal"),
        (sphere, 40, "full"),
        (ellipsoid, 40, "full"),
    ):
        counts = [
            np.mean([evaluations(make(function, dimensions, covariance, seed, None)) for seed in range(3)])
            for make in makers
        ]
        what = f"evaluations, {dimensions}-D {function.__name__}, {covariance}: ours, cma, cmaes"
        show(what, ", ".join(f"{count:,.0f}" for count in counts))
    for dimensions, covariance in ((100, "full"), (400, "full"), (4000, "diagonal")):
        times = [milliseconds(make(sphere, dimensions, covariance, 0, 64)) for make in makers]
        figures = ", ".join(f"{one:.2f}" for one in times)
        what = f"ms for ask and tell, {dimensions:,}-D, {covariance}, pop 64: ours, cma, cmaes"
        show(what, f"{figures}: {min(times[1:]) / times[0]:.1f} times the faster")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
