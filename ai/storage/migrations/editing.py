"""Tools for editing stored state, which has the form that `ai.storage.state.capture` gives it."""

from collections.abc import Iterator
from typing import Any

Fields = dict[str, Any]  # of one stored object, by name


def objects_with(state: Any, *names: str) -> list[Fields]:
    """The stored objects, at any depth, that have all of these fields. A checkpoint names no classes."""
    return [fields for fields in _objects(state) if fields.keys() >= set(names)]


def _objects(state: Any) -> Iterator[Fields]:
    if isinstance(state, dict):
        if isinstance(state.get("object"), dict) and len(state) == 1:
            yield state["object"]
        state = list(state.values())
    if isinstance(state, list):
        for item in state:
            yield from _objects(item)


def rename(fields: Fields, **new_names: str) -> None:
    for old, new in new_names.items():
        fields[new] = fields.pop(old)


def drop(fields: Fields, *names: str) -> None:
    for name in names:
        del fields[name]
