"""The gradient learners' defaults on the game."""

from typing import Any

GRADIENT: dict[str, dict[str, Any]] = {
    "ppo": {
        "inputs": "wide",
        "steps": 23_000_000,
        "hidden": (128, 96, 64),
        "muon_lr": 0.012,
        "gae_lambda": 0.45,
        "gamma": 0.96,
        "termination_cost": 20,
        "value_weight": 20,
        "entropy": 0.07,
        "drills": 0.4,
        "eval.every": 200,
    },
    "a2c": {
        "inputs": "wide",
        "steps": 22_000_000,
        "hidden": (96, 64),
        "muon_lr": 0.01,
        "drills": 0.4,
        "envs": 512,
        "gae_lambda": 0.6,
        "eval.every": 40,
    },
    "dqn": {
        "inputs": "wide",
        "steps": 11_000_000,
        "hidden": (128, 64),
        "termination_cost": 8,
        "drill_again": 0.5,
        "eval.every": 100,
    },
    "ddqn": {
        "inputs": "wide",
        "steps": 11_000_000,
        "hidden": (128, 64),
        "termination_cost": 8,
        "drill_again": 0.5,
        "eval.every": 100,
        "dueling": True,
        "prioritised": True,
        "n_step": 3,
    },
}
