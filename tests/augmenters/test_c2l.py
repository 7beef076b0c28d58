from collections import defaultdict
from random import Random

import pytest
import torch

from cadcon_plugin import CadconError, Example, FitContext, Model
from cadcon_plugin.augmenters.attribution import mean_gradient_norms
from cadcon_plugin.augmenters.c2l import C2l
from cadcon_plugin.augmenters.masked_lm import MaskedLm
from cadcon_plugin.models.text_classifier import TextClassifier
from cadcon_plugin.testing import check_augmenter
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.probe import CachedProbe


@pytest.fixture
def context(config):
    experiment = Experiment.load(config, {"trainer": {"epochs": 8, "checkpoint_epochs": 9}})
    return FitContext(probe=CachedProbe(experiment, load_datasets(experiment), Cluster.start("cpu", "no")))


@pytest.fixture
def known_answers(monkeypatch):
    """The classifier looks for the word "good", and the substitutes are always film, cast, story and script."""

    def probabilities(model, tokens):
        good = model.encoder.backend.token_to_id("good")
        return torch.tensor([[0.0, 1.0] if good in text.ids else [1.0, 0.0] for text in tokens])

    def logits(lm, queries):
        for index, query in enumerate(queries):
            others = lm.split(["a film cast story script"])[0].ids[1:]
            row = torch.zeros(1, len(lm.spaced))
            row[0, others] = 1
            row[0, query.originals] = 2
            yield index, row

    def patch():
        monkeypatch.setattr(TextClassifier, "probabilities", probabilities)
        monkeypatch.setattr(MaskedLm, "logits", logits)

    return patch


def masked_words(variant):
    return [variant.text[slice(*each)] for each in variant.masked] + [
        variant.text_pair[slice(*each)] for each in variant.masked_pair
    ]


def test_scores_match_gradients_taken_text_by_text_in_transformers(config):
    examples = [Example("the good good film", label="yes"), Example("the cast", label="no")]
    model = Model.from_config(config["model"])
    model.initialize(examples)
    norms = defaultdict(list)
    for example in examples:
        ids = torch.tensor([model.encoder.tokenizer(example.text).input_ids])
        vectors = model.network.get_input_embeddings()(ids)
        loss = (
            model.eval().network(inputs_embeds=vectors, labels=torch.tensor([model.labels.index(example.label)])).loss
        )
        for token, gradient in zip(ids[0].tolist(), torch.autograd.grad(loss, vectors)[0][0], strict=True):
            norms[token].append(gradient.norm().item())

    scores = mean_gradient_norms(model, examples)

    expected = {token: sum(each) / len(each) for token, each in norms.items()}
    assert {token: score for token, score in enumerate(scores) if score} == pytest.approx(expected, rel=1e-3)


def test_it_passes_the_plugin_checks(tiny, context):
    check_augmenter(C2l(tiny("bert")), context.probe.train[:8], context)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_the_negative_masks_the_word_that_decides_and_the_positive_another(tiny, context, known_answers, family):
    augmenter = C2l(tiny(family))
    augmenter.fit([], context)
    known_answers()
    examples = [
        Example("the  film was good today", label="positive"),
        Example("the film", text_pair="was it good", label="positive"),
        Example("the film was long", label="negative"),
        Example("the film " * 40 + "good", label="positive"),
    ]

    single, pair, no_cause, cut_off = augmenter.augment_batch(examples, [Random(0) for _ in examples])

    for positive, negative in (single, pair):
        assert (negative.role, negative.label, masked_words(negative)) == ("negative", None, ["good"])
        assert (positive.role, positive.label, len(masked_words(positive))) == ("positive", "positive", 1)
        assert masked_words(positive) != ["good"]
        assert positive.mask_with == negative.mask_with == "mask"
    assert no_cause == cut_off == []
    assert augmenter.report() == {"texts": 4, "with_causal_word": 2}


@pytest.mark.parametrize(("limit", "found"), [(1, False), (2, True)])
def test_pieces_are_tried_from_the_highest_score_down(tiny, context, known_answers, limit, found):
    augmenter = C2l(tiny("bert"), max_candidates=limit)
    augmenter.fit([], context)
    known_answers()
    for score, word in enumerate(["the", "was", "good", "film"]):
        augmenter.scores[augmenter.encoder.backend.token_to_id(word)] = score

    assert bool(augmenter.augment(Example("the film was good"), Random(0))) == found


def test_the_masked_lm_sees_the_piece_under_dropout(tiny, context, monkeypatch):
    augmenter = C2l(tiny("bert"), dropout=0.75, max_candidates=1)
    augmenter.fit([], context)
    seen = []
    monkeypatch.setattr(
        "cadcon_plugin.augmenters.masked_lm.token_states", lambda base, tokens, vectors: seen.append(vectors) or vectors
    )

    augmenter.augment(Example("good"), Random(0))

    ids = augmenter.encoder.tokenizer("good", return_tensors="pt").input_ids[0]
    opening, word, closing = seen[0] / augmenter.lm.network.get_input_embeddings()(ids)
    assert (opening == 1).all()
    assert (closing == 1).all()
    assert set(word.tolist()) == {0, 4}
    assert (word == 0).sum() > 16


def test_another_seed_reuses_the_search_and_draws_other_positives(tiny, context, monkeypatch):
    def variants(seed):
        augmenter = C2l(tiny("bert"))
        augmenter.fit([], context)
        examples = context.probe.train
        made = augmenter.augment_batch(examples, [Random(f"{seed}{example.id}") for example in examples])
        return list(zip(*filter(None, made), strict=True))

    positives, negatives = variants(0)
    monkeypatch.setattr(TextClassifier, "encode", lambda *_: pytest.fail("the classifier ran"))
    monkeypatch.setattr(MaskedLm, "logits", lambda *_: pytest.fail("the masked language model ran"))
    new_positives, new_negatives = variants(1)

    assert new_negatives == negatives
    assert new_positives != positives


def test_it_searches_in_the_precision_of_the_run(tiny, context):
    context.probe.model()
    context.probe.helper_trainer.cluster = Cluster.start("cpu", "bf16")
    augmenter = C2l(tiny("bert"))
    augmenter.fit([], context)
    types = set()
    augmenter.lm.network.get_output_embeddings().register_forward_hook(lambda *call: types.add(call[-1].dtype))

    augmenter.augment(context.probe.train[0], Random(0))

    assert types == {torch.bfloat16}


def test_it_needs_a_model_to_probe():
    with pytest.raises(CadconError, match="needs a config with a model"):
        C2l().fit([], FitContext())
