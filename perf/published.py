"""The learners on problems with published results. `cmaes_peers.py` has CMA-ES's."""

import sys
import tempfile

import numpy as np
from problems import XOR_SETTINGS, solve_xor
from timing import show

import ai
from ai.parallel.pool import Pool

RUNS = [("CartPole-v1", algo) for algo in ("ppo", "dqn", "ddqn", "a2c", "cmaes", "es", "ga", "neat")]
RUNS += [("Acrobot-v1", algo) for algo in ("ppo", "dqn", "a2c")]


def control(env: str, algo: str) -> str:
    with tempfile.TemporaryDirectory() as logdir:
        result = ai.train(algo, env=env, logdir=logdir, workers=1, tensorboard=False)
    return f"{result.test_score:.1f} after {result.steps:,} steps, in {result.seconds:.0f} s on one core"


def main() -> None:
    with Pool() as pool:
        if "--control" not in sys.argv:
            solved = [count for count in pool.map(solve_xor, [(seed,) for seed in range(100)]) if count]
            figures = (
                f"{np.mean(solved):.1f} generations, {np.mean(solved) * XOR_SETTINGS['pop']:,.0f} evaluations"
            )
            show("NEAT on XOR", f"{len(solved)} of 100 solved; {figures}")
        for index, future in pool.completed(control, RUNS):
            show(", ".join(RUNS[index]), future.result())


if __name__ == "__main__":
    main()
