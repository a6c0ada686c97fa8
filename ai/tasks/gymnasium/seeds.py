"""The seeds that environments get, and generators of our own that share no stream with theirs."""

import numpy as np

_BLOCK = 2**30  # each run seed has one block of training maps, and the held-out banks lie below them all
_GOLDEN = 663_608_943  # _BLOCK / 1.618: its multiples stay far apart, modulo _BLOCK
_OURS = 0xC2055  # the first part of a spawn key that no environment is likely to reach


def env_seed(map_number: int) -> int:
    """The seed for `reset`. It is below 2**31, as many simulators take no more.

    Higher maps fold onto the block of run seed 0, each block from another start, so never onto a bank.
    """
    block, offset = divmod(int(map_number), _BLOCK)
    return int(map_number) if block < 2 else _BLOCK + (offset + (block - 1) * _GOLDEN) % _BLOCK


def own_rng(seed: int, *purpose: int) -> np.random.Generator:
    """`default_rng(seed)` and `default_rng([seed, 0])` would both be the stream of `reset(seed=seed)`."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(_OURS, *purpose)))
