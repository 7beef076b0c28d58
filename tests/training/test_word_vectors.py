from copy import deepcopy

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from cadcon_plugin.training.word_vectors import AdamW

ROWS = 30
STEPS = st.lists(st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=5), min_size=1, max_size=8)


def table(sparse):
    start = torch.randn(ROWS, 16, generator=torch.Generator().manual_seed(0))
    return nn.Embedding.from_pretrained(start, freeze=False, sparse=sparse)


def ours(words):
    return AdamW([{"params": [words.weight], "weight_decay": 0.3}], 0.1)


def step(words, optimizer, ids):
    # Whole numbers add up alike in any order.
    (words(torch.tensor(ids)) * torch.arange(-8, 8)).sum().backward()
    optimizer.step()
    optimizer.zero_grad()


@settings(derandomize=True, max_examples=40, deadline=None)
@given(STEPS, st.integers(0, 8))
def test_sparse_steps_are_pytorchs_own_and_go_on_from_its_state(steps, stop):
    dense, sparse = table(False), table(True)
    stock, own = torch.optim.AdamW(dense.parameters(), 0.1, weight_decay=0.3, fused=True), ours(sparse)
    for number, ids in enumerate(steps):
        if number == stop:
            own = ours(sparse)
            own.load_state_dict(deepcopy(stock.state_dict()))
        step(dense, stock, ids)
        step(sparse, own, ids)
    assert torch.equal(sparse.weight, dense.weight)
    torch.testing.assert_close(own.state_dict()["state"], stock.state_dict()["state"], rtol=0, atol=0)


def test_a_hook_runs_once_a_step_though_pytorchs_own_class_is_in_use():
    words, calls = table(True), []
    torch.optim.AdamW(table(False).parameters())
    optimizer = ours(words)
    optimizer.register_step_pre_hook(lambda *_: calls.append(words.weight.grad.is_sparse))
    step(words, optimizer, [1])
    assert calls == [True]
