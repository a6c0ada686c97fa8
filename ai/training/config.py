"""A run's settings: merged from defaults, a file and the command line, and checked before any work."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ai.learners import find_learner
from ai.learners.base import Algorithm, Settings
from ai.plugins import Plugin, names_code
from ai.storage.migrations import FORMAT
from ai.tasks.base import Task, TaskSettings
from ai.tasks.kinds import TASKS, task_kind
from ai.training.layers import Flat, flatten, merge, named_code, section
from ai.training.settings import (
    BUDGETS,
    RUN_FIELDS,
    SECTIONS,
    TRAINER_NAMES,
    CheckpointSettings,
    EvalSettings,
    RunSettings,
    setting_fields,
    unknown_setting,
)
from crossy.errors import InputError
from crossy.schema import in_known_case

_PLUGIN_SETTINGS = ("algo", "reward", "fitness")


@dataclass(frozen=True)
class Config:
    """Every setting of a run, resolved. It can be sent to a worker."""

    run: RunSettings
    task_kind: type[Task]
    task_settings: TaskSettings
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
        return named_code(flatten(self.to_json()))

    @property
    def defaults(self) -> Flat:
        """The learner's defaults on this task."""
        return self.task_kind.defaults(self.run.algo, self.algorithm)

    @property
    def rule_changes(self) -> Flat:
        """Where the rules differ from the default ones."""
        return self.task_settings.rule_changes

    def task(self) -> Task:
        reward = self.plugins[self.run.reward] if self.run.reward else None
        return self.task_kind.build(self.run.env, self.task_settings, reward)

    def to_json(self) -> dict[str, Any]:
        """What `config.json` holds."""
        sections = {name: getattr(self, name).model_dump(mode="json") for name in SECTIONS}
        own = self.run.model_dump(mode="json") | self.learner
        return {"format": FORMAT} | own | self.task_settings.to_json() | sections


def resolve(*layers: Mapping[str, Any]) -> Config:
    """Check flat layers of settings, later ones winning, over the learner's defaults.

    Code that they name is imported, so pass a file's settings through `read_config` first.
    """
    layers = tuple(map(flatten, layers))
    algo = merge(*layers).get("algo", RunSettings.model_fields["algo"].default)
    flat = merge(*(_as_own(layer, algo) for layer in layers))
    plugins = _take_plugins(flat)
    chosen = RunSettings.parse({key: flat[key] for key in ("algo", "env") if key in flat})
    algorithm, kind = _algorithm(chosen.algo, plugins), task_kind(chosen.env, flat)
    defaults, fields = kind.defaults(chosen.algo, algorithm), algorithm.Settings.model_fields
    flat = merge(*(in_known_case(_as_own(layer, algo), fields) for layer in layers)) | {
        key: flat[key] for key in _PLUGIN_SETTINGS if key in flat
    }
    flat = merge(defaults, flat) | {"algo": chosen.algo, "env": kind.own_name(chosen.env)}
    if all(str(flat.get(budget)).lower() in ("none", "null") for budget in BUDGETS):
        flat["steps"] = defaults.get("steps", Algorithm.game_defaults["steps"])
    taken = {*RunSettings.model_fields, *SECTIONS, *kind.Settings.model_fields, "format"}
    if clashes := fields.keys() & taken:
        raise InputError(
            f"{chosen.algo} has a setting {min(clashes)!r}, a name that the trainer uses; rename it"
        )
    rest = {key: value for key, value in flat.items() if key not in fields and key not in RUN_FIELDS}
    task_settings = parse_task_settings(kind, chosen.env, rest, also_known=[*fields, *RUN_FIELDS])
    run = RunSettings.parse({key: value for key, value in flat.items() if key in RunSettings.model_fields})
    if run.reward is not None and not names_code(run.reward):
        raise InputError(
            f"setting reward cannot be {run.reward!r}; name a function, as in reward=my.py:function"
        )
    learner = algorithm.Settings.parse({key: value for key, value in flat.items() if key in fields})
    sections: Flat = {
        name: schema.parse(section(flat, name), prefix=f"{name}.") for name, schema in SECTIONS.items()
    }
    plugins |= {plugin.name: plugin for plugin in task_settings.plugins}
    return Config(
        run, kind, task_settings, **sections, learner=learner.model_dump(mode="json"), plugins=plugins
    )


def parse_task_settings(
    kind: type[Task], env: str, flat: Flat, also_known: Sequence[str] = ()
) -> TaskSettings:
    """Check the settings of a task. A name that is not one of them is refused."""
    own = setting_fields(kind.Settings)
    nested = {name: section(flat, name) for name in kind.sections}
    bare = {
        key: value for key, value in flat.items() if key.partition(".")[0] not in nested or "." not in key
    }
    for key in [key for key in bare if key not in kind.Settings.model_fields]:
        if key in TRAINER_NAMES or any(key.partition(".")[0] in other.sections for other in TASKS):
            raise InputError(f"the setting {key} does not apply to {env}; leave it out")
        raise unknown_setting(key, [*also_known, *own])
    for key in flat:
        if (
            key not in own
            and any(name.startswith(key.partition(".")[0] + ".") for name in own)
            and "." in key
        ):
            raise unknown_setting(key, own)
    return kind.Settings.parse(nested | bare)


def _as_own(layer: Mapping[str, Any], algo: Any) -> Flat:
    """For neat, `neat.pop` is `pop`, as in a benchmark."""
    bare = {key: value for key, value in layer.items() if not key.startswith(f"{algo}.")}
    return bare | section(layer, algo)


def _take_plugins(flat: Flat) -> dict[str, Plugin]:
    """Load the user's own code, and leave its names in `flat`."""
    plugins: dict[str, Plugin] = {}
    for key in _PLUGIN_SETTINGS:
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
