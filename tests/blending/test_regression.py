import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from cadcon_plugin.blending.regression import Rows, RowSpace, solve
from cadcon_plugin.data.label_space import Labels

LABELS, TAGS = Labels("abc"), Labels("abc", multi_label=True)


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_it_is_scikit_learn_s_regression_with_row_weights(seed):
    rng = np.random.default_rng(seed)
    features, gold, counts = rng.normal(size=(60, 4)), np.arange(60) % 3, rng.uniform(0.5, 2, 60)
    features[np.arange(60), gold] += 1
    ours = solve(LABELS, Rows.plain(features, np.eye(3)[gold], counts[:, None])).weights
    theirs = LogisticRegression(fit_intercept=False, tol=1e-8).fit(features, gold, counts).coef_.T
    assert ours == pytest.approx(theirs, abs=5e-3)


def test_each_tag_has_its_own_regression_and_its_own_row_weights():
    rng = np.random.default_rng(0)
    has, counts = rng.random((60, 3)) < [0.5, 0.2, 0.1], rng.uniform(0.5, 2, (60, 3))
    features = rng.normal(size=(60, 4)) + has @ np.eye(3, 4)
    ours = solve(TAGS, Rows.plain(features, has * 1.0, counts)).weights
    for tag in range(3):
        theirs = LogisticRegression(fit_intercept=False, tol=1e-8).fit(features, has[:, tag], counts[:, tag])
        assert ours[:, tag] == pytest.approx(theirs.coef_[0], abs=5e-3)


def test_a_factor_on_an_offset_worked_out_by_hand():
    """One row of a tag, with the logit 1 + 2a: the slope is zero where a = 2 (1 - sigmoid(1 + 2a)), near 0.323."""
    rows = Rows(np.zeros((1, 0)), np.ones((1, 1)), np.ones((1, 1)), np.ones((1, 1)), np.full((1, 1, 1), 2.0))
    [factor] = solve(Labels("a", multi_label=True), rows).factors
    assert factor == pytest.approx(2 / (1 + np.exp(1 + 2 * factor)), abs=1e-4)
    assert factor == pytest.approx(0.323, abs=2e-3)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(1, 12))
def test_the_row_space_gives_the_same_weights_even_with_a_repeated_row(seed, rows):
    features = np.random.default_rng(seed).normal(size=(rows, 30))[[0, *range(rows)]]
    wanted, counts, space = np.eye(3)[np.arange(rows + 1) % 3], np.ones((rows + 1, 1)), RowSpace(features)
    reduced = solve(LABELS, Rows.plain(space.coordinates, wanted, counts)).weights
    assert space.weights(reduced) == pytest.approx(
        solve(LABELS, Rows.plain(features, wanted, counts)).weights, abs=5e-3
    )
