from math import exp, log

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytorch_metric_learning import distances, losses, reducers

from cadcon_plugin.models.batch import NO_LABEL
from cadcon_plugin.models.losses import pair_cfr_loss, supcon_loss, triplet_loss

BY_LABEL = [supcon_loss, pair_cfr_loss]
SEEDS = st.integers(0, 10_000)


def random_vectors(rows, seed):
    return torch.randn(rows, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(seed)).requires_grad_()


def assert_same_value_and_gradient(ours, theirs, vectors):
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, vectors)[0] for loss in (ours, theirs)))


def test_triplet_by_hand():
    vectors = torch.tensor([[0.0, 0], [3, 4], [0, 2], [0, 1], [0, 9], [1, 0]])
    # Gaps with margin 1: 5 - 2 + 1 = 4 and 5 - 9 + 1 = -3 for anchor 0; 1 - 8 + 1 = -6 for anchor 3.
    triplets = torch.tensor([[0, 1, 2], [0, 1, 4], [3, 2, 4]])

    assert triplet_loss(vectors, triplets).item() == pytest.approx(((4 + 0) / 2 + 0) / 2)
    assert triplet_loss(vectors, triplets, hinge="batch").item() == 0
    assert triplet_loss(vectors, triplets, margin=5, hinge="batch").item() == pytest.approx(((8 + 1) / 2 - 2) / 2)
    cosine = triplet_loss(vectors, torch.tensor([[1, 5, 3]]), margin=0.5, distance="cosine")
    assert cosine.item() == pytest.approx((1 - 0.6) - (1 - 0.8) + 0.5)


# The cosines: 0 for rows 0 and 1, 0.6 for 0 and 2, 0.8 for 1 and 2; and -1, 0 and -0.6 from row 3, which has no mate.
HAND_VECTORS = torch.tensor([[2.0, 0], [0, 3], [3, 4], [-1, 0]])
HAND_TARGETS = torch.tensor([0, 0, 0, 1])
HAND_ANCHORS = [((0, 1.2), -2), ((0, 1.6), 0), ((1.2, 1.6), -1.2)]


def test_supcon_by_hand():
    expected = [log(exp(one) + exp(two) + exp(other)) - (one + two) / 2 for (one, two), other in HAND_ANCHORS]

    assert supcon_loss(HAND_VECTORS, HAND_TARGETS, 0.5).item() == pytest.approx(sum(expected) / 3)


def test_pair_cfr_by_hand():
    expected = [-log(exp(mate) / (exp(mate) + exp(other))) for mates, other in HAND_ANCHORS for mate in mates]

    assert pair_cfr_loss(HAND_VECTORS, HAND_TARGETS, 0.5).item() == pytest.approx(sum(expected) / 6)


@given(SEEDS, st.integers(1, 6), st.floats(0, 2), st.booleans())
def test_triplet_matches_pytorch_metric_learning(seed, count, margin, cosine):
    vectors, triplets = random_vectors(3 * count, seed), torch.arange(3 * count).view(-1, 3)
    distance = distances.CosineSimilarity() if cosine else distances.LpDistance(normalize_embeddings=False)
    theirs = losses.TripletMarginLoss(margin, distance=distance, reducer=reducers.MeanReducer())

    ours = triplet_loss(vectors, triplets, margin, "cosine" if cosine else "euclidean")

    assert_same_value_and_gradient(ours, theirs(vectors, indices_tuple=triplets.unbind(1)), vectors)


@given(SEEDS, st.lists(st.integers(0, 4), max_size=8), st.floats(0.1, 1))
def test_supcon_matches_pytorch_metric_learning(seed, labels, temperature):
    targets = torch.tensor([0, 0, 1, *labels])
    vectors = random_vectors(len(targets), seed)

    theirs = losses.SupConLoss(temperature)(vectors, targets)

    assert_same_value_and_gradient(supcon_loss(vectors, targets, temperature), theirs, vectors)


@given(SEEDS, st.integers(2, 4), st.integers(2, 3), st.floats(0.07, 1))
def test_pair_cfr_is_nt_xent_when_labels_are_equally_common(seed, each, labels, temperature):
    targets = torch.arange(labels).repeat(each)
    vectors = random_vectors(len(targets), seed)

    theirs = losses.NTXentLoss(temperature)(vectors, targets)

    assert_same_value_and_gradient(pair_cfr_loss(vectors, targets, temperature), theirs, vectors)


@pytest.mark.parametrize("loss", BY_LABEL)
@pytest.mark.parametrize("targets", [[0, 1, 1, 3], [0], [0, 1], [1, 1, 1], [NO_LABEL, NO_LABEL]])
@pytest.mark.parametrize("fill", [None, 0.0, 1.0])
def test_awkward_batches_give_finite_losses_and_gradients(loss, targets, fill):
    vectors = random_vectors(len(targets), 0).float() if fill is None else torch.full((len(targets), 5), fill)

    value = loss(vectors.requires_grad_(), torch.tensor(targets), 0.01)

    assert 0 <= value < torch.inf
    assert torch.autograd.grad(value, vectors)[0].isfinite().all()


@pytest.mark.parametrize("loss", BY_LABEL)
def test_rows_with_no_label_take_no_part(loss):
    vectors = torch.cat([HAND_VECTORS, torch.ones(2, 2)])

    assert loss(vectors, torch.tensor([*HAND_TARGETS, NO_LABEL, NO_LABEL])) == loss(HAND_VECTORS, HAND_TARGETS)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("triplets", [[], [[0, 1, 2]], [[0, 1, 1]]])
def test_triplet_is_finite_with_no_triplet_or_with_equal_vectors(distance, triplets):
    vectors = torch.tensor([[1.0, 2], [1, 2], [1, 2.5]], requires_grad=True)

    value = triplet_loss(vectors, torch.tensor(triplets), distance=distance)

    assert value.isfinite()
    assert torch.autograd.grad(value, vectors)[0].isfinite().all()


@given(SEEDS)
def test_a_step_on_the_triplet_loss_pulls_the_positive_and_pushes_the_negative(seed):
    points = random_vectors(3, seed)
    loss = triplet_loss(points, torch.tensor([[0, 1, 2]]), margin=100)

    moved = points - 0.01 * torch.autograd.grad(loss, points)[0]

    assert moved[0].dist(moved[1]) < points[0].dist(points[1])
    assert moved[0].dist(moved[2]) > points[0].dist(points[2])
