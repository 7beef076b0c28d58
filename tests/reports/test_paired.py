import numpy as np
import pytest

from cadcon_plugin.reports.paired import accuracy_gain


def test_the_interval_of_a_gain_in_accuracy_worked_out_by_hand():
    """9 fixed and 2 broken of 50: 7/52 ± 1.96 √(12 - 49/52) / 52."""
    right, baseline = np.repeat([1, 0, 1, 0], [9, 2, 30, 9]), np.repeat([0, 1, 1, 0], [9, 2, 30, 9])
    assert accuracy_gain(right, baseline) == pytest.approx((0.14, 0.0093, 0.2600), abs=1e-4)


def test_a_few_answers_that_all_agree_prove_nothing():
    assert accuracy_gain(np.ones(10), np.ones(10)) == pytest.approx((0, -1.96 / 12, 1.96 / 12), abs=1e-4)
