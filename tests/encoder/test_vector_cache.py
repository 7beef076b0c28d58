from pathlib import Path

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

import cadcon_plugin
from cadcon_plugin import CadconError
from cadcon_plugin.encoder.retrieval import SentenceEncoder
from cadcon_plugin.encoder.tokens import Tokens
from cadcon_plugin.encoder.vector_cache import VectorCache
from cadcon_plugin.models import classifier
from tests.span_support import detection_config

CPU = torch.device("cpu")
TEXTS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1)), min_size=1, max_size=2).map(
    lambda pairs: Tokens(*map(list, zip(*pairs, strict=True)))
)


class Reader:
    def __init__(self):
        self.read = []

    def __call__(self, tokens):
        self.read += tokens
        return torch.tensor([[float(hash((*text.ids, *text.type_ids)) % 9973)] for text in tokens])


@given(st.lists(st.lists(TEXTS, min_size=1, max_size=4), max_size=4), st.integers(0, 100))
def test_a_cache_of_any_size_gives_what_the_encoder_would(batches, most_bytes):
    cache = VectorCache(most_bytes)
    for batch in batches:
        assert torch.equal(cache.vectors(batch, Reader(), CPU), Reader()(batch))


def test_only_texts_that_found_no_room_are_read_again():
    first, second = Tokens([1], [0]), Tokens([2], [0])
    # Two numbers of the key and one of the vector, at four bytes each.
    cache, reader = VectorCache(12), Reader()
    for _ in range(2):
        cache.vectors([first, second, first], reader, CPU)
    assert reader.read == [first, second, second]


def test_a_vector_from_mixed_precision_is_not_given_in_fp32():
    cache, reader, batch = VectorCache(), Reader(), [Tokens([1], [0])]
    with torch.autocast("cpu"):
        cache.vectors(batch, reader, CPU)
    cache.vectors(batch, reader, CPU)
    assert reader.read == batch * 2


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_frozen_run_reads_each_text_once_and_ends_as_it_would_without_the_cache(tiny, tmp_path, monkeypatch, family):
    read, read_states = [], classifier.read_states

    def counting(base, tokens, *others):
        read.extend(tuple(text.ids) for text in tokens)
        return read_states(base, tokens, *others)

    monkeypatch.setattr(classifier, "read_states", counting)
    config = detection_config(tmp_path, tiny(family), freeze_encoder=True)
    cached = cadcon_plugin.train(config, "cached", {"trainer.epochs": 3})
    texts = len(read)
    assert texts == len(set(read))
    monkeypatch.setattr(classifier, "VectorCache", lambda: None)
    plain = cadcon_plugin.train(config, "plain", {"trainer.epochs": 3})
    assert len(read) - texts >= 3 * texts
    torch.testing.assert_close(cached.model.state_dict(), plain.model.state_dict(), atol=1e-4, rtol=0)


def test_a_cache_that_cannot_be_written_is_named(tiny, monkeypatch):
    Path("a file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("a file").absolute()))
    with pytest.raises(CadconError, match="cache, .*a file/cadcon, cannot be written: .* Set XDG_CACHE_HOME"):
        SentenceEncoder(tiny("bert"), "cpu", store=True).embed(["a text"])


@pytest.mark.parametrize("family", ["bert", "deberta-v2"])
def test_frozen_layers_read_each_text_once_and_the_run_ends_as_it_would_without_them(config, tiny, monkeypatch, family):
    read, first_states = [], classifier.first_states

    def counting(base, tokens, depth):
        read.extend(tuple(text.ids) for text in tokens)
        return first_states(base, tokens, depth)

    monkeypatch.setattr(classifier, "first_states", counting)
    config["model"] |= {"backbone": tiny(family), "tuned_layers": 1, "dropout": 0}
    cached = cadcon_plugin.train(config, "cached", {"trainer.epochs": 2, "trainer.gradient_checkpointing": True})
    assert len(read) == len(set(read)) > 0
    monkeypatch.setattr(classifier, "VectorCache", lambda: None)
    plain = cadcon_plugin.train(config, "plain", {"trainer.epochs": 2})
    torch.testing.assert_close(cached.model.state_dict(), plain.model.state_dict(), rtol=0, atol=2e-4)


def test_frozen_weights_from_fp16_are_stored_so_and_open_as_they_were(config, tiny):
    transformers.AutoModel.from_pretrained(tiny("bert")).half().save_pretrained("half")
    transformers.AutoTokenizer.from_pretrained(tiny("bert")).save_pretrained("half")
    config["model"] |= {"backbone": "half", "tuned_layers": 1}
    cadcon_plugin.train(config, "run", {"trainer.epochs": 1})
    stored, words = load_file("run/model/model.safetensors"), "embeddings.word_embeddings.weight"
    assert (stored[f"bert.{words}"].dtype, stored["classifier.weight"].dtype) == (torch.float16, torch.float32)
    stock = transformers.AutoModelForSequenceClassification.from_pretrained("run/model").state_dict()
    torch.testing.assert_close(stock, {name: each.float() for name, each in stored.items()}, rtol=0, atol=0)
    assert torch.equal(stock[f"bert.{words}"], load_file("half/model.safetensors")[words])
