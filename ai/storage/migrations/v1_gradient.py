"""From format 1 to 2: the gradient learners."""

from typing import Any

from ai.storage.migrations.editing import Fields, drop, objects_with, rename

_LEARNERS = ("ppo", "a2c", "dqn", "ddqn")


def upgrade_config(config: dict[str, Any]) -> None:
    """Give settings that format 1 lacks the values that keep the run as it was."""


def upgrade_state(state: dict[str, Any], config: dict[str, Any]) -> None:
    """Bring a checkpoint's state to the fields that are now declared."""
    if config["algo"] not in _LEARNERS:
        return
    learner = state["object"]["learner"]["object"]
    for net in objects_with(learner, "sizes", "parameters"):
        drop(net, "sizes")
    for penalty in objects_with(learner, "most", "earned"):
        drop(penalty, "most")
    rename(learner, adapts_scaling="adapts")
    learner["optimiser"] = _part(learner, "adam", "muons")
    learner["input_scaling"] = _part(learner, "moments", "shift", "scale", "adapts")
    if "actors" in learner:
        rename(learner, actors="shards", return_moments="moments")
        learner["returns"] = {
            "list": [shard["object"].pop("discounted") for shard in learner["shards"]["list"]]
        }
        learner["reward_scaling"] = _part(learner, "moments", "returns")
    else:
        rename(learner, explorers="shards")
        learner["buffers"] = {"list": [shard["object"].pop("replay") for shard in learner["shards"]["list"]]}
        for buffer in objects_with(learner["buffers"], "priorities"):
            drop(buffer, "envs", "steps", "gamma")
            rename(buffer, later="next_slots", open="pending")


def _part(owner: Fields, *names: str) -> dict[str, Fields]:
    """Take some fields out of an object, as an object of their own."""
    return {"object": {name: owner.pop(name) for name in names}}
