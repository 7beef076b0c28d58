import json
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cadcon_plugin
from cadcon_plugin import Example, Prediction
from cadcon_plugin.evaluation.reference import Reference
from cadcon_plugin.evaluation.word_sketch import WordSketch
from cadcon_plugin.storage.written import file_hash
from cadcon_plugin.workflows.drift import compare
from tests.support import review_rows, write_csv
from tests.trained import trained_run

REVIEWS = [row[0] for row in review_rows(192)[1:]]
PARCELS = [f"my parcel {verb} on day {day}" for verb in ("vanished", "broke", "came") for day in range(20)]


def texts_file(name, texts):
    return write_csv(name, [["text"], *([text] for text in texts)])


def test_drift_is_quiet_on_the_same_traffic_alarms_on_another_and_changes_nothing(tiny, cadcon):
    run = trained_run(tiny)
    validation = [each.text for each in run.read(run.config["validation_data_path"])]
    files = {path: file_hash(path) for path in Path("run").rglob("*") if path.is_file()}

    quiet = cadcon("drift", "run", texts_file("same.csv", Random(0).choices(validation, k=60)), "--fail").json
    alarm = cadcon("drift", "run", texts_file("other.csv", PARCELS), "--fail")

    assert (quiet["changed"], quiet["new_terms"], quiet["declined"]) == (False, [], None)
    assert quiet["labels"]["shares"]["positive"]["before"] == 0.5
    found = json.loads(alarm.out)
    assert (alarm.status, found["changed"], "words" in found["reasons"]) == (1, True, True)
    assert found["words"]["unfamiliar"] == 1
    assert any("parcel" in each["term"] and each["texts"] == 60 for each in found["new_terms"])
    table = cadcon("drift", "run", "other.csv", "--table")
    assert (table.status, table.out.splitlines()[-1]) == (0, found["advice"])
    assert files == {path: file_hash(path) for path in Path("run").rglob("*") if path.is_file()}
    assert "film" not in Path("run/reference.json").read_text()


def test_a_run_with_no_record_needs_a_reference_and_few_texts_are_refused(tiny, cadcon):
    trained_run(tiny)
    Path("run/reference.json").unlink()
    result = cadcon("drift", "run", texts_file("other.csv", PARCELS))
    assert (result.status, "--reference" in result.err) == (2, True)
    assert cadcon_plugin.drift("run", PARCELS, reference=REVIEWS).changed
    assert not cadcon_plugin.drift("run", Random(0).choices(PARCELS, k=40), reference=PARCELS).changed
    assert "has 3 texts" in cadcon("drift", "run", texts_file("few.csv", PARCELS[:3])).err


def predictions(yes, no, declined=0):
    chances = [0.9] * yes + [0.1] * no
    made = [Prediction.of(Example("a"), "yes" if p > 0.5 else "no", {"yes": p, "no": 1 - p}) for p in chances]
    return [each.answering(each.answer, doubt=1 if at < declined else -1) for at, each in enumerate(made)]


@pytest.mark.parametrize(
    ("given_", "reasons"),
    [((52, 48, 12), []), ((80, 20, 10), ["labels"]), ((50, 50, 35), ["declined"]), ((50, 50, 0), [])],
)
def test_the_same_words_may_still_get_other_answers(given_, reasons):
    before = Reference("them", 100, {"yes": 50, "no": 50}, WordSketch.of(["a"] * 100))
    found = compare(before, [Example("a")] * 100, predictions(*given_), declined_before=(0.1, 100))
    assert found["reasons"] == reasons
    assert found["labels"]["shares"]["yes"] == {"before": 0.5, "now": given_[0] / 100}
    assert (found["declined"]["before"], found["declined"]["now"]) == (0.1, given_[2] / 100)


def test_false_alarms_are_as_rare_as_promised_where_lengths_vary():
    random = Random(0)
    words = [f"w{rank}" for rank in range(300)]
    weights = [1 / (rank + 1) for rank in range(300)]

    def sample(size):
        return [" ".join(random.choices(words, weights, k=random.choice([2, 5, 25]))) for _ in range(size)]

    alarms = sum(WordSketch.of(sample(30)).compare(sample(60)).p_value < 0.03 for _ in range(100))
    assert alarms <= 5


@given(
    st.lists(
        st.lists(st.sampled_from(["ab", "cd", "Cd", "é", "中", "!"]), max_size=4).map(" ".join), min_size=2, max_size=9
    )
)
def test_a_sketch_never_undercounts_a_word_and_sees_no_change_in_its_own_texts(texts):
    sketch = WordSketch.of(texts)
    for word in ("ab", "cd", "中"):
        assert sketch.most_texts_with(word) >= sum(word in text.lower().split() for text in texts)
    assert sketch.compare(texts).p_value > 0.3
