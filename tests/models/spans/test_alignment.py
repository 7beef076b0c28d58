from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin.data.example import Span
from cadcon_plugin.encoder.pretrained import load_tokenizer
from cadcon_plugin.encoder.tokens import TextEncoder
from cadcon_plugin.models.spans.alignment import align
from cadcon_plugin.readers.spans import SemevalSpanReader
from tests.support import tiny_tokenizer


@cache
def encoder(byte_level, max_length=128):
    return TextEncoder(tiny_tokenizer(byte_level), max_length)


def round_trip(alignment, span):
    return alignment.span(alignment.word_range(span))


@pytest.mark.parametrize("byte_level", [False, True])
@pytest.mark.parametrize(
    ("given_as", "expected"),
    [
        ("if so, if not, [if ever] it was", "if ever"),
        ("the gov[ernment fel]l", "government fell"),
        ("well,[ it was ] so", "it was"),
        ('it was "[good"].', 'good"'),
        ("a 😀 [cafe\u0301]\r\n b", "cafe\u0301"),
        ("[<mask> <s>] x", "<mask> <s>"),
        ("如果[下雨]的话", "下雨"),
    ],
)
def test_a_span_becomes_the_words_it_touches(byte_level, given_as, expected):
    text = given_as.replace("[", "").replace("]", "")
    span = round_trip(align(encoder(byte_level), [text])[0], Span(given_as.index("["), given_as.index("]") - 1))
    assert span == Span(text.index(expected), text.index(expected) + len(expected))


@given(st.text('ab 1."),\n\té\u0301\u200b😀下', max_size=60), st.booleans(), st.integers(6, 20))
def test_words_are_in_order_and_each_token_is_read_once(text, byte_level, max_length):
    (alignment,) = align(encoder(byte_level, max_length), [text])
    (whole,) = align(encoder(byte_level, 1000), [text])
    laid_out = [token for window in alignment.windows for token in window.ids]
    assert [laid_out[row] for row in alignment.rows] == whole.windows[0].ids[1:-1]
    assert all(len(window.ids) <= max_length for window in alignment.windows)
    edges = [edge for word in alignment.words for edge in (word.start, word.end)]
    assert edges == sorted(edges)
    pieces = [text[word.start : word.end] for word in alignment.words]
    assert all(piece and piece == piece.strip() for piece in pieces)
    assert sum(map(str.isalnum, "".join(pieces))) == sum(map(str.isalnum, text))


@pytest.mark.hub
@pytest.mark.parametrize("name", ["FacebookAI/roberta-base", "google-bert/bert-base-cased"])
def test_the_gold_spans_of_the_task_survive_the_trip_to_tokens(public_data, name):
    examples = SemevalSpanReader().read("catalogue:semeval2020_task5/spans_train")
    alignments = align(TextEncoder(load_tokenizer(name), 256), [example.text for example in examples])
    survivors = sum(
        all(round_trip(alignment, span) == span for span in example.spans.values())
        for example, alignment in zip(examples, alignments, strict=True)
    )
    assert survivors / len(examples) >= 0.995
