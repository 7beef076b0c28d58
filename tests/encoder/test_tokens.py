from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import Example, Variant
from cadcon_plugin.encoder.tokens import TextEncoder, mask_ranges
from tests.support import tiny_tokenizer

tokenizer_of = cache(tiny_tokenizer)
both = pytest.mark.parametrize("byte_level", [False, True])
words = st.lists(st.sampled_from(["the", "film", "é", "zq", "good,", "\n", "😀"]), min_size=1, max_size=12).map(
    " ".join
)


@both
@given(words, st.none() | words, st.integers(8, 24), st.sampled_from(["left", "right"]))
def test_ids_and_truncation_equal_the_tokenizer(byte_level, text, pair, max_length, side):
    tokenizer = tokenizer_of(byte_level)
    tokenizer.truncation_side = side
    [tokens] = TextEncoder(tokenizer, max_length, keeps_end=side == "left").encode([Example(text, text_pair=pair)])
    whole = tokenizer(text, pair)
    assert tokens.truncated == (len(whole["input_ids"]) > max_length)
    expected = tokenizer(text, pair, truncation=True, max_length=max_length)
    assert tokens.ids == expected["input_ids"]
    assert tokens.type_ids == expected.get("token_type_ids", [0] * len(tokens.ids))


@both
def test_a_masked_word_becomes_exactly_one_special_token(byte_level):
    tokenizer = tokenizer_of(byte_level)
    encoder = TextEncoder(tokenizer, 32)
    [plain] = encoder.encode([Example("the film was good")])
    for mask_with, special in (("unknown", tokenizer.unk_token_id), ("mask", tokenizer.mask_token_id)):
        [masked] = encoder.encode([Variant("the zzqqx was good", masked=[(4, 9)], mask_with=mask_with)])
        assert masked.ids == [*plain.ids[:-4], special, *plain.ids[-3:]]


@both
def test_special_tokens_typed_in_a_text_stay_text(byte_level):
    tokenizer = tokenizer_of(byte_level)
    [tokens] = TextEncoder(tokenizer, 128).encode([Example(" ".join(tokenizer.all_special_tokens))])
    assert not set(tokens.ids[1:-1]) & set(tokenizer.all_special_ids)


@given(st.sets(st.integers(0, 9)))
def test_masking_replaces_the_chosen_words_and_nothing_else(chosen):
    # Ten words of four characters, each two tokens.
    offsets = [(5 * word + half, 5 * word + half + 2) for word in range(10) for half in (0, 2)]
    ranges = [(5 * word, 5 * word + 4) for word in sorted(chosen)]
    expected = [token for word in range(10) for token in ([-1] if word in chosen else [2 * word, 2 * word + 1])]
    assert mask_ranges(range(20), offsets, ranges, -1) == expected
