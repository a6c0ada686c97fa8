"""What each part of the design is worth: test scores with that part switched off, on short budgets.

python perf/ablations.py [SEEDS [ALGO ...]]; twenty seeds take about a quarter of an hour on one core.
"""

import sys
import tempfile
from typing import Any

import numpy as np
from timing import show

import ai
from ai.parallel.pool import Pool
from ai.stats import holm, mean_interval, welch

BUDGETS = {
    "cmaes": {"steps": 10_000_000, "pop": 64, "trials": 16, "final_trials": 16, "final_maps": 4},
    "ppo": {"steps": 600_000},
}
WHOLE, EPISODES = "all in place", "no trials or drills"
# Each ablation's settings, and the row that it differs from in one part.
SHARED = {
    WHOLE: ({}, None),
    EPISODES: ({"drills": 0}, WHOLE),
    "the luckiest episode's policy, with no gate": ({"eval.keep": "luckiest"}, WHOLE),
    "+0.05 a step and -5 for death": ({"game.reward_step": 0.05, "game.reward_death": -5}, WHOLE),
    "present positions only": ({"inputs": "present"}, WHOLE),
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "cmaes": SHARED
    | {
        "trials, but no whitening": ({"scale_inputs": False}, WHOLE),
        "no trials, and each candidate on its own maps": ({"shared_maps": False}, EPISODES),
    },
    "ppo": SHARED,
}


def test_score(settings: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as logdir:
        return ai.train(settings=settings, logdir=logdir, workers=1, tensorboard=False).test_score


def main(seeds: str = "20", *algos: str) -> None:
    with Pool() as pool:
        for algo in algos or ABLATIONS:
            scores, common = {}, {"algo": algo, "eval.maps": 40} | BUDGETS[algo]
            for name, (own, _) in ABLATIONS[algo].items():
                runs = [(common | own | {"seed": seed},) for seed in range(int(seeds))]
                scores[name] = pool.map(test_score, runs)
            tests = {
                name: welch(scores[name], scores[base]).p
                for name, (_, base) in ABLATIONS[algo].items()
                if base
            }
            corrected = dict(zip(tests, holm(list(tests.values())), strict=True))
            for name, own in scores.items():
                low, high = mean_interval(own)
                p = f"; corrected p {corrected[name]:.2g}" if name in corrected else ""
                show(f"{algo}: {name}", f"{np.mean(own):.0f} ({low:.0f} to {high:.0f}){p}")


if __name__ == "__main__":
    main(*sys.argv[1:])
