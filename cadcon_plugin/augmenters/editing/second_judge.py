"""A model of entailment (NLI) that reads each finished edit, which the search has not been able to please."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from cadcon_plugin.augmenters.editing.judge import FileJudge, Standing, margins
from cadcon_plugin.augmenters.editing.precision import quick_arithmetic
from cadcon_plugin.augmenters.rewriter import RewriteOutcome
from cadcon_plugin.checks.judges import ENTAILMENT_MODEL, EntailmentJudge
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
# Of the way from chance to no mistake.
_LEAST_SKILL = 0.3
_CHUNK = 64


def default_second_judge(judge: FileJudge) -> str:
    """A user who names a judge has chosen the language and the downloads."""
    return ENTAILMENT_MODEL if judge.is_default and judge.english and len(judge.labels) <= _MOST_LABELS else NO_JUDGE


class SecondJudge:
    """A regression on real texts turns what the model says into the file's labels, and shows how far to trust it.

    A text is read beside the name of each label. A pair is read as it is, and the regression gets its vector.
    """

    def __init__(self, backbone: str, first: FileJudge, names: Mapping[str, str], device: Device) -> None:
        self.backbone = backbone
        self.first = first
        self.names = {label: names[label] for label in first.labels}
        self.device = device
        self.may_load = True
        """False where the answer is wanted at once, as after a stop."""
        self.reads_pairs = any(example.text_pair for example in first.examples)
        allowance = max(_FOLDS, (_REAL_PAIRS if self.reads_pairs else _REAL_TEXTS) // len(first.labels))
        by_label = ([each for each in first.examples if each.label == label] for label in first.labels)
        self.real = [each for own in by_label if len(own) >= _FOLDS for each in fixed_sample(own, allowance)]

    def apply(self, outcomes: Sequence[RewriteOutcome], strictness: float) -> float:
        """Reject the edits that convince it less than the share `strictness` of real texts do. Gives its accuracy."""
        drafts = [(outcome, outcome.rewrite) for outcome in outcomes if outcome.rewrite]
        if not drafts or (real := self._features(self.real)) is None:
            return _leave_unchecked(outcomes)
        gold = [example.label or "" for example in self.real]
        labels, regression = sorted(set(gold)), LogisticRegression(class_weight="balanced", max_iter=1000)
        held_out = _logs(cross_val_predict(regression, real, gold, cv=_FOLDS, method="predict_proba"))
        standing = Standing.of(margins(held_out, list(map(labels.index, gold))), gold)
        if standing.accuracy < _LEAST_SKILL + (1 - _LEAST_SKILL) / len(labels):
            advice = "" if self.reads_pairs else f" Say what the labels mean with {setting_name('label_names')}."
            messages.note(
                f"The second judge gets {standing.accuracy:.0%} of real texts right, so it checks no edit.{advice}"
            )
            return standing.accuracy
        if (edits := self._features([rewrite for _, rewrite in drafts])) is None:
            return _leave_unchecked(outcomes)
        scores = _logs(regression.fit(real, gold).predict_proba(edits))
        leads = {label: margins(scores, at) for at, label in enumerate(labels)}
        for row, (outcome, _) in enumerate(drafts):
            target = outcome.job.target
            if target not in leads or leads[target][row] < standing.bar(target, strictness):
                outcome.flipped = False
                outcome.reject("wrong_label")
        return standing.accuracy

    def _features(self, texts: Sequence[Text]) -> np.ndarray | None:
        """None if some are not in the cache, and the model may not be loaded."""
        items = [[each.text, each.text_pair] for each in map(self.first.hidden, texts)]
        key = [_VERSION, self.backbone, model_files(self.backbone), self.reads_pairs or list(self.names.values())]
        memo = Memo("judgements", key)
        rows = memo.get(items, self._read, "reading the edits", _CHUNK) if self.may_load else memo.known(items)
        return None if None in rows else np.array(rows)

    @cached_property
    def _judge(self) -> EntailmentJudge:
        try:
            return EntailmentJudge(self.backbone, self.names, _HYPOTHESIS, self.device, "second_judge")
        except CadconError as error:
            raise CadconError(f"{error}\nTo edit without it, set {setting_name('second_judge')} to none.") from error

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


def _leave_unchecked(outcomes: Sequence[RewriteOutcome]) -> float:
    for outcome in outcomes:
        if outcome.rewrite:
            outcome.reject("unchecked")
    return 0.0
