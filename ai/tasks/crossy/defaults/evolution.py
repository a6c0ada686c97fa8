"""The strategies' and ERL's defaults on the game."""

from typing import Any

_STRATEGY = {"steps": 400_000_000, "inputs": "near", "final_maps": 16, "eval.every": 200}
_LINEAR = _STRATEGY | {"hidden": (), "activation": "relu", "pop": 128, "trials": 24, "final_trials": 48}

EVOLUTION: dict[str, dict[str, Any]] = {
    "neat": _STRATEGY
    | {
        "steps": 280_000_000,
        "drills": 0.35,
        "trials": 48,
        "final_trials": 192,
        "survival": 0.5,
        "anneal_to": 0.1,
        "add_node": 0.001,
        "add_link": 0.01,
        "stagnation": 1000,
    },
    "cmaes": _LINEAR
    | {"steps": 300_000_000, "sigma": 0.1, "max_sigma": 0.2, "lr": 0.3, "anneal_to": 0.05, "full_up_to": 400},
    "es": _LINEAR | {"steps": 250_000_000, "sigma": 0.1, "lr": 0.015, "anneal_to": 0, "weight_decay": 0},
    "ga": _LINEAR | {"parents": 8, "anneal_to": 0.05},
    # ERL reads few inputs: each is a gene of its evaluation, and noise in its reward until it has evolved.
    "erl": {"steps": 80_000_000, "inputs": "few", "pop": 256, "eval.every": 10},
}
