"""How a strategy's vector of numbers becomes a network."""

from collections.abc import Callable, Sequence

import numpy as np

from ai.learners.arena import Mirror
from ai.learners.base import check_parameters, same_shape
from ai.policies.base import Policy
from ai.policies.network import Network, parameter_count, split_layers


class Layout:
    """With a mirror, each weight and its mirror image are one number, which halves the search."""

    def __init__(
        self,
        inputs: int,
        actions: int,
        hidden: Sequence[int] = (),
        activation: str = "relu",
        mirror: Mirror | None = None,
    ) -> None:
        self.inputs, self.actions, self.hidden, self.activation = inputs, actions, tuple(hidden), activation
        self.mirror = mirror
        sizes = (inputs, *hidden, actions)
        check_parameters(parameter_count(sizes))
        own = np.arange(parameter_count(sizes))
        images, signs = (own, np.ones(len(own))) if mirror is None else mirror_images(own, sizes, mirror)
        self._signs = np.where(own <= images, 1, signs).astype(np.float32)
        self._signs[(own == images) & (signs < 0)] = 0  # its own negative
        self._firsts = np.flatnonzero((own <= images) & (self._signs != 0))
        self._genes = np.searchsorted(self._firsts, np.minimum(own, images)) % len(self._firsts)
        self.size = len(self._firsts)

    def networks(
        self, vectors: np.ndarray, fold: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> list[Policy]:
        """A network for each row of a (count, size) array. `fold` maps their first layers, side by side."""
        weights = np.asarray(vectors, np.float32).take(self._genes, axis=1) * self._signs
        if fold is not None:
            rows, units = self.inputs + 1, (*self.hidden, self.actions)[0]
            first = weights[:, : rows * units].reshape(-1, rows, units).swapaxes(0, 1)  # a view
            first[:] = fold(first.reshape(rows, -1)).reshape(first.shape)
        return [Network(self.inputs, self.actions, row, self.hidden, self.activation) for row in weights]

    def vector(self, policy: Policy) -> np.ndarray:
        """The numbers that give `policy`, or with a mirror, the nearest symmetric network."""
        weights = same_shape(policy, self.hidden, self.activation).parameters
        return np.bincount(self._genes, weights * self._signs) / np.bincount(self._genes, self._signs**2)


def mirror_images(own: np.ndarray, sizes: Sequence[int], mirror: Mirror) -> tuple[np.ndarray, np.ndarray]:
    """Each weight's mirror image and its sign. A hidden layer's image is that layer in reverse."""
    orders = [mirror.inputs, *(np.arange(size)[::-1] for size in sizes[1:-1]), mirror.actions]
    images, signs = own.copy(), np.ones(len(own))
    for layer, rows, columns in zip(split_layers(images, sizes), orders, orders[1:], strict=False):
        layer[:] = layer[np.append(rows, len(rows))][:, columns]
    split_layers(signs, sizes)[0][:-1] = mirror.signs[:, None]
    return images, signs
