"""Search spaces: which settings a tuning study varies, and over what."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from ai.experiments.changes import is_score_neutral
from ai.training.config import Config, resolve
from ai.training.layers import Flat, flatten, refuse_named_code
from ai.training.settings import unknown_setting
from crossy.errors import InputError
from crossy.schema import Schema, in_known_case, read_data

MAX_CHOICES = 1000
_DIGITS = 4  # significant ones, in a value drawn from a range
_EXAMPLE = '{"pop": [32, 64], "sigma": {"low": 0.1, "high": 1, "log": true}}'


def _log(low: float, high: float) -> dict[str, Any]:
    return {"low": low, "high": high, "log": True}


_POPULATION = {"pop": [32, 64, 128], "maps": [3, 4, 8]}
_Q_LEARNING = {
    "lr": _log(3e-4, 1e-2),
    "gamma": [0.9, 0.93, 0.97, 0.99],
    "n_step": [1, 3, 5],
    "target_every": [16, 32, 128],
    "explore": _log(0.03, 0.5),
}
_ACTOR_CRITIC = {
    "lr": _log(3e-4, 1e-2),
    "muon_lr": [0, 0.006, 0.012, 0.024],
    "gamma": [0.9, 0.93, 0.96, 0.99],
    "gae_lambda": {"low": 0.1, "high": 0.95},
    "entropy": _log(5e-3, 0.2),
    "value_weight": _log(0.5, 60),
}
DEFAULT_SPACES: dict[str, dict[str, Any]] = {
    "neat": _POPULATION
    | {"add_link": _log(0.02, 1), "weight_sigma": _log(0.05, 0.8), "survival": _log(0.1, 0.5)},
    "cmaes": _POPULATION | {"sigma": _log(0.05, 2)},
    "es": _POPULATION | {"sigma": _log(0.2, 2), "lr": _log(0.02, 0.2)},
    "ga": _POPULATION | {"add_sigma": _log(0.05, 1), "survival": _log(0.1, 0.5), "parents": [2, 4, 8]},
    "dqn": _Q_LEARNING,
    "ddqn": _Q_LEARNING,
    "ppo": _ACTOR_CRITIC | {"epochs": [1, 2, 4], "clip": [0.1, 0.2, 0.3]},
    "a2c": _ACTOR_CRITIC | {"rollout": [4, 8, 16]},
    "erl": {"pop": [64, 128, 256], "lr": _log(5e-4, 5e-2), "add_sigma": _log(0.1, 1)},
}


class Range(Schema):
    low: float
    high: float
    log: bool = False
    """Spread values evenly over their logarithms."""
    points: int = Field(3, ge=2, le=MAX_CHOICES)
    """How many values a grid takes, the ends among them."""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if not 0 < self.high - self.low < np.inf:
            raise ValueError("low must be below high; for one value, write a list of one")
        if self.log and self.low <= 0:
            raise ValueError("a log range must start above 0; raise low, or leave out log")
        return self

    def tidy(self, value: float) -> float:
        """`value` in few digits; narrow ranges keep more."""
        extra = int(np.log10(max(abs(value) / (self.high - self.low), 1)))
        return min(max(float(f"{value:.{_DIGITS + extra}g}"), self.low), self.high)

    def grid(self) -> list[float]:
        spread = np.geomspace if self.log else np.linspace
        return list(dict.fromkeys(map(self.tidy, spread(self.low, self.high, self.points))))


class WholeRange(Range):
    """The range of a setting that takes whole numbers."""

    def tidy(self, value: float) -> int:
        return round(value)


Space = dict[str, Range | list[Any]]


def varied(base: Config, settings: Mapping[str, Any]) -> Config:
    """`base` with some settings changed."""
    flat = flatten(base.to_json())
    del flat["format"]
    for key, names in base.code.items():  # as it was loaded: a worker may have no file of that name
        is_list = isinstance(names, list)
        flat[key] = (
            [base.plugins.get(name, name) for name in names] if is_list else base.plugins.get(names, names)
        )
    return resolve(flat, settings)


def default_space(base: Config, fixed: Mapping[str, Any]) -> Space:
    """The learner's own space, less the settings that are `fixed`."""
    algo = base.run.algo
    if algo not in DEFAULT_SPACES:
        raise InputError(f"{algo} has no default space; give --space FILE, which holds JSON like {_EXAMPLE}")
    free = {name: values for name, values in DEFAULT_SPACES[algo].items() if not is_among(name, fixed, algo)}
    if not free:
        raise InputError(f"--set fixes all that the default space of {algo} varies; give --space FILE")
    return read_space(free, base, {})


