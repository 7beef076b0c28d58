import math
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from cadcon_plugin import Augmenter, CadconError, Example, Model, Variant
from cadcon_plugin.augmenters.base import FitContext
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.models.batch import Batch, Output
from cadcon_plugin.models.losses import cross_entropy

PLAIN = [Example("good", id="1", label="a"), Example("bad", id="2", label="b")]
# The probabilities are 3/4 and 1/4 in each row.
LOGITS = torch.tensor([[math.log(3), 0.0]])


@pytest.fixture
def started(tiny):
    def start(examples, **settings):
        model = Model.from_config({"type": "classifier", "backbone": tiny("bert"), **settings})
        model.initialize(examples)
        return model

    return start


def loss(model, examples):
    batch = Batch.of(examples)
    return model.loss(batch, Output(LOGITS.repeat(len(batch.texts), 1))).total


def test_one_label_of_weight_one_gives_torchs_own_bits(started):
    expected = functional.cross_entropy(LOGITS.repeat(2, 1), torch.tensor([0, 1]), torch.tensor([1.0, 3.0]))
    assert torch.equal(loss(started(PLAIN, class_weights={"b": 3}), PLAIN), expected)


def test_distributions_and_weights_by_hand(started):
    variants = (Variant("worse", label="b", weight=2), Variant("fine", label="a", role="positive"))
    heavy = Example("good", target={"a": 0.9, "b": 0.1}, weight=30, variants=variants)
    light = Example("bad", label="b", weight=10)
    model, a, b = started([heavy, light]), -math.log(0.75), -math.log(0.25)
    # The mean weight is 20, and the positive gets no cross-entropy.
    assert loss(model, [heavy, light]).item() == pytest.approx((1.5 * (0.9 * a + 0.1 * b) + 3 * b + 0.5 * b) / 3)
    assert loss(model, [light]).item() == pytest.approx(0.5 * b)


@given(st.integers(0, 10_000))
def test_a_whole_weight_counts_as_that_many_copies(seed):
    generator = torch.Generator().manual_seed(seed)
    logits, shares = torch.randn(2, 5, 3, generator=generator)
    shares, copies = shares.softmax(1), torch.randint(1, 4, (5,), generator=generator)
    expected = functional.cross_entropy(logits.repeat_interleave(copies, 0), shares.repeat_interleave(copies, 0))
    torch.testing.assert_close(cross_entropy(logits, shares, copies / copies.float().mean()), expected)


def test_a_classifier_of_one_label_says_that_it_cannot_take_a_set(started):
    both = Example("mixed", id="3", target={"a", "b"})
    model = started(PLAIN)
    for work in (lambda: loss(model, [both]), lambda: model.score([both], [])):
        with pytest.raises(CadconError, match=r"has a set of 2 labels \(a, b\)"):
            work()


def test_a_variant_inherits_the_distribution_and_the_weight():
    class Louder(Augmenter):
        apply_to = "both"

        def augment(self, example, rng):
            yield Variant(example.text + "!", label=example.label)

    rewrite = Variant("bad", label="b", role="negative", weight=3, id="1/1", parent="1")
    soft = Example("good", id="1", target={"a": 0.8, "b": 0.2}, weight=2, variants=(rewrite,))
    batch = Batch.of(Augmentation([Louder()], [soft], FitContext(labels=["a", "b"]), 0).for_epoch(1))
    assert batch.row_targets == [soft.target, {"b"}, soft.target, {"b"}]
    assert batch.weights == [2, 6, 2, 6]


def test_a_rewrite_whose_change_is_cut_off_is_not_trained_on(started):
    seen, unseen = (Variant(text, label="b", role="negative") for text in ("bad", "the " * 20 + "bad"))
    model = started([replace(PLAIN[0], text="the " * 20 + "good", variants=(seen, unseen))], max_length=8)
    for each in (model, Model.from_config({"type": "triplet", "model": model})):
        assert (each.uses(seen), each.uses(unseen)) == (True, False)
