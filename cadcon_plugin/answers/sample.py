"""The answers that score: those to the beginning of a batch's random order."""

from collections import Counter
from dataclasses import dataclass, field, replace

from cadcon_plugin.answers.batch import Batch
from cadcon_plugin.answers.history import RANDOM, History
from cadcon_plugin.console.errors import counted
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example

FEWEST_UNASKED = 10


@dataclass(frozen=True)
class Sample:
    """Distinct texts in the order of the draw. Each one's `weight` is the number of its rows that were drawn."""

    answered: list[Example] = field(default_factory=list)
    skipped: list[Example] = field(default_factory=list)
    """With those on which people tie, and those whose label the model lacks."""

    @property
    def texts(self) -> list[Example]:
        return self.answered + self.skipped


def sample_of(history: History, batch: Batch | None = None) -> Sample:
    """The sample of a batch, by default the current one. Texts of the training data are no part of it.

    It ends before the first text that nobody has come to. A known answer beyond that text does not score, since the
    texts whose answers happen to be known are no random ones.
    """
    sample = Sample()
    if (batch := batch or history.batch) is None:
        return sample
    for key, rows in _drawn_rows(history, batch).items():
        answer = history.answer_of(key)
        if answer is not None and history.scheme.knows(answer):
            sample.answered.append(replace(batch.texts[key], target=answer, weight=rows))
        else:
            sample.skipped.append(replace(batch.texts[key], weight=rows))
    return sample


def _drawn_rows(history: History, batch: Batch) -> Counter[str]:
    questions, as_asked = history.questions[batch.id], history.as_asked[batch.id]
    passed = [key for key in history.passed(batch.id) if questions[key].drawn == RANDOM]
    # A file of the user's own choice may happen to answer a question far down the sheet.
    in_turn = [key for key in passed if key in as_asked or not history.has_reply(key, batch.id)]
    last = max((batch.ranks[key] for key in in_turn), default=-1)
    rows = Counter[str]()
    for key in batch.order:
        if key in history.in_training:
            continue
        if key not in rows and batch.ranks[key] > last and not history.has_reply(key, batch.id):
            # By chance, the first text or two may be among those that the user chose to label.
            return rows if in_turn or len(rows) >= FEWEST_UNASKED else Counter()
        rows[key] += 1
    return rows


def rests_on(history: History) -> str:
    """Such as "32 answers of this batch, 18 skipped, 150 earlier ones learnt"."""
    sample = sample_of(history)
    others = set(map(text_key, history.answers())) - set(map(text_key, sample.answered))
    are_earlier = all(reply.batch != history.batch_id for key in others for reply in history.replies[key].values())
    parts = [f"{counted(len(sample.answered), 'answer')} of this batch"]
    if sample.skipped:
        parts.append(f"{len(sample.skipped):,} skipped")
    if others:
        parts.append(f"{counted(len(others), 'earlier one' if are_earlier else 'other')} learnt")
    return ", ".join(parts)
