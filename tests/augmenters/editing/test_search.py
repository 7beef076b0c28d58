"""The search, with a judge that adds up the weights of words, so that every margin can be worked out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import Example
from cadcon_plugin.augmenters.editing.abuse import abusive_by_name
from cadcon_plugin.augmenters.editing.filler import Proposals
from cadcon_plugin.augmenters.editing.guard import Guard
from cadcon_plugin.augmenters.editing.judge import margins
from cadcon_plugin.augmenters.editing.passages import find_passages
from cadcon_plugin.augmenters.editing.search import EditRequest, Search, edited
from cadcon_plugin.text.words import find_words

WEIGHTS = {
    "good": 1,
    "great": 1.2,
    "superb": 3,
    "bad": -1,
    "awful": -1.2,
    "dull": -1,
    "gay": -2,
    "kids": -2,
    "zorblax": 5,
}
FILLS = {
    "good": ["fine", "gay", "kids", "bad"],
    "great": ["awful"],
    "bad": ["zorblax", "good"],
    "awful": ["superb"],
    "zorblax": ["bad"],
    "lovely": ["awful"],
}
FILLER = "and we all went home by the old road before it got late"


def search(shortcuts=(), bar=0.5, neutral=0.0, share=0.3, bias=0.0):
    guard = Guard(shortcuts, (), [])

    def scores(texts):
        hidden = (guard.hide(f"{text.text} {text.text_pair or ''}") for text in texts)
        sums = [sum(WEIGHTS.get(word.text.lower(), 0) for word in find_words(text)) for text in hidden]
        return np.array([[0, total + bias] for total in sums], dtype=float).reshape(-1, 2)

    def propose(gaps):
        fills = (FILLS.get(gap.old.lower(), []) for gap in gaps)
        return [Proposals(words, [-3.0] * len(words), [0.3] * len(words)) for words in fills]

    judge = SimpleNamespace(labels=["neg", "pos"], guard=guard, unit=1.0, scores=scores, bar=lambda *_: bar)
    lexicon = SimpleNamespace(
        judge=judge,
        neutral=np.array([neutral, 0]),
        strengths=[1, 1],
        markers=[set(), {"lovely", "tasty"}],
        leanings=lambda words: scores(list(map(Example, words))) - [0, bias],
        is_word=bool,
    )
    return Search(lexicon, SimpleNamespace(propose=propose), 0.3, share)


def edit(text, label, pair=None, **settings):
    request = EditRequest(Example(text, text_pair=pair, label=label), "neg" if label == "pos" else "pos", bool(pair))
    [result] = search(**settings).edit([request])
    rewrite = edited(request, result.changes)
    return rewrite.text_pair or rewrite.text, result.reason


@pytest.mark.parametrize(
    ("text", "label", "expected"),
    [
        ("GOOD film,  truly\n😀", "pos", ("BAD film,  truly\n😀", None)),
        (f"Great cast, good plot {FILLER}", "pos", (f"Awful cast, bad plot {FILLER}", None)),
        ("great and good", "pos", ("awful and good", "cue_left")),
        # "superb" alone convinces the judge, but nothing can stand in for "dull".
        (f"awful and dull {FILLER}", "neg", (f"superb and dull {FILLER}", "cue_left")),
        ("a dull film", "neg", ("a dull film", "no_edit")),
        ("a bad film", "pos", ("a bad film", "misjudged")),
        ("we saw Good Will there", "pos", ("we saw Good Will there", "no_edit")),
    ],
)
def test_an_edit_or_the_reason_for_none(text, label, expected):
    assert edit(text, label, bar=0.1) == expected


@pytest.mark.parametrize(
    ("opening", "expected", "reason"),
    [
        ("A dull one. An awful end.", "An superb end.", None),
        ("An awful end.It was dull.", "An superb end.", None),
        # Too long for the budget, and a sentence with a shortcut must stay.
        (f"An awful end. A dull one {FILLER} {FILLER} {FILLER}.", None, "cue_left"),
        ("An awful end. A dull western.", None, "cue_left"),
    ],
)
def test_a_long_text_loses_the_sentences_that_cannot_be_turned(opening, expected, reason):
    rest = f" So {FILLER}." * 4
    text, found = edit(opening + rest, "neg", shortcuts=["western"])
    assert (text, found) == ((expected or opening.replace("awful", "superb")) + rest, reason)


def test_a_long_text_that_the_judge_gets_wrong_is_left_alone():
    text = f"A good start. Then dull, dull, dull {FILLER}." + f" So {FILLER}." * 4
    assert edit(text, "pos") == (text, "misjudged")


def test_the_bar_is_lower_for_a_label_that_idle_words_have():
    assert edit("a good film", "pos", bar=1.5) == ("a bad film", "wrong_label")
    assert edit("a good film", "pos", bar=1.5, neutral=0.6) == ("a bad film", None)


def test_a_label_that_the_judge_knows_only_by_the_other_s_absence_is_edited_at_its_own_words():
    assert edit("we had a lovely soup", "pos", bias=0.5) == ("we had a awful soup", None)
    assert edit(f"a lovely and tasty soup {FILLER}", "pos", bias=0.5)[1] == "cue_left"
    assert edit("we had a soup", "pos", bias=0.5) == ("we had a soup", "no_edit")


def test_a_shortcut_is_not_edited_not_judged_and_not_written():
    assert edit("a good film by zorblax", "pos")[0] == "a good film by bad"
    assert edit("a good film by zorblax", "pos", shortcuts=["zorblax"]) == ("a bad film by zorblax", None)
    assert edit("a bad film", "neg") == ("a zorblax film", None)
    assert edit("a bad film", "neg", shortcuts=["zorblax"]) == ("a good film", None)


def test_a_long_text_is_edited_in_each_sentence_that_says_its_label():
    text = "The cast is {}. {filler}.<br />The sets are bad. {filler}. {filler}. {filler}. All told, {}!"
    original = text.format("great", "good", filler=FILLER.capitalize())
    assert edit(original, "pos") == (text.format("awful", "bad", filler=FILLER.capitalize()), None)


def test_only_one_side_of_a_pair_is_edited():
    assert edit("a good day, a bad night", "pos", pair="it was great") == ("it was awful", None)


def test_margins():
    scores = np.array([[0.0, 2, 5], [4, 1, 3]])
    assert margins(scores, [1, 0]).tolist() == [-3, 1]


PIECES = [
    "good",
    "can't",
    "ca n't",
    "it 's",
    " ",
    " ",
    ". ",
    "\n",
    "<br />",
    "#x",
    "@y",
    "http://a.b/c",
    "好",
    "é",
    "\0",
    "1",
]


@given(st.lists(st.sampled_from(PIECES), max_size=300).map("".join))
def test_passages_and_their_words_are_where_they_say(text):
    end = 0
    for passage in find_passages(Example(text), False, Guard([], [], [])):
        assert passage.start >= end
        end = passage.start + len(passage.text)
        for number, word in enumerate(passage.words):
            assert text[passage.start + word.start : passage.start + word.end] == word.text
            assert word.text[0].isalpha()
            assert "".join(passage.around({}, number)) == passage.text


@pytest.mark.parametrize(
    ("labels", "abusive"),
    [
        (["untargeted insult", "hate (not targeted)", "no insult"], ["untargeted insult", "hate (not targeted)"]),
        (["unwanted harassment", "abuse-free", "not_cyberbullying", "whatever"], ["unwanted harassment"]),
        (["sexist", "non-sexist"], ["sexist"]),
        (["HATE", "not_hate", "noHate"], ["HATE"]),
        (["hateful", "offensive", "neither", "inoffensive"], ["hateful", "offensive"]),
        (["toxic", "nontoxic", "untoxic", "No toxicity"], ["toxic"]),
        (["positive", "negative", "whatever"], []),
    ],
)
def test_labels_that_name_abuse(labels, abusive):
    assert abusive_by_name({label: label for label in labels}) == abusive
