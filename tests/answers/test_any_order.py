"""Random orders of all that a user does, against a dict of what they last said."""

import random
import shutil
from pathlib import Path

import pytest

from cadcon_plugin import CadconError
from tests.answers.support import answers, contents, go, history, numbered, press, rows, save

OTHER = {"negative": "positive", "positive": "negative"}


class User:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.folder = Path("out")
        self.said = {}
        self.corrected = set()
        self.copies = []
        self.made = 0
        self.new_target()

    @property
    def sheet(self):
        return self.folder / "to_label.csv"

    def harden(self, target=None, *files):
        go(target, *files, count=5, folder=self.folder)

    def new_target(self):
        self.harden(numbered(self.chance.choice([30, 40]), self.chance.choice(["film", "comment", "tweet"])))

    def label(self):
        waiting = [key for key in history(self.folder).questions[history(self.folder).batch_id] if key not in self.said]
        keys = [self.chance.choice("12") for _ in waiting[: self.chance.randint(1, 3)]]
        press("1u" + "".join(keys), folder=self.folder)
        self.said |= {text: {"1": "negative", "2": "positive"}[key] for text, key in zip(waiting, keys, strict=False)}

    def keep_a_copy(self):
        self.copies.append(rows(self.sheet))

    def fill(self, saved=None):
        saved = saved or rows(self.sheet)
        blank = [at for at, row in enumerate(saved) if row["text"] not in self.said]
        typed = {at: self.chance.choice(list(OTHER)) for at in self.chance.sample(blank, min(len(blank), 1))}
        save(saved, typed, self.sheet)
        self.said |= {saved[at]["text"]: label for at, label in typed.items()}
        self.harden()

    def save_an_old_copy(self):
        if self.copies:
            self.fill(self.chance.choice(self.copies))

    def pass_an_old_copy(self):
        if self.copies:
            self.harden(None, save(self.chance.choice(self.copies), path=self.chance.choice(["a.csv", "b.csv"])))

    def correct(self):
        saved = rows(self.sheet)
        if filled := [at for at, row in enumerate(saved) if row["label"] and row["text"] not in self.corrected]:
            row = saved[self.chance.choice(filled)]
            self.said[row["text"]] = row["label"] = OTHER[row["label"]]
            self.corrected.add(row["text"])
            save(saved, path=self.sheet)
            self.harden()

    def move(self):
        self.made += 1
        self.folder = Path(shutil.move(self.folder, f"moved-{self.made}"))

    def be_refused(self):
        before = contents(self.folder)
        with pytest.raises(CadconError, match="postive"):
            self.harden(numbered(3, "refused"), [{"text": "a", "label": "negative"}, {"text": "b", "label": "postive"}])
        assert contents(self.folder) == before


STEPS = "harden new_target label label keep_a_copy keep_a_copy fill save_an_old_copy save_an_old_copy pass_an_old_copy"
STEPS += " correct move be_refused"


@pytest.mark.parametrize("seed", [10, 37, 50])
def test_no_answer_is_lost_or_reverted(seed):
    user, done = User(seed), []
    for _ in range(25):
        done.append(user.chance.choice(STEPS.split()))
        getattr(user, done[-1])()
        assert answers(user.folder) == user.said, done
