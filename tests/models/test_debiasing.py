import numpy as np
import pytest
import torch

import cadcon_plugin
from cadcon_plugin import Batch, CadconError, Example, Model, Output
from cadcon_plugin.models.expert import ShortcutExpert

# With the tag, 9 in 10 are "a"; without it, 1 in 10.
ROWS = [("x #t", "a")] * 900 + [("x #t", "b")] * 100 + [("x", "a")] * 100 + [("x", "b")] * 900
EXAMPLES = [Example(text, id=str(number), label=label) for number, (text, label) in enumerate(ROWS)]
USUAL, RARE = EXAMPLES[0], EXAMPLES[900]


def gradients(model, examples):
    logits = torch.zeros(len(examples), 2, requires_grad=True)
    model.loss(Batch.of(examples), Output(logits)).total.backward()
    return (len(examples) * logits.grad[:, 0]).tolist()


@pytest.fixture
def wrapped(tiny):
    def make(kind, **settings):
        model = Model.from_config({"type": kind, "model": {"type": "classifier", "backbone": tiny("bert")}, **settings})
        model.initialize(EXAMPLES)
        return model

    return make


def test_the_weights_make_every_group_count_alike():
    weights = ShortcutExpert(["#t"], EXAMPLES, ["a", "b"]).weights(EXAMPLES)
    assert [part.sum() for part in np.split(weights, [900, 1000, 1100])] == pytest.approx([500] * 4, rel=0.03)


def test_experts_leave_little_to_learn_from_a_row_that_the_shortcut_explains(wrapped):
    assert gradients(wrapped("product_of_experts", terms=["#T"]), [USUAL, RARE]) == pytest.approx([-0.1, 0.9], abs=0.01)


def test_group_weights_scale_the_gradient(wrapped):
    assert gradients(wrapped("group_weights", terms=["#t"]), [USUAL, RARE]) == pytest.approx(
        [-0.5 / 1.8, 0.5 * 5], rel=0.04
    )


def test_jtt_upweights_the_mistakes(wrapped):
    model = wrapped("jtt", upweight=3)
    model.study(lambda epochs: [example is not RARE for example in EXAMPLES])
    assert gradients(model, [USUAL, RARE]) == pytest.approx([-0.5, 1.5], rel=0.01)


def test_a_model_that_follows_the_shortcut_gets_half_marks(wrapped):
    model = wrapped("group_weights", terms=["#t"])
    answers = [cadcon_plugin.Prediction(id="", text="", label="a" if "#" in each.text else "b") for each in EXAMPLES]
    metrics = model.score(EXAMPLES, answers)
    assert (metrics["accuracy"], metrics["reweighted_macro_f1"]) == pytest.approx((0.9, 0.5), abs=0.02)


def test_terms_that_no_text_has_are_refused(wrapped):
    with pytest.raises(CadconError, match="no training text has any"):
        wrapped("group_weights", terms=["#other"])


def test_they_nest_in_any_config_and_the_run_opens(cadcon_config):
    model = {
        "type": "product_of_experts",
        "terms": ["film", "(style)"],
        "model": {"type": "jtt", "model": cadcon_config["model"]},
    }
    augmenters = [{"type": "deal", "terms": ["story"]}, *cadcon_config["augmenters"]]
    run = cadcon_plugin.train(cadcon_config | {"model": model, "augmenters": augmenters}, "run")
    assert run.metrics["validation_metric"] == "reweighted_macro_f1"
    assert cadcon_plugin.load("run").evaluate("test.csv")["accuracy"] == run.metrics["test"]["test"]["accuracy"]
