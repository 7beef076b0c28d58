import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin.data.example import Example
from cadcon_plugin.text.neighbours import usual_run
from cadcon_plugin.text.style import measure_style
from cadcon_plugin.text.terms import (
    Style,
    TermClass,
    TermFinder,
    length_in_words,
    occurrences,
    tidy_term,
    unspaced,
    word_key,
)
from cadcon_plugin.text.words import find_words


def found(text, term):
    return [text[words[0].start : words[-1].end] for words in occurrences(text, term)]


@pytest.mark.parametrize(
    ("text", "term", "expected"),
    [
        ("Truly, I frankly DON'T. Untruly", "truly | frankly | do n't", ["Truly", "frankly", "DON'T"]),
        ("#1 #Go go @al a@b https://x.y/#z", "(hashtags)", ["#Go"]),
        ("We flew to Rio de Janeiro and left. Then I met Ann, OK", "(names)", ["Rio de Janeiro", "Ann"]),
        ("The Best Film Of The Year", "(names)", []),
        ("a<br />b 3.5 x2", "(markup)", ["<br />"]),
        ("anything", "(style)", []),
    ],
)
def test_where_a_term_stands(text, term, expected):
    assert found(text, term) == expected


def test_a_kept_word_is_no_member_of_its_class():
    assert TermFinder(["(hashtags)"], keep=["#sad"]).places(find_words("#Sad #monday")) == [("(hashtags)", 1, 2)]


@pytest.mark.parametrize(
    ("typed", "term"),
    [(" Honestly, ", "honestly ,"), ("don’t", "do n't"), ("'m", "'m"), ("i 'm so", "i 'm so"), ("(Names)", "(names)")],
)
def test_a_typed_term(typed, term):
    assert tidy_term(typed) == term


@given(st.text("ab '’,.#@-sm<>/", max_size=20))
def test_any_typed_text_is_found_in_itself(text):
    text = f"x {text}".replace(" '", " ").replace(" ’", " ")
    assert tidy_term(text).split(" ") == [word_key(word.text) for word in find_words(text)]
    assert found(text, tidy_term(text)) == [text.strip()]


def test_a_typed_class_or_style_becomes_a_type():
    assert tidy_term(" (URLs)") is TermClass.URLS
    assert tidy_term("(Style)") is Style.STYLE
    assert [each.noun for each in TermClass] == ["hashtag", "handle", "link", "piece of markup", "number", "name"]


@pytest.mark.parametrize(
    ("typed", "words"), [("非常满意", 2), ("ありがとう!", 5 / 3), ("来自iphone客户端", 3.5), ("sent by my phone", 4)]
)
def test_the_length_of_a_phrase_in_any_script(typed, words):
    assert length_in_words(tidy_term(typed)) == pytest.approx(words)
    assert unspaced(tidy_term(typed)) == typed


def test_only_what_most_occurrences_share_is_usual():
    assert usual_run([[",", "i", "a"]] * 5 + [[",", "i", "b"]] * 4 + [["so"]]) == [",", "i"]
    assert usual_run([[","]] * 4) == []


def test_style_by_hand():
    assert measure_style(Example("It's, remarkable indeed.")) == pytest.approx(
        [1.3863, 4.75, 0.25, 0.5, 0.25, 0.25, 1, 1, 0], abs=1e-4
    )
    assert measure_style(Example("a dog runs", text_pair="a cat"))[-1] == 0.5
