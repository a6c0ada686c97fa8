"""Test scores with default settings, one run at a time on all cores, as a user would start them.

python perf/scores.py [SEEDS [ALGO ...]], such as: python perf/scores.py 3 neat ppo
"""

import sys

import numpy as np
from timing import crossy, show

ALGOS = ("neat", "ppo", "dqn", "ddqn", "a2c", "cmaes", "es", "ga")


def main(seeds: str = "5", *algos: str) -> None:
    crossy("train", "--algo", "ppo", "--steps", 1, "--logdir", "runs/perf", "--json")  # compiles
    for algo in algos or ALGOS:
        runs = [
            crossy("train", "--algo", algo, "--seed", seed, "--logdir", "runs/perf", "--json")
            for seed in range(int(seeds))
        ]
        scores, survival, pace = (
            [run.json[name] for run in runs] for name in ("test_score", "survival", "score_per_step")
        )
        show(
            f"{algo}: {', '.join(f'{score:.0f}' for score in scores)}",
            f"mean {np.mean(scores):.0f}; survival {np.mean(survival):.0%}; {np.mean(pace):.3f} rows a step; "
            f"at most {max(run.seconds for run in runs):.0f} s, {max(run.peak_mb for run in runs):.0f} MB",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
