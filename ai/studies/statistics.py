"""Intervals and tests."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


def mean_interval(values: ArrayLike) -> tuple[float, float]:
    """The 95% interval of the mean, by Student's t; NaN for a single value."""
    sample = np.asarray(values, float)
    if sample.size < 2:
        return np.nan, np.nan
    half = stdtrit(sample.size - 1, 0.975) * sample.std(ddof=1) / np.sqrt(sample.size)
    return float(sample.mean() - half), float(sample.mean() + half)
