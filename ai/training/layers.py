"""Layers of settings (defaults, a file, the command line): reading them, and how they combine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ai.learners import LEARNERS
from ai.plugins import names_code
from ai.storage.migrations import migrate_config
from ai.tasks.kinds import TASKS
from ai.tasks.loading import FIXED_PLAYERS
from ai.training.settings import BUDGETS, SECTIONS
from ai.wording import command_text
from crossy.errors import InputError
from crossy.schema import read_json

Flat = dict[str, Any]  # settings by the names that --set takes
CODE_SETTINGS = ("algo", "env", "reward", "fitness")  # these may name a user's own code
_SECTION_NAMES = {*SECTIONS, *LEARNERS, *FIXED_PLAYERS, *(name for kind in TASKS for name in kind.sections)}


def flatten(data: Mapping[str, Any]) -> Flat:
    """Turn sections such as {"game": {"preset": ...}} into names such as `game.preset`."""
    flat: Flat = {}
    for key, value in data.items():
        is_section = isinstance(value, Mapping) and key in _SECTION_NAMES
        pairs = {f"{key}.{name}": item for name, item in value.items()} if is_section else {key: value}
        if not isinstance(key, str):
            raise InputError(f"{key!r} cannot be the name of a setting; names are text, such as 'pop'")
        if repeated := flat.keys() & pairs.keys():
            raise InputError(f"the setting {min(repeated)} is given twice; keep one")
        flat |= pairs
    return flat


def read_config(source: str | Path | Mapping[str, Any] | None, given: Mapping[str, Any]) -> Flat:
    """The settings of a config file, or of a dict. Code that a file names must also be named in `given`."""
    if source is None or isinstance(source, Mapping):
        return {name: value for name, value in flatten(source or {}).items() if name != "format"}
    data = read_json(source, "the config")
    if not isinstance(data, dict):
        raise InputError(f'the config {source} should hold one JSON object, such as {{"pop": 64}}')
    flat = flatten(migrate_config(data, source))
    del flat["format"]
    refuse_named_code(flat, given, source)
    return flat


def named_code(settings: Mapping[str, Any]) -> Flat:
    """The settings that name a user's own code."""
    return {
        key: value
        for key, value in settings.items()
        if key.rpartition(".")[2] in CODE_SETTINGS and names_code(value)
    }


def refuse_named_code(stored: Mapping[str, Any], given: Mapping[str, Any], source: object) -> None:
    """No file may make the program import code. What a file names, the user must give again, and use that."""
    for key, value in named_code(stored).items():
        if given.get(key) is None:
            option = command_text(option_for(key, value))
            option = option if option.isprintable() else repr(option)
            raise InputError(f"{source} names code, which no file may run; if you trust it, add {option}")


def option_for(key: str, value: object) -> list[str]:
    """The words that give a setting on the command line."""
    return [f"--{key}", str(value)] if key in ("algo", "env") else ["--set", f"{key}={value}"]


def merge(*layers: Mapping[str, Any]) -> Flat:
    """Later layers win, and two kinds of setting also clear what earlier layers gave.

    A budget replaces all earlier budgets. A section's preset means that preset plus what is set beside
    it or later, so it replaces the whole section.
    """
    merged: Flat = {}
    for layer in layers:
        if any(layer.get(budget) is not None for budget in BUDGETS):
            merged |= dict.fromkeys((*BUDGETS, "target"))
        presets = tuple(key.removesuffix("preset") for key in layer if key.endswith(".preset"))
        merged = {key: value for key, value in merged.items() if not key.startswith(presets)}
        merged |= layer
    return merged


def section(flat: Mapping[str, Any], name: str) -> Flat:
    return {key.removeprefix(f"{name}."): value for key, value in flat.items() if key.startswith(f"{name}.")}
