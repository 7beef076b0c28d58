"""A model of entailment (NLI) that reads each finished edit, which the search has not been able to please."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from cadcon_plugin.augmenters.editing.judge import WEAK, FileJudge, Standing, margins
from cadcon_plugin.augmenters.editing.precision import quick_arithmetic
from cadcon_plugin.augmenters.rewriter import RewriteOutcome
from cadcon_plugin.checks.comparing import whole
from cadcon_plugin.checks.judges import ENTAILMENT_MODEL, EntailmentJudge, in_words
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, setting_name
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.storage.memo import Memo
from cadcon_plugin.storage.model_files import model_files

NO_JUDGE = "none"
_VERSION = 1
_HYPOTHESIS = "This example is {label}."
# Each text is read once for each label.
_MOST_LABELS = 8
_REAL_TEXTS, _REAL_PAIRS = 240, 900
_FOLDS = 5
# On fewer, chance alone often gives a good accuracy.
_FEWEST_TO_VOUCH = 50
# Of the way from chance to no mistake.
_LEAST_SKILL = 0.3
_CHUNK = 64


def default_second_judge(judge: FileJudge, names: Mapping[str, str]) -> str:
    """A user who names a judge has chosen the language and the downloads."""
    if not (judge.is_default and judge.english and len(judge.labels) <= _MOST_LABELS):
        return NO_JUDGE
    if not (_mostly_pairs(judge.examples) or any(map(in_words, names.values()))):
        advice = f"say what they mean with {setting_name('label_names')}"
        messages.note(f"The labels' names say nothing, so no second judge reads the edits. To have one, {advice}.")
        return NO_JUDGE
    return ENTAILMENT_MODEL


class SecondJudge:
    """A regression on real texts turns what the model says into the file's labels, and shows how far to trust it.

    A text is read beside the name of each label. A pair is read as it is, and the regression gets its vector.
    """

    def __init__(self, backbone: str, first: FileJudge, names: Mapping[str, str], device: Device) -> None:
        self.backbone = backbone
        self.first = first
        self.names = {label: in_words(names[label]) or names[label] for label in first.labels}
        self.device = device
        self.may_load = True
        """False where the answer is wanted at once, as after a stop."""
        self.reads_pairs = _mostly_pairs(first.examples)
        allowance = max(_FOLDS, (_REAL_PAIRS if self.reads_pairs else _REAL_TEXTS) // len(first.labels))
        by_label = ([each for each in first.examples if each.label == label] for label in first.labels)
        self.real = [each for own in by_label if len(own) >= _FOLDS for each in fixed_sample(own, allowance)]

    @property
    def is_prepared(self) -> bool:
        return None not in self._memo.known(self._items(self.real))

    @property
    def readings(self) -> int:
        """Of each text."""
        return 1 if self.reads_pairs else len(self.names)

    def prepare(self) -> None:
        """Read the real texts now, so that a model that cannot be loaded fails before any editing."""
        self._features(self.real)

    def apply(self, outcomes: Sequence[RewriteOutcome], strictness: float) -> bool:
        """Reject the edits that convince it less than the share `strictness` of real texts do.

        Gives whether it is accurate enough to vouch for the others.
        """
        drafts = [(outcome, outcome.rewrite) for outcome in outcomes if outcome.rewrite]
        if not drafts or None in (real := self._features(self.real)):
            _leave_unchecked(outcome for outcome, _ in drafts)
            return False
        gold = [example.label or "" for example in self.real]
        labels, regression = sorted(set(gold)), LogisticRegression(class_weight="balanced", max_iter=1000)
        held_out = _logs(cross_val_predict(regression, np.array(real), gold, cv=_FOLDS, method="predict_proba"))
        standing = Standing.of(margins(held_out, list(map(labels.index, gold))), gold)
        if standing.accuracy < _LEAST_SKILL + (1 - _LEAST_SKILL) / len(labels):
            advice = "" if self.reads_pairs else f" Say what the labels mean with {setting_name('label_names')}."
            messages.note(
                f"The second judge gets {standing.accuracy:.0%} of real texts right, so it checks no edit.{advice}"
            )
            return False
        edits = self._features([rewrite for _, rewrite in drafts])
        read = [features for features in edits if features is not None]
        scores = iter(_logs(regression.fit(np.array(real), gold).predict_proba(read)) if read else ())
        for (outcome, _), features in zip(drafts, edits, strict=True):
            if features is None:
                _leave_unchecked([outcome])
                continue
            target, row = outcome.job.target, next(scores)
            if target not in labels:
                outcome.flipped = None
                outcome.reject("misjudged")
            elif margins(row[None], labels.index(target))[0] < standing.bar(target, strictness):
                outcome.flipped = False
                outcome.reject("wrong_label")
        return standing.accuracy >= WEAK and len(real) >= _FEWEST_TO_VOUCH

    def _items(self, texts: Sequence[Text]) -> list[Any]:
        hidden = map(self.first.hidden, texts)
        return [[each.text, each.text_pair] if self.reads_pairs else [whole(each), None] for each in hidden]

    @cached_property
    def _memo(self) -> Memo:
        key = [_VERSION, self.backbone, model_files(self.backbone), self.reads_pairs or list(self.names.values())]
        return Memo("judgements", key)

    def _features(self, texts: Sequence[Text]) -> list[Any]:
        """None for a text that is not in the cache, where the model may not be loaded."""
        if not self.may_load:
            return self._memo.known(self._items(texts))
        try:
            return list(self._memo.get(self._items(texts), self._read, "second judge", _CHUNK))
        finally:
            # Editing and training need the room.
            self.__dict__.pop("_judge", None)

    @cached_property
    def _judge(self) -> EntailmentJudge:
        try:
            return EntailmentJudge(self.backbone, self.names, _HYPOTHESIS, self.device, "second_judge")
        except CadconError as error:
            raise CadconError(f'{error}\nTo edit without it, set {setting_name("second_judge")} to "none".') from error

    def _read(self, items: list[Any]) -> Any:
        judge = self._judge
        with quick_arithmetic(next(judge.model.parameters()).device):
            if self.reads_pairs:
                vectors = judge.model.predict_with_vectors([Example(text, text_pair=pair) for text, pair in items])[1]
                assert vectors is not None
                return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).tolist()
            pairs = [Example(text, text_pair=each) for text, _ in items for each in judge.hypotheses.values()]
            rows = [dict(each.probabilities or {}) for each in judge.model.predict(pairs)]
        odds = _logs(np.array([[row.pop(judge.entailment), sum(row.values())] for row in rows]))
        return (odds[:, 0] - odds[:, 1]).reshape(len(items), -1).tolist()


def _logs(probabilities: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(probabilities.clip(1e-30)))


def _mostly_pairs(examples: Sequence[Example]) -> bool:
    return 2 * sum(bool(example.text_pair) for example in examples) > len(examples)


def _leave_unchecked(outcomes: Iterable[RewriteOutcome]) -> None:
    for outcome in outcomes:
        outcome.flipped = None
        outcome.reject("unchecked")
