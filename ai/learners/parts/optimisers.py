"""From a gradient to a step: clipping, Adam, and Muon for hidden layers."""

import numpy as np

from ai.errors import Diverged

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # of x, x^3 and x^5 (as in Keller Jordan's Muon)
_ROUNDS = 5
_MOMENTUM, _WEIGHT_DECAY = 0.9, 0.05


def clip(gradient: np.ndarray, max_norm: float = np.inf) -> float:
    """Shorten a gradient in place, and return the norm that it had."""
    norm = float(gradient @ gradient) ** 0.5
    if not np.isfinite(norm):
        raise Diverged("the learner diverged: its gradient is not finite; lower lr or the rewards")
    if norm > max_norm:
        gradient *= max_norm / norm
    return norm


class Adam:
    def __init__(self, size: int) -> None:
        self.first, self.second = np.zeros(size, np.float32), np.zeros(size, np.float32)
        self.steps = 0

    def descend(self, parameters: np.ndarray, gradient: np.ndarray, rate: float) -> None:
        """Step in place. The gradient is used up."""
        self.steps += 1
        gradient += 1e-15  # keeps the moments of dead units clear of subnormal numbers, which are slow
        self.first *= 0.9  # the moments are kept without their factors 0.1 and 0.001
        self.first += gradient
        self.second *= 0.999
        self.second += np.square(gradient, out=gradient)
        spread = (0.001 / (1 - 0.999**self.steps)) ** 0.5
        step = np.sqrt(self.second, out=gradient)
        step += 1e-8 / spread
        np.divide(self.first, step, out=step)
        step *= rate * 0.1 / (1 - 0.9**self.steps) / spread
        parameters -= step


def orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """The matrix with its singular values brought near 1, but for the tiny ones."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        factor = gram @ gram
        factor *= quintic
        factor += cubic * gram
        factor.ravel()[:: len(factor) + 1] += linear
        matrix = factor @ matrix
    return matrix


class Muon:
    """For one layer: Nesterov momentum, orthogonalised, so that all directions move alike."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.momentum = np.zeros(shape, np.float32)

    def descend(self, layer: np.ndarray, gradient: np.ndarray, rate: float) -> None:
        self.momentum *= _MOMENTUM
        self.momentum += gradient
        layer *= 1 - rate * _WEIGHT_DECAY
        layer -= rate * orthogonalised(gradient + _MOMENTUM * self.momentum)
