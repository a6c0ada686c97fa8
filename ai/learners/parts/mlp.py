"""The one trainable network, with its gradient written out, and running moments to scale by."""

from collections.abc import Sequence

import numpy as np

from ai.learners.base import check_parameters
from ai.policies.network import parameter_count, split_layers


class Mlp:
    """Dense ReLU layers and a linear last one, in one flat vector.

    Inputs are (batch, inputs), but outputs are (outputs, batch): NumPy reduces over a short first
    axis many times faster than over a short last one.
    """

    def __init__(self, sizes: Sequence[int], rng: np.random.Generator, last_scale: float = 0.01) -> None:
        self.sizes = tuple(sizes)
        check_parameters(parameter_count(sizes))
        # Freeing one large block makes glibc keep smaller ones, instead of paging in each batch's anew.
        np.empty(30 << 20, np.uint8)
        self.parameters = np.zeros(parameter_count(sizes), np.float32)
        layers = self.layers()
        for layer in layers:
            scale = last_scale if layer is layers[-1] else 2**0.5
            layer[:-1] = rng.normal(0, scale / (len(layer) - 1) ** 0.5, layer[:-1].shape)

    def layers(self) -> list[np.ndarray]:
        return split_layers(self.parameters, self.sizes)

    def forward(self, inputs: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The outputs, and each layer's inputs for `backward`."""
        *hidden, last = self.layers()
        seen = [inputs]
        for layer in hidden:
            units = seen[-1] @ layer[:-1]
            units += layer[-1]
            seen.append(units.clip(0, np.inf, out=units))  # several times as fast as np.maximum
        outputs = last[:-1].T @ seen[-1].T
        outputs += last[-1][:, None]
        return outputs, seen

    def backward(self, seen: list[np.ndarray], output_gradient: np.ndarray) -> np.ndarray:
        """The gradient of a loss by the parameters, given its gradient by the outputs."""
        gradient = np.empty_like(self.parameters)
        layers, slopes = self.layers(), split_layers(gradient, self.sizes)
        delta, ones = output_gradient.T, np.ones(len(seen[0]), gradient.dtype)
        for index in reversed(range(len(layers))):
            np.matmul(seen[index].T, delta, out=slopes[index][:-1])
            np.matmul(ones, delta, out=slopes[index][-1])
            if index:
                delta = delta @ layers[index][:-1].T
                delta *= seen[index] > 0
        return gradient


class Moments:
    """A running mean and variance, merged batch by batch."""

    def __init__(self, *shape: int) -> None:
        self.count, self.mean, self.variance = 0, np.zeros(shape), np.ones(shape)

    def update(self, batch: np.ndarray) -> None:
        self.count += len(batch)
        share, shift = len(batch) / self.count, batch.mean(axis=0) - self.mean
        self.variance = (1 - share) * (self.variance + share * shift**2) + share * batch.var(axis=0)
        self.mean = self.mean + share * shift

    @property
    def deviation(self) -> np.ndarray:
        """The standard deviation, or 1 for what has not varied."""
        return np.where(self.variance > 1e-12, np.sqrt(self.variance), 1.0)
