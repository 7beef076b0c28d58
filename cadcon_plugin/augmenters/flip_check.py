"""Checking a language model's flips with a judge that is trained on the data itself."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from cadcon_plugin.augmenters.editing.judge import WEAK, FileJudge, margins
from cadcon_plugin.augmenters.rewriter import RewriteOutcome
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.storage.memo import Memo

FlipPolicy = Literal["reject", "report", "off"]
FEWEST_TEXTS = 50
_SURE = 0.3
_CHUNK = 256


class FlipCheck:
    """This judge has never seen a rewrite, and misses many true flips, which are the ones with most to teach.

    So it rejects a rewrite only if it is as sure of the old label as it is for most real texts of that label.
    """

    def __init__(self, judge: FileJudge, policy: FlipPolicy) -> None:
        self.judge = judge
        self.policy = policy
        self._only_reports = policy == "report"
        self._is_ready = False

    @property
    def has_enough_texts(self) -> bool:
        counts = sorted(Counter(example.label for example in self.judge.examples).values())
        return len(counts) > 1 and counts[-2] >= FEWEST_TEXTS

    def hurry(self) -> None:
        """After a stop, no training is begun."""
        if self.policy != "off" and self.has_enough_texts and not self._is_ready:
            self._give_up("The run stopped before the judge was trained.")

    def apply(self, outcomes: Sequence[RewriteOutcome]) -> None:
        labels = self.judge.labels
        drafts = [(one, one.rewrite) for one in outcomes if one.rewrite and one.job.target in labels]
        if not any(one.rewrite for one in outcomes) or not self._prepare():
            return
        texts = [[rewrite.text, rewrite.text_pair] for _, rewrite in drafts]
        rows = Memo("judgements", self.judge.key).get(texts, self._scores, "checking labels", _CHUNK)
        for (outcome, rewrite), row in zip(drafts, rows, strict=True):
            old = outcome.job.example.label or ""
            outcome.flipped = labels[np.argmax(row)] == rewrite.label
            is_unmoved = margins(np.array([row]), labels.index(old))[0] >= self.judge.bar(old, _SURE)
            if is_unmoved and self.policy == "reject":
                outcome.rewrite, outcome.reason = None, "wrong_label"
        if self._only_reports and 2 * sum(bool(outcome.flipped) for outcome, _ in drafts) < len(drafts):
            messages.warn('Most rewrites do not seem to flip. To leave the plainest out, set flip_check to "reject".')

    def _scores(self, texts: list[Any]) -> Any:
        return self.judge.scores([Example(text, text_pair=pair) for text, pair in texts]).tolist()

    def _prepare(self) -> bool:
        if self.policy == "off" or self._is_ready:
            return self.policy != "off"
        if not self.has_enough_texts:
            self.policy = "off"
            messages.note(
                f"Flips are not checked: a judge needs {FEWEST_TEXTS} texts of each of two labels to learn from. "
                "Name a model with flip_classifier or flip_nli."
            )
            return False
        try:
            accuracy = self.judge.standing.accuracy
        except CadconError as error:
            # The replies are paid for, and a machine that cannot fetch the judge must still be given them.
            self._give_up(str(error))
            return False
        if accuracy < WEAK and self.policy == "reject":
            self.policy = "report"
            messages.warn(f"The judge gets only {accuracy:.0%} of held-out texts right, so it rejects no rewrite.")
        self._is_ready = True
        return True

    def _give_up(self, cause: str) -> None:
        self.policy = "off"
        messages.warn(f"{cause}\nNo flip has been checked.")
