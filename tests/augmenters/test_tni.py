import json
from random import Random

import pytest

import cadcon_plugin
from cadcon_plugin import Augmenter, Example, FitContext, Prediction
from cadcon_plugin.training.probe import CachedProbe


def tni(**settings):
    return Augmenter.from_config({"type": "tni", **settings})


def test_k_words_of_the_non_causal_tags_are_masked_and_the_text_is_kept():
    example = Example("The  film was a joy\nfor the U.S. crowd", text_pair="An odd one", label="good")
    seen = set()
    for seed in range(20):
        [variant] = tni(k=2, non_causal_tags=["DET"]).augment(example, Random(seed))
        assert (variant.text, variant.text_pair, variant.role) == (example.text, example.text_pair, "positive")
        words = [variant.text[a:b] for a, b in variant.masked] + [
            variant.text_pair[a:b] for a, b in variant.masked_pair
        ]
        assert len(words) == 2
        seen.update(words)
    assert seen == {"The", "a", "the", "An"}


@pytest.mark.parametrize("text", ["Great", "!!!", ""])
def test_a_text_with_no_such_word_gets_no_positive(text):
    assert list(tni(k=2, non_causal_tags=["DET"]).augment(Example(text), Random(0))) == []


@pytest.mark.parametrize(("articles", "k"), [(45, 8), (14, 3), (13, 2), (1, 1)])
def test_k_follows_the_rule(articles, k):
    augmenter = tni(non_causal_tags=["DET"])
    augmenter.fit([Example("the film " * articles)], FitContext())
    assert augmenter.report()["k"] == k


class KeywordProbe:
    """Right while a text keeps its adjective, except that it needs "never" too where that stands."""

    key = "keywords"

    def model(self):
        return self

    def predict(self, examples):
        def label(text):
            return "yes" if ("good" in text and "never" not in text) or ("bad" in text and "never" in text) else "no"

        return [Prediction(id="", text=example.text, label=label(example.text)) for example in examples]


def test_the_falls_in_accuracy_decide_the_tags():
    rows = [("the film was good", "yes")] * 49 + [("the film was bad", "no")] * 50 + [("it was never bad", "yes")]
    augmenter = tni()
    examples = [Example(text, id=str(number), label=label) for number, (text, label) in enumerate(rows)]
    augmenter.fit(examples, FitContext(probe=KeywordProbe()))
    report = augmenter.report()
    assert {tag: fall for tag, fall in report["falls"].items() if fall} == {"ADJ": 0.5, "ADV": 0.01}
    assert set(report["falls"]) - set(report["non_causal_tags"]) == {"ADJ", "ADV"}


def test_runs_that_differ_in_seed_and_loss_share_one_probe(cadcon_config, monkeypatch):
    config = cadcon_config | {"augmenters": [{"type": "tni", "threshold": 0.5}]}
    first = cadcon_plugin.train(config, "first")
    monkeypatch.setattr(CachedProbe, "model", lambda self: pytest.fail("the probe ran again"))
    second = cadcon_plugin.train(config, "second", {"seed": 2, "model": {"weight": 0.9}})
    reports = [json.loads((run.path / "augmenters.json").read_text()) for run in (first, second)]
    assert reports[0] == reports[1]
    assert len(reports[0][0]["falls"]) == 12
    assert reports[0][0]["probe_rows"] == 32 + 8
