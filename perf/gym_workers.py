"""Steps a second of `ppo` and `es` on a slow environment, with two workers against one. It needs MuJoCo."""

import argparse
import time
from contextlib import closing

from timing import show

from ai.parallel.pool import Pool
from ai.policies.base import Programs
from ai.training.config import resolve
from ai.training.loop import Training

# Steps before the clock starts, for workers to come up and episodes to lengthen, and steps that are timed.
STEPS = {"ppo": (30_000, 100_000), "es": (100_000, 200_000)}


def measure(algo: str, env: str, workers: int, scale: float) -> tuple[float, bytes]:
    """Steps a second, validations included, and the weights that were learned."""
    untimed, timed = (int(scale * steps) for steps in STEPS[algo])
    config = resolve({"algo": algo, "env": env, "steps": 10**7})
    with Pool(workers) as pool, closing(Training(config, pool)) as training:
        while training.arena.steps < untimed:
            training.advance()
        first, started = training.arena.steps, time.perf_counter()
        while training.arena.steps < first + timed:
            training.advance()
        speed = (training.arena.steps - first) / (time.perf_counter() - started)
        return speed, Programs.pack(training.learner.candidates()).weights.tobytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="Hopper-v5")
    parser.add_argument("--tiny", action="store_true", help="only check that it runs, on Pendulum")
    options = parser.parse_args()
    env, scale = ("Pendulum-v1", 0.001) if options.tiny else (options.env, 1.0)
    for algo in STEPS:
        (one, weights), (two, also) = (measure(algo, env, workers, scale) for workers in (1, 2))
        assert weights == also, "two workers learned other weights than one"
        show(f"{algo} on {env}, 1 and 2 workers", f"{one:,.0f} and {two:,.0f} steps/s: {two / one:.2f} times")


if __name__ == "__main__":
    main()
