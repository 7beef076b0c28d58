"""The blend of a harden folder, to be fitted again after each answer. No encoder is run, and torch is not loaded."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cadcon_plugin.answers.batch import Batch
from cadcon_plugin.answers.evidence import Guesses
from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.lessons import lessons_of
from cadcon_plugin.blending.learner import Learner, Member, Priors
from cadcon_plugin.blending.lessons import Lessons
from cadcon_plugin.blending.opinions import Opinion, StoredOpinions
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.storage.files import read_json, write_json
from cadcon_plugin.storage.run_files import file_damage

if TYPE_CHECKING:
    from cadcon_plugin.models.blend import Blend
    from cadcon_plugin.models.blend_member import BlendMember

OPINIONS = "candidates/opinions"
LEARNER = f"{OPINIONS}/learner.json"


def doubts(learner: Learner, lessons: Lessons) -> dict[str, float]:
    """For each target text's key, how unsure the blend is of its answer."""
    guesses = learner.guess_target(lessons.answers, lessons.model_answers)
    sureness = learner.labels.sureness(guesses.probabilities, guesses.marks)
    return dict(zip(map(text_key, learner.target), (-sureness).tolist(), strict=True))


def remember_learner(folder: Path, blend: "Blend", baseline: "BlendMember", batch: Batch) -> None:
    learner = blend.learner
    baseline.opinion([text for part in blend.taught for text in part])
    members = [
        {"key": own.key, "weight": member.weight, "learnt_shares": member.learnt_shares.tolist()}
        for own, member in zip(blend.members, learner.members, strict=True)
    ]
    record = {"batch": batch.id, **baseline.labels.to_json(), "shares": learner.shares.tolist(), "members": members}
    record |= {"baseline": baseline.key, "priors": learner.priors.to_config(), "thresholds": blend.thresholds}
    write_json(folder / LEARNER, record)


@dataclass
class FolderLearner:
    """It knows the texts that harden's members have read: the first 2,000 of the batch's order, and all answers."""

    folder: Path
    record: dict[str, Any]
    stamp: int
    _stores: list[StoredOpinions]
    _learners: dict[tuple[str, ...], Learner] = field(default_factory=dict)
    """By their labels. A fit to the first few answers may still lack "(none)"."""

    @classmethod
    def open(cls, folder: Path, history: History) -> Self | None:
        """None until harden has trained the members for the current batch."""
        path = folder / LEARNER
        record = None if file_damage(path) else read_json(path)
        if record is None or record["batch"] != history.batch_id:
            return None
        keys = [record["baseline"], *(each["key"] for each in record["members"])]
        own = cls(
            folder, record, path.stat().st_mtime_ns, [StoredOpinions(folder / OPINIONS, key, _unread) for key in keys]
        )
        return own if all(map(own.knows, lessons_of(history).target)) else None

    @property
    def is_current(self) -> bool:
        """False once harden has run again."""
        path = self.folder / LEARNER
        return path.exists() and path.stat().st_mtime_ns == self.stamp

    def knows(self, text: Text) -> bool:
        return all(store.has(text) for store in self._stores)

    def doubts(self, history: History) -> dict[str, float]:
        lessons = self._lessons(history, history.answers())
        return doubts(self._for(history, lessons), lessons)

    def guesses(self, history: History, texts: Sequence[Example], answers: Sequence[Example]) -> Guesses:
        """For those of the `texts` that it knows, from a fit to the `answers` that lacked the text in question."""
        lessons = self._lessons(history, answers)
        learner = self._for(history, lessons)
        others = list(filter(self.knows, texts))
        thresholds = self.record["thresholds"] and {
            history.scheme.current(label): cut for label, cut in self.record["thresholds"].items()
        }
        guesses = _by_key(learner.labels, others, learner.guess(others, *lessons[1:], thresholds).marks, history)
        held_out = learner.held_out(*lessons[1:], thresholds)
        return guesses | _by_key(learner.labels, lessons.answers, held_out.marks, history)

    def baseline_guesses(self, history: History, texts: Sequence[Example]) -> Guesses:
        known = list(filter(self.knows, texts))
        return _by_key(Labels.from_json(self.record), known, self._stores[0](known).marks, history) if known else {}

    def _lessons(self, history: History, answers: Sequence[Example]) -> Lessons:
        """In the members' names of the labels, which a rename since their training has not changed."""
        former = {history.scheme.current(label): label for label in reversed(self.record["labels"])}

        def usable(texts: Sequence[Example]) -> list[Example]:
            return [
                replace(each, target=frozenset(former.get(label, label) for label in each.target or ()))
                for each in filter(self.knows, texts)
            ]

        return Lessons((), usable(answers), usable(history.model_answers()))

    def _for(self, history: History, lessons: Lessons) -> Learner:
        trained = Labels.from_json(self.record)
        current = set(map(history.scheme.current, trained))
        added = [label for label in history.scheme.labels if label not in current]
        labels = lessons.labels(trained, added)
        if tuple(labels) not in self._learners:
            facts = zip(self._stores[1:], self.record["members"], strict=True)
            members = [Member(store, each["weight"], np.array(each["learnt_shares"])) for store, each in facts]
            priors = Priors.from_config(self.record["priors"])
            shares, target = np.array(self.record["shares"]), lessons_of(history).target
            self._learners = dict(list(self._learners.items())[-1:])
            self._learners[tuple(labels)] = Learner(labels, shares, members, target, priors)
        return self._learners[tuple(labels)]


def _unread(texts: Sequence[Text]) -> Opinion:
    raise LookupError("The members have not read these texts.")


def _by_key(labels: Labels, texts: Sequence[Example], marks: np.ndarray, history: History) -> dict[str, frozenset[str]]:
    names = ([labels[column] for column in np.flatnonzero(row)] for row in marks)
    return {text_key(text): history.scheme.updated(own) for text, own in zip(texts, names, strict=True)}