def read_space(source: str | Path | Mapping[str, Any], base: Config, fixed: Mapping[str, Any]) -> Space:
    """Check a JSON or YAML file or a dict against the learner's settings."""
    data = source if isinstance(source, Mapping) else read_data(source, "the space")
    if not isinstance(data, Mapping) or not data:
        raise InputError(f"the space should be one object that names a setting or more, as in {_EXAMPLE}")
    data = in_known_case(data, _values(base))
    space = {name: _dimension(name, values, base, fixed) for name, values in data.items()}
    firsts = {name: _extremes(dimension)[0] for name, dimension in space.items()}
    for name, dimension in space.items():
        values = [_checked(name, value, base, firsts) for value in _extremes(dimension)]
        if isinstance(dimension, list):
            space[name] = [value for index, value in enumerate(values) if value not in values[:index]]
        elif isinstance(values[0], int):
            space[name] = WholeRange(**dict(dimension))
        elif not isinstance(values[0], float):
            raise InputError(f"in the space, {name} is no single number and takes no range; list its values")
    return space


def space_to_json(space: Space) -> dict[str, Any]:
    return {name: values if isinstance(values, list) else dict(values) for name, values in space.items()}


def is_among(name: str, settings: Mapping[str, Any], algo: str) -> bool:
    return any(key.lower() in (name.lower(), f"{algo}.{name}".lower()) for key in settings)


def _values(config: Config) -> Flat:
    """Every setting, also the rules that have their default values."""
    return flatten(config.to_json()) | flatten(config.task_settings.model_dump(mode="json"))


def _dimension(name: str, values: Any, base: Config, fixed: Mapping[str, Any]) -> Range | list[Any]:
    settings = _values(base)
    tunable = [*base.learner, *(key for key in settings if is_score_neutral(base.task_kind, key))]
    if name not in tunable and name in settings:
        raise InputError(f"{name} cannot be tuned, as all trials must share it; give it with --set")
    if name not in tunable:
        raise InputError(f"in the space, {unknown_setting(str(name), tunable)}")
    if is_among(name, fixed, base.run.algo):
        raise InputError(f"{name} is both set and in the space; leave it out of one")
    if isinstance(values, Mapping):
        return Range.parse(values, "in the space, the field", f"{name}.")
    if not isinstance(values, list | tuple) or not 1 <= len(values) <= MAX_CHOICES:
        raise InputError(
            f"in the space, {name} should be a range or 1 to {MAX_CHOICES:,} values, as in {_EXAMPLE}"
        )
    for value in values:
        refuse_named_code({name: value}, {}, "the space")
    return list(values)


def _extremes(dimension: Range | list[Any]) -> list[Any]:
    return dimension if isinstance(dimension, list) else [dimension.low, dimension.high]


def _checked(name: str, value: Any, base: Config, others: Flat) -> Any:
    """`value` as the setting holds it. It must be valid alone, or beside the space's first values."""
    try:
        config = varied(base, {name: value})
        if name not in base.learner:
            config.task()
    except InputError as error:
        try:
            config = varied(base, others | {name: value})
            config.task()
        except InputError:
            raise InputError(f"in the space, {error}") from None
    return _values(config)[name]
