"""From format 1 to 2: the trainer and the tasks."""

from typing import Any

import numpy as np
from numpy.lib.recfunctions import append_fields

from ai.storage.migrations.editing import drop, objects_with

# The default values of the rules that each preset changes.
_REPLACED_BY_PRESET: dict[str, dict[str, Any]] = {
    "classic": {"hop_ticks": 12, "arrival_tick": 6, "wait_max": 36, "idle_limit": 120, "winnable": True},
    "hard": {"car_ramp": 0, "log_ramp": 0, "extra_car": 0},
}


def upgrade_config(config: dict[str, Any]) -> None:
    if str(config.get("env", "Crossy-v0")).rpartition(":")[2] != "Crossy-v0":
        config.pop("inputs", None)  # it was stored for every task, and meant something on one
        config.setdefault("step_cap", 10_000)
    if isinstance(config.get("init"), str):  # a bare name, which may since have come to mean another model
        config["init"] += "#unknown"
    if isinstance(rules := config.get("game"), dict):
        _let_the_preset_count(rules)


def _let_the_preset_count(rules: dict[str, Any]) -> None:
    """Format 1 listed every rule, so editing the preset changed nothing. Such a preset is meant to hold."""
    replaced = _REPLACED_BY_PRESET.get(str(rules.get("preset")).lower(), {})
    if all(rules.get(name) == value for name, value in replaced.items()):
        drop(rules, *replaced)


def upgrade_model(model: dict[str, Any]) -> None:
    if model.get("rules", True) is None:
        del model["rules"]


def upgrade_state(state: dict[str, Any], config: dict[str, Any]) -> None:
    """What a new run works out from its settings, or empties in each iteration, is no longer stored."""
    state["object"]["validated_steps"] = state["object"]["arena"]["object"]["steps"]
    drop(state["object"]["arena"]["object"], "first_map", "_played", "_series")
    for batch in objects_with(state, "maps", "started", "steps", "playing", "finished", "observations"):
        drop(batch, "maps", "steps", "finished")
        if "paths" in batch:  # a Gymnasium environment's
            drop(batch, "playing")
        else:  # the game's players gain the eagle's count, and no such run has an eagle
            players = batch["players"]
            batch["players"] = append_fields(
                players, "idle_ticks", np.zeros(len(players), "i4"), usemask=False
            )
