"""From format 1 to 2: the strategies and ERL."""

from typing import Any

from ai.storage.migrations.editing import Fields, drop, objects_with

_CMAES_CONSTANTS = ["full", "mu_eff", "c_sigma", "damping", "c_path", "c_one", "c_mu", "weights", "patience"]


def upgrade_config(config: dict[str, Any]) -> None:
    """Give settings that format 1 lacks the values that keep the run as it was."""


def upgrade_state(state: dict[str, Any], config: dict[str, Any]) -> None:
    """Bring a checkpoint's state to the fields that are now declared."""
    for drills in objects_with(state, "first", "again", "step_limit", "recent", "started", "starts"):
        drop(drills, "first", "again", "step_limit")
    if config["algo"] in ("neat", "cmaes", "es", "ga", "erl"):
        [learner] = objects_with(state, "strategy", "generation", "maps")
        _upgrade_strategy(learner["strategy"]["object"], config["algo"])


def _upgrade_strategy(strategy: Fields, algo: str) -> None:
    strategy.pop("progress", None)
    if algo == "cmaes":
        drop(strategy, *_CMAES_CONSTANTS)
    elif algo == "neat":
        drop(strategy["genomes"]["object"], "inputs", "outputs", "first_hidden")
    elif algo in ("ga", "erl"):
        strategy.setdefault("keeps_maps", False)
