import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import Example, Model
from cadcon_plugin.encoder.forward import padded_inputs
from cadcon_plugin.encoder.padded_bert import first_states, input_states
from cadcon_plugin.models.word_attribution import _by_word, trace
from cadcon_plugin.text.words import find_words
from tests.trained import trained_run

EXAMPLES = [Example("the film was good", text_pair="a story?!", label="a"), Example("bad", label="b")]


def classifier(backbone, **more):
    model = Model.from_config({"type": "classifier", "backbone": backbone, **more})
    model.initialize(EXAMPLES)
    return model.eval()


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "electra"])
def test_holding_changes_no_value_and_the_batch_changes_no_weight(tiny, family):
    model = classifier(tiny(family))
    base, tokens = model.network.base_model, model.encode(EXAMPLES)
    inputs = padded_inputs(model.network, tokens)
    states = input_states(base, inputs["input_ids"], inputs.get("token_type_ids"))
    vectors = first_states(base, states, inputs["attention_mask"], held=True)
    torch.testing.assert_close(vectors, model.classify(tokens).vectors, atol=1e-5, rtol=1e-4)

    with torch.no_grad():
        together = trace(model, EXAMPLES, model.predict(EXAMPLES))
    for example, explained in zip(EXAMPLES, together, strict=True):
        [alone] = trace(model, [example], model.predict([example]))
        assert {w[:2]: w.weight for w in alone.explanation} == pytest.approx(
            {w[:2]: w.weight for w in explained.explanation}, abs=2e-4
        )
    assert all(parameter.grad is None for parameter in model.parameters())


def test_tokens_add_up_to_their_words_in_a_truncated_pair(tiny):
    encoder = classifier(tiny("bert"), max_length=9).encoder
    # [CLS] good z ##q [SEP] the film was [SEP]
    words = _by_word(encoder, Example("good  zq", text_pair="the film was bad"), [90, 1, 2, 3, 90, 4, 5, 6, 90])
    assert [(word.text, word.weight, word.field[4:]) for word in words] == [
        ("good", 1, ""), ("zq", 5, ""),
        ("the", 4, "_pair"), ("film", 5, "_pair"), ("was", 6, "_pair"), ("bad", 0, "_pair"),
    ]  # fmt: skip


def test_every_token_lands_on_a_word(tiny):
    encoder = classifier(tiny("bert")).encoder

    @given(
        st.lists(st.sampled_from(["good", "é", "很好", "?!", " ", "\n", "don't", "😀", "<br />"]), max_size=12).map(
            "".join
        )
    )
    def check(text):
        count = len(encoder.encode([Example(text)])[0].ids)
        words = list(_by_word(encoder, Example(text), [1.0] * count))
        assert [(word.text, word.start, word.end) for word in words] == find_words(text)
        assert sum(word.weight for word in words) == pytest.approx(count - 2)

    check()


def test_the_word_that_decides_is_ranked_first(tiny):
    texts = ["we found the cast good and left", "it has a awful ending", ""]
    explained = trained_run(tiny).predict(texts, explain=True)
    assert [[word.text for word in each.explanation[:1]] for each in explained] == [["good"], ["awful"], []]
