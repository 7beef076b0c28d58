import re
from pathlib import Path

import pytest

from cadcon_plugin import (
    Audit,
    CadconError,
    ClassFinding,
    Detector,
    Hints,
    Reason,
    Rule,
    RulePolicy,
    Ruling,
    StyleFinding,
    SynonymsFinding,
    TermClass,
    TermFinding,
    VerdictPolicy,
)
from cadcon_plugin.config.loading import load_config, shipped_dir
from tests.planted import reviews, tagged
from tests.support import write_csv

NO_ENCODER = Hints(encoder="none")


@Detector.register("test_orders")
class Orders(Detector):
    """Order numbers."""

    def __init__(self, pattern: str = r"\bORD\d+"):
        self.pattern = re.compile(pattern)

    def detect(self, data, found):
        if orders := {order for text in data.texts for order in self.pattern.findall(text)}:
            yield data.finding(*orders)


@VerdictPolicy.register("test_strict")
class Strict(RulePolicy):
    def judge(self, finding):
        if isinstance(finding, SynonymsFinding):
            return Ruling("shortcut", Reason("It has {} spellings.", (len(finding.members),)))
        return super().judge(finding)


def with_orders(text, side, rng):
    return f"{text} ORD{rng.randrange(60)}" if side else text


def test_the_shipped_config_states_the_defaults():
    assert load_config(shipped_dir() / "lib" / "audit.libsonnet") == Audit().to_config()


def test_findings_are_told_apart_by_type():
    examples = reviews(200, lambda text, side, rng: f"{text.capitalize()}, well #xq" if side else text)
    found = {each.term: each for each in Audit(["terms", "classes"]).run(examples, NO_ENCODER).findings}
    assert type(found["#xq"]) is TermFinding
    assert found["#xq"].ruling.reason == Reason(Rule.OF_A_CLASS, ("hashtag",))
    assert (type(found["(hashtags)"]), found["(hashtags)"].term is TermClass.HASHTAGS) == (ClassFinding, True)
    assert list(map(type, Audit(["style"]).run(examples, NO_ENCODER).findings)) == [StyleFinding]


def test_a_plugins_finding_is_judged_shown_and_open_to_the_users_word(cadcon):
    examples = reviews(200, with_orders)
    path = write_csv("a.csv", [["text", "label"], *([each.text, each.label] for each in examples)])
    Path("mine.jsonnet").write_text("(import 'lib/audit.libsonnet') + {detectors+: ['test_orders'], selector: 'any'}")

    def orders(*more):
        found = cadcon("audit", path, "--encoder", "none", "--config", "mine.jsonnet", "--json", *more).json
        [record] = (each for each in found["shortcuts"] + found["cues"] if each["kind"] == "synonyms")
        return record

    record = orders()
    count = sum("ORD" in each.text for each in examples)
    assert (record["label"], record["verdict"], record["count"]) == ("positive", "unsure", count)
    strict = orders("-o", "verdict_policy.type=test_strict")
    assert strict["verdict"] == "shortcut"
    assert strict["reason"].endswith(f"It has {len(record['term'].split(' | '))} spellings.")
    assert orders("--cue", record["term"])["overruled"]
    assert "test_orders\n    Order numbers." in cadcon("list", "detectors").out
    assert "strong: float = 0.02" in cadcon("list", "verdict_policy").out


def test_a_threshold_is_config():
    examples = reviews(200, lambda text, side, rng: f"{text} sent by my phone" if side else text)

    def verdict(audit):
        return next(each.verdict for each in audit.run(examples, NO_ENCODER).findings if "phone" in each.term)

    assert (verdict(Audit()), verdict(Audit(verdict_policy={"boilerplate_words": 5}))) == ("shortcut", "unsure")


def test_a_term_that_is_found_already_or_has_no_tie_adds_nothing():
    class Words(Detector):
        def detect(self, data, found):
            return map(data.finding, ["#XQ", "film", "nowhere"])

    plain, more = (Audit(parts).run(reviews(100, tagged), NO_ENCODER) for parts in (["terms"], ["terms", Words()]))
    assert plain.findings == more.findings


def test_a_plugin_that_gives_the_wrong_thing_is_named():
    class Careless(Detector):
        def detect(self, data, found):
            yield "film"

    class Blunt(VerdictPolicy):
        def judge(self, finding):
            return "shortcut"

    for audit, name in ((Audit([Careless()]), "Careless"), (Audit(verdict_policy=Blunt()), "Blunt")):
        with pytest.raises(CadconError, match=f'"{name}" gave'):
            audit.run(reviews(100, tagged), NO_ENCODER)
