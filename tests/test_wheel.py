"""The wheel, where Python finds nothing but what `pip install .` would bring."""

import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support import ROOT, review_rows


def required_by(distribution, extras, found):
    for requirement in map(Requirement, distribution.requires or ()):
        wanted = not requirement.marker or any(requirement.marker.evaluate({"extra": each}) for each in ("", *extras))
        if wanted and (key := (requirement.name, *sorted(requirement.extras))) not in found:
            found[key] = metadata.distribution(requirement.name)
            required_by(found[key], requirement.extras, found)
    return found


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The unpacked wheel, and links to the installed packages that it requires."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for folder in ("cadcon_plugin", "training_configs"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    for distribution in required_by(metadata.PathDistribution(next(site.glob("*.dist-info"))), (), {}).values():
        for name in {line.partition(",")[0].partition("/")[0] for line in distribution.read_text("RECORD").split("\n")}:
            if not (site / name).exists():
                (site / name).symlink_to(distribution.locate_file(name))
    return site


def bare_python(site, code, *arguments):
    command = [sys.executable, "-I", "-S", "-c", f"import sys; sys.path.append({str(site)!r})\n{code}", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def save_deberta_v3(folder):
    """As published: its tokenizer is only a SentencePiece model, which transformers needs protobuf to convert."""
    from sentencepiece import SentencePieceTrainer
    from transformers import AutoConfig, AutoModel

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = AutoConfig.for_model("deberta-v2", vocab_size=64, pooler_hidden_size=16, **sizes)
    AutoModel.from_config(config).save_pretrained(folder)
    pieces, texts = io.BytesIO(), (row[0] for row in review_rows(64))
    special = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "user_defined_symbols": ["[MASK]"]}
    special |= {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
    SentencePieceTrainer.train(sentence_iterator=texts, model_writer=pieces, vocab_size=40, minloglevel=2, **special)
    Path(folder, "spm.model").write_bytes(pieces.getvalue())
    Path(folder, "tokenizer_config.json").write_text(json.dumps({"do_lower_case": False, "vocab_type": "spm"}))


def test_the_wheel_ships_every_file(site):
    for folder, target in (("cadcon_plugin", site), ("training_configs", site / "cadcon_plugin")):
        files = (path for path in (ROOT / folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        assert [path for path in files if not (target / path.relative_to(ROOT)).exists()] == []


def test_it_trains_deberta_v3_with_no_extras(site):
    assert "No module named 'pytest'" in bare_python(site, "import pytest").stderr
    save_deberta_v3("deberta")
    model = "model=" + json.dumps({"type": "classifier", "backbone": "deberta"})
    overrides = ["-o", model, "-o", "augmenters=[]", "-o", "trainer.epochs=1"]
    result = bare_python(site, "from cadcon_plugin import cli; cli.train_main()", "quickstart", "-s", "run", *overrides)
    assert result.returncode == 0, result.stderr
    assert "Training on 240 originals" in result.stderr


@pytest.mark.hub
def test_the_tokenizers_that_the_docs_name_load_with_no_extras(site):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), ROOT / "training_configs/lib/backbones.libsonnet"]
    owners = "sentence-transformers|FacebookAI|facebook|distilbert|google-bert|HuggingFaceTB|answerdotai"
    names = {name for page in pages for name in re.findall(rf"\b(?:{owners})/[\w.-]*\w", page.read_text("utf-8"))}
    code = "from cadcon_plugin.encoder.pretrained import *; print(len([load_tokenizer(n) for n in sys.argv[1:]]))"
    result = bare_python(site, code, *names)
    assert result.stdout == f"{len(names)}\n", result.stderr
    assert len(names) >= 5
