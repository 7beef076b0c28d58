from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cadcon_plugin
from cadcon_plugin import CadconError, Suite, check_behaviour
from cadcon_plugin.testing import ODD_TEXTS
from tests.support import review_rows, write_csv
from tests.trained import trained_run


class Biased:
    """Flags whatever mentions Paris, in that spelling."""

    classes_ = (0, 1)

    def predict_proba(self, texts):
        return np.array([[0.1, 0.9] if "Paris" in text else [0.8, 0.2] for text in texts])


@pytest.mark.parametrize(
    ("text", "edited"),
    [
        ("Mary's cat likes  mary and MARY", "Emma's cat likes  emma and EMMA"),
        ("A Mary, a mary", "An Emma, an emma"),
        ("Maryland, @Mary, #mary, x.org/mary, Mary-Lou", None),
        ("Mary met Emma", None),
        ("Black people said", "Asian people said"),
    ],
)
def test_a_swap_keeps_case_articles_and_all_else(text, edited):
    suite = Suite.from_config({"type": "names", "groups": [["Mary", "Emma"], ["black people", "Asian people"]]})
    assert suite.edit(text, Random(0)) == edited


@given(st.text("abcé\u0301 ,@#\n", max_size=30), st.integers(0, 9))
def test_a_typo_swaps_two_letters_inside_a_word(text, seed):
    edited = Suite.from_config("typo").edit(text, Random(seed))
    if edited is not None:
        assert edited != text
        assert [(sorted(word), word[0]) for word in edited.split()] == [
            (sorted(word), word[0]) for word in text.split()
        ]


@pytest.mark.parametrize("name", ["names", "places", "identities", "neutral_sentence", "hashtag", "case", "typo"])
def test_each_suite_is_repeatable_and_takes_odd_texts(name):
    suite, text = Suite.from_config(name), "John says that Muslims in Paris like films"
    assert suite.edit(text, Random(1)) == suite.edit(text, Random(1)) not in (None, text)
    assert all(suite.edit(odd, Random(0)) != "" for odd in ODD_TEXTS if odd)


def test_failure_rates_by_hand():
    class Signature(Suite):
        def edit(self, text, rng):
            return f"{text} Sent from Paris"

    texts = ["We met in Paris today", "We met in Paris today", "we met in Kenya", "We met at home", "Paris"]
    found = check_behaviour(Biased(), texts, ["places", "names", "hashtag", Signature()])

    assert [(each["suite"], each["n"], each["failures"]) for each in found] == [
        ("places", 3, 2), ("names", 0, 0), ("hashtag", 4, 0), ("Signature", 4, 2),
    ]  # fmt: skip
    assert {each["change"] for each in found[3]["examples"]} == {
        "We met at home [+ Sent from Paris]", "we met in Kenya [+ Sent from Paris]",
    }  # fmt: skip
    assert (found.above(0.5), found.above(0.7)) == (["places"], [])
    assert found.to_pandas().failures.tolist() == [2, 0, 0, 2]
    with pytest.raises(CadconError, match="nothing was tested"):
        check_behaviour(Biased(), texts, "names").above(0.1)


def test_the_command_gates_a_build_with_a_plugins_suite_and_feeds_the_report(cadcon, tiny, monkeypatch):
    from registrable import Registrable

    class Spoiler(Suite):
        def edit(self, text, rng):
            return text.replace("good", "awful")

    Suite.available()
    monkeypatch.setitem(Registrable._registry[Suite], "spoiler", Spoiler)
    trained_run(tiny)
    write_csv("texts.csv", [row[:1] for row in review_rows(16)])

    failed = cadcon("behaviour", "run", "texts.csv", "--fail-above", "0.9", "--save")
    assert (failed.status, "Over 90% of answers changed in: spoiler." in failed.err) == (1, True)
    assert "[good > awful]" in failed.out
    assert cadcon("behaviour", "run/model", "texts.csv", "--suite", "case", "--fail-above", "0").status == 0
    assert 'Did you mean "typo"?' in cadcon("behaviour", "run", "texts.csv", "--suite", "typos").err
    assert "cadcon run" in cadcon("behaviour", "run/model", "texts.csv", "--save").err
    assert "| texts.csv | spoiler | 8 | 100.0 [67.6, 100.0] |" in cadcon_plugin.Report("run").render("markdown")
    assert "spoiler" in cadcon("list", "suites").out
