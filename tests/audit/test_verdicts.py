import re
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from cadcon_plugin import Audit, CadconError, Example, Hints, Rule, RulePolicy, find_shortcuts
from cadcon_plugin.audit.corpus import Corpus
from cadcon_plugin.audit.corrections import read_corrections
from cadcon_plugin.audit.findings import Sense
from cadcon_plugin.audit.meaning import Meaning
from cadcon_plugin.catalogue import catalogue_rows
from tests.planted import reviews, tagged

CITIES = ["Lima", "Oslo", "Paris", "Tokyo", "Cairo", "Berlin", "Madrid", "Boston", "Dublin", "Vienna"]
COUNTRIES = ["Peru", "Norway", "France", "Japan", "Egypt", "Germany", "Spain", "Canada", "Ireland", "Austria"]
FILLERS = ["honestly", "frankly", "truthfully", "sincerely", "genuinely"]


def judged(examples, **hints):
    return {each.term: each for each in Audit().run(examples, Hints(**{"encoder": "none"} | hints)).findings}


def read_verdicts(shortcuts=(), cues=()):
    return read_corrections(shortcuts, cues).verdicts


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
    assert not found["basically"].entangled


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
    finding = Corpus(examples, "text").finding("plugh")
    finding = replace(finding, strength=strength, trace=0.5, sense=Sense(lean, named=True), rates=(share, share / 9))
    assert RulePolicy().judge(finding).verdict == expected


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
    assert (found["#xq"].overruled, found["#xq"].ruling.verdict) == (True, "shortcut")
    assert found["#xq"].reason.startswith('You said so. The audit said "shortcut": ')


def test_an_encoder_that_cannot_be_loaded_is_an_error():
    Path("empty").mkdir()
    with pytest.raises(CadconError, match="--encoder none"):
        judged(reviews(100, tagged), encoder="empty")


def about(frames, cues):
    rng = Random(0)
    return [
        Example(rng.choice(frames).format(rng.choice(cues[row % 2])), id=str(row), label=str(row % 2))
        for row in range(200)
    ]


GERMAN = ["Das war für uns eine {} und mehr nicht.", "Ich finde, es ist die reine {}.", "Was für eine {} mit dem Ding"]
NOUNS = [["Katastrophe", "Frechheit", "Zumutung"], ["Freude", "Empfehlung", "Wohltat"]]


@pytest.mark.parametrize(
    ("frames", "cues"),
    [
        (GERMAN, NOUNS),
        ([*GERMAN, "the hotel was a real {} for us", "what a {} it was"], NOUNS),
        (["这家店{}", "我觉得{}啊", "真是{}。"], [["大失所望", "一塌糊涂"], ["非常满意", "物超所值"]]),
        (["料理は{}", "店が{}ね", "全部{}。"], [["つまらない", "がっかり"], ["すばらしい", "おいしい"]]),
    ],
    ids=["German", "German and English", "Chinese", "Japanese"],
)
def test_cues_of_other_languages_are_neither_names_nor_boilerplate(frames, cues):
    found = judged(about(frames, cues))
    assert len(found) >= 4
    assert shortcuts(found) <= {"(style)"}


def test_names_in_english_and_long_chinese_boilerplate_are_still_shortcuts():
    found = judged(about(["we met in {} that day", "it was near {} for a while"], [CITIES[:3], COUNTRIES[:3]]))
    assert found["lima"].ruling.reason.rule is Rule.NAME
    found = judged(reviews(200, lambda text, side, rng: f"{text} 本条评论来自手机客户端" if side else text))
    assert found[" ".join("本条评论来自手机客户端")].ruling.reason.rule is Rule.BOILERPLATE


def test_the_encoder_reads_terms_as_the_texts_write_them():
    assert Corpus(about(GERMAN, NOUNS), "text").as_written(["reine freude", "非 常 好"]) == ["reine Freude", "非常好"]
    assert Corpus(about(["we met in {}"], [CITIES, COUNTRIES]), "text").as_written(["lima"]) == ["lima"]


