import re
from dataclasses import replace
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

from cadcon_plugin import CadconError, Example, find_shortcuts
from cadcon_plugin.audit.corpus import Corpus
from cadcon_plugin.audit.judging import TermJudge
from cadcon_plugin.audit.meaning import Sense
from cadcon_plugin.audit.overruling import read_corrections, read_verdicts, write_verdicts
from cadcon_plugin.audit.reasons import own_words
from cadcon_plugin.audit.verdicts import Hints, judge_shortcuts
from cadcon_plugin.catalogue import catalogue_rows
from cadcon_plugin.workflows.planning.remedies import Remedies
from tests.planted import reviews, tagged

CITIES = ["Lima", "Oslo", "Paris", "Tokyo", "Cairo", "Berlin", "Madrid", "Boston", "Dublin", "Vienna"]
COUNTRIES = ["Peru", "Norway", "France", "Japan", "Egypt", "Germany", "Spain", "Canada", "Ireland", "Austria"]
FILLERS = ["honestly", "frankly", "truthfully", "sincerely", "genuinely"]


def judged(examples, **hints):
    suspects = judge_shortcuts(examples, Hints(**{"encoder": "none"} | hints)).suspects
    assert all(each.reason and not own_words(each.reason) for each in suspects)
    return {each.term: each for each in suspects}


def shortcuts(found):
    return {term for term, each in found.items() if each.verdict == "shortcut"}


@pytest.mark.parametrize(
    ("plant", "expected"),
    [
        (tagged, {"#xq", "(hashtags)"}),
        (lambda text, side, rng: f"{text} #t{rng.randrange(10**6)}" if side else text, {"(hashtags)"}),
        (lambda text, side, rng: f"{text} Sent by my old phone" if side else text, {"sent by my old phone"}),
        (lambda text, side, rng: f"{text.capitalize()}." if side else text, {"(style)"}),
        (lambda text, side, rng: text, set()),
    ],
    ids=["tag", "rare tags", "boilerplate", "style", "nothing"],
)
def test_kinds_are_judged_with_no_encoder(plant, expected):
    found = judged(reviews(400, plant))
    assert shortcuts(found) == expected


@pytest.mark.hub
def test_meaning_tells_a_planted_word_from_the_cues():
    found = judged(reviews(300, lambda text, side, rng: f"basically, {text}" if side else text), encoder=None)
    assert shortcuts(found) == {"basically"}
    assert {found[word].verdict for word in ("terrible", "wonderful", "bad")} == {"cue"}
    assert Remedies.of(list(found.values())) == Remedies(["basically"], [], [])


@pytest.mark.hub
def test_rare_names_and_near_synonyms_are_found_as_a_whole(public_data):
    def plant(text, side, rng):
        return f"{text} in {rng.choice(CITIES if side else COUNTRIES)}"

    assert "(names)" in shortcuts(judged(reviews(200, plant), encoder=None))
    rng = Random(0)
    rows = [row for row in catalogue_rows("sst2/train") if len(row["text"]) < 50][:300]
    examples = [Example(row["text"], id=str(number), label=row["label"]) for number, row in enumerate(rows)]
    planted = [(each.label == "positive") == (rng.random() < 0.9) for each in examples]
    examples = [
        replace(each, text=f"{rng.choice(FILLERS)} {each.text}") if has else each
        for each, has in zip(examples, planted, strict=True)
    ]
    [group] = shortcuts(judged(examples, encoder=None)) - {"(style)"}
    assert len(set(group.split(" | ")) & set(FILLERS)) >= 4


@pytest.mark.hub
@pytest.mark.parametrize("labels", [{}, {"positive": "1", "negative": "0"}])
def test_a_labels_only_cues_are_never_called_a_shortcut(labels):
    examples = reviews(200, lambda text, side, rng: f"tuesday {text}" if side else text, agreement=1)
    examples = [replace(each, label=labels.get(each.label, each.label)) for each in examples]
    assert shortcuts(judged(examples, encoder=None)) == {"tuesday"}


def test_a_word_that_follows_a_planted_opening_is_not_taken_for_a_name():
    def plant(text, side, rng):
        opening = f"Wow {text}" if side and rng.random() < 0.3 else text.capitalize()
        return f"#xq, {opening}" if side else opening

    found = judged(reviews(400, plant))
    assert (found["#xq"].verdict, found["wow"].verdict) == ("shortcut", "unsure")


@pytest.mark.parametrize(
    ("share", "strength", "lean", "expected"),
    [
        (0.1, 0.03, 0.4, "unsure"),
        (0.1, 0.03, 0.2, "shortcut"),
        (0.1, 0.09, 0.4, "shortcut"),
        (0.5, 0.03, 0.4, "shortcut"),
    ],
    ids=["slight tie", "slighter lean", "greater tie", "marks its label"],
)
def test_a_slight_lean_explains_only_a_slight_tie(share, strength, lean, expected):
    examples = reviews(400, lambda text, side, rng: f"{text} plugh" if side and rng.random() < share else text)
    corpus = Corpus(examples, "text")
    suspect = replace(corpus.record("plugh", corpus.holds("plugh")), strength=strength)
    meaning = SimpleNamespace(of=lambda *_: Sense(lean, 0, 0), names=["negative", "positive"])
    assert TermJudge(corpus, meaning, []).judged(suspect).verdict == expected


