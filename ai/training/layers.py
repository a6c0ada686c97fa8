"""Layers of settings (defaults, a file, the command line): reading them, and how they combine."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ai.learners import LEARNERS
from ai.plugins import names_code
from ai.storage.migrations import migrate_config
from ai.tasks.kinds import TASKS
from ai.tasks.loading import FIXED_PLAYERS
from ai.training.settings import BUDGETS, SECTIONS, TRAINER_NAMES
from ai.wording import command_text, setting_text
from crossy.errors import InputError
from crossy.schema import as_list, in_known_case, read_data

Flat = dict[str, Any]  # settings by the names that --set takes
CODE_SETTINGS = ("algo", "env", "reward", "fitness", "inputs")  # these may name a user's own code
_KNOWN_NAMES = dict.fromkeys((*TRAINER_NAMES, *CODE_SETTINGS))
_SECTION_NAMES = {*SECTIONS, *LEARNERS, *FIXED_PLAYERS, *(name for kind in TASKS for name in kind.sections)}


def flatten(data: Mapping[str, Any]) -> Flat:
    """Turn sections such as {"game": {"preset": ...}} into names such as `game.preset`, in known case."""
    flat: Flat = {}
    for key, value in data.items():
        if not isinstance(key, str):
            raise InputError(f"{key!r} cannot be the name of a setting; names are text, such as 'pop'")
        head, dot, rest = key.partition(".")
        if head.lower() in _SECTION_NAMES:
            key = head.lower() + dot + rest
        is_section = isinstance(value, Mapping) and key in _SECTION_NAMES
        pairs = {f"{key}.{name}": item for name, item in value.items()} if is_section else {key: value}
        pairs = in_known_case(pairs, _KNOWN_NAMES)
        if repeated := flat.keys() & pairs.keys():
            raise InputError(f"the setting {min(repeated)} is given twice; keep one")
        flat |= pairs
    if isinstance(flat.get("algo"), str) and flat["algo"].strip().lower() in LEARNERS:
        flat["algo"] = flat["algo"].strip().lower()
    return flat


def read_config(source: str | Path | Mapping[str, Any] | None, given: Mapping[str, Any]) -> Flat:
    """The settings of a config file, or of a dict. Code that a file names must also be named in `given`."""
    if source is None or isinstance(source, Mapping):
        return {name: value for name, value in flatten(source or {}).items() if name != "format"}
    data = read_data(source, "the config")
    if not isinstance(data, dict):
        raise InputError(f'the config {source} should hold one object of settings, such as {{"pop": 64}}')
    flat = flatten(migrate_config(data, source))
    del flat["format"]
    refuse_named_code(flat, given, source)
    return flat


def named_code(settings: Mapping[str, Any]) -> Flat:
    """The settings that name a user's own code."""
    return {
        key: value
        for key, value in settings.items()
        if key.rpartition(".")[2].strip().lower() in CODE_SETTINGS and any(map(names_code, _items(value)))
    }


def _items(value: Any) -> Iterator[Any]:
    """The items of a setting that may be a list, however it is written."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _items(item)
    else:
        yield from as_list(value) if isinstance(value, str) else [value]


def refuse_named_code(stored: Mapping[str, Any], given: Mapping[str, Any], source: object) -> None:
    """No file may make the program import code. What a file names, the user must give again, and use that."""
    for key, value in named_code(stored).items():
        if given.get(key) is None:
            option = command_text(option_for(key, value))
            option = option if option.isprintable() else repr(option)
            raise InputError(f"{source} names code, which no file may run; if you trust it, add {option}")


def option_for(key: str, value: object) -> list[str]:
    """The words that give a setting on the command line."""
    return [f"--{key}", str(value)] if key in ("algo", "env") else ["--set", f"{key}={setting_text(value)}"]


def merge(*layers: Mapping[str, Any]) -> Flat:
    """Later layers win, and two kinds of setting also clear what earlier layers gave.

    A budget replaces all earlier budgets. A preset, or a mix of them, means those rules plus what is
    set beside it or later, so it replaces all earlier rules.
    """
    merged: Flat = {}
    for layer in layers:
        if any(layer.get(budget) is not None for budget in BUDGETS):
            merged |= dict.fromkeys((*BUDGETS, "target"))
            merged.pop("earlier_budgets", None)
        cleared = tuple(name for kind in TASKS for key in layer for name in kind.replaces.get(key, ()))
        merged = {
            key: value
            for key, value in merged.items()
            if key not in cleared and key.partition(".")[0] not in cleared
        }
        merged |= layer
    return merged


def section(flat: Mapping[str, Any], name: str) -> Flat:
    return {key.removeprefix(f"{name}."): value for key, value in flat.items() if key.startswith(f"{name}.")}
