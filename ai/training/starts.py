"""The settings of a run that starts, perhaps from a saved policy, and of one that resumes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ai.plugins import names_code
from ai.storage.archive import damaged
from ai.storage.files import user_path
from ai.storage.folder import RunFolder
from ai.tasks.loading import FIXED_PLAYERS, find_player, load, pin
from ai.tasks.model import Model
from ai.training.config import Config, resolve
from ai.training.layers import CODE_SETTINGS, Flat, flatten, merge, read_config
from ai.training.loop import Training
from ai.training.settings import BUDGETS
from ai.wording import setting_text
from crossy.errors import InputError

_MAY_CHANGE = (
    *BUDGETS,
    "target",
    "name",
    "format",
    "eval.every",
    "eval.test_maps",
    "checkpoint.seconds",
    "checkpoint.keep",
)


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


def configure_resumed(run: RunFolder, layers: Sequence[Flat]) -> Config:
    """The stored settings, with those changes that leave the run the same run. Others are refused."""
    if not run.config().keys() >= {"format", "algo", "env", "seed"}:
        raise InputError(f"{run.config_file} is not the whole config of a run; give a run's folder")
    given = merge(*layers)
    stored = read_config(run.config_file, given)
    named = {key: given[key] for key in ("algo", "env") if isinstance(given.get(key), str)}
    _refuse_changes(run, stored, named)  # first, as the stored settings would mean nothing to another learner
    config = resolve(stored, *layers)
    _refuse_changes(run, stored, flatten(config.to_json()))
    return config


def restore_checkpoint(run: RunFolder, training: Training, checkpoint: dict[str, Any]) -> None:
    """Put a new `training` in the state of a checkpoint, if that is of the same run and has budget left."""
    now = flatten(training.config.to_json())
    try:
        before = flatten(checkpoint["config"])
        if key := _first_change(before, now):
            raise InputError(
                f"the checkpoint of {run.path} was made with {key}={before[key]!r}, and its config says "
                f"{now[key]!r}; undo that edit, or remove the checkpoints that are from another run"
            )
        if tuple(checkpoint["inputs"]) != training.task.interface.inputs:
            raise InputError(
                f"{run.path} read other inputs than its config now selects; start a new run with --init"
            )
        training.set_checkpoint(checkpoint)
        is_done = training.done
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise damaged(run.path / "checkpoints", "checkpoint", error) from None
    stored = run.config()
    if is_done and any(stored.get(key) != now[key] for key in (*BUDGETS, "target")):
        raise InputError(
            f"{run.path} has met that budget, with {training.arena.steps:,} steps, "
            f"{training.seconds:.0f} s, {training.arena.episodes:,} episodes "
            f"and best_eval {training.gate.best_eval:.1f}; give a larger total"
        )


def _refuse_changes(run: RunFolder, stored: Flat, now: Flat) -> None:
    if key := _first_change(stored, now):
        raise InputError(
            f"{key} was {stored[key]!r} in this run and cannot become {now[key]!r} on resuming; "
            f"leave it out, or start a new run with --init {run.path}"
        )


def _first_change(before: Flat, now: Flat) -> str | None:
    """A setting that makes `now` another run. The file of a user's own code may have moved."""

    def essence(key: str, value: Any) -> Any:
        return value.rpartition(":")[2] if key in CODE_SETTINGS and names_code(value) else value

    fixed = (key for key in now if key in before and key not in _MAY_CHANGE)
    return next((key for key in fixed if essence(key, before[key]) != essence(key, now[key])), None)
