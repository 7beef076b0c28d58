import numpy as np
import pytest

from cadcon_plugin.evaluation.cuts import cut_for


@pytest.mark.parametrize("rows", [60, 150, 1000])
@pytest.mark.parametrize(("wanted", "wrong"), [(0.95, 0.075), (0.9, 0.125)])
def test_a_model_that_misses_at_every_confidence_rarely_gets_a_cut(rows, wanted, wrong):
    rng = np.random.default_rng(1)
    cuts = [cut_for(wanted, rng.random(rows) > wrong, rng.random(rows)) for _ in range(1000)]
    assert sum(cut is not None for cut in cuts) <= 100


@pytest.mark.parametrize(("rows", "fewest_found"), [(60, 0.4), (150, 0.8), (1000, 1)])
def test_the_promise_holds_within_two_points_on_fresh_rows(rows, fewest_found):
    # A row is wrong with the chance doubt² / 2, so up to a cut the accuracy is 1 - cut² / 6.
    rng, cuts = np.random.default_rng(0), []
    for _ in range(200):
        doubts = rng.random(rows)
        cuts.append(cut_for(0.9, rng.random(rows) > doubts**2 / 2, doubts))
    accuracies = 1 - np.array([cut for cut in cuts if cut]) ** 2 / 6
    assert (accuracies < 0.88).sum() <= 0.1 * len(cuts)
    assert len(accuracies) >= fewest_found * len(cuts)
    assert accuracies.mean() < 0.96


def test_a_cut_needs_enough_rows_and_never_answers_them_all():
    assert cut_for(0.95, np.ones(20, bool), np.arange(20.0)) is None
    assert cut_for(0.95, np.ones(100, bool), np.arange(100.0)) == 94.5


def test_a_row_counts_by_its_weight():
    right, weights = np.arange(100) != 60, np.ones(100)
    assert cut_for(0.9, right, np.arange(100.0), weights) == 94.5
    weights[60] = 50
    assert cut_for(0.9, right, np.arange(100.0), weights) == 59.5
