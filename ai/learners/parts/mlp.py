"""The one trainable network, with its gradient written out."""

from collections.abc import Sequence

import numpy as np

from ai.learners.base import check_parameters
from ai.policies.network import parameter_count, split_layers
from ai.storage.state import State

_HIDDEN_GAIN, _LAST_GAIN = 2**0.5, 0.01  # He's for ReLU; small outputs make the first policy uniform
_RIDGE = 1e-4  # keeps the weights of dead and seldom active units near 0


class Mlp:
    """Dense ReLU layers and a linear last one, in one flat vector.

    Inputs are (batch, inputs), but outputs are (outputs, batch): NumPy reduces over a short first
    axis many times faster than over a short last one.
    """

    parameters: State[np.ndarray]

    def __init__(self, sizes: Sequence[int], rng: np.random.Generator) -> None:
        self.sizes = tuple(sizes)
        check_parameters(parameter_count(sizes))
        self.parameters = np.zeros(parameter_count(sizes), np.float32)
        layers = self.layers()
        for layer in layers:
            gain, weights = _LAST_GAIN if layer is layers[-1] else _HIDDEN_GAIN, layer[:-1]
            weights[:] = rng.normal(0, gain / len(weights) ** 0.5, weights.shape)

    def layers(self) -> list[np.ndarray]:
        """Views of the parameters: an (inputs + 1, outputs) matrix for each layer, with the biases last."""
        return split_layers(self.parameters, self.sizes)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self.forward(inputs)[0]

    def forward(self, inputs: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The outputs, and the activations that `backward` needs: each layer's inputs."""
        *hidden, last = self.layers()
        activations = [inputs]
        for layer in hidden:
            units = activations[-1] @ layer[:-1]
            units += layer[-1]
            activations.append(units.clip(0, np.inf, out=units))  # several times as fast as np.maximum
        outputs = last[:-1].T @ activations[-1].T
        outputs += last[-1][:, None]
        return outputs, activations

    def backward(self, activations: list[np.ndarray], grad_outputs: np.ndarray) -> np.ndarray:
        """The gradient of a loss by the parameters, given its gradient by the outputs."""
        grad = np.empty_like(self.parameters)
        layers, grad_layers = self.layers(), split_layers(grad, self.sizes)
        delta, ones = grad_outputs.T, np.ones(len(activations[0]), grad.dtype)
        for index in reversed(range(len(layers))):
            np.matmul(activations[index].T, delta, out=grad_layers[index][:-1])
            np.matmul(ones, delta, out=grad_layers[index][-1])
            if index:
                delta = delta @ layers[index][:-1].T
                delta *= activations[index] > 0
        return grad


def least_squares(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The weights, and last the bias, of the linear unit that fits (batch, features) to the targets best."""
    features = np.column_stack([features, np.ones(len(targets))])
    gram = features.T @ features
    gram[np.diag_indices_from(gram)] += _RIDGE * gram.diagonal().mean()
    return np.linalg.solve(gram, features.T @ targets)
