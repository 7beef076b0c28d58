"""Checking a language model's flips with a judge that is trained on the data itself."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from cadcon_plugin.augmenters.editing.judge import WEAK, FileJudge
from cadcon_plugin.augmenters.rewriter import RewriteOutcome
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, setting_name
from cadcon_plugin.data.example import Example
from cadcon_plugin.storage.memo import Memo

FlipPolicy = Literal["reject", "report", "off"]
FEWEST_TEXTS = 50
_CHUNK = 256


class FlipCheck:
    """This judge has never seen a rewrite, and misses some true flips. Losing those is the price of no false label."""

    def __init__(self, judge: FileJudge, policy: FlipPolicy) -> None:
        self.judge = judge
        self.policy = policy
        self.may_train = True
        """False where the answer is wanted at once, as after a stop."""
        self._is_ready = False

    @property
    def has_enough_texts(self) -> bool:
        counts = sorted(Counter(example.label for example in self.judge.examples).values())
        return len(counts) > 1 and counts[-2] >= FEWEST_TEXTS

    def apply(self, outcomes: Sequence[RewriteOutcome]) -> None:
        if self.policy == "off" or not any(one.rewrite for one in outcomes):
            return
        if not self.has_enough_texts:
            if self.may_train:
                self.policy = "off"
                messages.warn(
                    f"Flips are not checked: a judge needs {FEWEST_TEXTS} texts of each of two labels to learn from. "
                    f"Name a model with {setting_name('flip_classifier')} or {setting_name('flip_nli')}."
                )
            return
        drafts = [(one, one.rewrite) for one in outcomes if one.rewrite and one.job.target in self.judge.labels]
        if self.may_train or self.judge.is_trained:
            self._prepare()
            texts = [[rewrite.text, rewrite.text_pair] for _, rewrite in drafts]
            rows = Memo("judgements", self.judge.key).get(texts, self._scores, "checking labels", _CHUNK)
            for (outcome, rewrite), row in zip(drafts, rows, strict=True):
                outcome.flipped = self.judge.labels[np.argmax(row)] == rewrite.label
        for outcome, _ in drafts:
            if self.policy == "reject" and not outcome.flipped:
                outcome.reject("unchecked" if outcome.flipped is None else "wrong_label")

    def _scores(self, texts: list[Any]) -> Any:
        return self.judge.scores([Example(text, text_pair=pair) for text, pair in texts]).tolist()

    def _prepare(self) -> None:
        if self._is_ready:
            return
        try:
            accuracy = self.judge.standing.accuracy
        except CadconError as error:
            raise CadconError(
                f"{error}\nThe replies are cached, but their flips cannot be checked. Name another "
                f'{setting_name("judge")}, or set {setting_name("flip_check")} to "off" to take them unchecked.'
            ) from error
        if accuracy < WEAK and self.policy == "reject":
            messages.warn(
                f"The judge gets only {accuracy:.0%} of held-out texts right, so it rejects many true flips too. "
                f"Name a better one with {setting_name('flip_classifier')} or {setting_name('flip_nli')}."
            )
        self._is_ready = True
