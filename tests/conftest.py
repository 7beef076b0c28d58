import gc
import io
import json
import os
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from tests.llm.server import serving
from tests.support import Result, review_rows, save_tiny_backbone, write_csv

# Each test gets an empty cadcon cache through XDG_CACHE_HOME, which must not move the Hub's models too.
os.environ.setdefault("HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "huggingface"))
# Tiny models gain nothing from threads, and test processes run side by side.
os.environ.setdefault("OMP_NUM_THREADS", "1")
for variable in ("CADCON_DATA_DIR", "NLTK_DATA"):
    if os.environ.get(variable):
        os.environ[variable] = os.path.abspath(os.environ[variable])

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def _missing(reason):
    if os.environ.get("CADCON_REQUIRE_DATA"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def public_data():
    """The catalogue's files. Tests never download them."""
    from cadcon_plugin.catalogue.files import PINNED

    folder = Path(os.environ.get("CADCON_DATA_DIR", ""))
    if not all((folder / name).exists() for name in PINNED):
        _missing("needs the public data sets: set CADCON_DATA_DIR and fill it with `make data`")
    return folder


@pytest.fixture(scope="session")
def nltk_data():
    from cadcon_plugin.console.errors import CadconError
    from cadcon_plugin.text.nltk_data import require_nltk_data

    try:
        for resource in (
            "taggers/averaged_perceptron_tagger_eng",
            "tokenizers/punkt_tab",
            "corpora/wordnet",
            "corpora/stopwords",
        ):
            require_nltk_data(resource)
    except CadconError:
        _missing("needs NLTK's data: set NLTK_DATA, or download it with `make data`")


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _quick_collections():
    """Each training ends with a full collection, which would search all that earlier tests imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`tiny("roberta")` is the folder of a tiny backbone of that family."""
    return cache(lambda family="bert": save_tiny_backbone(tmp_path_factory.mktemp(family), family))


@pytest.fixture
def config(tiny, tmp_path):
    """A config, as a dict, that trains a tiny plain classifier on paired reviews in about a second."""
    rows = review_rows(48)
    return {
        "train_data_path": write_csv(tmp_path / "train.csv", rows[:33]),
        "validation_data_path": write_csv(tmp_path / "validation.csv", [rows[0], *rows[33:41]]),
        "test_sets": {"test": {"path": write_csv(tmp_path / "test.csv", [rows[0], *rows[41:]])}},
        "model": {"type": "classifier", "backbone": tiny("bert"), "max_length": 32},
        "trainer": {"epochs": 2, "batch_size": 8, "learning_rate": 3e-3, "device": "cpu"},
    }


@pytest.fixture
def cadcon_config(config):
    return config | {
        "augmenters": [{"type": "tni", "non_causal_tags": ["DET", "PRON", "ADP"]}],
        "model": {"type": "triplet", "model": config["model"]},
    }


@pytest.fixture
def cadcon(capsys, monkeypatch):
    """Run the `cadcon` program in this process: `cadcon("inspect", path)`."""
    from cadcon_plugin import cli

    def run(*arguments, stdin=b""):
        capsys.readouterr()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = cli.run(cli.cadcon, list(map(str, arguments)))
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def server(monkeypatch):
    """A chat server on loopback."""
    with serving(monkeypatch) as running:
        yield running


@pytest.fixture
def sweep_file(config):
    """`sweep_file(seeds=[1])` writes a sweep over the tiny config, which runs in this process unless told otherwise."""

    def write(**settings):
        base = config | {"trainer": config["trainer"] | {"epochs": 1}}
        values = {"base": base, "methods": [{"name": "plain"}], "seeds": [1, 2], "workers": 0, "shortcuts": 0}
        Path("mine.json").write_text(json.dumps(values | settings))
        return "mine.json"

    return write
