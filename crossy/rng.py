"""Counter-based random numbers: each is a function of a key and an index, and of nothing else."""

import numpy as np

from crossy.jit import inline

MAX_SEED = 2**63 - 1
UNSEEDED = 3 << 61  # maps that nobody asked for by seed lie from here on, clear of every seed bank


@inline
def mix(key: int | np.uint64, index: int) -> np.uint64:
    """SplitMix64's output for `key` after `index` steps. The ufuncs wrap around without a warning."""
    bits = np.add(np.uint64(key), np.multiply(np.uint64(index), np.uint64(0x9E3779B97F4A7C15)))
    bits = np.multiply(bits ^ (bits >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    bits = np.multiply(bits ^ (bits >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(key: np.uint64, index: int, low: float, high: float) -> float:
    """A number from `low` up to `high`."""
    return low + (high - low) * (int(np.int64(mix(key, index) >> np.uint64(11))) * 2.0**-53)


@inline
def integer(key: np.uint64, index: int, low: int, high: int) -> int:
    """A whole number from `low` to `high`, both included."""
    return low + (int(np.int64(mix(key, index) >> np.uint64(32))) * (int(high) - int(low) + 1) >> 32)


@inline
def following_map(seed: int) -> int:
    """The map that an environment plays after map `seed`, unless it is given another."""
    return UNSEEDED | int(np.int64(mix(seed, 2) >> np.uint64(3)))
