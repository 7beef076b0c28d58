import random

import numpy as np
import pytest
from sklearn.metrics import f1_score

from cadcon_plugin import Example
from cadcon_plugin.answers.asking import ask, next_question
from cadcon_plugin.answers.batch import gather_repeats
from cadcon_plugin.answers.evidence import weigh
from cadcon_plugin.answers.history import DOUBT, RANDOM
from cadcon_plugin.answers.log import AnswerLog
from cadcon_plugin.answers.sample import Sample, rests_on, sample_of
from cadcon_plugin.answers.scheme import SKIPPED, Scheme
from cadcon_plugin.data.label_space import Labels
from tests.answers.support import FOLDER, LABELS, TAGS, cells, fill, go, history, numbered, press, rows, texts

NO, YES = frozenset(["negative"]), frozenset(["positive"])


def always(answer, sample):
    return {each.text: answer for each in sample.texts}


def test_a_new_batch_has_no_score_and_its_own_questions():
    go(numbered(30, "film"))
    press("12")
    fill({2: "negative", 3: "positive"})
    go(numbered(60, "comment"))
    evidence = weigh(sample_of(history()), {}, {}, LABELS)
    assert evidence.figures == {"answered": 0, "skipped": 0, "accuracy": None, "baseline_accuracy": None, "gain": None}
    assert (evidence.is_shown, rests_on(history())) == (False, "0 answers of this batch, 4 earlier ones learnt")
    assert [row["text"].split()[0] for row in rows() if not row["label"]] == ["comment"] * 4
    assert len(sample_of(history(), history().batches[0]).answered) == 4


def test_skips_are_counted_and_the_interval_covers_them():
    go(numbered(200), count=50)
    fill(["s"] * 9 + [""] * 9 + ["positive"] * 28 + ["negative"] * 4)
    go(count=50)
    sample = sample_of(history())
    figures = weigh(sample, always(YES, sample), always(NO, sample), LABELS).figures
    assert (figures["answered"], figures["skipped"], cells()[50:]) == (32, 18, [""] * 50)
    # Wilson's ends for 28 and for 46 of 50.
    assert figures["accuracy"] == pytest.approx({"value": 28 / 32, "low": 0.4231, "high": 0.9685}, abs=1e-4)
    assert figures["gain"]["low"] < 0 < figures["gain"]["value"] == 24 / 32
    agreeing = always(NO, sample) | {each.text: YES for each in sample.skipped}
    assert weigh(sample, always(YES, sample), agreeing, LABELS).is_shown


def test_a_text_counts_as_often_as_it_occurs():
    go([{"text": "stop"}] * 960 + numbered(40), count=50)
    fill(["negative" if text == "stop" else "positive" for text in texts()])
    go()
    sample = sample_of(history())
    assert texts()[0] == "stop"
    assert weigh(sample, always(YES, sample), always(NO, sample), LABELS).figures["accuracy"]["value"] == 0.04


def test_a_fully_labelled_target_scores_whole_and_rows_of_ones_own_choice_only_teach():
    go([row | {"label": "positive" if at < 30 else ""} for at, row in enumerate(numbered(100))], count=20)
    assert rests_on(history()) == "0 answers of this batch, 30 others learnt"
    go(None, [{"text": text, "label": "negative"} for text in (texts()[9], "mine", "mine too")], count=20)
    assert rests_on(history()) == "0 answers of this batch, 33 others learnt"
    go([row | {"label": "positive"} for row in numbered(70, "other")])
    assert rests_on(history()) == "70 answers of this batch, 33 earlier ones learnt"


def test_labelled_rows_that_another_folder_drew_score_with_any_seed():
    go(numbered(60), count=15)
    target = [row | {"label": "positive" if row["text"] in texts() else ""} for row in numbered(60)]
    go(target, seed=2, folder=FOLDER / "second")
    assert rests_on(history(FOLDER / "second")) == "15 answers of this batch"


def test_later_questions_are_mostly_by_doubt_and_only_the_random_ones_score():
    doubt = {row["text"]: int(row["id"]) for row in numbered(1000)}
    go(numbered(1000), count=60, doubt=doubt)
    assert {each.drawn for each in history().questions[history().batch_id].values()} == {RANDOM}
    fill(["positive"] * 60)
    go(count=60, doubt=doubt)
    assert (ask(AnswerLog(FOLDER), 60, doubt), len(rows())) == (60, 120)
    later = list(history().questions[history().batch_id].values())[60:]
    by_doubt = [each.text.text for each in later if each.drawn == DOUBT]
    assert 30 < len(by_doubt) < 50
    assert min(map(doubt.get, by_doubt)) > 940
    assert len({each.drawn for each in later[:12]}) == len({each.drawn for each in later[-12:]}) == 2
    fill(["positive"] * 120)
    go(count=60)
    scoring = [each.text for each in sample_of(history()).answered]
    assert scoring == list(history().batch.ranks)[: len(scoring)]
    assert 120 - len(by_doubt) <= len(scoring) < 125 - len(by_doubt)


