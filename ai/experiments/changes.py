"""Which changes of settings matter: an experiment must be resumed with those that it began with."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ai.storage.folder import RunFolder
from ai.tasks.base import Task
from ai.tasks.kinds import TASKS
from ai.tasks.loading import pin, same_model
from ai.training.config import Config, resolve
from ai.training.layers import Flat, flatten, merge, named_code, read_config
from crossy.errors import InputError
from crossy.schema import as_list

BOOKKEEPING = ("name", "checkpoint.seconds", "checkpoint.keep")  # settings that no result depends on
# Of these sections, a config lists only what differs from the defaults.
_SPARSE = tuple(f"{name}." for kind in TASKS for name in kind.sections)


def resumed_config(
    file: Path,
    layers: Sequence[Flat],
    what: str,
    logdir: str | Path,
    may_change: Collection[str] = BOOKKEEPING,
) -> Config:
    """The config in `file` under the `layers` given on resuming, which must not make it another `what`."""
    given = merge(*layers)
    stored = read_config(file, given)
    named = {key: given[key] for key in ("algo", "env") if isinstance(given.get(key), str)}
    refuse_changes(stored, named, what)  # first, as the other settings mean nothing to another learner
    if given.get("init") and stored.get("init"):
        init, copy = pin(given["init"], logdir), RunFolder(file.parent).init_file
        is_same = same_model(init, stored["init"]) or same_model(init, pin(copy))
        layers = [*layers, {"init": stored["init"] if is_same else init}]
    config = resolve(stored, *layers)
    refuse_changes(stored, settings_beside(config, stored), what, may_change)
    return config


def settings_beside(config: Config, before: Mapping[str, Any]) -> Flat:
    """The settings of `config`, with the rules that only `before` lists."""
    every_rule = flatten(config.task_settings.model_dump(mode="json"))
    return {key: every_rule.get(key) for key in before if key.startswith(_SPARSE)} | flatten(config.to_json())


def refuse_changes(
    before: Mapping[str, Any], now: Mapping[str, Any], what: str, may_change: Collection[str] = ()
) -> None:
    if key := first_change(before, now, may_change):
        raise InputError(
            f"{key} was {shown(before.get(key))} in this {what} and cannot become {shown(now[key])} on "
            f"resuming; leave it out, or start a new {what}"
        )


def first_change(
    before: Mapping[str, Any], now: Mapping[str, Any], may_change: Collection[str] = ()
) -> str | None:
    """The first setting that means something else `now`. One that a later release added is no change."""
    known = (key for key in now if key in before or key.startswith(_SPARSE))
    fixed = (key for key in known if key not in may_change and key != "format")
    return next((key for key in fixed if meaning(key, before.get(key)) != meaning(key, now[key])), None)


def meaning(key: str, value: Any) -> Any:
    """The same for `1e5` and `100000`, for `Hard` and `hard`, and for code whose file has moved."""
    if isinstance(value, list | tuple):
        return tuple(meaning(key, item) for item in value)
    if not isinstance(value, str):
        return value
    if named_code({key: value}):
        return tuple(part.rpartition(":")[2] for part in as_list(value))
    with suppress(ValueError):
        return float(value)
    return value.lower() if key.rpartition(".")[2] in ("algo", "preset") else value


def is_score_neutral(kind: type[Task], key: str) -> bool:
    """Whether scores still compare when this setting of the task differs."""
    return any(fnmatchcase(key, pattern) for pattern in kind.score_neutral)


def shown(value: Any) -> str:
    return "not given" if value is None else repr(value)
