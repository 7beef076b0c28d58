import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants, metadata_load

import cadcon_plugin
from cadcon_plugin.encoder.model_terms import terms_of
from cadcon_plugin.training.lineage import Lineage
from tests.support import review_rows, write_csv


def with_card(tiny, folder, card):
    shutil.copytree(tiny("bert"), folder)
    Path(folder, "README.md").write_text(card)
    return folder


@pytest.mark.parametrize(
    ("name", "is_limited"),
    [
        ("MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33", True),
        ("MoritzLaurer/deberta-v3-base-zeroshot-v2.0", True),
        ("MoritzLaurer/deberta-v3-base-zeroshot-v2.0-c", False),
        ("cross-encoder/nli-deberta-v3-small", False),
    ],
)
def test_limits_that_an_author_states_elsewhere_are_known_with_no_network(name, is_limited, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert ("ANLI" in (terms_of(name).limits or "")) == is_limited


def test_the_card_lists_every_model_and_a_later_run_inherits_them(config, tiny):
    start = with_card(tiny, "start", "---\nlicense: mit\nbase_model: [some/base]\ndatasets: [a-set]\n---\n")
    writer = with_card(tiny, "writer", "---\nlicense: apache-2.0\n---\nIts data is for non-commercial use.")
    rows = [[f"oh {text}", label if at < 5 else ""] for at, (text, label, _) in enumerate(review_rows(12)[1:])]
    probe = {
        "model": {"type": "linear_probe", "backbone": start},
        "augmenters": [{"type": "ssmba", "masked_lm": writer}],
        "target_data_path": write_csv("target.csv", [["text", "label"], *rows]),
    }
    cadcon_plugin.train(config | probe, "first", "trainer.epochs=0")
    cadcon_plugin.train(config, "second", ["model.backbone=first/model", "trainer.epochs=0"])

    assert "5 answers" in Path("first/model/README.md").read_text()
    for path in ("first/model/README.md", "second/model/README.md"):
        card, header = Path(path).read_text(), metadata_load(path)
        assert "| start (made from some/base) | started from it | mit | None stated |" in card
        assert '| writer | learnt from it | apache-2.0 | Its card says "non-commercial".' in card
        assert "training sets: a-set." in card
        assert (header["base_model"], header["license"], header["library_name"]) == ("some/base", "mit", "transformers")


def test_a_service_that_wrote_rewrites_is_listed_and_its_name_is_not_sent_to_the_hub(tiny, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("it asked the Hub"))
    augmenter = {"type": "counterfactual", "llm": {"type": "openai", "model": "acme/writer"}, "judge": tiny("roberta")}
    lineage = Lineage.of_config({"model": {"model": {"backbone": tiny("bert")}}, "augmenters": [augmenter]})
    assert [terms.name for terms in lineage.started_from] == [Path(tiny("bert")).name]
    assert [terms.name for terms in lineage.learnt_from] == ["acme/writer", Path(tiny("roberta")).name]
