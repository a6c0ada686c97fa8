"""Gaussian noise for whole populations."""

import numpy as np


def standard_normal(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """In float32, by Box and Muller's transform, which on whole arrays is faster than NumPy's own."""
    pairs = rng.random((2, (rows * columns + 1) // 2), np.float32)
    radius, angle = np.sqrt(-2 * np.log(1 - pairs[0])), 2 * np.pi * pairs[1]
    np.cos(angle, out=pairs[0])
    np.sin(angle, out=pairs[1])
    pairs *= radius
    return pairs.ravel()[: rows * columns].reshape(rows, columns)
