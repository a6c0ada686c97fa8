"""The records that compiled code works on: rules, lanes and players."""

from functools import lru_cache
from typing import Any

import numpy as np

from crossy.rules import MAX_MOVERS, Rules

Record = Any  # one element of a structured array; fields are attributes


def record(*fields: tuple[Any, ...]) -> np.dtype:
    """A structured type whose fields are attributes, with and without the compiler."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


COLUMN_BIT = 31  # bit `COLUMN_BIT + column` of `Lane.open` is set where the player may stand

LANE = record(
    ("kind", "i4"),
    ("count", "i4"),  # movers
    ("open", "i8"),
    ("speed", "f8"),  # signed, columns a tick
    ("ticks_per_column", "f8"),  # 1 / |speed|
    ("wrap", "f8"),
    ("laps_per_column", "f8"),  # 1 / (2 wrap)
    ("centre", "f8", MAX_MOVERS),  # at tick 0
    ("width", "f8", MAX_MOVERS),
)

PLAYER = record(
    ("map", "i8"),  # the map's seed
    ("x", "f8"),
    ("tick", "i8"),
    ("row", "i4"),
    ("furthest", "i4"),
    ("idle", "i4"),  # steps since the last new furthest row
    ("steps", "i4"),
    ("built", "i4"),  # the last row that has been generated
    ("end", "i4"),
    # What the last step was and did:
    ("action", "i4"),
    ("ticks", "i4"),
    ("blocked", "?"),
    ("advanced", "?"),  # reached a new furthest row
    # Stored runs hold these records, so new fields go last:
    ("idle_ticks", "i4"),  # ticks since the last new furthest row
)

_NUMBERS = {name: np.asarray(field.default) for name, field in Rules.model_fields.items() if name != "preset"}
RULES = record(*((name, value.dtype, value.shape) for name, value in _NUMBERS.items()))


@lru_cache(maxsize=64)
def pack_rules(rules: Rules) -> np.ndarray:
    """The rules as kernels take them: an array of one record."""
    return np.array([tuple(getattr(rules, name) for name in _NUMBERS)], RULES)


def lane_ring(rows: int, *games: int) -> np.ndarray:
    """Room for at least `rows` rows of each game. Row r lives at index r modulo the length."""
    return np.zeros((*games, 1 << (rows - 1).bit_length()), LANE)
