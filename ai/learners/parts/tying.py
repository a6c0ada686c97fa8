"""Tying each weight of a network to its mirror image, so that what is learned on one side holds on both."""

from collections.abc import Sequence

import numpy as np

from ai.learners.arena import Mirror
from ai.learners.parts.layout import mirror_images
from ai.policies.network import parameter_count


class Tying:
    """Projects flat weights, or their gradient, onto those of a symmetric network; without a mirror, all are.

    If the network `plays`, its first outputs are the actions'. Others, such as a state's value, are
    their own mirror images.
    """

    def __init__(self, sizes: Sequence[int], mirror: Mirror | None, plays: bool = True) -> None:
        self.is_on = mirror is not None
        if mirror is not None:
            outputs = np.arange(sizes[-1])
            if plays:
                outputs[: len(mirror.actions)] = mirror.actions
            weights = np.arange(parameter_count(sizes))
            self._images, signs = mirror_images(weights, sizes, mirror._replace(actions=outputs))
            self._signs = signs.astype(np.float32)

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """The mean of the weights and their mirror image."""
        return (weights.take(self._images) * self._signs + weights) * 0.5 if self.is_on else weights

    def initial(self, weights: np.ndarray) -> np.ndarray:
        """Random weights, tied. The mean of two has half their variance, which this restores."""
        return self(weights) * np.float32(2**0.5) if self.is_on else weights
