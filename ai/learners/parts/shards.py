"""Splitting a learner's environments into parts that can run on separate cores.

Each shard plays its own environments and computes the gradient of its own samples, and the gradients
are summed in a fixed order. The split is a setting, so results do not depend on the count of cores.
"""

from collections.abc import Callable

import numpy as np

from ai.learners.arena import Environments
from ai.storage.state import State


class Shard:
    envs: State[Environments]
    rng: State[np.random.Generator]

    def __init__(self, envs: Environments, rng: np.random.Generator) -> None:
        self.envs, self.rng, self.size = envs, rng, len(envs.observations)


def make_shards(
    make_envs: Callable[[int], Environments], envs: int, shards: int, rng: np.random.Generator
) -> list[Shard]:
    """`envs` environments in shards of near-equal size, each with a generator of its own."""
    sizes = [len(part) for part in np.array_split(range(envs), min(shards, envs))]
    return [Shard(make_envs(size), own) for size, own in zip(sizes, rng.spawn(len(sizes)), strict=True)]
