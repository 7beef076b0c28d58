from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin.audit.term_index import index_terms
from cadcon_plugin.text.terms import kind_of, occurrences, word_key
from cadcon_plugin.text.words import find_words

PIECES = ["a", "B", "film", "Don't", "don’t", " ", " ", " ", "\n", "!", ",", "<br />", "U.S.", "3.5", "é", "😀", "ΟΣ"]
texts = st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), min_size=1, max_size=8)


def slow_terms(text):
    words = [word_key(word.text) for word in find_words(text)]
    runs = (words[start : start + size] for size in (2, 3) for start in range(len(words) - size + 1))
    return {*words, *(" ".join(run) for run in runs if all(kind_of(word) == "word" for word in run))}


@given(texts, st.integers(1, 3))
def test_the_index_matches_a_slow_count_and_every_term_can_be_found_again(texts, min_texts):
    table = index_terms(texts, min_texts)
    counts = Counter(term for text in texts for term in slow_terms(text))
    assert sorted(table.terms) == sorted(term for term, count in counts.items() if count >= min_texts)
    for text, row in zip(texts, table.holds.toarray(), strict=True):
        for term, held in zip(table.terms, row, strict=True):
            assert held == (term in slow_terms(text)) == bool(occurrences(text, term))


def test_only_the_counted_texts_make_a_term_common():
    table = index_terms(["a b", "a c", "c a", "c"], min_texts=2, counted_texts=2)
    assert table.terms == ["a"]
    assert table.holds.toarray().ravel().tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("term", "kind"),
    [("n't", "word"), ("a b", "phrase"), ("!", "punctuation"), ("<", "punctuation"), ("<br/>", "markup")],
)
def test_kinds(term, kind):
    assert kind_of(term) == kind


def test_codes_too_large_to_pack_give_the_same_index(monkeypatch):
    texts = ["a b c", "c a b", "a b c a"]
    packed = index_terms(texts, 2)
    monkeypatch.setattr("cadcon_plugin.audit.term_index._BITS", 0)
    plain = index_terms(texts, 2)
    assert (plain.terms, plain.holds.toarray().tolist()) == (packed.terms, packed.holds.toarray().tolist())
