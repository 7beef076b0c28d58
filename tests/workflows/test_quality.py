from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from cadcon_plugin.workflows.quality.bertscore import greedy_f1
from cadcon_plugin.workflows.quality.page import mark_changes
from tests.support import write_csv

ROWS = [
    ["text", "label", "counterfactual"],
    ["The film was good", "positive", "The film was bad"],
    ["a bad cast", "negative", "A very fine cast"],
    ["never rewritten", "negative", ""],
]


@pytest.fixture
def pairs(nltk_data):
    return write_csv("pairs.csv", ROWS)


def test_the_measures_by_hand(cadcon, pairs):
    assert cadcon("quality", pairs).json == {
        "originals": 3,
        "pairs": 2,
        "diversity": len(["A", "very", "fine"]),
        "overlap": pytest.approx(5 / 7),
        "edit_distance": pytest.approx((1 / 4 + 2 / 4) / 2),
        "failed_checks": {},
        "wrapped": 0,
    }
    assert cadcon("quality", pairs, "--max-edit-distance=0.3").json["failed_checks"] == {"too_different": 1}


def test_the_human_imdb_pairs_give_the_papers_figures(cadcon, public_data, nltk_data):
    measures = cadcon("quality", "catalogue:imdb_human/train").json
    assert measures["diversity"] == pytest.approx(1392, rel=0.01)
    assert measures["overlap"] == pytest.approx(0.9268, abs=0.002)


def test_greedy_matching_by_hand():
    x, y, edge = [2.0, 0, 0], [0.6, 0.8, 0], [0, 0, 1.0]
    # Recall is 1, and precision is the mean of 1 and 0.6.
    assert greedy_f1(torch.tensor([edge, x, edge]), torch.tensor([edge, x, y, edge])) == pytest.approx(1.6 / 1.8)


@pytest.mark.parametrize("family", ["roberta", "distilbert"])
def test_bertscore_reads_the_stock_models_layer_with_a_leading_space(cadcon, pairs, tiny, family):
    network, tokenizer = AutoModel.from_pretrained(tiny(family)), AutoTokenizer.from_pretrained(tiny(family))

    @torch.no_grad()
    def states(text):
        return network(**tokenizer(f" {text}", return_tensors="pt"), output_hidden_states=True).hidden_states[1][0]

    scores = [greedy_f1(states(text), states(rewrite)) for text, _, rewrite in ROWS[1:3]]
    flags = ["--bertscore-model", tiny(family), "--bertscore-layer=1"]
    assert cadcon("quality", pairs, *flags).json["bertscore"] == pytest.approx(sum(scores) / 2, abs=1e-5)
    assert cadcon("quality", pairs, *flags, "--sample=1").json["sampled_pairs"] == 1
    assert "Give --bertscore-layer" in cadcon("quality", pairs, *flags[:2]).err


def test_the_flip_rate_of_a_judge_that_always_says_negative(cadcon, nltk_data, tiny):
    network = AutoModelForSequenceClassification.from_pretrained(tiny("bert"), id2label={0: "negative", 1: "positive"})
    network.classifier.bias.data = torch.tensor([99.0, 0.0])
    network.save_pretrained("judge")
    AutoTokenizer.from_pretrained(tiny("bert")).save_pretrained("judge")
    pairs = write_csv("pairs.csv", [*ROWS, ["fun", "positive", "dull"]])
    measures = cadcon("quality", pairs, "--flip-classifier=judge", "--html=page.html").json
    assert (measures["flip_rate"], measures["judge_accuracy"]) == pytest.approx((2 / 3, 1 / 3))
    assert Path("page.html").read_text().count("wrong label") == 1


def test_the_page_marks_changes_and_keeps_markup_as_text(cadcon, nltk_data):
    pairs = write_csv("<b>.csv", [*ROWS, ["<script>x</script> ok", "positive", "<script>x</script> <img>"]])
    assert cadcon("quality", pairs, "--html=page.html").status == 0
    page = Path("page.html").read_text()
    assert "The film was <del>good</del>" in page
    assert "&lt;script&gt;x&lt;/script&gt; <ins>&lt;img&gt;</ins>" in page
    assert "<script" not in page
    assert "<b>.csv" not in page


@given(*[st.lists(st.sampled_from(["a", "bb", "é", ".", " ", "\n"])).map("".join)] * 2)
def test_marking_keeps_every_character_and_leaves_the_same_words_unmarked(original, rewrite):
    sides = mark_changes(original, rewrite)
    assert ["".join(text for text, _ in side) for side in sides] == [original, rewrite]
    before, after = ("".join("".join(text for text, changed in side if not changed).split()) for side in sides)
    assert before == after


def test_mistakes(cadcon, pairs):
    assert "inputs" in cadcon("quality", pairs, "--html", pairs).err
    assert "no rewrites to measure" in cadcon("quality", write_csv("none.csv", [ROWS[0], ROWS[3]])).err


def test_only_our_own_unchanged_page_is_replaced(cadcon, pairs):
    assert [cadcon("quality", pairs, "--html=page.html").status for _ in range(2)] == [0, 0]
    Path("page.html").write_text("mine")
    assert (cadcon("quality", pairs, "--html=page.html").status, Path("page.html").read_text()) == (2, "mine")
    assert cadcon("quality", pairs, "--html=page.html", "--force").status == 0
