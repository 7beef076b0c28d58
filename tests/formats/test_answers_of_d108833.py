"""answers.json here holds what commit d108833 wrote, and the answers that it read from that. Never regenerate it.

In `one`, six films were answered. Then comments became the target: three were answered and one skipped, a text of the
user's own was added, and one more comment was answered in the sheet, which harden never read.
"""

import json
from pathlib import Path

import pytest

from cadcon_plugin.answers.sample import rests_on
from tests.answers.support import LABELS, TAGS, contents, go, history, numbered, press, rows, save

STORED = json.loads(Path(__file__).with_name("answers.json").read_text(encoding="utf-8"))
ONE = Path("one")


@pytest.fixture(autouse=True)
def _old_folders(_own_folders):
    for name, text in STORED["files"].items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text.encode())


@pytest.mark.parametrize(("folder", "labels"), [(ONE, LABELS), (Path("tags"), TAGS)])
def test_every_answer_is_there_before_and_after_the_first_write(folder, labels):
    before, expected = contents(folder), STORED["expected"][folder.name]
    assert {each.text: sorted(each.target) for each in history(folder).answers()} == expected
    assert contents(folder) == before
    go(folder=folder, labels=labels)
    after = {each.text: sorted(each.target) for each in history(folder).answers()}
    assert (after | expected, len(after) - len(expected)) == (after, folder == ONE)


def test_only_the_answers_that_were_drawn_from_its_last_target_score():
    go(folder=ONE)
    assert rests_on(history(ONE)) == "4 answers of this batch, 1 skipped, 7 earlier ones learnt"


def test_it_is_labelled_before_harden_has_seen_it():
    press("1", folder=ONE)
    go(folder=ONE)
    assert rests_on(history(ONE)) == "5 answers of this batch, 7 earlier ones learnt"


def test_a_new_target_scores_nothing_and_an_older_sheet_undoes_nothing():
    old = rows(ONE / "to_label.csv")
    go(numbered(9, "tweet"), folder=ONE)
    save(old, dict.fromkeys(range(8, 12), ""), ONE / "to_label.csv")
    go(folder=ONE)
    assert rests_on(history(ONE)) == "0 answers of this batch, 11 earlier ones learnt"
    assert {row["text"].split()[0] for row in rows(ONE / "to_label.csv") if not row["label"]} == {"tweet"}
