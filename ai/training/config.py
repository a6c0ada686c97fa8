"""A run's settings: merged from defaults, a file and the command line, and checked before any work."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ai.learners import LEARNERS, find_learner
from ai.learners.base import Algorithm, Settings
from ai.plugins import Plugin, names_code
from ai.storage.migrations import FORMAT, migrate_config
from ai.tasks.base import Task
from ai.tasks.crossy.defaults import DEFAULTS
from ai.tasks.crossy.task import GameTask
from ai.tasks.gymnasium.task import GymTask
from ai.training.banks import BANK_SIZE, MAX_RUN_SEED
from crossy import ENV_ID, InputError, Rules
from crossy.errors import unknown
from crossy.schema import Schema, read_json

Flat = dict[str, Any]  # settings by the names that --set takes
BUDGETS = ("steps", "seconds", "episodes")
CODE_SETTINGS = ("algo", "env", "reward", "fitness")  # these may name a user's own code


class RunSettings(Schema):
    algo: str = "neat"
    """The learner: a name from --list, or my.py:Class."""
    env: str = ENV_ID
    """The game, or a Gymnasium id such as CartPole-v1 or module:Id."""
    name: str | None = Field(None, max_length=200)
    """A label for the run."""
    seed: int = Field(0, ge=0, le=MAX_RUN_SEED)
    """Decides the training maps and all other chance."""
    steps: int | None = Field(None, ge=1, le=10**15)
    """Budget: training steps."""
    seconds: float | None = Field(None, gt=0)
    """Budget: seconds of training."""
    episodes: int | None = Field(None, ge=1, le=10**15)
    """Budget: games, or for a population, candidates evaluated."""
    target: float | None = None
    """Stop early once the validation mean reaches this."""
    inputs: tuple[str, ...] = Field(("all",), min_length=1)
    """What the policy reads of the game: groups, entries' names, or patterns such as ahead1_*."""
    reward: str | None = None
    """Your own reward, as my.py:function."""
    init: str | None = None
    """A model to start from."""


class EvalSettings(Schema):
    every: int = Field(10, ge=1)
    """Iterations from one validation to the next."""
    maps: int = Field(100, ge=40, le=BANK_SIZE)
    """Maps of the validation bank."""
    test_maps: int = Field(200, ge=2, le=BANK_SIZE)
    """Maps of the test bank, played once at the end."""
    keep: Literal["validated", "luckiest"] = "validated"
    """Save the best validated policy, or, to see what the gate is worth, that of the best single episode."""


class CheckpointSettings(Schema):
    seconds: float = Field(20.0, ge=0)
    """Seconds from one checkpoint to the next; 0 saves every iteration."""
    keep: int = Field(3, ge=1, le=10_000)
    """How many checkpoints to keep."""


SECTIONS: dict[str, type[Schema]] = {"game": Rules, "eval": EvalSettings, "checkpoint": CheckpointSettings}
_GYM_DEFAULTS = {"eval.maps": 40}


@dataclass(frozen=True)
class Config:
    """Every setting of a run, resolved. It can be sent to a worker."""

    run: RunSettings
    game: Rules
    eval: EvalSettings
    checkpoint: CheckpointSettings
    learner: Flat
    plugins: dict[str, Plugin]

    @property
    def algorithm(self) -> type[Algorithm]:
        return _algorithm(self.run.algo, self.plugins)

    @property
    def settings(self) -> Settings:
        return self.algorithm.Settings.parse(self.learner)

    @property
    def label(self) -> str:
        """The learner's name, fit for a folder."""
        return re.sub(r"\W+", "-", self.run.algo.rpartition(":")[2]).strip("-").lower()

    @property
    def code(self) -> dict[str, str]:
        """The settings that name the user's own code."""
        values = self.run.model_dump() | self.learner
        return {key: values[key] for key in CODE_SETTINGS if names_code(values.get(key))}

    def task(self) -> Task:
        reward = self.plugins[self.run.reward] if self.run.reward else None
        if self.run.env == ENV_ID:
            return GameTask.of(self.game, self.run.inputs, reward)
        return GymTask.of(self.run.env, reward)

    def to_json(self) -> dict[str, Any]:
        """What `config.json` holds."""
        sections = {name: getattr(self, name).model_dump(mode="json") for name in SECTIONS}
        if self.run.env != ENV_ID:
            del sections["game"]
        return {"format": FORMAT} | self.run.model_dump(mode="json") | self.learner | sections


def flatten(data: Mapping[str, Any]) -> Flat:
    """Turn sections such as {"game": {"preset": ...}} into names such as `game.preset`."""
    flat: Flat = {}
    for key, value in data.items():
        is_section = isinstance(value, Mapping) and (key in SECTIONS or key in (*LEARNERS, "planner"))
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
    for key, value in flat.items():
        is_code = key.rpartition(".")[2] in CODE_SETTINGS and names_code(value) and not is_game(value)
        if is_code and key not in given:
            option = shlex.join(option_for(key, value))
            option = option if option.isprintable() else repr(option)
            raise InputError(f"{source} names code, which no file may run; if you trust it, add {option}")
    return flat


