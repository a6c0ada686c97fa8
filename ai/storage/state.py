"""Capturing and restoring all that changes in a run.

A built-in class declares its state, by annotating those attributes as `State[...]`. The state of a
user's class is all its attributes, less settings, functions, and those that it lists in `transient`;
or it can define `get_state` and `set_state`.

State is made of numbers, text, arrays, policies, random generators, lists, tuples and dicts of these,
and other such objects. Restoring fills in an object that was built from the same settings, so a
checkpoint names no class.
"""

import inspect
import random
from collections import deque
from copy import copy
from types import ModuleType
from typing import Annotated, Any, TypeAlias, TypeVar, get_args

import numpy as np
from pydantic import BaseModel

from ai.policies import kinds
from ai.policies.base import Policy
from crossy.errors import InputError

_Value = TypeVar("_Value")
_MARK = "checkpoints hold this"
State: TypeAlias = Annotated[_Value, _MARK]

_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "deque": deque}
_OPAQUE = (set, list, tuple, random.Random)  # their subclasses too keep state outside their attributes


def capture(value: Any, where: str = "self") -> Any:
    """The state of `value`, as data for `write_archive`. It shares arrays with `value`."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return value if isinstance(value, np.ndarray) else {"scalar": np.asarray(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Policy):
        return {"policy": kinds.to_data(value)}
    if isinstance(value, np.random.Generator):
        seeds: Any = value.bit_generator.seed_seq  # decides what `spawn` gives
        return {"generator": [value.bit_generator.state, seeds.state]}
    if type(value) in _SEQUENCES.values():
        return {type(value).__name__: [capture(item, f"{where}[]") for item in value]}
    if isinstance(value, dict):
        return {"dict": [[capture(key, where), capture(item, f"{where}[]")] for key, item in value.items()]}
    if hasattr(value, "get_state"):
        return {"own": capture(value.get_state(), where)}
    if not hasattr(value, "__dict__") or isinstance(value, _OPAQUE):
        raise InputError(
            f"a checkpoint cannot hold {where}, a {type(value).__name__}; keep state in arrays, numbers, "
            "lists and dicts, or list the attribute in the class's `transient`"
        )
    return {
        "object": {name: capture(getattr(value, name), f"{where}.{name}") for name in _state_names(value)}
    }


def restore(present: Any, state: Any) -> Any:
    """The value that `state` describes. Objects and generators within `present` are filled in place."""
    if isinstance(present, np.ndarray) and isinstance(state, np.ndarray) and present.dtype.names:
        if state.dtype.names != present.dtype.names:
            raise _from_other_code(f"has records of {state.dtype.names}, not of {present.dtype.names}")
        return state.astype(present.dtype)  # a file does not keep a record's alignment
    if not isinstance(state, dict):
        return state
    [(tag, content)] = state.items()
    if tag == "scalar":
        return content[()]
    if tag == "policy":
        return kinds.from_data(content)
    if tag == "generator":
        present = present or np.random.default_rng()
        present.bit_generator.__setstate__((content[0], np.random.SeedSequence(**content[1])))
    elif tag in _SEQUENCES:
        old = dict(enumerate(present if type(present) in _SEQUENCES.values() else ()))
        items = [restore(old.get(index), item) for index, item in enumerate(content)]
        return deque(items, getattr(present, "maxlen", None)) if tag == "deque" else _SEQUENCES[tag](items)
    elif tag == "dict":
        pairs = [(restore(None, key), item) for key, item in content]
        old = present if isinstance(present, dict) else {}
        filled = copy(old)  # a defaultdict or a Counter stays one
        filled.clear()
        for key, item in pairs:
            filled[key] = restore(old.get(key), item)
        return filled
    elif present is None:
        raise InputError(
            "the checkpoint holds an object that the learner makes only later; make it in __init__"
        )
    elif tag == "own":
        present.set_state(restore(None, content))
    else:
        _restore_object(present, content)
    return present


def declared_state(cls: type) -> tuple[str, ...]:
    """The attributes that a built-in class and its bases annotate as `State`; none for a user's class."""
    if cls.__module__.partition(".")[0] != "ai":
        return ()
    hints = (pair for base in reversed(cls.__mro__) for pair in inspect.get_annotations(base).items())
    return tuple(dict.fromkeys(name for name, hint in hints if _MARK in get_args(hint)))


def _restore_object(present: Any, entries: dict[str, Any]) -> None:
    owner, expected = type(present).__name__, _state_names(present)
    # A user's learner may gain attributes as it learns, so for it an entry need not be known beforehand.
    may_grow = not declared_state(type(present))
    problems = [f"lacks {owner}.{name}" for name in expected if name not in entries] + [
        f"has an unknown entry {owner}.{name[:80]}"
        for name in entries
        if name not in expected and not (may_grow and _is_state(present, name))
    ]
    if problems:
        raise _from_other_code(problems[0])
    for name, item in entries.items():
        vars(present)[name] = restore(getattr(present, name, None), item)


def _from_other_code(problem: str) -> InputError:
    return InputError(
        f"the checkpoint {problem}, so it is from other code; "
        "resume with the code that wrote it, or start a new run with --init"
    )


def _state_names(owner: Any) -> tuple[str, ...]:
    return declared_state(type(owner)) or tuple(name for name in vars(owner) if _is_state(owner, name))


def _is_state(owner: Any, name: str) -> bool:
    item = vars(owner).get(name)
    is_transient = any(name in vars(cls).get("transient", ()) for cls in type(owner).__mro__)
    return not (is_transient or isinstance(item, BaseModel | ModuleType) or hasattr(item, "__qualname__"))
