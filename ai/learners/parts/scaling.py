"""Bringing observations and rewards to a size that suits a network, by running moments."""

from collections.abc import Sequence

import numpy as np

from ai.storage.state import State


class RunningMoments:
    """A running mean and variance, merged batch by batch (Chan et al. 1979)."""

    count: State[int]
    mean: State[np.ndarray]
    variance: State[np.ndarray]

    def __init__(self, *shape: int) -> None:
        self.count, self.mean, self.variance = 0, np.zeros(shape), np.ones(shape)

    def update(self, batch: np.ndarray) -> None:
        self.count += len(batch)
        share, shift = len(batch) / self.count, batch.mean(axis=0) - self.mean
        self.variance = (1 - share) * (self.variance + share * shift**2) + share * batch.var(axis=0)
        self.mean = self.mean + share * shift

    @property
    def std(self) -> np.ndarray:
        """The standard deviation, or 1 for what has not varied."""
        return np.where(self.variance > 1e-12, np.sqrt(self.variance), 1.0)


def fold_scaling(layer: np.ndarray, shift: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """A first layer that does to x what `layer` does to (x - shift) / scale.

    Both are (inputs + 1, outputs), with the biases last. The result is float64.
    """
    weights = layer[:-1].astype(np.float64) / scale[:, None]
    return np.vstack([weights, layer[-1] - shift @ weights])


class InputScaling:
    """Maps observations to (observations - shift) / scale. Until its first `update`, it changes nothing."""

    moments: State[RunningMoments]
    shift: State[np.ndarray]
    scale: State[np.ndarray]
    adapts: State[bool]

    def __init__(self, inputs: int, adapts: bool = True) -> None:
        self.moments, self.adapts = RunningMoments(inputs), adapts
        self.shift, self.scale = np.zeros(inputs, np.float32), np.ones(inputs, np.float32)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        return (observations - self.shift) / self.scale if self.moments.count else observations

    def update(self, batches: Sequence[np.ndarray]) -> None:
        """Take in some (count, inputs) arrays of observations."""
        if not self.adapts:
            return
        self.moments.update(np.concatenate(batches))
        # Small inputs stay as they are: magnifying what a beginner sees swamps what comes later.
        mean = self.moments.mean.astype(np.float32)
        self.scale = self.moments.std.clip(1).astype(np.float32)
        self.shift = mean - mean.clip(-self.scale, self.scale)

    def fold(self, layer: np.ndarray) -> np.ndarray:
        """The first layer for raw observations, from one for scaled observations."""
        return fold_scaling(layer, self.shift, self.scale)


class RewardScaling:
    """Divides rewards by the running standard deviation of the discounted return, as `VecNormalize` does."""

    moments: State[RunningMoments]
    returns: State[list[np.ndarray]]  # for each shard, each episode's discounted return so far

    def __init__(self, shard_sizes: Sequence[int], gamma: float) -> None:
        self.gamma, self.moments = gamma, RunningMoments()
        self.returns = [np.zeros(size) for size in shard_sizes]

    def __call__(self, rewards: np.ndarray) -> np.ndarray:
        return (rewards / self.moments.std).astype(np.float32)

    def update(self, rewards: Sequence[np.ndarray], dones: Sequence[np.ndarray]) -> None:
        """Take in a (steps, environments) array of each for every shard."""
        seen = []
        for returns, shard_rewards, shard_dones in zip(self.returns, rewards, dones, strict=True):
            for reward, done in zip(shard_rewards, shard_dones, strict=True):
                seen.append(returns * self.gamma + reward)
                returns[:] = seen[-1] * ~done
        self.moments.update(np.concatenate(seen))
