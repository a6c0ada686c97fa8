"""Intervals and tests."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit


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


def interquartile_mean(values: ArrayLike) -> float:
    """The mean without the lowest and the highest quarter, each rounded down to whole values."""
    sample = np.sort(np.asarray(values, float))
    cut = sample.size // 4
    return float(sample[cut : sample.size - cut].mean())


class Difference(NamedTuple):
    """A difference of means, its 95% interval and its two-sided p-value; these are NaN without a test."""

    mean: float
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan


def paired(first: ArrayLike, second: ArrayLike) -> Difference:
    """Student's t-test of `first - second`, whose entries belong together."""
    gaps = np.asarray(first, float) - np.asarray(second, float)
    if gaps.size < 2:
        return Difference(float(gaps.mean()))
    return _t_test(gaps.mean(), gaps.var(ddof=1) / gaps.size, gaps.size - 1)


def welch(first: ArrayLike, second: ArrayLike) -> Difference:
    """Welch's t-test of `first - second`, independent samples whose variances may differ."""
    samples = np.asarray(first, float), np.asarray(second, float)
    gap, sizes = samples[0].mean() - samples[1].mean(), np.array([sample.size for sample in samples])
    if sizes.min() < 2:
        return Difference(float(gap))
    variances = np.array([sample.var(ddof=1) for sample in samples]) / sizes  # of the two means
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum() if variances.any() else 1
    return _t_test(gap, variances.sum(), freedom)


def _t_test(mean: float, variance: float, freedom: float) -> Difference:
    error = np.sqrt(variance)
    if error < 1e-9 * abs(mean):  # scores that never varied say nothing of how much they could
        return Difference(float(mean))
    half = stdtrit(freedom, 0.975) * error
    p = 2 * stdtr(freedom, -abs(mean) / error) if error else 1
    return Difference(float(mean), float(mean - half), float(mean + half), float(p))
