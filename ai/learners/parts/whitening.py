"""Input scaling for evolution: a strategy searches weights for whitened inputs, and policies read raw ones.

Mutations are the same size in every direction, so they suit inputs that vary alike and independently.
Standardising (as in ARS, Mania et al. 2018) sees to the first, and decorrelating to the second:

    z = R^(-1/2) (x - shift) / scale,   where R is the inputs' correlation matrix.

That is linear, so it folds into a policy's first weights and costs nothing in play.
"""

from collections.abc import Callable

import numpy as np

from ai.learners.arena import Mirror
from ai.learners.parts.scaling import RunningMoments, fold_scaling, unfold_scaling
from ai.policies.base import Policy
from ai.policies.graph import Graph
from ai.policies.network import Network
from ai.storage.state import State

MAX_DECORRELATED = 400  # inputs; the cost grows with their square
_RIDGE = 0.01  # of an input's squared range, added to its variance, so that a rare flag is not blown up
_FINEST = 1e-4  # of an input's mean: folded into float32 weights, a finer scale would magnify rounding
_CONSTANT = 1e-12  # of its squared mean: an input with less variance has not varied
_REFRESH = 1.1  # the map is worked out anew whenever the count of observations has grown by this factor


class Whitening:
    """Until it has seen some inputs, it changes nothing."""

    moments: State[RunningMoments]
    products: State[np.ndarray | None]  # the sum of x xᵀ, if it decorrelates
    bounds: State[np.ndarray | None]  # each input's lowest and highest value
    shift: State[np.ndarray]
    scale: State[np.ndarray]
    mixing: State[np.ndarray | None]  # R^(-1/2)
    refresh_at: State[float]  # a count of observations

    def __init__(self, inputs: int, mirror: Mirror | None = None, decorrelates: bool = True) -> None:
        self.mirror, self.moments = mirror, RunningMoments(inputs)
        self.decorrelates = decorrelates and inputs <= MAX_DECORRELATED
        self.products = self.bounds = self.mixing = None
        self.shift, self.scale = np.zeros(inputs), np.ones(inputs)
        self.refresh_at = 1.0

    def see_inputs(self, inputs: np.ndarray) -> None:
        """Take in a (count, inputs) sample."""
        if not len(inputs):
            return
        inputs = inputs.astype(np.float64)
        if self.mirror is not None:  # so that symmetric weights give a symmetric policy
            inputs = np.vstack([inputs, inputs[:, self.mirror.inputs] * self.mirror.signs])
        self.moments.update(inputs)
        extremes = inputs if self.bounds is None else np.vstack([self.bounds, inputs])
        self.bounds = np.array([extremes.min(axis=0), extremes.max(axis=0)])
        if self.decorrelates:
            self.products = inputs.T @ inputs + (0 if self.products is None else self.products)
        self._refresh(_RIDGE * np.ptp(self.bounds, axis=0) ** 2)

    def see_episodes(self, episodes: np.ndarray) -> None:
        """Take in episodes, if they record their inputs' moments. That is enough only to standardise."""
        if "input_mean" in (episodes.dtype.names or ()):
            steps = episodes["steps"].ravel()
            means, variances = (
                episodes[name].reshape(len(steps), -1) for name in ("input_mean", "input_variance")
            )
            mean = np.average(means, axis=0, weights=steps)
            self.moments.merge(
                int(steps.sum()), mean, np.average(variances + (means - mean) ** 2, axis=0, weights=steps)
            )
            self._refresh(0.0)

    def freeze(self) -> None:
        """Keep the map as it is. A new one would change what given weights do."""
        self.refresh_at = np.inf

    def standardise(self, observations: np.ndarray) -> np.ndarray:
        return (
            ((observations - self.shift) / self.scale).astype(np.float32)
            if self.moments.count
            else observations
        )

    def fold(self, policy: Policy) -> Policy:
        """The policy that does to raw inputs what this one does to whitened ones."""
        return _with_first_layer(policy, self.fold_layer) if self.moments.count else policy

    def unfold(self, policy: Policy) -> Policy:
        """The inverse of `fold`."""
        return _with_first_layer(policy, self._unfold_layer) if self.moments.count else policy

    def fold_layer(self, layer: np.ndarray, sparse: int = 0) -> np.ndarray:
        """(inputs + 1, units) weights, biases last. The first `sparse` units' are only standardised."""
        if not self.moments.count:
            return layer
        layer = layer.astype(np.float64)
        if self.mixing is not None:
            layer[:-1, sparse:] = self.mixing @ layer[:-1, sparse:]
        return fold_scaling(layer, self.shift, self.scale)

    def _unfold_layer(self, layer: np.ndarray, sparse: int) -> np.ndarray:
        layer = unfold_scaling(layer, self.shift, self.scale)
        if self.mixing is not None:
            layer[:-1, sparse:] = np.linalg.solve(self.mixing, layer[:-1, sparse:])
        return layer

    def _refresh(self, ridge: np.ndarray | float) -> None:
        if self.moments.count < self.refresh_at:
            return
        self.refresh_at, self.shift = _REFRESH * self.moments.count, self.moments.mean
        spread = np.maximum(np.sqrt(self.moments.variance + ridge), _FINEST * abs(self.shift))
        self.scale = np.where(
            self.moments.variance > _CONSTANT * self.shift**2, spread, abs(self.shift).clip(1)
        )
        if self.products is not None:
            covariance = self.products / self.moments.count - np.outer(self.shift, self.shift)
            correlation = covariance / np.outer(self.scale, self.scale)
            np.fill_diagonal(correlation, 1)  # which adds the ridge
            values, vectors = np.linalg.eigh(correlation)
            self.mixing = (vectors / np.sqrt(values)) @ vectors.T


def _with_first_layer(policy: Policy, change: Callable[[np.ndarray, int], np.ndarray]) -> Policy:
    if isinstance(policy, Network):
        first, *later = policy.layers()
        return Network.from_layers([change(first, 0), *later], policy.activation)
    if isinstance(policy, Graph):  # a hidden node keeps its few links
        return policy.with_input_weights(change(policy.input_weights(), policy.hidden))
    return policy
