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


def holm(p_values: ArrayLike) -> np.ndarray:
    """P-values adjusted by Holm's method, in the order given. A NaN is no test, and stays NaN."""
    raw = np.asarray(p_values, float)
    order = np.argsort(raw)[: np.count_nonzero(~np.isnan(raw))]  # NaN sorts last
    adjusted = np.full(raw.shape, np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
