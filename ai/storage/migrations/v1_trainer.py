"""From format 1 to 2: the trainer and the tasks."""

from typing import Any

from ai.storage.migrations.editing import drop, objects_with


def upgrade_config(config: dict[str, Any]) -> None:
    if str(config.get("env", "Crossy-v0")).rpartition(":")[2] != "Crossy-v0":
        config.pop("inputs", None)  # it was stored for every task, and meant something on one


def upgrade_model(model: dict[str, Any]) -> None:
    if model.get("rules", True) is None:
        del model["rules"]


def upgrade_state(state: dict[str, Any], config: dict[str, Any]) -> None:
    """What a new run works out from its settings, or empties in each iteration, is no longer stored."""
    drop(state["object"]["arena"]["object"], "first_map", "_played", "_series")
    for batch in objects_with(state, "maps", "started", "steps", "playing", "finished", "observations"):
        drop(batch, "maps", "steps", "finished")
        if "paths" in batch:  # a Gymnasium environment's
            drop(batch, "playing")
