"""The strategies' and ERL's defaults on the game."""

from typing import Any

# ERL reads few inputs: each is a gene of its evaluation, and noise in its reward until it has evolved.
EVOLUTION: dict[str, dict[str, Any]] = {
    "neat": {"steps": 400_000_000, "inputs": "near", "final_maps": 16, "eval.every": 20},
    "cmaes": {"steps": 500_000_000, "inputs": "near", "final_maps": 16, "eval.every": 25},
    "es": {"steps": 500_000_000, "inputs": "near", "final_maps": 16, "eval.every": 25},
    "ga": {"steps": 500_000_000, "inputs": "near", "final_maps": 16, "eval.every": 25},
    "erl": {"steps": 80_000_000, "inputs": "few", "eval.every": 10},
}
