"""The four banks of maps. They are ranges of map seeds that cannot overlap."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from crossy.errors import InputError, unknown

BANK_SIZE = 1_000_000
BANKS = {"dev": 0, "validation": BANK_SIZE, "test": 2 * BANK_SIZE}  # first map; the same for every run
MAX_RUN_SEED = 2**32 - 1
TRAINING_MAPS = 2**30  # for each run seed


def bank(name: str, count: int) -> np.ndarray:
    """The first `count` maps of a held-out bank."""
    if name not in BANKS:
        raise unknown("bank", name, BANKS)
    if not 1 <= count <= BANK_SIZE:
        raise InputError(f"cannot play {count:,} maps; a bank holds from 1 to {BANK_SIZE:,}")
    return BANKS[name] + np.arange(count, dtype=np.int64)


def listed(maps: Iterable[Any]) -> np.ndarray:
    """Maps that a user gives by their numbers."""
    seeds = list(maps)
    for seed in seeds:
        if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
            raise InputError(f"there is no map {seed!r}; a map's seed is a whole number from 0 to 2**63 - 1")
    if not seeds:
        raise InputError("the list of maps is empty; give at least one")
    return np.array(seeds, np.int64)


def first_training_map(run_seed: int) -> int:
    return (run_seed + 1) * TRAINING_MAPS
