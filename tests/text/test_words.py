import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError, Tagger
from cadcon_plugin.text import taggers
from cadcon_plugin.text.words import delete_words, find_words


def test_words_split_as_in_the_treebank():
    words = find_words("U.S. adults don't rate it's well-made 3.5/10...<br />@me 👍🏽")
    assert [word.text for word in words] == [
        *(
            "U.S.",
            "adults",
            "do",
            "n't",
            "rate",
            "it",
            "'s",
            "well-made",
            "3.5",
            "/",
            "10",
            "...",
            "<br />",
            "@me",
            "👍🏽",
        )
    ]


@given(st.text() | st.text("ab n't.<>/-\n"))
def test_offsets_index_the_text_and_miss_only_white_space(text):
    words = find_words(text)
    assert all(text[word.start : word.end] == word.text for word in words)
    assert "".join("".join(word.text for word in words).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "deleted", "left"),
    [
        ("The film is a  good one.", {"The", "is", "one"}, "film a  good."),
        ("a\n\tb c", {"c"}, "a\n\tb"),
        ("good,bad", {","}, "good bad"),
        ("I don't go", {"do"}, "I n't go"),
    ],
)
def test_deleting_words_leaves_the_rest(text, deleted, left):
    assert delete_words(text, [word for word in find_words(text) if word.text in deleted]) == left


def tags(name):
    return [
        tag for _, tag in Tagger.from_config(name).tag_text("She quickly gave two dogs and the cat to us in hot Rome!")
    ]


EXPECTED = ["PRON", "ADV", "VERB", "NUM", "NOUN", "CONJ", "DET", "NOUN", "PRT", "PRON", "ADP", "ADJ", "NOUN", "."]


def test_the_tagger_with_no_download():
    assert tags("textblob") == EXPECTED


def test_nltks_tagger(nltk_data):
    assert tags("nltk") == EXPECTED


def test_a_missing_download_is_an_error_and_not_a_fallback(monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    taggers._perceptron.cache_clear()
    with pytest.raises(CadconError, match="nltk.downloader averaged_perceptron_tagger_eng"):
        tags("nltk")