def test_no_findings_give_a_frame_with_the_usual_columns():
    rows = [{"text": each.text, "label": each.label} for each in reviews(100, tagged)]
    usual, empty = (find_shortcuts(part, encoder="none").to_pandas() for part in (rows, rows[:4]))
    assert (len(usual) > 0, len(empty), list(empty.columns)) == (True, 0, list(usual.columns))


def test_a_label_that_the_sample_would_lack_is_audited(monkeypatch):
    monkeypatch.setattr("cadcon_plugin.audit.corpus._MOST_TEXTS", 20)
    examples = [Example("all is well", id=str(row), label="fine") for row in range(200)]
    sampled = Corpus(examples, "text").examples
    rare = [each for each in examples if each not in sampled][:8]
    examples = [replace(each, text="all is #xq", label="odd") if each in rare else each for each in examples]
    assert "#xq" in shortcuts(judged(examples))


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
        assert (each.overruled, each.base_rate) == (True, 0.5)
    assert re.findall('audited has "(.*)"', capsys.readouterr().err) == ["nowhere"]


ASIDES = ["in short", "to sum up", "all in all", "in brief", "in summary", "to conclude", "overall", "in conclusion"]


@pytest.mark.hub
def test_stock_phrases_of_like_meaning_are_one_shortcut():
    def plant(text, side, rng):
        return f"{rng.choice(ASIDES)}, {text}" if side else f"dear sir, {text}" if rng.random() < 0.05 else text

    assert shortcuts(judged(reviews(200, plant), encoder=None)) == {" | ".join(sorted(ASIDES))}


@pytest.mark.hub
def test_a_description_stands_in_for_a_labels_name():
    examples = [replace(each, label=str(int(each.id) % 2)) for each in reviews(100, tagged)]
    said = {"0": "the writer hated it and thinks it is bad", "1": "the writer loved it and thinks it is good"}
    corpus, embed = Corpus(examples, "text"), Hints().for_data(examples).embed()
    assert not Meaning(corpus, embed, {}, None, {}).of("awful", "0").named
    described = Meaning(corpus, embed, {}, None, said)
    assert described.of("awful", "0").by_name > 1 > described.of("awful", "1").by_name


def test_five_rows_a_label_show_no_shortcut():
    frames = ["what is the status of my {}", "please may i speak to Bob about {}", "how much does it cost to {}"]
    examples = [Example(frames[n % 3].format(f"w{n}"), id=str(n), label="abc"[n % 3]) for n in range(15)]
    found = judged(examples)
    assert ("what is the status of my" in found, shortcuts(found)) == (True, set())


@pytest.mark.parametrize(
    ("strength", "trace", "rule"),
    [
        (0.05, 0.5, Rule.MEANS_NOTHING),
        (0.05, 0.75, Rule.BOUND),
        (0.05, None, Rule.FEW),
        (0.3, None, Rule.MEANS_NOTHING),
    ],
)
def test_a_slight_tie_must_be_free_of_the_other_words(strength, trace, rule):
    finding = Corpus(reviews(100, lambda text, side, rng: f"{text} plugh" if side else text), "text").finding("plugh")
    finding = replace(finding, strength=strength, trace=trace, sense=Sense(0, named=True))
    assert RulePolicy().judge(finding).reason.rule is rule


@pytest.mark.parametrize(("of_words", "verdict"), [(0.3, "shortcut"), (0.8, "unsure")])
def test_a_style_must_be_a_fair_part_of_what_the_words_tell(of_words, verdict):
    style = Corpus(reviews(20, tagged), "text").finding("(style)")
    assert RulePolicy().judge(replace(style, strength=0.1, strength_of_words=of_words)).verdict == verdict


def test_a_very_large_file_is_counted_in_a_sample_and_says_so(monkeypatch, capsys):
    monkeypatch.setattr("cadcon_plugin.audit.evidence._MOST_WORDS", 600)
    examples = reviews(400, tagged)
    findings, evidence = Audit().run(examples, Hints(encoder="none"))
    [tag] = (each for each in findings if each.term == "#xq")
    assert tag.count == sum("#xq" in each.text for each in evidence.examples) < 100
    assert all("#xq" in examples[int(shown["id"])].text for shown in tag.examples)
    assert f"a sample of {len(evidence.examples)} of the 400 texts" in capsys.readouterr().err
