"""Numbers of any size, as text."""

import math

import numpy as np
import pytest

from upright.sim.core.number_text import distinct_figures, fixed, significant
from upright.sim.core.task import score_text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1.9e15, "1.9e15"),
        (-3e-9, "-3e-9"),
        (9.9999e6, "1e7"),
        (123456.7, "123457"),
        (99.96, "100"),
        (0.012345, "0.0123"),
        (-0.0, "0"),
        (math.inf, "inf"),
        (np.float32(-math.inf), "-inf"),
        (math.nan, "NaN"),
    ],
)
def test_a_number_is_written_with_three_digits(value, text):
    assert significant(value) == text


def test_a_number_of_any_size_is_short_and_reads_back_to_nearly_itself():
    rng = np.random.default_rng(0)
    for value in rng.choice([-1, 1], 500) * 10 ** rng.uniform(-38, 38, 500):
        assert float(significant(value)) == pytest.approx(value, rel=0.006, abs=0)
        assert max(map(len, (significant(value), fixed(value, 1), score_text(value)))) <= 9


def test_scores_keep_their_size():
    scores = 3e-9, 1e-17, 0.25, 500.0, 1234567, -1.9e15, math.nan
    assert list(map(score_text, scores)) == ["3e-9", "0", "0.25", "500", "1234567", "-1.9e15", "NaN"]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([1.0, 2.0, 2.04], ["1.00", "2.00", "2.04"]),
        ([1.1e9, 1.1035e9, 1.0e9], ["1.1e9", "1.104e9", "1e9"]),
        ([3e-9, 4e-9], ["3e-9", "4e-9"]),
        ([0.0, 0.0], ["0.0", "0.0"]),
        ([math.nan, math.inf, 1.0], ["NaN", "inf", "1.0"]),
    ],
)
def test_the_two_largest_values_read_differently(values, texts):
    assert distinct_figures(values) == texts