def test_micro_f1_is_scikit_learns_with_repeats_and_skips_widen_it():
    labels = Labels(TAGS, multi_label=True)
    gold = [{"cast", "story"}, {"ending"}, set(), {"cast"}] * 10
    answered = [Example(f"t{at}", target=tags, weight=1 + at % 3) for at, tags in enumerate(gold)]
    own = {each.text: each.target | {"cast"} for each in answered} | {"skipped": frozenset(["cast"])}
    other = dict.fromkeys(own, frozenset(["story"]))
    evidence = weigh(Sample(answered), own, other, labels)
    given = labels.marks([own[each.text] for each in answered])
    expected = f1_score(labels.marks(gold), given, average="micro", sample_weight=[each.weight for each in answered])
    assert (evidence.figures["micro_f1"]["value"], evidence.is_shown) == (pytest.approx(expected), True)
    skipping = weigh(Sample(answered, [Example("skipped", weight=60)]), own, other, labels)
    assert skipping.figures["micro_f1"]["low"] < 0.5 < evidence.figures["micro_f1"]["low"]
    assert (skipping.figures["micro_f1"]["value"], skipping.is_shown) == (pytest.approx(expected), False)


def test_choosing_among_four_equal_models_rarely_shows_a_gain():
    random = np.random.default_rng(0)
    sample = Sample([Example(str(number), label="positive") for number in range(50)])
    shown = 0
    for _ in range(400):
        baseline, *models = random.random((5, 50)) < 0.75
        best = max(models, key=np.sum)
        guesses = ({str(at): YES if right else NO for at, right in enumerate(each)} for each in (best, baseline))
        shown += weigh(sample, *guesses, LABELS, compared=4).is_shown
    assert shown / 400 <= 0.025


def simulated_run(seed, skip_share):
    """Two batches that share texts, with repeats, labels of the user's choice, questions by doubt, and hard skips.

    The new model is as good as the baseline on the last batch, or worse, but is better on the texts that get answered.
    Gives the evidence and the new model's true accuracy.
    """
    chance = random.Random(seed)
    log = AnswerLog(FOLDER)
    log.set_scheme(Scheme(LABELS))
    log.add({"kind": "ask", "count": 30})
    now, names = log.history, [f"text {number}" for number in range(300)]
    is_hard = {name: chance.random() < skip_share for name in names}
    own = {name: YES if chance.random() < (0.3 if is_hard[name] else 0.85) else NO for name in names}
    doubt = {name: chance.random() + (own[name] == NO) for name in names}
    for batch, kept in enumerate((names[:150], names[100:])):
        counts = {name: min(40, int(chance.paretovariate(1.5))) for name in kept}
        repeats = list(gather_repeats(Example(name) for name in kept for _ in range(counts[name])).values())
        log.add_texts(str(batch), repeats)
        fields = {"id": str(batch), "copy": str(batch), "name": "", "path": None, "n": sum(counts.values())}
        log.add({"kind": "batch", "seed": seed + batch % 2 * (seed % 2)} | fields)
        for name in [name for name in kept if own[name] == YES][:15]:
            log.add(now.answer_event(Example(name), YES, "mine.csv", "file"))
        for _ in range(chance.choice([20, 50, 80])):
            name, drawn = next_question(now, doubt, now.questions[now.batch_id])
            log.add(now.question_event(Example(name), drawn))
            log.add(now.answer_event(Example(name), SKIPPED if is_hard[name] else YES, "", "terminal"))
    rows_right = sum(counts[name] for name in kept if own[name] == YES)
    other, left = dict.fromkeys(names, NO), rows_right
    for name in sorted(kept, key=lambda name: (not is_hard[name], chance.random())):
        if left > 0:
            other[name], left = YES, left - counts[name]
    return weigh(sample_of(now), own, other, LABELS), rows_right / sum(counts.values())


@pytest.mark.parametrize("skip_share", [0, 0.15])
def test_the_interval_holds_and_no_gain_is_made_up_with_skips_repeats_and_changing_batches(skip_share):
    runs = [simulated_run(seed, skip_share) for seed in range(100)]
    held = [each.figures["accuracy"]["low"] <= truth <= each.figures["accuracy"]["high"] for each, truth in runs]
    assert np.mean(held) >= 0.93
    assert np.mean([each.is_shown for each, _ in runs]) <= 0.03
