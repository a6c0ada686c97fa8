"""The settings that belong to the game as a task."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr, model_validator

from ai.plugins import Plugin
from ai.tasks.base import TaskSettings
from ai.tasks.crossy import inputs as choosing
from crossy import InputError, Rules
from crossy.errors import unknown
from crossy.rules import PRESETS
from crossy.schema import Schema, read_data

MAX_MIX = 32


class MixEntry(Schema):
    """One set of rules in a mix. A run's config holds the rules themselves, so a file is read only once."""

    name: str
    joins: float = Field(0.0, ge=0, lt=1)  # the share of the budget from which it is trained on
    rules: dict[str, Any]  # as `Rules` takes them

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, entry: Any) -> Any:
        """Read `hard`, `hard@0.5` or `mine.json`."""
        if not isinstance(entry, str | Path):
            return entry
        name, at, joins = str(entry).rpartition("@")
        if not at or Path(str(entry)).expanduser().is_file():
            name, joins = str(entry), "0"
        if name.lower() in PRESETS:
            return {"name": name.lower(), "joins": joins, "rules": {"preset": name.lower()}}
        if not Path(name).suffix:
            raise unknown("preset", name, PRESETS)
        data = read_data(name, "the rules file")
        data = data.get("game", data) if isinstance(data, Mapping) else data  # a run's config will do
        rules = Rules.parse(data, f"rule in {name}:")
        return {"name": name, "joins": joins, "rules": rules.changes()}


class InputSettings(TaskSettings):
    inputs: tuple[str, ...] = Field(("all",), min_length=1)
    """What the policy reads: groups such as near or grid, entries, patterns such as ahead1_*, or my.py:fn."""
    _functions: tuple[Plugin, ...] = PrivateAttr(())

    @model_validator(mode="wrap")
    @classmethod
    def _take_functions(cls, data: Any, handler: Any) -> Any:
        """The field keeps the names of the user's functions, and `_functions` their code."""
        if not isinstance(data, Mapping) or "inputs" not in data:
            return handler(data)
        built_in, functions = choosing.split(data["inputs"])
        settings = handler({**data, "inputs": [*built_in, *(function.name for function in functions)]})
        settings._functions = tuple(functions)
        return settings

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return self._functions

    @property
    def inputs_with_code(self) -> tuple[Any, ...]:
        """As `GameInterface.reading` takes them."""
        return (*self.inputs[: len(self.inputs) - len(self._functions)], *self._functions)


class GameSettings(InputSettings):
    mix: tuple[MixEntry, ...] = Field((), max_length=MAX_MIX)
    """Sets of rules for the maps to take in turn: presets or files. hard@0.5 joins halfway."""
    game: Rules = Field(default_factory=Rules)

    @model_validator(mode="after")
    def _check_mix(self) -> Self:
        if not self.mix:
            return self
        if self.game.preset != "default":
            raise InputError(f"mix and game.preset both choose the rules; add {self.game.preset} to the mix")
        if len({tuple(rules)[1:] for rules in self.rule_sets.values()}) < len(
            self.mix
        ):  # the preset's name aside
            raise InputError(
                "two entries of mix give the same rules; keep one, or set fewer game.* beside it"
            )
        if min(entry.joins for entry in self.mix) > 0:
            raise InputError("mix has no rules for the start of the run; list one without @")
        if len({rules.step_limit for rules in self.rule_sets.values()}) > 1:
            raise InputError(
                "the rules in mix differ in step_limit, so their scores would not add up; set game.step_limit"
            )
        return self

    @property
    def rule_sets(self) -> dict[str, Rules]:
        """Each entry of the mix, with the `game.*` settings on top."""
        on_top = self._set_beside_mix
        return {entry.name: Rules.parse(entry.rules | on_top, prefix="game.") for entry in self.mix}

    @property
    def rule_changes(self) -> dict[str, Any]:
        return (
            {"mix": [entry.name for entry in self.mix]} | self._set_beside_mix
            if self.mix
            else self.game.changes()
        )

    def to_json(self) -> dict[str, Any]:
        """Of the rules, only the preset and what differs from it, so that editing the preset takes effect."""
        rules = self._set_beside_mix if self.mix else self.game.changes()
        stored = self.model_dump(mode="json")
        return stored | {"game": {name: stored["game"][name] for name in ("preset", *rules)}}

    @property
    def _set_beside_mix(self) -> dict[str, Any]:
        return {name: value for name, value in self.game if name in self.game.model_fields_set - {"preset"}}
