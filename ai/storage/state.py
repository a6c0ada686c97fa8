"""Capturing and restoring all that changes in a learner, whichever learner it is.

An object's state is its attributes: numbers, text, arrays, policies, random generators, lists,
tuples and dicts of these, and other such objects. Restoring fills in an object that was built from
the same settings, so a checkpoint names no class. Left out are settings, functions, and the
attributes that a class lists in `transient`. A class can define `get_state` and `set_state` instead.
"""

import random
from collections import deque
from copy import copy
from types import ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

from ai.policies import kinds
from ai.policies.base import Policy
from crossy.errors import InputError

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
    kept = {name: item for name, item in vars(value).items() if _is_state(value, name)}
    return {"object": {name: capture(item, f"{where}.{name}") for name, item in kept.items()}}


def restore(present: Any, state: Any) -> Any:
    """The value that `state` describes. Objects and generators within `present` are filled in place."""
    if isinstance(present, np.ndarray) and isinstance(state, np.ndarray) and present.dtype.names:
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
        for name, item in content.items():
            if _is_state(present, name):  # or a file could reach, say, an environment's entry point
                vars(present)[name] = restore(vars(present).get(name), item)
    return present


def _is_state(owner: Any, name: str) -> bool:
    item = vars(owner).get(name)
    is_transient = any(name in vars(cls).get("transient", ()) for cls in type(owner).__mro__)
    return not (is_transient or isinstance(item, BaseModel | ModuleType) or hasattr(item, "__qualname__"))
