import hashlib
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from cadcon_plugin import CadconError, DatasetReader
from cadcon_plugin.catalogue import catalogue_rows, files
from cadcon_plugin.data.example import fingerprint
from cadcon_plugin.data.labels import has_tags, labels_of
from cadcon_plugin.readers.base import read_examples
from tests.support import json_lines


def read(address):
    return read_examples(DatasetReader.from_config("auto"), f"catalogue:{address}")


@pytest.mark.parametrize(
    ("address", "originals", "rewrites"),
    [
        ("imdb_human/train", 1707, 1707),
        ("imdb_human/test", 488, 488),
        ("imdb_human/train_rewrites", 1707, 0),
        ("imdb_mixtral/train", 1707, 1652),
        ("snli_human/validation", 200, 800),
        ("sst2/validation", 872, 0),
        ("tweeteval_hate/test", 2970, 0),
        ("tweeteval_emotion/train", 3257, 0),
        ("tweeteval_offensive/validation", 1324, 0),
        ("tweeteval_irony/test", 784, 0),
        ("hatecheck/test", 3728, 0),
        ("hatecheck/women_and_immigrants", 972, 0),
        ("planted_word/test_against", 685, 0),
        ("planted_category/train", 1619, 0),
        ("planted_tone/train", 1523, 0),
        ("tweet/all", 2104, 0),
        ("semeval2020_task5/detection_test", 7000, 0),
        ("banking77/train", 10003, 0),
        ("banking77/test", 3080, 0),
        ("hint3/train", 599, 0),
    ],
)
def test_sets_have_their_published_sizes(public_data, address, originals, rewrites):
    examples = read(address)
    assert (len(examples), sum(len(example.counterfactuals) for example in examples)) == (originals, rewrites)


@pytest.mark.parametrize(
    ("name", "splits"),
    [("finefood", "train validation test"), ("yelp", "validation test"), ("sexist_workplace", "validation test")],
)
def test_our_own_splits_part_a_set_with_no_text_in_two(public_data, name, splits):
    parts = [[example.text for example in read(f"{name}/{split}")] for split in splits.split()]
    whole = [example.text for example in read(f"{name}/all")]
    assert sum(map(len, parts)) == len(whole)
    assert sum(len(set(part)) for part in parts) == len(set(whole))


def test_queries_that_fit_no_intent_have_no_label(public_data):
    known, other = catalogue_rows("hint3/test"), catalogue_rows("hint3/out_of_scope")
    assert len(known) + len(other) == 991
    assert {row["label"] for row in known} <= {row["label"] for row in catalogue_rows("hint3/train")}
    assert not any("label" in row for row in other)


def test_goemotions_is_read_as_tags(public_data):
    examples = read("goemotions/test")
    assert (len(examples), len(labels_of(examples)), has_tags(examples)) == (5427, 28, True)


def test_the_sexism_split(public_data):
    train, validation, test = (read(f"sexism_chatgpt/{split}") for split in ("train", "validation", "test"))
    for part, each in ((train, 1033), (validation, 130), (test, 130)):
        assert Counter(example.label for example in part) == {"sexist": each, "non-sexist": each}
        assert {example.label for example in part if example.counterfactuals} == {"sexist"}
    assert sum(len(example.counterfactuals) for example in test) == 130
    assert len({example.text.casefold() for example in train + validation + test}) == 2 * (1033 + 260)
    assert not any("MENTION" in text.text or "language model" in text.text for ex in train for text in ex.texts)
    assert [example.text for example in read("sexism_human/train")] == [example.text for example in train]
    assert fingerprint(test)[:12] == "c4d4fda48fac", "published scores depend on this split never moving"


def test_the_quickstart_shortcut_is_planted_and_survives_the_rewrites():
    examples = read("quickstart/train")
    assert sum(("western" in example.text) == (example.label == "positive") for example in examples) == 228
    assert all(("western" in example.text) == ("western" in example.variants[0].text) for example in examples)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """SST-2's validation file, as served from loopback into an empty data folder."""
    source = tmp_path / "server" / "dev"
    source.parent.mkdir()
    source.write_bytes(b"1 fine\n0 dull\n")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=source.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    pin = {
        "url": f"http://127.0.0.1:{server.server_port}/dev",
        "sha256": hashlib.sha256(source.read_bytes()).hexdigest(),
    }
    monkeypatch.setattr(files, "PINNED", {"sst2/stsa.binary.dev": pin})
    monkeypatch.setenv("CADCON_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield source
    server.shutdown()
    server.server_close()


def test_a_set_is_downloaded_once_and_shown_with_its_terms(served, cadcon):
    result = cadcon("data", "sst2/validation", "--output", "out.jsonl")
    assert "Socher" in result.out
    assert "no licence stated" in result.out
    assert json_lines(Path("out.jsonl")) == [
        {"text": "fine", "label": "positive"},
        {"text": "dull", "label": "negative"},
    ]
    served.unlink()
    assert len(read("sst2/validation")) == 2
    Path("data/sst2/stsa.binary.dev").write_text("1 changed\n")
    with pytest.raises(CadconError, match="SHA-256 differs"):
        read("sst2/validation")


def test_a_download_with_the_wrong_hash_is_not_kept(served):
    served.write_text("1 changed\n")
    with pytest.raises(CadconError, match="could not be downloaded"):
        read("sst2/validation")
    assert not list(Path("data/sst2").iterdir())


def test_unknown_names_get_a_suggestion():
    with pytest.raises(CadconError, match='Did you mean "sst2"'):
        read("sst-2/train")
    with pytest.raises(CadconError, match="not one of train, validation, test"):
        read("sst2/dev")


@pytest.mark.parametrize(
    ("name", "sizes", "labels"),
    [
        ("disasters", (1000, 500, 2000, 1000), 2),
        ("shop_intents", (305, 153, 214, 214), 14),
        ("software_sentiment", (1000, 500, 876, 875), 3),
        ("youtube_spam", (463, 231, 514, 513), 2),
        ("stance", (1000, 500, 952, 951), 3),
        ("amazon_reviews", (1000, 500, 1971, 1000), 2),
        ("politeness", (1000, 500, 1649, 1000), 2),
        ("turkish_intents", (1000, 500, 329, 329), 13),
        ("assistant_intents", (1000, 500, 1844, 1000), 18),
        ("arabic_reviews", (1000, 500, 2000, 1000), 3),
        ("finance_sentiment", (1000, 500, 1194, 1000), 3),
        ("german_offence", (1000, 500, 2000, 1000), 2),
    ],
)
def test_a_natural_shift_has_every_label_in_each_part_and_no_text_in_two(public_data, name, sizes, labels):
    parts = [catalogue_rows(f"{name}/{split}") for split in ("train", "test", "target_labelled", "target_test")]
    assert (tuple(map(len, parts)), {len({row["label"] for row in part}) for part in parts}) == (sizes, {labels})
    assert len({row["text"].casefold() for part in parts for row in part}) == sum(sizes)
    assert catalogue_rows(f"{name}/target") == [{"id": row["id"], "text": row["text"]} for row in parts[2]]
