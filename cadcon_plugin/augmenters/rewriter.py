"""What the augmenters that ask a language model share: from examples to prompts, replies, checks and variants."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Literal

from cadcon_plugin import messages
from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.checks.checks import Checks
from cadcon_plugin.checks.cleaning import clean
from cadcon_plugin.config.types import Count
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.data.labels import label_finder, labels_of
from cadcon_plugin.errors import CadconError, counted
from cadcon_plugin.llm.base import LanguageModel, Reply

REJECTION_FORMAT_VERSION = 1
_REASONS = {
    "stop": None,
    "length": "truncated",
    "content_filter": "content_filter",
    "refusal": "refusal",
    "no_choices": "no_choices",
    "too_long": "too_long",
}
_ADVICE = {
    "truncated": " For truncated replies, raise max_tokens.",
    "too_long": " For prompts that are too long, give the model a longer context.",
    "unfinished": " The server broke off the unfinished replies: run this again to ask for them.",
}


@dataclass(frozen=True)
class RewriteJob:
    example: Example
    prompt: str
    target: str | None
    """The label that the rewrite should have."""


@dataclass
class RewriteOutcome:
    """It has a `rewrite`, a `reason` for its rejection, or neither if the model has not been asked."""

    job: RewriteJob
    rewrite: Variant | None = None
    reason: str | None = None
    reply: str = ""
    attempts: int = 0

    def rejection(self) -> dict[str, Any]:
        example = self.job.example
        return {
            "format_version": REJECTION_FORMAT_VERSION,
            "id": example.id,
            "place": example.place,
            "text": example.text,
            **({} if example.text_pair is None else {"text_pair": example.text_pair}),
            "label": example.label,
            "target": self.job.target,
            "reason": self.reason,
            "reply": self.reply,
            "attempts": self.attempts,
        }


class Rewriter(Augmenter):
    """An augmenter that asks `llm` for one rewrite of each example. A subclass defines `plan`."""

    def __init__(
        self,
        llm: LanguageModel,
        labels: Sequence[str] | None = None,
        label_names: Mapping[str, str] = {},
        edit: Literal["text", "text_pair"] | None = None,
        attempts: Count = 1,
        checks: Checks = Checks(),
    ) -> None:
        self.llm = llm
        self.labels = labels
        self.label_names = label_names
        self.edit = edit
        self.attempts = attempts
        self.checks = checks
        self.names: dict[str, str] = {}
        self._wanted: set[str] | None = None
        self._outcomes: list[RewriteOutcome] = []

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        if any(example.spans for example in examples):
            raise CadconError(f"{self.title()} cannot carry spans into a rewrite. Remove it from this config.")
        if self.edit == "text_pair" and all(example.text_pair is None for example in examples):
            raise CadconError('edit is "text_pair", but the data has no pairs. Name their column with text_pair.')
        known = list(context.labels or labels_of(examples))
        find = label_finder(known)
        self.names = {label: label for label in known}
        self.names |= {find(label, "label_names"): name for label, name in self.label_names.items()}
        self._wanted = None if self.labels is None else {find(label, "the labels to rewrite") for label in self.labels}

    def plan(self, examples: Sequence[Example]) -> list[RewriteJob]:
        """A job for each example."""
        raise NotImplementedError

    def wants(self, example: Example) -> bool:
        return bool(self.edited_text(example).strip()) and (self._wanted is None or example.label in self._wanted)

    def edits_pair(self, example: Example) -> bool:
        return example.text_pair is not None and self.edit != "text"

    def edited_text(self, example: Example) -> str:
        return (example.text_pair or "") if self.edits_pair(example) else example.text

    def augment_batch(self, examples: Sequence[Example], rngs: Sequence[Random]) -> list[list[Variant]]:
        if not self.names:
            self.fit(examples, FitContext())
        self._outcomes = self.rewrite(self.plan(list(filter(self.wants, examples))))
        messages.say(f"{self.registered_name()}: {describe(self._outcomes)} {self.llm.usage}")
        rewrites = (outcome.rewrite for outcome in self._outcomes)
        return [[rewrite] if self.wants(example) and (rewrite := next(rewrites)) else [] for example in examples]

    def report(self) -> dict[str, Any]:
        rejections = [outcome.rejection() for outcome in self._outcomes if outcome.reason]
        return tally(self._outcomes) | {"usage": dict(vars(self.llm.usage)), "rejections": rejections}

    def rewrite(self, jobs: Sequence[RewriteJob], limit: int | None = None) -> list[RewriteOutcome]:
        """Only the first `limit` jobs may reach the model. The others get what the cache holds."""
        # The judge loads first, so that a mistake in its settings costs no request.
        judge = self.checks.judge(self.names)
        outcomes = [RewriteOutcome(job) for job in jobs]
        payable, free = (outcomes, []) if limit is None else (outcomes[:limit], outcomes[limit:])
        for attempt in range(self.attempts):
            replies = [
                *self.llm.complete([outcome.job.prompt for outcome in payable], attempt),
                *self.llm.cached([outcome.job.prompt for outcome in free], attempt),
            ]
            for outcome, reply in zip(payable + free, replies, strict=True):
                if reply is not None:
                    self._receive(outcome, reply)
            drafts = [(outcome, outcome.rewrite) for outcome in payable + free if outcome.rewrite]
            faults = self.checks.faults([(outcome.job.example, rewrite) for outcome, rewrite in drafts], judge)
            for (outcome, _), fault in zip(drafts, faults, strict=True):
                if fault:
                    outcome.rewrite, outcome.reason = None, fault
            payable, free = ([one for one in part if one.reason not in (None, "too_long")] for part in (payable, free))
        return outcomes

    def _receive(self, outcome: RewriteOutcome, reply: Reply) -> None:
        outcome.reply, outcome.reason = reply.text, _REASONS.get(reply.finish_reason, "unfinished")
        outcome.attempts += 1
        if outcome.reason:
            return
        example, target = outcome.job.example, outcome.job.target
        text = _without_other_side(reply.text, example.text if self.edits_pair(example) else example.text_pair)
        text = clean(text, self.edited_text(example), self.names.get(target or "", target))
        parts = (example.text, text) if self.edits_pair(example) else (text, example.text_pair)
        outcome.rewrite = Variant(*parts, label=target, role=self.makes[0])


def _without_other_side(reply: str, other: str | None) -> str:
    """Asked for one sentence of a pair, a model often gives both."""
    if other is None:
        return reply
    echoes = {f"{prefix}{other.strip()}" for prefix in ("", "First sentence: ", "Second sentence: ")}
    return "".join(line for line in reply.splitlines(keepends=True) if line.strip() not in echoes) or reply


def tally(outcomes: Sequence[RewriteOutcome]) -> dict[str, Any]:
    return {
        "rewritten": sum(outcome.rewrite is not None for outcome in outcomes),
        "rejected": dict(Counter(outcome.reason for outcome in outcomes if outcome.reason).most_common()),
        "not_asked": sum(outcome.attempts == 0 for outcome in outcomes),
    }


def describe(outcomes: Sequence[RewriteOutcome]) -> str:
    counts = tally(outcomes)
    text = f"{counts['rewritten']:,} of {counted(len(outcomes), 'text')} rewritten"
    if counts["rejected"]:
        text += "; rejected: " + ", ".join(f"{reason} {count:,}" for reason, count in counts["rejected"].items())
    if counts["not_asked"]:
        text += f"; {counts['not_asked']:,} not asked"
    return f"{text}." + "".join(_ADVICE.get(reason, "") for reason in counts["rejected"])
