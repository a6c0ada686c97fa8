import numpy as np
import pytest
from scipy import stats

from ai.experiments.benchmark.standings import curve_area
from ai.stats import holm, interquartile_mean, mean_interval, paired, welch


def test_holm_on_paper():
    adjusted = holm([0.01, 0.04, np.nan, 0.03, 0.005])
    np.testing.assert_allclose(adjusted, [0.03, 0.06, np.nan, 0.06, 0.02])
    assert holm([0.6, 0.7]).tolist() == [1, 1]


@pytest.mark.parametrize("size", [2, 5, 13])
def test_figures_agree_with_scipy(size):
    rng = np.random.default_rng(size)
    first, second, longer = rng.normal(3, 1, size), rng.normal(2, 4, size), rng.normal(0, 9, size + 3)
    for ours, theirs in [
        (paired(first, second), stats.ttest_rel(first, second)),
        (welch(first, longer), stats.ttest_ind(first, longer, equal_var=False)),
    ]:
        np.testing.assert_allclose(ours[1:], [*theirs.confidence_interval(), theirs.pvalue])
    np.testing.assert_allclose(mean_interval(first), stats.ttest_1samp(first, 0).confidence_interval())
    assert interquartile_mean(longer) == pytest.approx(stats.trim_mean(longer, 0.25))


@pytest.mark.parametrize("test", [paired, welch])
def test_one_value_is_no_test_and_equal_values_no_difference(test):
    assert test([9], [1]).mean == 8 and np.isnan(test([9], [1]).p)
    assert test([500, 500], [500, 500]).p == 1
    assert np.isnan(test([0.3, 0.1 + 0.2], [0.1, 0.1])[1:]).all()


def test_the_area_is_the_mean_height_of_the_validation_curve():
    metrics = {"steps": np.array([10, 15, 20, 50]), "validation": np.array([0, np.nan, 10, 10])}
    assert curve_area(metrics) == (10 * 5 + 30 * 10) / 40
