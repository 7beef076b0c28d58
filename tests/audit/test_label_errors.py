import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cadcon_plugin import Example, Variant, find_shortcuts
from cadcon_plugin.audit.label_errors import out_of_fold, rank_by_probabilities, rank_label_errors, write_label_errors
from cadcon_plugin.data.label_space import Labels
from tests.support import write_csv


def clusters(sizes):
    targets = np.repeat(np.arange(len(sizes)), sizes)
    vectors = 5 * np.eye(16)[targets] + np.random.default_rng(0).normal(0, 0.3, (len(targets), 16))
    return [Example(f"text {row}", id=str(row), label="abcd"[at]) for row, at in enumerate(targets)], vectors


def test_ranking_by_hand():
    examples = [Example("x", id="1", label="a"), Example("y", id="2", label="b"), Example("z", id="3", label="b")]
    ranked = rank_by_probabilities(examples, np.array([[0.25, 0.75], [0.125, 0.875], [0.5, 0.5]]), ["b", "a"])
    assert [(each.example.id, each.suggested, each.score) for each in ranked] == [
        ("2", "a", 0.875),
        ("3", "b", 0.5),
        ("1", "a", 0.25),
    ]


def test_swapped_labels_come_first_and_tiny_labels_are_not_blamed():
    examples, vectors = clusters([60, 60, 2, 1])
    examples[3], examples[70] = replace(examples[3], label="b"), replace(examples[70], label="a")
    ranked = rank_label_errors(examples, vectors)
    assert {(each.example.id, each.suggested) for each in ranked[:2]} == {("3", "a"), ("70", "b")}
    assert all(each.suggested == each.example.label for each in ranked[2:])
    assert (ranked[-1].example.label, ranked[-1].score) == ("d", 0)


def test_wrong_and_missing_tags_come_first_and_a_rare_tag_is_not_blamed():
    rng = np.random.default_rng(0)
    marks = np.c_[rng.random((200, 2)) < 0.4, np.arange(200) % 40 == 0]
    vectors = 5 * marks @ np.eye(3, 16) + rng.normal(0, 0.3, (200, 16))
    true = Labels("abc", multi_label=True).answers(marks)
    lacking, extra = true.index(["a", "b"]), true.index([])
    given = dict(enumerate(true)) | {lacking: ["a"], extra: ["b"]}
    ranked = rank_label_errors([Example(f"text {row}", id=str(row), target=own) for row, own in given.items()], vectors)
    assert {each.example.id: each.suggested for each in ranked[:2]} == {str(lacking): ["a", "b"], str(extra): []}
    write_label_errors(Path("errors.csv"), ranked[:2])
    rows = csv.DictReader(Path("errors.csv").read_text(encoding="utf-8-sig").splitlines())
    assert {(row["label"], row["suggested"]) for row in rows} == {('["a"]', '["a", "b"]'), ('["b"]', "[]")}


@pytest.mark.parametrize("sizes", [[1], [1, 1], [4], [3, 1]])
def test_too_few_rows_to_learn_from_blame_none(sizes):
    assert all(each.suggested == each.example.label for each in rank_label_errors(*clusters(sizes)))


@pytest.mark.parametrize(
    "tie",
    [
        lambda each: replace(each, text="The  SAME" if int(each.id) % 2 else "the same"),
        lambda each: replace(each, group="one"),
        lambda each: replace(each, variants=(Variant("a rewrite", None, "a", "negative"),)),
    ],
    ids=["copies", "group", "rewrite"],
)
def test_rows_that_belong_together_do_not_vouch_for_one_another(tie):
    examples, vectors = clusters([40, 40])
    vectors[:10] = vectors[0] + 8 * np.eye(16)[9]
    wrong = [replace(each, label="b") for each in examples[:10]]
    apart, tied = (out_of_fold([*own, *examples[10:]], vectors, ["a", "b"]) for own in (wrong, map(tie, wrong)))
    assert apart[:10, 1].min() > 0.5 > tied[:10, 1].max()


@pytest.fixture
def train():
    rows = [[f"r{n}", f"{'good' if n % 2 else 'awful'} film" + " !" * (n % 10), "ab"[n % 2]] for n in range(1, 40)]
    return write_csv("train.csv", [["id", "text", "label"], ["r0", "=awful film", "b"], *rows])


def test_the_command_writes_every_row_and_changes_none(cadcon, tiny, train):
    before = Path(train).read_bytes()
    command = ("audit", train, "--encoder", tiny("bert"), "--label-errors", "errors.csv")
    assert cadcon(*command).status == 0
    rows = list(csv.DictReader(Path("errors.csv").read_text(encoding="utf-8-sig").splitlines()))
    scores = [float(row["score"]) for row in rows]
    assert (list(rows[0]), len(rows)) == (["id", "text", "label", "suggested", "score"], 40)
    assert scores == sorted(scores, reverse=True)
    assert [(row["text"], row["label"]) for row in rows if row["id"] == "r0"] == [("'=awful film", "b")]
    assert Path(train).read_bytes() == before
    Path("errors.csv").write_text("my notes")
    assert "--force" in cadcon(*command).err
    assert Path("errors.csv").read_text() == "my notes"
    find_shortcuts(train, encoder=str(tiny("bert")), label_errors=Path("errors.csv"), force=True)
    assert "suggested" in Path("errors.csv").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["train.csv", "--force"], "one of this command's inputs"),
        (["errors.doc"], "names no format"),
        (["errors.csv", "--encoder", "none"], "Leave out --encoder none"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(cadcon, train, flags, cause):
    result = cadcon("audit", train, "--label-errors", *flags)
    assert (result.status, cause in result.err, "Loading" in result.err) == (2, True, False)
