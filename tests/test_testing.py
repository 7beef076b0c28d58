import random

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from cadcon_plugin import Augmenter, Example, Variant
from cadcon_plugin.testing import check_augmenter
from tests.llm.server import serving, text_of


def augmenter(make, **attributes):
    return type("Faulty", (Augmenter,), {"augment": lambda self, example, rng: make(example, rng), **attributes})()


def suffixed(draw):
    return augmenter(lambda example, rng: [Variant(f"{example.text} {draw(rng)}")])


def overwrite(example, rng):
    object.__setattr__(example, "label", "other")
    return [Variant("a text")]


def test_a_sound_augmenter_passes():
    check_augmenter(suffixed(lambda rng: rng.random()))


def test_tni_passes_from_its_config():
    check_augmenter({"type": "tni", "k": 2, "non_causal_tags": ["DET", "NOUN", "."]})


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (suffixed(lambda rng: random.random()), "global generator of random"),
        (suffixed(lambda rng: np.random.rand()), "global generator of numpy"),
        (suffixed(lambda rng: torch.rand(1)), "global generator of torch"),
        (suffixed(lambda rng, own=random.Random(0): own.random()), "not repeatable"),
        (augmenter(lambda example, rng: []), "made no variant"),
        (augmenter(lambda example, rng: [example.text]), "gave a str"),
        (augmenter(lambda example, rng: [Variant(example.text.split()[0])]), "raised IndexError.* on ''"),
        (augmenter(lambda example, rng: [Variant(example.text.strip("!"))] if example.text.strip() else []), "'!!!'"),
        (augmenter(lambda example, rng: [Variant("a text")], makes=("positive",)), "`makes` lacks, extra"),
        (augmenter(overwrite), "changed its examples while augmenting"),
        (augmenter(lambda *_: [Variant("a text")], fit=lambda self, examples, _: examples.pop()), "examples in fit"),
    ],
)
def test_each_fault_is_named(faulty, message):
    with pytest.raises(AssertionError, match=message):
        check_augmenter(faulty)


@pytest.mark.parametrize("name", ["counterfactual", "auggpt", "core", "back_translation"])
def test_the_augmenters_that_ask_an_llm_pass(name, tiny, monkeypatch):
    with serving(monkeypatch) as server:
        server.respond = lambda prompt: f"{text_of(prompt)} today"
        config = {"type": name, "language_model" if name == "back_translation" else "llm": server.llm}
        if name == "core":
            # Like a sentence encoder, this has a pooler. transformers would draw a missing one at random.
            for auto_class in (AutoModel, AutoTokenizer):
                auto_class.from_pretrained(tiny("bert")).save_pretrained("encoder")
            config["encoder"] = "encoder"

        check_augmenter(config)


def test_changed_sentences_passes_on_examples_with_rewrites():
    rewrite = Variant("We saw it twice. The cast was bad.", label="no", role="negative")

    check_augmenter(
        "changed_sentences", [Example("We saw it twice. The cast was good.", label="yes", variants=(rewrite,))]
    )
