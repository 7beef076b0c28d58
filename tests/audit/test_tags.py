"""The audit of data with several labels a row."""

from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from scipy import stats

import cadcon_plugin
from cadcon_plugin import Audit, CadconError, Example
from cadcon_plugin.audit import corpus
from cadcon_plugin.audit.corrections import read_corrections, write_verdicts
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.policy import VerdictPolicy
from cadcon_plugin.audit.reasons import Reason, Ruling
from cadcon_plugin.augmenters.base import FitContext
from cadcon_plugin.augmenters.deal import Deal
from cadcon_plugin.console import messages
from cadcon_plugin.workflows.planning.remedies import Remedies
from tests.tagged import tagged, tagged_csv

HINTS = Hints(encoder="none")


def tickets():
    """Refunds are mostly urgent, and urgent tickets mostly say #mobile. Ten legal ones, all urgent, say "lawyer"."""
    rng, examples = Random(0), []
    for row in range(300):
        tags = {tag for tag in ("refund", "login") if rng.random() < 0.3}
        tags |= {"urgent"} if row < 10 or rng.random() < (0.6 if "refund" in tags else 0.02) else set()
        words = [*rng.sample([f"w{letter}" for letter in "abcdefghijklmnop"], 4), *sorted(tags - {"urgent"})]
        words += ["#mobile"] * ("urgent" in tags and rng.random() < 0.8) + ["lawyer"] * (row < 10)
        rng.shuffle(words)
        examples.append(Example(" ".join(words), id=str(row), target=tags | ({"legal"} if row < 10 else set())))
    return examples


class ByName(VerdictPolicy):
    def judge(self, finding):
        return Ruling("cue" if finding.term == finding.label else "shortcut", Reason("By its name."))


def audited(hints=HINTS):
    return {each.term: each for each in Audit(verdict_policy=ByName()).run(tickets(), hints).findings}


def test_a_cue_of_one_tag_is_a_shortcut_for_another_and_is_not_dealt():
    with messages.collect(), messages.muted() as said:
        found = audited()
    assert any("leaves out 1 tag (legal)" in message for _, message in said)
    refund = found["refund"]
    assert [(each.label, each.verdict) for each in (refund, *refund.other_tags)] == [
        ("refund", "cue"),
        ("urgent", "shortcut"),
    ]
    assert refund.reason.endswith('For "urgent" it is a shortcut.')
    assert (found["lawyer"].verdict, 'more with "legal"' in found["lawyer"].reason) == ("unsure", True)
    remedies = Remedies.of(list(found.values()), tags=True)
    assert ("#mobile" in remedies.dealt, {"refund", "lawyer"} & set(remedies.dealt), remedies.balanced) == (
        True,
        set(),
        [],
    )


def test_counts_are_of_the_tag_against_the_rest_and_texts_are_split_once(monkeypatch):
    split, usual = [], corpus.find_words
    monkeypatch.setattr(corpus, "find_words", lambda text: split.append(text) or usual(text))
    own = next(each for each in Audit(["terms"]).run(tickets(), HINTS).findings if each.term == "#mobile")
    cells = [("#mobile" in each.text, "urgent" in each.target) for each in tickets()]
    table = [[cells.count((term, tag)) for tag in (True, False)] for term in (True, False)]
    assert (own.label, own.count, own.label_count, len(split)) == ("urgent", sum(table[0]), table[0][0], 300)
    assert own.p_value == pytest.approx(stats.fisher_exact(table, alternative="greater").pvalue)


def test_shortcuts_csv_has_a_row_for_each_term_and_a_correction_holds_for_every_tag():
    found = audited()
    write_verdicts(Path("shortcuts.csv"), list(found.values()))
    said = read_corrections(path="shortcuts.csv").verdicts
    assert said == {term: each.verdict for term, each in found.items()}
    again = audited(replace(HINTS, verdicts=said | {"#mobile": "cue", "wa": "shortcut"}))
    assert {term for term, each in again.items() if each.overruled} == {"#mobile"}
    assert {"wa", "#mobile"} & set(Remedies.of(list(again.values()), {"wa": "shortcut"}, tags=True).dealt) == {"wa"}


def test_the_command_lists_each_tag_and_uses_another_domain(cadcon):
    here = tagged_csv("a.csv", [(each.text, sorted(each.target)) for each in tickets()])
    moved = [(each.text.replace("#mobile", "wa") + " #mobile" * (int(each.id) % 2), each.target) for each in tickets()]
    flags = ["--multi-label", "--encoder", "none"]
    found = cadcon("audit", here, *flags, "--other-domain", tagged_csv("b.csv", moved), "--json").json
    verdicts = {(each["term"], each["label"]): each["verdict"] for each in found["shortcuts"] + found["cues"]}
    assert [verdicts[key] for key in [("#mobile", "urgent"), ("#mobile", "refund"), ("login", "login")]] == [
        "shortcut",
        "shortcut",
        "cue",
    ]
    assert found["labels"]["legal"] == 10
    assert "#mobile" in cadcon("audit", here, *flags).out


def test_a_run_of_tags_is_audited_with_an_encoder(tiny):
    path = tagged_csv("a.csv", tagged(84))
    config = {"train_data_path": path, "dataset_reader": {"multi_label": True}, "trainer": {"epochs": 0}}
    run = cadcon_plugin.train(config | {"model": {"type": "linear_probe", "backbone": tiny("bert")}}, "run")
    found = cadcon_plugin.find_shortcuts(path, run, encoder=tiny("bert"), shortcuts=["cast"], suites=["case"], rows=5)
    (own,) = (each for each in found.to_json()["shortcuts"] if each["term"] == "cast")
    assert (own["label"], own["reliance"]["removed"]["flips"] > 2) == ("cast", True)
    # Being far from a tag's name must not make a shortcut of a word that its texts need.
    assert [each.sense.named for each in found.shortcuts if each.term == "cast"] == [False]
    with pytest.raises(CadconError, match="has the data's tags"):
        cadcon_plugin.find_shortcuts(path, run, encoder="none", multi_label=True, model_labels={"cast": "story"})


def test_deal_keeps_a_texts_tags():
    deal, examples = Deal(["#mobile"]), tickets()
    deal.fit(examples, FitContext())
    variants = [next(deal.augment(each, Random(each.id))) for each in examples]
    assert [each.target for each in variants] == [each.target for each in examples]
    assert any("#mobile" in each.text and "urgent" not in each.target for each in variants)
