"""The settings of a run that starts, perhaps from a saved policy, and of one that resumes."""

from collections.abc import Sequence
from pathlib import Path

from ai.policies.model import Model
from ai.policies.network import Network
from ai.storage.folder import RunFolder
from ai.storage.models import FIXED_PLAYERS, load
from ai.training.config import BUDGETS, Config, Flat, flatten, merge, read_config, resolve
from ai.training.evaluation import check_fits
from crossy import ENV_ID, InputError

_MAY_CHANGE = (
    *BUDGETS,
    "target",
    "name",
    "eval.every",
    "eval.test_maps",
    "checkpoint.seconds",
    "checkpoint.keep",
)


def configure_new(layers: Sequence[Flat], logdir: str | Path) -> tuple[Config, Model | None]:
    """With `init`, the model's inputs and shape are the defaults."""
    if isinstance(init := merge(*layers).get("init"), Path):
        layers = [*layers, {"init": str(init)}]
    config = resolve(*layers)
    if config.run.init is None:
        return config, None
    if config.run.init in FIXED_PLAYERS:
        raise InputError(
            f"{config.run.init} has no learned weights to start from; give --init a trained model"
        )
    model = load(config.run.init, logdir)
    shape: Flat = {"activation": getattr(model.policy, "activation", None), "symmetric": False}
    if isinstance(model.policy, Network):
        shape["hidden"] = model.policy.hidden
    inherited = {name: value for name, value in shape.items() if name in config.learner and value is not None}
    if model.interface.env == config.run.env == ENV_ID:
        inherited["inputs"] = model.interface.inputs
    config = resolve(inherited, *layers)
    interface = config.task().interface
    check_fits(model, interface)
    if interface.inputs != model.interface.inputs:
        raise InputError(f"{config.run.init} reads other inputs than those set; leave the setting inputs out")
    return config, model


def configure_resumed(run: RunFolder, layers: Sequence[Flat]) -> Config:
    """The stored settings, with those changes that leave the run the same run. Others are refused."""
    stored = read_config(run.config_file, merge(*layers))
    config = resolve(stored, *layers)
    for key, value in flatten(config.to_json()).items():
        if key in stored and key not in _MAY_CHANGE and value != stored[key]:
            raise InputError(
                f"{key} was {stored[key]!r} in this run and cannot become {value!r} on resuming; "
                f"leave it out, or start a new run with --init {run.path}"
            )
    return config