def option_for(key: str, value: object) -> list[str]:
    """The words that give a setting on the command line."""
    return [f"--{key}", str(value)] if key in ("algo", "env") else ["--set", f"{key}={value}"]


def is_game(env: object) -> bool:
    return env in (ENV_ID, f"crossy:{ENV_ID}")


def merge(*layers: Mapping[str, Any]) -> Flat:
    """Later layers win. A layer's budget replaces all earlier ones, and its preset the earlier preset."""
    merged: Flat = {}
    for layer in layers:
        if any(layer.get(budget) is not None for budget in BUDGETS):
            merged |= dict.fromkeys((*BUDGETS, "target"))
        if layer.get("game.preset", merged.get("game.preset")) != merged.get("game.preset"):
            own = Rules.parse(section(merged, "game"), prefix="game.").changes()
            merged = {key: value for key, value in merged.items() if not key.startswith("game.")}
            merged |= flatten({"game": own})
        merged |= layer
    return merged


def section(flat: Mapping[str, Any], name: str) -> Flat:
    return {key.removeprefix(f"{name}."): value for key, value in flat.items() if key.startswith(f"{name}.")}


def resolve(*layers: Mapping[str, Any]) -> Config:
    """Check flat layers of settings, later ones winning, over the learner's defaults.

    Code that they name is imported, so pass a file's settings through `read_config` first.
    """
    algo = merge(*layers).get("algo", RunSettings.model_fields["algo"].default)
    flat = merge(*(_as_own(layer, algo) for layer in layers))
    plugins = _take_plugins(flat)
    if is_game(flat.get("env", ENV_ID)):
        flat["env"] = ENV_ID
    chosen = RunSettings.parse({key: flat[key] for key in ("algo", "env") if key in flat})
    algorithm, on_game = _algorithm(chosen.algo, plugins), chosen.env == ENV_ID
    defaults = (
        DEFAULTS.get(chosen.algo, algorithm.game_defaults)
        if on_game
        else _GYM_DEFAULTS | algorithm.gym_defaults
    )
    flat = merge(defaults, flat) | {"algo": chosen.algo}
    if all(str(flat.get(budget)).lower() in ("none", "null") for budget in BUDGETS):
        flat["steps"] = defaults.get("steps", Algorithm.game_defaults["steps"])
    fields = algorithm.Settings.model_fields
    if clashes := fields.keys() & {*RunSettings.model_fields, *SECTIONS, "format"}:
        raise InputError(
            f"{chosen.algo} has a setting {min(clashes)!r}, a name that the trainer uses; rename it"
        )
    known = [*fields, *RunSettings.model_fields]
    known += [f"{name}.{field}" for name, schema in SECTIONS.items() for field in schema.model_fields]
    for key in flat:
        if key not in known:
            raise unknown("setting", key, known)
    run = RunSettings.parse({key: value for key, value in flat.items() if key in RunSettings.model_fields})
    if not on_game and (section(flat, "game") or run.inputs != ("all",)):
        raise InputError(f"game.* and inputs are settings of {ENV_ID}, not of {run.env}; leave them out")
    if run.reward is not None and not names_code(run.reward):
        raise InputError(
            f"setting reward cannot be {run.reward!r}; name a function, as in reward=my.py:function"
        )
    learner = algorithm.Settings.parse({key: value for key, value in flat.items() if key in fields})
    sections: Flat = {
        name: schema.parse(section(flat, name), prefix=f"{name}.") for name, schema in SECTIONS.items()
    }
    return Config(run, **sections, learner=learner.model_dump(mode="json"), plugins=plugins)


def _as_own(layer: Mapping[str, Any], algo: Any) -> Flat:
    """For neat, `neat.pop` is `pop`, as in a benchmark."""
    bare = {key: value for key, value in layer.items() if not key.startswith(f"{algo}.")}
    return bare | section(layer, algo)


def _take_plugins(flat: Flat) -> dict[str, Plugin]:
    """Load the user's own code, and leave its names in `flat`."""
    plugins: dict[str, Plugin] = {}
    for key in ("algo", "reward", "fitness"):
        if names_code(flat.get(key)) or callable(flat.get(key)) or isinstance(flat.get(key), Plugin):
            plugin = Plugin.of(flat[key])
            plugin.load()
            is_taken = plugins.get(plugin.name, plugin) != plugin  # as by two lambdas
            flat[key] = f"{plugin.name}.{key}" if is_taken else plugin.name
            plugins[flat[key]] = plugin
    return plugins


def _algorithm(name: str, plugins: Mapping[str, Plugin]) -> type[Algorithm]:
    if name.endswith(".py"):
        raise InputError(f"{name} is a file; name the learner in it too, as in --algo {name}:Class")
    found = plugins[name].load() if name in plugins else find_learner(name)
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise InputError(f"{name} is not a learner; derive it from ai.Learner or ai.Strategy")
    if missing := getattr(found, "__abstractmethods__", ()):
        raise InputError(f"{name} lacks {' and '.join(sorted(missing))}; define what is missing")
    if not (isinstance(found.Settings, type) and issubclass(found.Settings, Settings)):
        raise InputError(f"the Settings of {name} must derive from ai.Settings or ai.VectorSettings")
    return found
