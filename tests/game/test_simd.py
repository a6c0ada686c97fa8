"""The compiled operations on packs, beside their NumPy twins: the same source, run as plain Python."""

import numba
import numpy as np
import pytest

from crossy.simd import WIDTH, floor, load, maximum, minimum, store, where


def every_operation(first, second, number, out):
    a, b = load(first, 1), load(second, 0)  # from 1, which is not aligned
    results = (
        *(a + b, a - b, a * b, a / b, number + a, number - a, a * number, number / a, a * 3),
        a * b + number,  # must not be fused into one rounding
        *(minimum(a, b), maximum(a, b), minimum(a, number), maximum(number, b), floor(a)),
        *(where(a <= b, a, b), where(a > b, 1.0, -1.0), where(a > number, number, b)),
        *(
            where(number > 0, a, b),
            a * where(number > 0, floor(number), minimum(number, maximum(-2.0, number))),
        ),
    )
    for index, result in enumerate(results):
        store(out, index * WIDTH, result)


@pytest.mark.parametrize("stored", [np.float32, np.float64])
def test_packs_give_numpys_results_to_the_bit(stored):
    compiled, rng = numba.njit(every_operation), np.random.default_rng(0)
    for _ in range(200):
        first = rng.normal(size=WIDTH + 1) * 10.0 ** rng.integers(-9, 16, WIDTH + 1)
        first[rng.integers(WIDTH)] = rng.choice([-2.0, -0.5, 3.0])
        second = np.where(rng.random(WIDTH) < 0.3, first[1:], rng.normal(size=WIDTH))  # with ties
        number, (ours, twins) = rng.normal(), np.full((2, 21 * WIDTH), 7, stored)
        compiled(first, second, number, ours)
        every_operation(first, second, number, twins)
        assert ours.tobytes() == twins.tobytes()
