from random import Random
from statistics import fmean

import pytest
from sklearn.metrics import f1_score

from benchmarks.eight_tasks.kept import Board, as_kept, scores_of
from benchmarks.eight_tasks.tables import standing
from cadcon_plugin import Example
from cadcon_plugin.data.example import Variant


def texts(labels):
    return [Example(f"text {number}", label=label) for number, label in enumerate(labels)]


def run(**sets):
    return {"sets": {name: as_kept(texts(gold), list(answers)) for name, (gold, answers) in sets.items()}}


def test_a_kept_run_has_scikit_learns_macro_f1_and_no_text():
    rng = Random(0)
    gold, answers = rng.choices("abc", k=200), rng.choices("abcd", k=200)
    kept = run(shifted=(gold, answers))
    assert scores_of(kept) == {"shifted": round(100 * f1_score(gold, answers, average="macro"), 1)}
    assert "text" not in str(kept)


def test_a_pair_counts_only_if_both_texts_are_right():
    pairs = [Example(str(n), label="a", variants=(Variant(f"not {n}", None, "b", "negative"),)) for n in range(4)]
    assert scores_of({"sets": {"pairs": as_kept(pairs, list("aabb" + "baba"))}}) == {"pairs": 25.0}


def test_each_task_has_the_same_weight_and_a_seed_counts_only_if_it_has_them_all():
    right, wrong = ("ab", "ab"), ("ab", "ba")
    first, second = run(near=right, far=wrong), run(only=right)
    board = Board({("A", "m", 1): first, ("B", "m", 1): second, ("A", "m", 2): first})
    assert board.values("m", board.shifted("A", "B")) == [fmean([50, 100])]
    assert board.values("m", board.shifted("A")) == [50, 50]


@pytest.mark.parametrize(("own", "other", "expected"), [(0, 40, "best"), (21, 20, "tied"), (40, 0, "**loses**")])
def test_harden_is_set_against_the_best_row_that_had_no_rewrites(own, other, expected):
    def with_errors(count, start):
        gold = "ab" * 100
        return run(shifted=(gold, ["c" if start <= at < start + count else label for at, label in enumerate(gold)]))

    errors = {"harden": (own, 0), "SetFit": (other, 100), "plain": (90, 0), "with rewrites": (0, 0)}
    board = Board({("A", method, 1): with_errors(*where) for method, where in errors.items()})
    assert standing(board, "A") == ("SetFit", expected)


def test_runs_that_were_scored_on_other_rows_are_not_compared():
    board = Board({("A", "old", 1): run(shifted=("ab", "ab")), ("A", "new", 1): run(shifted=("ba", "ab"))})
    with pytest.raises(SystemExit, match="scored on different rows"):
        board.difference("new", "old", board.shifted("A"))
