"""From what a user types for --env to instances of the environment."""

import inspect
import logging
from collections.abc import Callable, Mapping
from copy import copy, deepcopy
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import gymnasium
from gymnasium.envs.registration import (
    EnvSpec,
    find_highest_version,
    get_env_id,
    load_env_creator,
    parse_env_id,
)

from ai.parallel.shared import received, share
from ai.plugins import Plugin, failure, import_named
from ai.tasks.gymnasium.options import keyword_value
from crossy.errors import InputError

log = logging.getLogger("crossy")

Entry = EnvSpec | Callable[..., gymnasium.Env]


@dataclass(frozen=True, eq=False)
class EnvMaker:
    """Call it for a new instance. It travels to workers, which need no copy of the user's file."""

    name: str
    entry: Entry
    source: bytes | None = None  # of the file that `name` names
    keywords: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, env_kwargs: Mapping[str, Any]) -> "EnvMaker":
        """`name` is `Id`, or a file or module and then an id, a function or a class: `my.py:make`."""
        keywords = {key: keyword_value(typed) for key, typed in env_kwargs.items()}
        if entry := received(name):
            return cls(name, entry, None, keywords)
        maker = _find(name, Plugin.of(name).source, keywords)
        if name.rpartition(":")[0] in ("", "__main__"):  # a worker could not look it up
            share(name, _portable(maker.entry))
        return maker

    def __reduce__(self) -> tuple[Any, ...]:
        if self.source is None:
            return type(self), (self.name, _portable(self.entry), None, self.keywords)
        return _find, (self.name, self.source, self.keywords)  # a worker must run the file first

    def __hash__(self) -> int:
        return hash(self.name)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, EnvMaker)
            and self.entry is other.entry
            and (self.name, repr(self.keywords)) == (other.name, repr(other.keywords))
        )

    def __call__(self, render_mode: str | None = None) -> gymnasium.Env:
        keywords = deepcopy(self.keywords)
        if render_mode and _takes(self.entry, "render_mode"):
            keywords["render_mode"] = render_mode
        try:
            if isinstance(self.entry, EnvSpec):  # every step is checked anyway, with a clearer message
                env = gymnasium.make(self.entry, **{"disable_env_checker": True} | keywords)
            else:
                env = self.entry(**keywords)
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot make the environment {self.name!r}: {failure(error)}") from error
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"{self.name} gave a {type(env).__name__}; it should return a gymnasium.Env")
        for space in ("observation_space", "action_space"):
            if not isinstance(getattr(env, space, None), gymnasium.Space):
                close_env(env, self.name)
                raise InputError(f"{self.name} has no {space}; set it to one of gymnasium.spaces")
        if render_mode and env.render_mode is None:  # most environments read it only when they draw
            env.unwrapped.render_mode = render_mode
        return env


def close_env(env: gymnasium.Env, name: str) -> None:
    """What was played stands, even if closing fails."""
    try:
        env.close()
    except (Exception, SystemExit) as error:
        warn_once(f"{name} failed to close: {failure(error)}")


@cache
def warn_once(message: str) -> None:
    log.warning("%s", message)


def _portable(entry: Entry) -> Entry:
    """A worker has another `__main__`, so a class of the user's script must travel whole."""
    if isinstance(entry, EnvSpec) and str(entry.entry_point).startswith("__main__:"):
        spec: Any = copy(entry)
        spec.entry_point = load_env_creator(spec.entry_point)
        return spec
    return entry


def _find(name: str, source: bytes | None, keywords: dict[str, Any]) -> EnvMaker:
    if name.endswith(".py"):
        raise InputError(f"{name} is a file; name a function, class or id in it too, as in --env {name}:make")
    place, _, last = name.rpartition(":")
    own = getattr(import_named(place, source), last, None) if place else None
    spec = _registered(last)
    # A class that is registered under its own name is played as registered, with its time limit.
    if callable(own) and not (spec and spec.entry_point in (own, f"{place}:{last}")):
        return EnvMaker(name, own, source, keywords)
    if spec is None and place and not source:
        _register_ids_of(place)
    if (spec := _registered(last)) is None:
        raise _unknown_id(name)
    return EnvMaker(name, spec, source, keywords)


@cache
def _register_ids_of(module: str) -> None:
    """Some packages, such as MinAtar, register in a hook that Gymnasium no longer calls."""
    for hook in entry_points(group="gymnasium.envs"):
        if hook.attr and hook.module.partition(".")[0] == module.partition(".")[0]:
            hook.load()()


def _registered(env_id: str) -> EnvSpec | None:
    """Without a version, the newest."""
    try:
        namespace, name, version = parse_env_id(env_id)
    except gymnasium.error.Error:
        return None
    newest = find_highest_version(namespace, name) if version is None else version
    return gymnasium.registry.get(get_env_id(namespace, name, newest))


def _unknown_id(name: str) -> InputError:
    place, _, env_id = name.rpartition(":")
    reason = ""
    try:
        gymnasium.spec(env_id)
    except gymnasium.error.Error as error:  # it knows near misses and newer versions
        reason = " ".join(str(error).split())[:200].rstrip(".")
    if place:
        mend = f"{place} has no function or class of that name either"
    else:
        mend = f"if a package or file registers it, name that first, as in --env module:{env_id[:80]}"
    return InputError(f"cannot make the environment {name[:200]!r} ({reason}); {mend}")


def _takes(entry: Entry, keyword: str) -> bool:
    function: Any = entry.entry_point if isinstance(entry, EnvSpec) else entry
    if not callable(function):
        function = load_env_creator(str(function))
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(one.kind is one.VAR_KEYWORD for one in parameters.values())
