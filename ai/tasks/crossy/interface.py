"""What a policy reads of the game."""

import json
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from pydantic import PrivateAttr, model_validator

from ai.learners.arena import Mirror
from ai.plugins import Plugin
from ai.tasks.crossy import inputs as choosing
from ai.tasks.crossy import own_inputs
from ai.tasks.crossy.own_inputs import OwnInputs
from ai.tasks.interface import Interface
from ai.wording import command_text, setting_text
from crossy import ENV_ID, Action, Game, InputError, Rules

_MIRRORED_ACTIONS = np.array([Action.UP, Action.DOWN, Action.RIGHT, Action.LEFT, Action.WAIT])
_SAMPLES = 1000  # observations that a user's input function is tried on


class GameInterface(Interface):
    """The inputs are entries of the observation, by name, and then the columns of the user's functions."""

    env: str = ENV_ID
    actions: int = len(Action)
    rules: Rules
    own_inputs: tuple[OwnInputs, ...] = ()
    _functions: tuple[Plugin, ...] = PrivateAttr(())  # of `own_inputs`; no file can supply them

    @classmethod
    def describes(cls, stored: dict[str, Any]) -> bool:
        return "rules" in stored or stored.get("env") == ENV_ID

    @classmethod
    def reading(cls, inputs: Any, rules: Rules, env: str = ENV_ID) -> "GameInterface":
        """For the setting `inputs`: groups, entries, patterns, and functions or their names."""
        built_in, functions = choosing.split(inputs)
        names = choosing.select(built_in)
        kind = choosing.observation_type(names)
        own = tuple(own_inputs.examine(function, *_samples(kind)) for function in functions)
        for name in (name for one in own for name in one.columns):
            if name in kind.places or name in names:
                raise InputError(f"there is an input named {name} already; give your column another name")
            names += (name,)
        interface = cls(env=env, inputs=names, rules=rules, own_inputs=own)
        interface._functions = tuple(functions)
        return interface

    @model_validator(mode="after")
    def _check(self) -> Self:
        if strange := set(self.entries) - self.observation.places.keys():
            raise ValueError(f"it reads {min(strange)!r}, which the game does not show")
        if self.inputs[len(self.entries) :] != tuple(name for own in self.own_inputs for name in own.columns):
            raise ValueError("its own inputs are not the last of its inputs")
        if self.actions != len(Action):
            raise ValueError("it lacks the game's actions")
        return self

    def under(self, rules: Rules, env: str = ENV_ID) -> "GameInterface":
        """The same inputs, under other rules."""
        return self.model_copy(update={"rules": rules, "env": env})

    def whole(self) -> "GameInterface":
        return GameInterface(env=self.env, inputs=self.observation.entries, rules=self.rules)

    @property
    def entries(self) -> tuple[str, ...]:
        """The inputs that the observation holds."""
        return self.inputs[: len(self.inputs) - sum(len(own.columns) for own in self.own_inputs)]

    @cached_property
    def observation(self) -> choosing.ObservationType:
        return choosing.observation_type(self.entries)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.observation.shape

    @cached_property
    def columns(self) -> np.ndarray:
        return np.array([self.observation.places[name] for name in self.entries], np.uint32)

    def read(self, observations: np.ndarray) -> np.ndarray:
        picked = observations.take(self.columns, axis=1)
        if not self.own_inputs:
            return picked
        return np.concatenate([picked, self.own_columns(observations)], axis=1)

    def own_columns(self, observations: np.ndarray) -> np.ndarray:
        """From a batch of flat observations to the inputs that the user's functions compute."""
        out, first = np.empty((len(observations), len(self.inputs) - len(self.columns)), np.float32), 0
        if len(observations):
            shaped = observations.reshape(-1, *self.observation.shape)
            for own, function in zip(self.own_inputs, self._code("the model"), strict=True):
                own_inputs.compute(function, own.columns, shaped, out[:, first : first + len(own.columns)])
                first += len(own.columns)
        return out

    def with_code(self, inputs: Any, source: object) -> "GameInterface":
        functions = [] if inputs is None else choosing.split(inputs)[1]
        if not (functions and self.own_inputs):
            self._code(source)
            return self
        found = [own_inputs.examine(function, *_samples(self.observation)) for function in functions]
        by_columns = {frozenset(own.columns): code for own, code in zip(found, functions, strict=True)}
        for own in self.own_inputs:
            if frozenset(own.columns) not in by_columns:
                raise InputError(
                    f"{source} reads the columns {', '.join(own.columns)[:200]} of {own.function!r}, "
                    "and no function in inputs returns just those; name that function"
                )
        bound = self.model_copy()
        bound._functions = tuple(by_columns[frozenset(own.columns)] for own in self.own_inputs)
        return bound

    def _code(self, source: object) -> Sequence[Plugin]:
        if self.own_inputs and not self._functions:
            option = command_text(
                ["--set", f"inputs={setting_text([own.function for own in self.own_inputs])}"]
            )
            option = option if option.isprintable() else repr(option)
            raise InputError(
                f"{source} reads inputs from code, which no file may run; if you trust it, add {option} "
                "(for ai.load, the keyword inputs)"
            )
        return self._functions

    @property
    def family(self) -> str:
        return ENV_ID

    @property
    def rule_changes(self) -> dict[str, Any]:
        return self.rules.changes()

    def settings(self) -> dict[str, Any]:
        return {f"game.{name}": value for name, value in self.rule_changes.items()}

    def export_notes(self) -> dict[str, str]:
        return {"observations": json.dumps(self.observation.entries), "rules": self.rules.model_dump_json()}

    def input_settings(self) -> dict[str, Any]:
        return {"inputs": (*choosing.shortest(self.entries), *self._code("the model"))}

    @property
    def mirror(self) -> Mirror | None:
        """The game's left-right symmetry, if the mirror image of every input is an input too."""
        images = [self.observation.mirror_image(name) for name in self.entries]
        for own in self.own_inputs:
            if own.images is None:
                return None
            images += [(name.removeprefix("-"), -1 if name[0] == "-" else 1) for name in own.images]
        places = {name: index for index, name in enumerate(self.inputs)}
        if any(name not in places for name, _ in images):
            return None
        order, signs = [places[name] for name, _ in images], [sign for _, sign in images]
        return Mirror(np.array(order), np.array(signs, np.float32), _MIRRORED_ACTIONS)


@lru_cache
def _samples(kind: choosing.ObservationType) -> tuple[np.ndarray, np.ndarray]:
    """Observations of a player who wanders forward on the first dev maps, and their mirror images."""
    game, seen = Game(), np.empty((_SAMPLES, len(kind.entries)), np.float32)
    for row, action in enumerate(
        np.random.default_rng(0).choice(len(Action), _SAMPLES, p=[0.5, 0.05, 0.15, 0.15, 0.15])
    ):
        seen[row] = game.observe(kind.name).ravel()
        if game.step(action)[2]:
            game.reset(row)
    return seen.reshape(-1, *kind.shape), kind.mirrored(seen).reshape(-1, *kind.shape)
