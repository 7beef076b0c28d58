import pytest

from cadcon_plugin.reports.paired import gain_of_counts


def test_the_interval_of_a_gain_in_accuracy_worked_out_by_hand():
    """9 fixed and 2 broken of 50: 7/52 ± 1.96 √(12 - 49/52) / 52."""
    assert gain_of_counts(9, 2, 50) == pytest.approx((0.14, 0.0093, 0.2600), abs=1e-4)


def test_a_few_answers_that_all_agree_prove_nothing():
    assert gain_of_counts(0, 0, 10) == pytest.approx((0, -1.96 / 12, 1.96 / 12), abs=1e-4)
