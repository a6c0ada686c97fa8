"""From format 1 to 2: the gradient learners."""

from typing import Any

import numpy as np

from ai.storage.migrations.editing import Fields, drop, objects_with, rename

_ACTOR_CRITIC = {"warmup": 0, "separate_critic": False, "centre_values": False}
_DQN = {"warmup": 0, "first_epsilon": 1.0, "hold": 1}
_NEW_SETTINGS: dict[str, Fields] = {"ppo": _ACTOR_CRITIC, "a2c": _ACTOR_CRITIC, "dqn": _DQN, "ddqn": _DQN}


def upgrade_config(config: dict[str, Any]) -> None:
    """Give settings that format 1 lacks the values that keep the run as it was."""
    for name, value in _NEW_SETTINGS.get(str(config.get("algo")), {}).items():
        config.setdefault(name, value)


def upgrade_state(state: dict[str, Any], config: dict[str, Any]) -> None:
    """Bring a checkpoint's state to the fields that are now declared."""
    if config["algo"] not in _NEW_SETTINGS:
        return
    learner = state["object"]["learner"]["object"]
    for net in objects_with(learner, "sizes", "parameters"):
        drop(net, "sizes")
    for penalty in objects_with(learner, "most", "earned"):
        drop(penalty, "most")
    learner["nets"] = {"list": [learner.pop("net")]}
    learner["optimisers"] = {"list": [_part(learner, "adam", "muons")]}
    learner["warmup_left"] = 0
    # The weights suit the scaling that they have, and today's rule would give another: so it stays.
    learner["adapts"] = learner.pop("adapts_scaling") and not learner["moments"]["object"]["count"]
    learner["reach"] = np.zeros(len(learner["shift"]))
    learner["input_scaling"] = _part(learner, "moments", "reach", "shift", "scale", "adapts")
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
