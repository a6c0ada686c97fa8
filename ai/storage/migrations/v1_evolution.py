"""From format 1 to 2: the strategies and ERL."""

from typing import Any

import numpy as np
from numpy.lib.recfunctions import rename_fields

from ai.storage.migrations.editing import Fields, drop, objects_with

_BUILT_IN = ("neat", "cmaes", "es", "ga", "erl")
_CMAES_CONSTANTS = ("full", "mu_eff", "c_sigma", "damping", "c_path", "c_one", "c_mu", "weights", "patience")
_AS_IT_WAS: dict[str, dict[str, Any]] = {
    "neat": {"anneal_to": 1.0},
    "cmaes": {"lr": 1.0, "anneal_to": 1.0, "max_sigma": None, "full_up_to": 100},
    "es": {"anneal_to": 0.1},
    "ga": {"anneal_to": 1.0},
}


def upgrade_config(config: dict[str, Any]) -> None:
    """Give settings that format 1 lacks the values that keep the run as it was."""
    algo = str(config.get("algo"))
    if {"shared_maps", "fitness_weights", "final_maps"} <= config.keys():  # a population, built in or not
        added = {"scale_inputs": False} | ({} if algo == "erl" else {"drills": 0}) | _AS_IT_WAS.get(algo, {})
        config |= added | config


def upgrade_state(state: dict[str, Any], config: dict[str, Any]) -> None:
    """Bring a checkpoint's state to the fields that are now declared."""
    for drills in objects_with(state, "first", "again", "step_limit", "recent", "started", "starts"):
        drop(drills, "first", "again", "step_limit")
        drills["starts"] = {"object": {"ring": drills["starts"], "added": drills.pop("deaths")}}
    learner = state["object"]["learner"].get("object", {})
    if "shared_maps" in config and learner.keys() == {"rng", "strategy", "generation", "maps"}:
        learner["whitening"] = {"object": _no_whitening()}
        if config["algo"] in _BUILT_IN:
            _upgrade_strategy(learner["strategy"]["object"], config["algo"])


def _upgrade_strategy(strategy: Fields, algo: str) -> None:
    strategy.pop("progress", None)
    strategy["unit"] = 1.0
    if algo == "cmaes":
        drop(strategy, *_CMAES_CONSTANTS)
        strategy["axis_ratio"] = np.nan  # until the next update
    elif algo == "neat":
        genomes = strategy["genomes"]["object"]
        genomes["present"] = genomes.pop("enabled")  # a disabled gene is now one that is absent
        genomes["links"] = rename_fields(genomes["links"], {"split": "node"})
        drop(genomes, "inputs", "outputs", "first_hidden")
    elif algo in ("ga", "erl"):
        strategy.setdefault("keeps_maps", False)


def _no_whitening() -> Fields:
    """One that has seen nothing, so that its arrays are never read."""
    nothing = np.zeros(0)
    moments = {"object": {"count": 0, "mean": nothing, "variance": nothing}}
    unset = dict.fromkeys(("products", "bounds", "mixing"))
    return unset | {"moments": moments, "shift": nothing, "scale": nothing, "refresh_at": 1.0}
