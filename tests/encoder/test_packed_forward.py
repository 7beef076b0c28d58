from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import Example, Model
from cadcon_plugin.encoder import attention, packed
from cadcon_plugin.encoder.attention import attend, attend_padded
from cadcon_plugin.encoder.dropout import _pools, draw_mask
from cadcon_plugin.encoder.forward import length_batches, padded_inputs, read_states, token_states
from cadcon_plugin.encoder.grouped_attention import GroupedAttention, like_lengths
from cadcon_plugin.encoder.segments import Segments
from cadcon_plugin.encoder.tokens import Tokens
from tests.support import MINILM

CPU = torch.device("cpu")
TEXTS = [
    Example("the film was good", label="a"),
    Example("bad", label="b"),
    Example("an awful story with a great cast " * 3, text_pair="we found it good", label="c"),
]


def classifier(backbone, **settings):
    model = Model.from_config({"type": "classifier", "backbone": backbone, **settings})
    model.initialize(TEXTS)
    return model


def gradients(model, *outputs):
    model.zero_grad()
    sum((output * torch.linspace(-1, 1, output.numel()).view_as(output)).sum() for output in outputs).backward()
    return {name: value.grad.clone() for name, value in model.named_parameters() if value.grad is not None}


def assert_matches_stock(model):
    tokens = model.encode(TEXTS)
    ours = model.classify(tokens)
    stock = model.network(**padded_inputs(model.network, tokens), output_hidden_states=True)
    stock_vectors = stock.hidden_states[-1][:, 0]
    torch.testing.assert_close(ours.logits, stock.logits, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(ours.vectors, stock_vectors, atol=1e-5, rtol=1e-4)
    expected = gradients(model, stock.logits, stock_vectors)
    torch.testing.assert_close(gradients(model, ours.logits, ours.vectors), expected, atol=2e-4, rtol=1e-3)
    with torch.no_grad():
        torch.testing.assert_close(model.classify(tokens).logits, stock.logits, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("family", [*packed.FAMILIES, "deberta-v2"])
def test_outputs_and_gradients_equal_the_stock_forward(tiny, family):
    model = classifier(tiny(family), dropout=0).train()
    assert packed.can_pack(model.network.base_model)
    assert_matches_stock(model)


@pytest.mark.hub
def test_a_real_backbone_equals_the_stock_forward():
    assert_matches_stock(classifier(MINILM).eval())


@pytest.mark.parametrize("family", ["bert", "roberta", "modernbert", "mpnet", "deberta-v2", "albert"])
def test_states_at_every_token_and_at_a_chosen_one(tiny, family):
    model = classifier(tiny(family)).eval()
    base = model.network.base_model
    tokens = [text._replace(read=2) for text in model.encode(TEXTS)]
    alone = [base(**padded_inputs(base, [text])).last_hidden_state[0] for text in tokens]
    vectors = base.get_input_embeddings()(torch.tensor([token for text in tokens for token in text.ids]))

    for given_vectors in (None, vectors):
        torch.testing.assert_close(token_states(base, tokens, given_vectors), torch.cat(alone), atol=1e-5, rtol=1e-4)
        expected = torch.stack([states[2] for states in alone])
        torch.testing.assert_close(read_states(base, tokens, given_vectors), expected, atol=1e-5, rtol=1e-4)


def test_gradient_checkpointing_repeats_the_same_dropout(tiny, monkeypatch):
    from cadcon_plugin.training.loop import _enable_checkpointing

    model = classifier(tiny("bert")).train()
    layers_run = []
    run_layer = packed._run_layer
    monkeypatch.setattr(packed, "_run_layer", lambda *arguments: layers_run.append(1) or run_layer(*arguments))
    torch.manual_seed(1)
    expected = gradients(model, model(TEXTS).logits)
    _enable_checkpointing(model.network)
    torch.manual_seed(1)
    torch.testing.assert_close(gradients(model, model(TEXTS).logits), expected)
    assert len(layers_run) == 2 + 4


@given(st.lists(st.integers(1, 7), min_size=1, max_size=5), st.booleans(), st.booleans(), st.booleans())
def test_the_three_kinds_of_attention_agree(lengths, one_query, biased, long):
    torch.manual_seed(0)
    keys = Segments(lengths, CPU)
    queries = Segments([1] * len(lengths), CPU, [length // 2 for length in lengths]) if one_query else keys
    inputs = [torch.randn(sum(each.lengths), 2, 4, requires_grad=True) for each in (queries, keys, keys)]
    inputs += [torch.randn(2, keys.longest, keys.longest, requires_grad=True)] * biased
    with patch.object(attention, "_KEPT_SCORES", 0 if long else 512):
        ours, padded = (each(*inputs[:3], queries, keys, 0.0, *inputs[3:]) for each in (attend, attend_padded))
    upstream = torch.randn_like(ours)
    torch.testing.assert_close(ours, padded)
    torch.testing.assert_close(*(torch.autograd.grad(each, inputs, upstream) for each in (ours, padded)))


def test_long_texts_attend_in_bf16_to_within_its_precision():
    torch.manual_seed(0)
    segments = Segments([150, 140], CPU)
    inputs = [torch.randn(290, 2, 8).bfloat16().requires_grad_() for _ in range(3)]
    inputs.append(torch.randn(2, 150, 150, requires_grad=True))
    upstream, found = torch.randn(290, 2, 8).bfloat16(), {}
    for kind in (torch.bfloat16, torch.float32):
        torch.manual_seed(1)
        output = attend(*(each.to(kind) for each in inputs[:3]), segments, segments, 0.1, inputs[3])
        assert output.dtype == kind
        found[kind] = [output.float(), *torch.autograd.grad(output, inputs, upstream.to(kind))]
    torch.testing.assert_close(*found.values(), atol=0.03, rtol=0.03)


def test_the_written_out_backward_pass_is_right_under_dropout():
    segments = Segments([3, 5], CPU)
    inputs = [torch.randn(8, 2, 3, dtype=torch.double, requires_grad=True) for _ in range(3)]
    inputs.append(torch.randn(2, 5, 5, dtype=torch.double, requires_grad=True))

    def function(*tensors):
        torch.manual_seed(0)
        return GroupedAttention.apply(*tensors[:3], segments, segments, 0.3, tensors[3])

    assert torch.autograd.gradcheck(function, inputs)


@pytest.mark.parametrize("lengths", [[3, 5, 5, 1], [4, 90, 88, 30, 300, 5]])
def test_each_text_has_its_own_dropout_mask_whatever_its_group(lengths):
    torch.manual_seed(0)
    inputs, segments = [torch.randn(sum(lengths), 2, 4) for _ in range(3)], Segments(lengths, CPU)
    torch.manual_seed(1)
    expected = []
    for q, k, v in zip(*(each.transpose(0, 1).split(lengths, dim=1) for each in inputs), strict=True):
        weights = (q @ k.mT / 2).softmax(-1)
        expected.append((weights * draw_mask(weights.shape, 0.3) @ v).transpose(0, 1))
    torch.manual_seed(1)
    torch.testing.assert_close(attend(*inputs, segments, segments, 0.3), torch.cat(expected))


def test_texts_of_like_length_are_grouped_and_long_ones_stay_alone():
    lengths = [10, 200, 60, 11, 200, 58]
    assert like_lengths(lengths, lengths, 12) == [[1], [4], [2, 5], [3, 0]]


def test_dropout_masks_have_the_right_rate_and_are_independent():
    torch.manual_seed(0)
    first, second = draw_mask((400, 500), 0.1), draw_mask((400, 500), 0.1)
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.003)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=0.001)


def test_a_dropout_mask_does_not_depend_on_earlier_sizes():
    masks = []
    for earlier in (10, 3_000_000):
        _pools.clear()
        draw_mask((earlier,), 0.2)
        torch.manual_seed(5)
        masks.append(draw_mask((100,), 0.2))
    assert masks[0].equal(masks[1])


@given(st.lists(st.integers(1, 2000), max_size=30))
def test_prediction_batches_hold_each_text_once(lengths):
    batches = list(length_batches([Tokens([0] * length, []) for length in lengths], CPU))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
