"""The four banks of maps. They are ranges of map seeds that cannot overlap."""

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


def first_training_map(run_seed: int) -> int:
    return (run_seed + 1) * TRAINING_MAPS