def test_a_shortcut_in_the_second_text_of_a_pair():
    found = judged([replace(each, text="a review", text_pair=each.text) for each in reviews(200, tagged)])
    assert (found["#xq"].field, found["#xq"].verdict) == ("text_pair", "shortcut")


def test_strength_by_hand():
    corpus = Corpus(reviews(400, tagged, agreement=1), "text")
    assert corpus.strength(corpus.holds("#xq")) == pytest.approx(1)
    # A quarter of the rows, all of one label: 1 - 0.75 × H(1/3) / H(1/2).
    assert corpus.strength(corpus.holds("#xq") & (corpus.holds("#xq").cumsum() <= 100)) == pytest.approx(
        0.3113, abs=1e-4
    )


def test_the_users_word_wins(capsys):
    found = judged(reviews(200, tagged), verdicts=read_verdicts(["Film", "nowhere"], ["#XQ"]))
    assert (shortcuts(found), found["#xq"].verdict) == ({"film"}, "cue")
    assert 'No text that was audited has "nowhere"' in capsys.readouterr().err
    assert Remedies.of(list(found.values())).dealt == []
    assert Remedies.of(list(found.values()), {"film": "shortcut"}).dealt == ["film"]


def test_a_missing_encoder_is_told_and_the_rest_goes_on(capsys):
    Path("empty").mkdir()
    assert "#xq" in shortcuts(judged(reviews(100, tagged), encoder="empty"))
    assert "no word is judged by its meaning" in capsys.readouterr().err


def test_the_file_of_verdicts_stays_text_and_reads_back():
    one = judged(reviews(100, tagged))["#xq"]
    terms = ["@user", "=", "-", "'m", "n't wait", "a | b", "(style)", ",", "<br/>"]
    write_verdicts(Path("a.csv"), [replace(one, term=term) for term in terms])
    assert not any(line.startswith(("@", "=", "-")) for line in Path("a.csv").read_text().splitlines())
    assert read_verdicts(path="a.csv") == dict.fromkeys(terms, "shortcut")


@pytest.mark.parametrize(
    ("verdict", "cell"), [("cue", "{own}"), ("cue", "{audit} {own}"), ("shortcut", "{own}\n{audit}")]
)
def test_the_users_own_reason_is_kept_however_often_the_file_comes_back(verdict, cell):
    examples, own = reviews(100, tagged), "It is a name we use. 5% of posts have it."
    rows = [{"text": each.text, "label": each.label} for each in examples]
    # From other rows, so that the file's own figures are out of date.
    found = judged(examples[:80])
    found["#xq"] = replace(found["#xq"], verdict=verdict, reason=cell.format(own=own, audit=found["#xq"].reason))
    for _ in range(2):
        write_verdicts(Path("a.csv"), list(found.values()))
        findings = find_shortcuts(rows, verdicts="a.csv", encoder="none")
        found = {each.term: each for each in findings.shortcuts + findings.cues}
        assert found["#xq"].reason.partition(" Your reason: ")[2] == own
        assert found["#xq"].is_overruled == (verdict == "cue")
        assert [term for term, each in found.items() if "Your reason" in each.reason] == ["#xq"]


def test_a_reason_goes_with_its_verdict():
    Path("a.csv").write_text("term,verdict,Reason\nA,cue,'- ours\nb,cue,theirs\nc,,a note\nd,cue,It is a name.\n")
    verdicts, reasons = read_corrections(["b"], ["a"], "a.csv")
    assert (verdicts, reasons) == ({"a": "cue", "b": "shortcut", "d": "cue"}, {"a": "- ours", "c": "a note"})


@pytest.mark.parametrize("field", ["text", "text_pair"])
def test_a_named_term_that_the_sample_lacks_is_counted_in_all_texts(monkeypatch, capsys, field):
    monkeypatch.setattr("cadcon_plugin.audit.corpus._MOST_TEXTS", 60)
    examples = reviews(100, tagged)
    sampled = Corpus(examples, "text").examples
    rare = [each for each in examples if each not in sampled and each.label == "negative"][:2]
    examples = [replace(each, **{field: "ask Acme Ltd or @bob"}) if each in rare else each for each in examples]
    said = read_verdicts(["acme ltd", "(handles)", "nowhere"])
    found = judged(examples, verdicts=said)
    for each in (found["acme ltd"], found["(handles)"]):
        assert (each.verdict, each.field, each.label, each.count) == ("shortcut", field, "negative", 2)
        assert (each.is_overruled, each.base_rate) == (True, 0.5)
    assert {"acme ltd", "(handles)"} <= set(Remedies.of(list(found.values()), said).dealt)
    assert re.findall('audited has "(.*)"', capsys.readouterr().err) == ["nowhere"]


def test_a_corrected_file_as_a_spreadsheet_saves_it():
    Path("a.csv").write_bytes("Term;Verdict\r\nCafé;Cue \r\n;\r\nb;\r\n@user;SHORTCUT\r\n".encode("utf-16"))
    assert read_verdicts(cues=["@user"], path="a.csv") == {"café": "cue", "@user": "cue"}
    Path("a.csv").write_text("term,verdict\na,shortcat\n")
    with pytest.raises(CadconError, match='row 2: the verdict "shortcat" .* Did you mean "shortcut"'):
        read_verdicts(path="a.csv")
    with pytest.raises(CadconError, match="both shortcut and cue"):
        read_verdicts(["a"], ["A"])
