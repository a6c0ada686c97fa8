import pytest

from ai.wording import interval_text, score_text


@pytest.mark.parametrize(
    ("score", "text"),
    [
        (924.26, "924.3"),
        (3.5812, "3.58"),
        (0.955, "0.955"),
        (0.001, "0.00100"),
        (-0.39, "-0.390"),
        (0, "0.0"),
        (2e-9, "2e-09"),
    ],
)
def test_a_score_keeps_its_significant_digits(score, text):
    assert score_text(score) == text


def test_the_ends_of_a_narrow_interval_differ():
    assert interval_text((499.981, 499.994)) == "95% interval 499.98 to 499.99"
