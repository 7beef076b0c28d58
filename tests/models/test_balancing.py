import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin.models.balancing import equalising_weight, last_matrix


def layers():
    first, last, head = (torch.full((1, 1), value, requires_grad=True) for value in (2.0, 5.0, 7.0))
    return first, last, head


def test_the_weight_is_the_ratio_of_the_gradients_on_the_term_s_last_matrix():
    first, last, head = layers()
    vector = first.relu() @ last
    # By `last`, the reference has the gradient 2·7 and the term 2·10·2. By `first` the ratio would be another.
    weight = equalising_weight((vector @ head + first).sum(), vector.square().sum(), last_matrix(vector))
    assert weight.item() == pytest.approx(14 / 40)
    assert not weight.requires_grad
    assert [each.grad for each in (first, last, head)] == [None] * 3


@given(st.floats(1e-4, 1e4))
def test_the_weighted_term_does_not_depend_on_its_scale(scale):
    first, last, head = layers()
    vector = first.relu() @ last
    term = scale * vector.square().sum()
    assert (equalising_weight((vector @ head).sum(), term, last) * term).item() == pytest.approx(35, rel=1e-4)


def test_a_term_that_is_met_or_reaches_nothing_trained_gets_no_weight():
    first, last, head = layers()
    vector = first.relu() @ last
    assert equalising_weight((vector @ head).sum(), (-vector).relu().sum(), last) == 0
    assert equalising_weight(vector.sum() * 0, vector.sum() * 0, last) == 0
    assert equalising_weight((vector.detach() @ head).sum(), vector.detach().sum(), last_matrix(vector.detach())) == 0
