from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.metrics import classification_metrics
from cadcon_plugin.reports.bootstrap import Bootstrap, tally
from cadcon_plugin.reports.columns import Score
from cadcon_plugin.reports.results import RunResult
from tests.reports.made_up_runs import write_run

ORIGINAL = Score("t", "original", "accuracy", "in_domain")
REWRITES = Score("t", "counterfactual", "accuracy", "counterfactual")
PAIR = Score("t", "pair", "pair_accuracy", "pair")


def interval(ours, theirs, scores=(ORIGINAL,)):
    runs = [
        [RunResult.read(write_run(f"{name}/{seed}", {"t": each}, seed)) for seed, each in enumerate(answers)]
        for name, answers in (("ours", ours), ("theirs", theirs))
    ]
    return Bootstrap(runs[0] + runs[1], scores).interval(*runs, scores)


def answers(seed, rate, rows=300):
    random = Random(seed)
    return "".join(str(int(random.random() < rate)) for _ in range(rows))


def test_with_one_seed_it_is_scipys_paired_bootstrap():
    ours, theirs = answers(1, 0.85), answers(2, 0.75)
    samples = [np.array(list(each), dtype=float) for each in (ours, theirs)]
    expected = stats.bootstrap(
        samples, lambda a, b, axis: (a - b).mean(axis), paired=True, method="percentile", random_state=0
    )
    assert interval([ours], [theirs]) == pytest.approx(tuple(expected.confidence_interval), abs=0.007)


def test_rows_and_seeds_are_paired():
    runs = [f"{answers(seed, rate)}/{answers(-seed, rate)}" for seed, rate in enumerate((0.5, 0.7, 0.9), 1)]
    for scores in ([ORIGINAL], [PAIR], [ORIGINAL, REWRITES]):
        assert interval(runs, runs, scores) == (0, 0)


def test_seeds_are_resampled():
    # Rows add nothing here. A draw has only the lucky seed 1 time in 27, which is over 2.5%.
    assert interval(["1111", "0000", "0000"], ["0000"] * 3) == (0, 1)


def test_a_mean_draws_a_row_with_its_rewrite():
    # Exactly one of each row's two texts is right, whichever rows are drawn.
    assert interval(["110100/001011"], ["000000/000000"], [ORIGINAL, REWRITES]) == (0.5, 0.5)


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc"), st.integers(0, 3)), max_size=12),
    st.sampled_from(["accuracy", "macro_f1", "balanced_accuracy", "f1", "precision", "recall"]),
)
def test_a_weighted_tally_scores_as_the_repeated_rows_do(rows, metric):
    rows = [("a", "b", 1), *rows]
    repeated = [row for row in rows for _ in range(row[2])]
    expected = classification_metrics(
        [Example("", label=gold) for gold, _, _ in repeated],
        [Prediction(id="", text="", label=guess) for _, guess, _ in repeated],
        "abc",
    )
    name = metric if metric in expected else f"per_label.a.{metric}"
    counted = tally([{"gold": gold, "label": guess} for gold, guess, _ in rows], Score("t", "original", name, ""))
    (score,) = counted.score(np.array([[row[2] for row in rows]]) @ counted.counts)
    assert score == pytest.approx((expected | expected["per_label"]["a"])[metric])


def test_spans_are_tallied_by_text():
    def record(end):
        gold, guess = ({"antecedent": {"start": 0, "end": each}, "consequent": None} for each in (17, end))
        return {"text": "if only you knew!", "gold": gold, "spans": guess}

    # The second guess has two of the four words, and no others: F1 is 2/3.
    counted = tally([record(17), record(7)], Score("t", "original", "f1", ""))
    assert counted.score(np.array([[1, 3]]) @ counted.counts) == pytest.approx([0.75])
