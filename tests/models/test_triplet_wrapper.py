import pytest
import torch

from cadcon_plugin import Batch, CadconError, Example, Model, Variant

POSITIVE = Variant("the film was good", label="a", role="positive", masked=[(0, 3)])
NEGATIVE = Variant("the film was bad", label="b", role="negative")
TRIPLET = Example("the film was good", id="1", label="a", variants=(POSITIVE, NEGATIVE))


@pytest.fixture
def wrapped(tiny):
    def build(family="bert", **settings):
        inner = {"type": "classifier", "backbone": tiny(family), "dropout": 0}
        model = Model.from_config({"type": "triplet", "model": inner, **settings})
        torch.manual_seed(0)
        model.initialize([TRIPLET])
        return model

    return build


def test_a_batch_takes_every_positive_with_every_negative():
    noised_rewrite = Variant("x", label="b", role="positive", parent="2/1")
    second = Example("y", id="2", label="a", variants=(NEGATIVE, POSITIVE, POSITIVE, noised_rewrite))
    batch = Batch.of([Example("alone", label="b"), second])
    assert batch.labels == ["b", "a", "b", None, None, None]
    assert batch.triplets() == [(1, 3, 2), (1, 3, 5), (1, 4, 2), (1, 4, 5)]


def test_cross_entropy_covers_originals_and_counterfactuals_only(wrapped):
    model = wrapped(weight=0.9)
    batch = Batch.of([TRIPLET])
    output = model(batch.texts)
    loss = model.loss(batch, output)
    log_probabilities = output.logits.log_softmax(-1)
    cross_entropy = -(log_probabilities[0, 0] + log_probabilities[2, 1]) / 2
    anchor, positive, negative = output.vectors
    triplet = ((anchor - positive).norm() - (anchor - negative).norm() + 1).relu()
    assert loss.total.item() == pytest.approx((0.1 * cross_entropy + 0.9 * triplet).item(), rel=1e-5)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("hinge", ["triplet", "batch"])
@pytest.mark.parametrize(
    "variants",
    [(), (POSITIVE,), (Variant("the film was good", role="positive"), NEGATIVE)],
    ids=["alone", "no-cf", "same"],
)
def test_awkward_batches_give_finite_gradients(wrapped, distance, hinge, variants):
    model = wrapped(distance=distance, hinge=hinge)
    batch = Batch.of([Example("the film was good", label="a", variants=variants)])
    loss = model.loss(batch, model(batch.texts)).total
    loss.backward()
    assert loss.isfinite()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_one_step_brings_the_positive_nearer_and_the_negative_farther(wrapped):
    model = wrapped(weight=1, margin=20)
    batch = Batch.of([TRIPLET])

    def distances():
        anchor, positive, negative = model(batch.texts).vectors
        return (anchor - positive).norm(), (anchor - negative).norm()

    before = distances()
    model.loss(batch, model(batch.texts)).total.backward()
    torch.optim.SGD(model.parameters(), lr=1e-4).step()
    after = distances()
    assert after[0] < before[0]
    assert after[1] > before[1]


@pytest.mark.parametrize("half", [False, True], ids=["fp32", "bf16"])
@pytest.mark.parametrize(
    ("family", "matrix"),
    [("bert", "output.dense.weight"), ("roberta", "output.dense.weight"), ("modernbert", "mlp.Wo.weight")],
)
def test_the_derived_weight_sets_the_ratio_of_the_gradients_in_the_last_layer(wrapped, family, matrix, half):
    model = wrapped(family, pull=2, margin=20)
    batch = Batch.of([TRIPLET])
    with torch.autocast("cpu", enabled=half):
        output = model(batch.texts)
    loss = model.loss(batch, output)

    last = [each for name, each in model.named_parameters() if name.endswith(matrix)][-1]
    terms = (loss.terms["cross_entropy"], loss.total - loss.terms["cross_entropy"])
    entropy, rest = (torch.autograd.grad(term, last, retain_graph=True)[0].norm().item() for term in terms)
    assert rest / entropy == pytest.approx(2, rel=0.02 if half else 1e-3)
    assert loss.total == loss.terms["cross_entropy"] + loss.terms["triplet_weight"] * loss.terms["triplet"]


def test_a_fixed_weight_is_stored_as_it_always_was_and_a_derived_one_needs_a_cross_entropy(wrapped):
    assert set(wrapped(weight=0.5).to_config()) == {
        "type",
        "model",
        "weight",
        "ce_weight",
        "margin",
        "distance",
        "hinge",
    }
    with pytest.raises(CadconError, match="Set weight too"):
        wrapped(ce_weight=0)
