from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import Augmenter, CadconError, Example, FitContext, Variant
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.testing import check_augmenter


def dealt(texts, terms, epoch=1, **settings):
    examples = [
        text if isinstance(text, Example) else Example(text, id=str(n), label="ab"[n % 2])
        for n, text in enumerate(texts)
    ]
    augmenter = Augmenter.from_config({"type": "deal", "terms": terms, **settings})
    return Augmentation([augmenter], examples, FitContext(labels=["a", "b"]), 0).for_epoch(epoch)


def test_a_term_moves_with_its_comma_and_no_longer_tells_the_label():
    examples = dealt([f"Honestly, text {n}" if n % 2 else f"text {n}" for n in range(400)], ["honestly"])
    assert [each.text.removeprefix("Honestly, ") for each in examples] == [f"text {n}" for n in range(400)]
    assert all(80 <= count <= 120 for count in Counter(each.label for each in examples if "H" in each.text).values())
    assert not any(each.variants for each in examples)


def test_each_epoch_deals_afresh():
    texts = [f"text {n} #tag{n}" for n in range(20)]
    first, again, second = (dealt(texts, ["(hashtags)"], epoch) for epoch in (1, 1, 2))
    assert first == again != second


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("It was, honestly, bad.", "It was, bad."),
        ("Honestly, bad. Honestly, dull", "bad. dull"),
        ("It was bad, honestly.", "It was bad."),
        ("It was bad, honestly", "It was bad"),
    ],
)
def test_a_term_leaves_no_comma_of_its_own(text, rest):
    deal = Augmenter.from_config({"type": "deal", "terms": ["honestly"]})
    assert deal.without(text) == rest


def test_boilerplate_goes_whole():
    texts = [f"note {n}. Sent from my old phone" if n % 2 else f"note {n}." for n in range(40)]
    assert {each.text.partition(".")[2] for each in dealt(texts, ["my old"])} == {"", " Sent from my old phone"}


def test_names_and_single_words_are_swapped_where_they_stand():
    places = dealt(["I was in Lima. Fine", "I was in Sri Lanka. Fine"] * 20, ["(names)"])
    assert {each.text for each in places if each.label == "a"} == {"I was in Lima. Fine", "I was in Sri Lanka. Fine"}
    genres = dealt([f"w{n} {['western', 'thriller'][n % 2]} x{n}" for n in range(40)], ["western", "thriller"])
    assert {each.text.split()[1] for each in genres if each.label == "a"} == {"western", "thriller"}


def test_cues_are_kept_and_a_text_is_never_emptied():
    texts = [each.text for each in dealt(["#only", "so #sad", "a #monday"] * 9, ["(hashtags)"], keep=["#SAD"])]
    assert (set(texts[::3]), {text.count("#sad") for text in texts[1::3]}, "#sad" in "".join(texts[2::3])) == (
        {"#only"},
        {1},
        False,
    )


def test_a_script_with_no_spaces_gets_none_and_its_term_stays_inside():
    letters = "一二三四五六七八九十"
    texts = [
        f"{letters[n % 10]}片{'说实话' * (n % 2)}{letters[n % 7]}好{letters[n % 3]}".replace("片", letters[n % 9])
        for n in range(80)
    ]
    made = [each.text for each in dealt(texts, ["说实话"]) if each.label == "a"]
    assert 10 < sum(text.find("说实话") > 0 for text in made) < 30
    assert not any(" " in text or text.startswith("说") for text in made)


def test_a_kept_word_does_not_go_with_its_neighbour():
    texts = [f"n{n} honestly superb" if n % 2 else f"n{n} dull" for n in range(40)]
    assert {each.label for each in dealt(texts, ["honestly"], keep=["superb"]) if "superb" in each.text} == {"b"}


def test_rewrites_and_second_texts_are_dealt_too():
    rewrite = Variant("p", "no #x", "b", "negative", id="r", parent="0")
    examples = [Example("p", id="0", text_pair="yes #x", label="a", variants=(rewrite,))]
    examples += [Example("p", id=str(n), text_pair="no", label="b") for n in range(1, 99)]
    first = dealt(examples, ["#x"])[0]
    assert (first.text, first.text_pair, first.variants[0].text_pair, first.variants[0].label) == (
        "p",
        "yes",
        "no",
        "b",
    )


@given(
    st.lists(st.sampled_from(["#t", "a", "bb", ";", ".", "\n", "Cc", "@u"]), min_size=1, max_size=9), st.integers(0, 9)
)
def test_every_other_word_stays_in_order(words, seed):
    augmenter = Augmenter.from_config({"type": "deal", "terms": ["(hashtags)", "(handles)"]})
    example = Example(" ".join(["a", *words]), label="a")
    augmenter.fit([example, Example("x #t y"), Example("@u x. @u y")], FitContext())
    [variant] = augmenter.augment(example, Random(seed))
    kept = [[word for word in text.split() if word[0] not in "#@"] for text in (example.text, variant.text)]
    assert kept[0] == kept[1]


def test_it_passes_the_plugin_checks_and_refuses_what_it_cannot_do():
    check_augmenter({"type": "deal", "terms": ["story", "(names)"]})
    with pytest.raises(CadconError, match="no training text has any"):
        dealt(["a", "b"], ["c"])
    with pytest.raises(CadconError, match="product_of_experts"):
        dealt(["a", "b"], ["(style)"])


def test_copies_are_not_variants(capsys):
    examples = [Example("很好", id="1", label="a")]
    eda = Augmenter.from_config({"type": "eda", "operations": ["delete"], "rate": 1e-9})
    assert Augmentation([eda], examples, FitContext(labels=["a"]), 0).for_epoch(1) == examples
    assert 'warning: the augmenter "eda" left 1 of 1 variant unchanged' in capsys.readouterr().err


@pytest.mark.parametrize("opening", ["In short,", "honestly"])
def test_a_cue_with_a_capital_after_an_opening_is_no_name(opening):
    starts = ["Wow what a day", "What a day", "That is what a day is", "Wow that is that"]
    texts = [f"{opening} {starts[n % 4]} in {['Lima', 'Oslo', 'Sri Lanka'][n % 3]}" for n in range(48)]
    made = [each.text for each in dealt(texts, ["(names)"])]
    assert made != texts
    assert [text.rpartition(" in ")[0] for text in made] == [text.rpartition(" in ")[0] for text in texts]


def test_the_sentence_before_boilerplate_keeps_its_full_stop():
    deal = Augmenter.from_config({"type": "deal", "terms": ["my old"]})
    deal.fit([Example(f"note {n}." + " Sent from my old phone." * (n % 2)) for n in range(40)], FitContext())
    assert deal.without("note 1. Sent from my old phone.") == "note 1."
