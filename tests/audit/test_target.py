from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cadcon_plugin import Example, Rule, RulePolicy
from cadcon_plugin.audit.corpus import Corpus
from cadcon_plugin.audit.findings import Sense, Shift
from cadcon_plugin.audit.target_terms import find_new_terms, measure_shift
from tests.planted import reviews, tagged
from tests.support import write_csv


@pytest.mark.parametrize(
    ("training", "target", "length_ratio", "change"),
    [
        # At a third of the rate, each of k texts with it is a target text by a chance of 1/4: 0.75^11 < 0.05 < 0.75^10.
        ((11, 100), (0, 100), 1, "vanished"),
        ((10, 100), (0, 100), 1, None),
        ((30, 100), (0, 5), 1, None),
        ((9000, 10_000), (5000, 10_000), 1, None),
        ((50, 100), (3, 100), 1, "vanished"),
        ((50, 100), (3, 100), 0.1, None),
        ((45, 100), (95, 100), 1, "spread"),
        ((5, 100), (12, 100), 1, None),
        ((5, 100), (40, 100), 10, None),
        ((100, 100), (100, 100), 1, None),
    ],
)
def test_only_a_clear_and_large_change_counts(training, target, length_ratio, change):
    holds = (np.arange(total) < count for count, total in (training, target))
    shares = training[0] / training[1], target[0] / target[1]
    assert measure_shift(*holds, length_ratio) == Shift(*shares, target[0], change)


@pytest.mark.parametrize(
    ("signals", "change", "rule"),
    [
        ({"trace": 0.9}, "vanished", Rule.TOPIC_GONE),
        ({"trace": 0.9}, None, Rule.TOPIC),
        ({"sense": Sense(0), "strength": 0.01}, "spread", Rule.WEAK_BUT_SPREAD),
        ({"sense": Sense(0), "strength": 0.01}, "vanished", Rule.WEAK),
        ({"sense": Sense(3)}, "vanished", Rule.MEANS_BY_TEXTS),
    ],
)
def test_the_target_settles_two_doubts_and_leaves_cues_alone(signals, change, rule):
    finding = replace(Corpus(reviews(100, tagged), "text").finding("film"), **signals)
    shifted = replace(finding, target=Shift(0.2, 0.0, 0, change))
    ruling = RulePolicy().judge(shifted)
    assert (ruling.reason.rule, ruling.verdict == "shortcut") == (rule, rule in (Rule.TOPIC_GONE, Rule.WEAK_BUT_SPREAD))
    assert RulePolicy(use_target=False).judge(shifted) == RulePolicy().judge(finding)


def test_new_terms_by_hand():
    training = [Example("a flood in the town")] * 99 + [Example("a blast")]
    target = [Example("a blast in the town!")] * 30 + [Example("the Boston Marathon flood")] * 10 + [Example("odd")] * 2
    assert find_new_terms(training, target) == [
        ("blast", 30, 30 / 42, 1, "a blast in the town!"),
        ("boston marathon flood", 10, 10 / 42, 0, "the Boston Marathon flood"),
    ]
    assert (
        find_new_terms(training, training)
        == find_new_terms(training, [])
        == find_new_terms(training, target[-1:])
        == []
    )


@pytest.fixture
def audit(cadcon):
    write_csv("a.csv", [["words", "mood"], *([each.text, each.label] for each in reviews(200, tagged))])
    return lambda *more: cadcon(
        "audit", "a.csv", "--text", "words", "--label", "mood", "--encoder", "none", "--other-domain", *more
    )


NEW = reviews(100, lambda text, side, rng: f"{text} online", seed=1)


@pytest.mark.parametrize(
    ("header", "labelled"),
    [
        (["words"], 0),
        (["Text"], 0),
        (["words", "mood"], 0),
        (["words", "mood"], 40),
        (["text", "label"], 100),
        (None, 0),
    ],
)
def test_the_other_domain_may_have_no_labels_or_some(audit, header, labelled):
    rows = [[each.text, each.label * (row < labelled)] for row, each in enumerate(NEW)]
    Path("b.txt").write_text("\n".join(each.text for each in NEW))
    path = write_csv("b.csv", [header, *(row[: len(header)] for row in rows)]) if header else "b.txt"
    result = audit(path, "--json")
    found = {each["term"]: each for each in result.json["shortcuts"] + result.json["cues"]}
    assert (result.json["target_rows"], result.json["other_domain_rows"]) == (100, labelled)
    assert "skipped" not in result.err
    for each in (found["#xq"], found["(hashtags)"]):
        share = found["#xq"]["count"] / 200
        assert each["target"] == {"training_share": share, "share": 0, "texts": 0, "change": "vanished"}
        assert "0.0% of the target texts, so it will be of little help there." in each["reason"]
    assert found["bad"]["target"]["change"] is None
    assert [(each["term"], each["texts"]) for each in result.json["new_terms"]] == [("online", 100)]
    assert result.json["style"][0]["target"]["significant"]


def test_the_tables_and_a_misspelt_label(audit):
    out = audit(write_csv("b.csv", [["text"], *([each.text] for each in NEW)])).out
    assert ["#xq", "shortcut", "vanished"] in [line.split()[:3] for line in out.splitlines()]
    assert "online" in out.partition("New in the other domain")[2]
    result = audit(write_csv("c.csv", [["words", "mood"], ["so so", ""], ["fine", "postive"], ["bad", "negative"]]))
    assert (result.status, 'Did you mean "positive"' in result.err) == (2, True)
