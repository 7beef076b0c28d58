import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError, Example, Variant
from cadcon_plugin.models.prompts.cloze import share_room
from tests.models.prompts.support import EXAMPLES, prompt_model

MASK_LAST = 'a {"placeholder": "text_a"} it was {"mask"} .'
PAIRED = '{"placeholder": "text_a"} ? {"mask"} , {"placeholder": "text_b"}'
PAIRS = [Example(each.text, text_pair="a film", label=each.label) for each in EXAMPLES]


@pytest.fixture(scope="module", params=["bert", "roberta"])
def model(request, tiny):
    return prompt_model(tiny(request.param), MASK_LAST)


def spelt(model, text):
    [tokens] = model.encode([text])
    pieces = [piece.removeprefix("Ġ") for piece in model.encoder.tokenizer.convert_ids_to_tokens(tokens.ids)]
    pieces[tokens.read] = f"({pieces[tokens.read]})"
    return " ".join(filter(None, pieces[1:-1])).lower().replace("[", "<").replace("]", ">")


def test_only_the_text_shrinks(model):
    text = Example("good " + "film " * 599)
    [tokens] = model.encode([text])
    assert (len(tokens.ids), tokens.truncated) == (32, True)
    assert spelt(model, text).startswith("a good film film")
    assert spelt(model, text).endswith("film it was (<mask>) .")


@pytest.mark.parametrize(("mask_with", "token"), [("mask", "<mask>"), ("unknown", "<unk>")])
def test_a_masked_range_is_not_the_answer_slot(model, mask_with, token):
    variant = Variant("the film was good", masked=((0, 3), (13, 17)), mask_with=mask_with)
    assert spelt(model, variant) == f"a {token} film was {token} it was (<mask>) ."


@given(st.lists(st.sampled_from(["<mask>", "[MASK]", "</s>", "[SEP]", '{"mask"}', " ", "good"])).map("".join))
def test_a_typed_mask_stays_text(model, text):
    [tokens] = model.encode([Example(text)])
    tokenizer = model.encoder.tokenizer
    assert [place for place, token in enumerate(tokens.ids) if token == tokenizer.mask_token_id] == [tokens.read]
    assert tokens.ids.count(tokenizer.sep_token_id) == 1
    assert spelt(model, Example(text)).endswith("it was (<mask>) .")


def test_the_longer_text_of_a_pair_is_cut_first_and_its_ranges_are_masked(tiny):
    model = prompt_model(tiny(), PAIRED, examples=PAIRS, max_length=11)
    variant = Variant("film " * 50, "the good story", masked_pair=((4, 8),))
    assert spelt(model, variant) == "film film film ? (<mask>) , the <unk> story"


def test_a_template_must_have_a_place_for_each_text(tiny):
    with pytest.raises(CadconError, match="is a pair of texts"):
        prompt_model(tiny(), examples=PAIRS)
    with pytest.raises(CadconError, match="is a single text"):
        prompt_model(tiny(), PAIRED)


def test_what_cannot_fit_is_an_error(tiny):
    with pytest.raises(CadconError, match="takes 6 tokens and max_length is 6"):
        prompt_model(tiny(), max_length=6)
    with pytest.raises(CadconError, match="does not let it be cut"):
        prompt_model(tiny(), '{"mask"} {"placeholder": "text_a", "shortenable": False}', max_length=8)


@given(st.lists(st.integers(0, 20), max_size=4), st.integers(0, 50))
def test_room_is_shared_as_if_the_longest_lost_a_token_at_a_time(lengths, room):
    expected = list(lengths)
    while sum(expected) > room:
        expected[expected.index(max(expected))] -= 1
    shares = share_room(lengths, room)
    assert sorted(shares) == sorted(expected)
    assert all(share <= length for share, length in zip(shares, lengths, strict=True))
