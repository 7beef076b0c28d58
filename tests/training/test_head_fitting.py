import numpy as np
import pytest
import torch
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import cadcon_plugin
from cadcon_plugin import CadconError, Example, Model, Variant
from cadcon_plugin.training import head_fitting
from cadcon_plugin.training.head_fitting import fitted_head, head_of
from tests.support import write_csv

WORDS = ("good", "bad", "film")
EXAMPLES = [
    Example(f"{'the ' * (number % 5)}{WORDS[number % 3]} {WORDS[number % 7 % 3]}", id=str(number), label=label)
    for number, label in enumerate("abc" * 20 + "a" * 12)
]


def started(backbone, examples=EXAMPLES, wrapper=None):
    torch.manual_seed(0)
    config = {"type": "classifier", "backbone": backbone}
    model = Model.from_config(wrapper | {"model": config} if wrapper else config)
    model.initialize(examples)
    return model.eval()


def chances(model, examples, asked=None):
    head_of(model)[-1].load_state_dict(fitted_head(model, examples))
    with torch.no_grad():
        return model(asked or examples).logits.softmax(-1).numpy()


def inputs_of(model, examples):
    seen = []
    with torch.no_grad(), head_of(model)[-1].register_forward_pre_hook(lambda _, given: seen.append(given[0])):
        for example in examples:
            model([example])
    inputs = torch.cat(seen).double().numpy()
    inputs -= inputs.mean(0)
    return inputs / np.sqrt(np.square(inputs).sum(1).mean())


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("wrapper", [None, {"type": "supcon"}, {"type": "group_weights", "terms": ["good"]}])
def test_the_head_is_scikit_learn_s_regression(tiny, family, wrapper):
    model = started(tiny(family), wrapper=wrapper)
    weights = model.expert.weights(EXAMPLES) if hasattr(model, "expert") else None
    inputs = inputs_of(model, EXAMPLES)
    regression = LogisticRegression(C=1.5, tol=1e-8).fit(inputs, [each.label for each in EXAMPLES], weights)
    assert chances(model, EXAMPLES) == pytest.approx(regression.predict_proba(inputs), abs=0.005)


def test_the_head_leaves_to_an_expert_what_it_knows(tiny):
    examples = [Example(text, id=str(at), label=text) for at, text in enumerate(["good", "bad"] * 30)]
    model = started(tiny("bert"), examples, {"type": "product_of_experts", "terms": ["good"]})
    known = np.ptp(np.log(model.expert.lift(examples[:1])))
    # The inputs are ±1 on a line, so the head's lead d minimises 60 log(1 + exp(-d - known)) + d² / 4C.
    lead = brentq(lambda lead: 60 * expit(-lead - known) - lead / 3, 0, 10)
    assert known > 2
    assert chances(model, examples).max(1) == pytest.approx(expit(lead), abs=0.005)


def test_rewrites_teach_the_head_and_positives_do_not(tiny):
    variants = (Variant("bad", label="b", role="negative"), Variant("bad", label="a", role="positive"))
    paired = [Example("good", id=str(at), label="a", variants=variants) for at in range(20)]
    apart = [
        Example(text, id=str(at), label=label) for at, (text, label) in enumerate([("good", "a"), ("bad", "b")] * 20)
    ]
    model = started(tiny("bert"), paired, {"type": "triplet"})
    assert chances(model, paired, apart) == pytest.approx(chances(model.unwrapped(), apart), abs=0.005)


def test_a_large_file_is_sampled(tiny, monkeypatch):
    monkeypatch.setattr(head_fitting, "HEAD_ROWS", 10)
    model, read = started(tiny("bert")), []
    encode = model.encode
    monkeypatch.setattr(model, "encode", lambda texts: read.extend(texts) or encode(texts))
    fitted_head(model, EXAMPLES)
    assert len(read) == 10


def test_with_no_epochs_it_is_a_linear_probe_that_opens_again(tiny):
    config = {
        "train_data_path": write_csv("train.csv", [["text", "label"], *([each.text, each.label] for each in EXAMPLES)]),
        "model": {"type": "classifier", "backbone": tiny("bert")},
    }
    losses = []
    for fit_head in (False, True):
        run = cadcon_plugin.train(config | {"trainer": {"epochs": 0, "fit_head": fit_head}}, f"run-{fit_head}")
        model = cadcon_plugin.load(run.path).model
        losses.append(model.score(EXAMPLES, model.predict(EXAMPLES))["loss"])
    assert losses[1] < losses[0] - 0.05


def test_a_model_with_no_such_head_is_refused(tiny):
    model = started(tiny("bert"))
    model.network.classifier.bias = None
    for unfit in (model, Model()):
        with pytest.raises(CadconError, match='fit_head needs the model "classifier" on an encoder'):
            head_of(unfit)
