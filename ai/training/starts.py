"""The settings of a run that starts, perhaps from a saved policy."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ai.storage.files import user_path
from ai.storage.folder import RunFolder
from ai.tasks.loading import FIXED_PLAYERS, find_player, load, pin
from ai.tasks.model import Model
from ai.training.config import Config, resolve
from ai.training.layers import Flat, flatten, merge, read_config
from ai.wording import setting_text
from crossy.errors import InputError


def configure_new(layers: Sequence[Flat], logdir: str | Path) -> tuple[Config, Model | None]:
    """With `init`, the model's inputs and shape are the defaults, and the config names that very model."""
    given = merge(*map(flatten, layers))
    if isinstance(given.get("init"), Path):
        layers = [*layers, {"init": str(given["init"])}]
    config = resolve(*layers)
    if config.run.init is None:
        return config, None
    if config.run.init in FIXED_PLAYERS or not find_player(config.run.init, logdir).policy.compiles:
        raise InputError(
            f"{config.run.init} has no learned weights to start from; give --init a trained model"
        )
    init = pin(config.run.init, logdir)
    model = load(init, logdir, inputs=config.task_settings.plugins)
    config = resolve(_defaults_from(model, config), *layers, {"init": init})
    interface = config.task().interface
    model.interface.check_fits(interface)
    if interface.inputs != model.interface.inputs:
        own = setting_text(
            [getattr(item, "name", item) for item in model.interface.input_settings().get("inputs", ())]
        )
        raise InputError(f"{given['init']} reads other inputs than those set; set inputs={own}")
    return config, model


def _defaults_from(model: Model, config: Config) -> Flat:
    """The settings that keep a model what it is: its inputs and shape, but not its rules."""
    shape = config.algorithm.defaults_from(model.policy, model.interface.mirror)
    inherited = {name: value for name, value in shape.items() if name in config.learner}
    known = config.task_kind.Settings.model_fields
    return inherited | {
        key: value
        for key, value in model.interface.input_settings().items()
        if key.partition(".")[0] in known
    }


def read_layers(config: str | Path | Mapping[str, Any] | None, given: Flat) -> list[Flat]:
    """A config's settings, and those `given`. A run's config starts from the run's own copy of its model."""
    stored = read_config(config, given)
    if isinstance(config, str | Path) and "#" in str(stored.get("init")):
        stored["init"] = pin(stored["init"], copy=RunFolder(user_path(config).parent).init_file)
    return [stored, given]
