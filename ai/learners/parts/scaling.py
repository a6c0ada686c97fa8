"""Bringing observations and rewards to a size that suits a network, by running moments."""

from collections.abc import Sequence

import numpy as np

from ai.storage.state import State

_WIDEST = 5.0  # no observation that was taken in is scaled to more than this
_CLIP = 10.0  # for those that were not
_FINEST = 1e-4  # of an input's mean: folded into float32 weights, a finer scale would magnify rounding


class RunningMoments:
    """A running mean and variance, merged batch by batch (Chan et al. 1979)."""

    count: State[int]
    mean: State[np.ndarray]
    variance: State[np.ndarray]

    def __init__(self, *shape: int) -> None:
        self.count, self.mean, self.variance = 0, np.zeros(shape), np.ones(shape)

    def update(self, batch: np.ndarray) -> None:
        self.merge(len(batch), batch.mean(axis=0), batch.var(axis=0))

    def merge(self, count: int, mean: np.ndarray, variance: np.ndarray) -> None:
        """Take in a batch that is known by its own moments."""
        self.count += count
        share, shift = count / self.count, mean - self.mean
        self.variance = (1 - share) * (self.variance + share * shift**2) + share * variance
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


def unfold_scaling(layer: np.ndarray, shift: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The inverse of `fold_scaling`."""
    return fold_scaling(layer, -shift.astype(np.float64) / scale, 1 / scale.astype(np.float64))


class InputScaling:
    """Standardises observations, large or small: (observations - shift) / scale.

    The shift is the running mean. The scale is the running standard deviation, but wider for an input
    that is seldom far from its mean, such as a rare flag: a saved network cannot clip its inputs, so
    the scale itself must keep them in range. If it never `adapts`, it changes nothing.
    """

    moments: State[RunningMoments]
    reach: State[np.ndarray]  # each input's greatest distance from its mean
    shift: State[np.ndarray]
    scale: State[np.ndarray]
    adapts: State[bool]

    def __init__(self, inputs: int, adapts: bool = True) -> None:
        self.moments, self.reach, self.adapts = RunningMoments(inputs), np.zeros(inputs), adapts
        self.shift, self.scale = np.zeros(inputs, np.float32), np.ones(inputs, np.float32)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        if not self.moments.count:
            return observations
        inputs = observations - self.shift
        inputs /= self.scale
        return inputs.clip(-_CLIP, _CLIP, out=inputs)

    def update(self, batches: Sequence[np.ndarray]) -> None:
        """Take in some (..., inputs) arrays of observations."""
        if not self.adapts:
            return
        seen = np.concatenate([batch.reshape(-1, len(self.shift)) for batch in batches], dtype=np.float64)
        self.moments.update(seen)
        mean, std = self.moments.mean, np.sqrt(self.moments.variance)
        self.reach = np.max([self.reach, seen.max(axis=0) - mean, mean - seen.min(axis=0)], axis=0)
        scale = np.max([std, self.reach / _WIDEST, abs(mean) * _FINEST], axis=0)
        self.shift, self.scale = np.array([mean, np.where(self.reach > 1e-20, scale, 1)], np.float32)

    def fold(self, layer: np.ndarray) -> np.ndarray:
        """The first layer for raw observations, from one for scaled observations."""
        return fold_scaling(layer, self.shift, self.scale)

    def unfold(self, layer: np.ndarray) -> np.ndarray:
        return unfold_scaling(layer, self.shift, self.scale)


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
