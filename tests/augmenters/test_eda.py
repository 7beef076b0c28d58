import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError, Example, FitContext
from cadcon_plugin.augmenters import eda
from cadcon_plugin.augmenters.eda import Eda
from cadcon_plugin.testing import check_augmenter


def edits(text, operation, draws=40, **settings):
    augmenter = Eda(operations=[operation], variants=draws, **settings)
    return {variant.text for variant in augmenter.augment(Example(text), Random(0))}


def test_it_passes_the_plugin_checks(nltk_data):
    check_augmenter({"type": "eda", "variants": 4})


def test_a_synonym_takes_the_place_and_the_capitals_of_its_word(nltk_data):
    assert edits("The  Sofa,\n\tI don't  ... 42", "replace") == {
        f"The  {word},\n\tI don't  ... 42" for word in ("Couch", "Lounge")
    }
    assert edits("SOFA!", "replace") == {"COUCH!", "LOUNGE!"}


def test_an_inserted_word_is_a_synonym_of_one_in_the_text(nltk_data):
    assert edits("the  sofa", "insert") == {
        frame.format(word) for frame in ("{} the  sofa", "the  {} sofa") for word in ("couch", "lounge")
    }


def test_swaps_keep_contractions_whole_and_marks_in_place():
    assert edits("U.S.  adults<br />don't!", "swap") == {
        "adults  U.S.<br />don't!",
        "don't  adults<br />U.S.!",
        "U.S.  don't<br />adults!",
    }
    assert edits("man 's", "swap") == {"'s man"}


def test_the_rate_sets_how_many_words_change(nltk_data):
    assert {text.split().count("sofa") for text in edits("sofa " * 29, "replace")} == {27}
    assert {len(text.split()) for text in edits("sofa " * 100, "insert", rate=0.29)} == {129}
    (shortened,) = edits("word " * 5000, "delete", draws=1)
    assert len(shortened.split()) == pytest.approx(4500, abs=70)


def test_deletion_leaves_a_word():
    assert edits("good film", "delete", rate=1) == {"good", "film"}


@given(st.text("ab'. \n-é1<>", min_size=1).filter(str.strip), st.sampled_from(["swap", "delete"]))
def test_no_text_becomes_empty_and_a_swap_keeps_every_character(text, operation):
    for edited in edits(text, operation, draws=3, rate=0.9):
        assert edited.strip()
        assert operation == "delete" or sorted(edited) == sorted(text)


def test_both_texts_of_a_pair_are_edited_and_the_label_is_kept():
    (variant,) = Eda(operations=["swap"]).augment(Example("a b", text_pair="c d", label="yes"), Random(0))

    assert (variant.text, variant.text_pair, variant.label, variant.role) == ("b a", "d c", "yes", "extra")


def test_draws_do_not_depend_on_the_hash_seed_of_the_process(nltk_data):
    rng = Random(0)
    rng.choice = lambda items: items[0]

    (variant,) = Eda(rate=1).augment(Example("sofa film good"), rng)

    assert variant.text == "couch celluloid adept"


def test_missing_nltk_data_is_an_error_with_the_command(monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    eda._stop_words.cache_clear()

    with pytest.raises(CadconError, match=re.escape("python -m nltk.downloader wordnet")):
        Eda().fit([], FitContext())
