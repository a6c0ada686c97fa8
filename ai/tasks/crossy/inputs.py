"""The game's two kinds of observation, and choosing a policy's inputs from one of them."""

import fnmatch
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ai.plugins import Plugin, names_code
from crossy import features, grid
from crossy.errors import InputError, unknown
from crossy.schema import as_list

GROUPS = features.GROUPS | {"grid": grid.INPUTS}


class ObservationType:
    def __init__(
        self,
        name: str,
        shape: tuple[int, ...],
        entries: Sequence[str],
        image: Callable[[str], tuple[str, int]],
    ) -> None:
        self.name, self.shape, self.entries, self.mirror_image = name, shape, tuple(entries), image
        self.places = {entry: index for index, entry in enumerate(entries)}

    def __reduce__(self) -> str:
        """There are just two, so a worker is sent the name."""
        return "GRID" if self is GRID else "VECTOR"

    def mirrored(self, observations: np.ndarray) -> np.ndarray:
        """A batch of flat observations, with left and right swapped."""
        images = [self.mirror_image(entry) for entry in self.entries]
        signs = np.array([sign for _, sign in images], np.float32)
        return observations[:, [self.places[name] for name, _ in images]] * signs


VECTOR = ObservationType("features", (len(features.FEATURES),), features.FEATURES, features.mirror_image)
GRID = ObservationType("grid", grid.SHAPE, grid.ENTRIES, grid.mirror_image)


def observation_type(entries: Sequence[str]) -> ObservationType:
    """The observation that holds these entries."""
    return GRID if entries and entries[0] in GRID.places else VECTOR


def select(items: Sequence[str]) -> tuple[str, ...]:
    """The entries that a list of groups, names and patterns such as `ahead1_*` stands for."""
    chosen: list[str] = []
    for item in map(str.lower, items):
        entries = GRID.entries if item.startswith("grid_") else VECTOR.entries
        if not (names := GROUPS.get(item) or fnmatch.filter(entries, item)):
            raise unknown("input", item, [*GROUPS, *entries])
        chosen += names
    if len({name in GRID.places for name in chosen}) > 1:
        raise InputError("a model reads the grid or the vector of features, not both; choose inputs from one")
    return tuple(dict.fromkeys(chosen))


def shortest(entries: tuple[str, ...]) -> tuple[str, ...]:
    """What `select` makes these entries from: their group, if they are one."""
    return next(((group,) for group, names in GROUPS.items() if names == entries), entries)


def split(inputs: Any) -> tuple[list[Any], list[Plugin]]:
    """The setting `inputs`, as typed or from Python: the built-in items, and the user's functions."""
    items = (
        as_list(inputs)
        if isinstance(inputs, str)
        else inputs
        if isinstance(inputs, list | tuple)
        else [inputs]
    )
    is_code = [names_code(item) or callable(item) or isinstance(item, Plugin) for item in items]
    built_in = [item for item, code in zip(items, is_code, strict=True) if not code]
    return built_in, [Plugin.of(item) for item, code in zip(items, is_code, strict=True) if code]
