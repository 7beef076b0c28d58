import math
from itertools import combinations_with_replacement

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin.models.spans.alignment import overlap
from cadcon_plugin.models.spans.decoding import consensus, contiguous_answer, likely_answers
from cadcon_plugin.models.spans.pointer import pointer_losses

seeds, sizes = st.integers(0, 10**6), st.integers(1, 20)


def every_span(starts, ends):
    pairs = combinations_with_replacement(range(len(starts) - 1), 2)
    return {None: starts[0] + ends[0]} | {(first, last): starts[first + 1] + ends[last + 1] for first, last in pairs}


@given(seeds, sizes, st.booleans())
def test_the_likeliest_span_is_that_of_a_full_search(seed, words, optional):
    starts, ends = np.random.default_rng(seed).normal(size=(2, words + 1, 1))
    scores = {span: score for span, score in every_span(starts[:, 0], ends[:, 0]).items() if span or optional}
    assert likely_answers(starts, ends, [optional], 1)[0][1] == (max(scores, key=scores.get),)


def test_spans_overlap_only_if_training_spans_did():
    starts = np.array([[0, 0], [9, 0], [0, 5], [0, 4], [0, 0]], float)
    ends = np.array([[0, 0], [0, 0], [9, 0], [0, 0], [0, 9]], float)
    assert likely_answers(starts, ends, [False, True], 1)[0][1] == ((0, 1), (1, 3))
    assert likely_answers(starts, ends, [False, True], 0.01)[0][1] == ((0, 1), (2, 3))


def test_two_near_answers_outvote_a_slightly_likelier_loner():
    answers = [(math.log(0.36), ((20, 29),)), (math.log(0.33), ((0, 9),)), (math.log(0.31), ((0, 8),))]
    assert consensus(answers) == ((0, 9),)
    assert consensus([(0.0, (None,)), (-1.0, ((0, 3),))]) == (None,)


@given(seeds, st.integers(0, 6))
def test_the_pointer_loss_is_a_softmax_over_all_spans_whatever_the_padding(seed, words):
    logits = torch.randn(1, 9, 1, 2, generator=torch.Generator().manual_seed(seed), requires_grad=True)
    scores = every_span(*logits[0, : words + 1, 0].T.tolist())
    gold = list(scores)[seed % len(scores)]
    places = torch.tensor([[(0, 0) if gold is None else (gold[0] + 1, gold[1] + 1)]])
    loss = pointer_losses(logits, torch.tensor([words]), places).sum()
    assert loss.item() == pytest.approx(math.log(sum(map(math.exp, scores.values()))) - scores[gold], abs=1e-4)
    loss.backward()
    assert logits.grad.isfinite().all()
    assert not logits.grad[0, words + 1 :].any()


def test_tags_become_one_span_a_name():
    def decoded(tags, optional=(False, True)):
        return contiguous_answer(4 * np.eye(3)[list(map(int, tags))], optional)

    assert decoded("011011000200222") == ((1, 5), (12, 14))
    assert decoded("0110") == ((1, 2), None)
    assert decoded("000", (True, True)) == (None, None)
    assert decoded("000")[0] is not None
    assert decoded("1", (False, False)) == ((0, 0), None)


@given(seeds, sizes)
def test_tagged_spans_never_overlap(seed, words):
    first, second = contiguous_answer(3 * np.random.default_rng(seed).normal(size=(words, 3)), [False, True])
    assert 0 <= first[0] <= first[1] < words
    assert not overlap(first, second)
