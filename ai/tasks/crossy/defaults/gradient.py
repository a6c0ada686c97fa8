"""The gradient learners' defaults on the game."""

from typing import Any

# Steps are cheap here, so each is learned from about once, in large batches. The inputs are scaled already.
_SHARED = {"inputs": "wide", "envs": 1024, "shards": 2, "rollout": 8, "gamma": 0.93, "scale_inputs": False}
_ACTOR_CRITIC = _SHARED | {
    "lr": 0.002,
    "drills": 0.4,
    "separate_critic": False,
    "centre_values": False,
    "normalise_advantages": True,
}
_DQN = _SHARED | {
    "steps": 11_000_000,
    "hidden": (128, 64),
    "lr": 0.001,
    "batch": 1024,
    "replay_ratio": 1.5,
    "target_every": 64,
    "explore": 0.1,
    "hold": 1,
    "termination_cost": 8,
    "drills": 0.3,
    "drill_again": 0.5,
    "eval.every": 100,
}

GRADIENT: dict[str, dict[str, Any]] = {
    "ppo": _ACTOR_CRITIC
    | {
        "steps": 23_000_000,
        "hidden": (128, 96, 64),
        "epochs": 1,
        "batch": 2048,
        "muon_lr": 0.012,
        "gae_lambda": 0.45,
        "gamma": 0.96,
        "termination_cost": 20,
        "value_weight": 20,
        "entropy": 0.07,
        "eval.every": 200,
    },
    "a2c": _ACTOR_CRITIC
    | {
        "steps": 22_000_000,
        "hidden": (96, 64),
        "envs": 512,
        "rollout": 4,
        "muon_lr": 0.01,
        "gae_lambda": 0.6,
        "termination_cost": 15,
        "value_weight": 10,
        "entropy": 0.1,
        "eval.every": 40,
    },
    "dqn": _DQN,
    "ddqn": _DQN,
}
