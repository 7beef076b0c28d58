"""What the augmenters that rewrite texts share: from examples to jobs, checked outcomes and variants."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Literal

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.checks.checks import Checks
from cadcon_plugin.checks.judges import Judge
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, setting_name
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.data.labels import label_finder, labels_of

REJECTION_FORMAT_VERSION = 1
_ADVICE = {
    "abusive_target": " To have the editor make texts abusive, set {allow_abuse}.",
    "long_text": " New words seldom flip a long text. Have a language model rewrite those.",
    "weak_judge": " The judge gets too many real texts wrong to vouch for an edit. Add rows, or name {flip_nli}.",
    "lopsided": " Edits of one label alone would mark the other. To go one way all the same, name it in {labels}.",
    "unchecked": " The judge has not seen the unchecked rewrites: run this again. A limit of 0 asks for no more.",
    "truncated": " For truncated replies, raise {max_tokens}.",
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
    flipped: bool | None = None
    """Whether a judge gave it the target label, if one saw it."""
    draft: Variant | None = None
    """The rewrite that was rejected."""

    def reject(self, reason: str) -> None:
        self.draft, self.rewrite, self.reason = self.rewrite, None, reason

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
    """An augmenter that makes one rewrite of each example. A subclass defines `plan`, `rewrite` and `usage`."""

    def __init__(
        self,
        labels: Sequence[str] | None = None,
        label_names: Mapping[str, str] = {},
        edit: Literal["text", "text_pair"] | None = None,
        checks: Checks = Checks(),
    ) -> None:
        self.labels = labels
        self.label_names = label_names
        self.edit = edit
        self.checks = checks
        self.names: dict[str, str] = {}
        self._wanted: set[str] | None = None
        self._outcomes: list[RewriteOutcome] = []

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        if any(example.spans for example in examples):
            raise CadconError(f"{self.title()} cannot carry spans into a rewrite. Remove it from this config.")
        if self.edit == "text_pair" and all(example.text_pair is None for example in examples):
            raise CadconError(
                f'{setting_name("edit")} is "text_pair", but the data has no pairs. '
                f"Name their column with {setting_name('text_pair')}."
            )
        known = list(context.labels or labels_of(examples))
        find = label_finder(known)
        self.names = {label: label for label in known}
        self.names |= {find(label, setting_name("label_names")): name for label, name in self.label_names.items()}
        setting = setting_name("labels", "rewrite_labels")
        self._wanted = None if self.labels is None else {find(label, setting) for label in self.labels}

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
        messages.say(f"{self.registered_name()}: {describe(self._outcomes)} {self.usage}")
        rewrites = (outcome.rewrite for outcome in self._outcomes)
        return [[rewrite] if self.wants(example) and (rewrite := next(rewrites)) else [] for example in examples]

    def report(self) -> dict[str, Any]:
        rejections = [outcome.rejection() for outcome in self._outcomes if outcome.reason]
        return tally(self._outcomes) | {"usage": dict(vars(self.usage)), "rejections": rejections}

    def rewrite(self, jobs: Sequence[RewriteJob], limit: int | None = None) -> list[RewriteOutcome]:
        """Only the first `limit` jobs may cost anything. The others get what the cache holds."""
        raise NotImplementedError

    def so_far(self, jobs: Sequence[RewriteJob]) -> list[RewriteOutcome]:
        """What can be had at once, after a stop."""
        return self.rewrite(jobs, limit=0)

    @property
    def usage(self) -> Any:
        """A dataclass of what the work has cost, whose `str` is a sentence."""
        raise NotImplementedError

    def check(self, outcomes: Sequence[RewriteOutcome], judge: Judge | None) -> None:
        drafts = [(outcome, outcome.rewrite) for outcome in outcomes if outcome.rewrite]
        faults = self.checks.faults([(outcome.job.example, rewrite) for outcome, rewrite in drafts], judge)
        for (outcome, _), fault in zip(drafts, faults, strict=True):
            if judge and fault in (None, "wrong_label"):
                outcome.flipped = fault is None
            if fault:
                outcome.reject(fault)


def tally(outcomes: Sequence[RewriteOutcome]) -> dict[str, Any]:
    flips = [outcome.flipped for outcome in outcomes if outcome.flipped is not None]
    return {
        "rewritten": sum(outcome.rewrite is not None for outcome in outcomes),
        "rejected": dict(Counter(outcome.reason for outcome in outcomes if outcome.reason).most_common()),
        "not_asked": sum(outcome.attempts == 0 for outcome in outcomes),
        "judged": len(flips),
        "flip_rate": sum(flips) / len(flips) if flips else None,
    }


def describe(outcomes: Sequence[RewriteOutcome]) -> str:
    counts = tally(outcomes)
    text = f"{counts['rewritten']:,} of {counted(len(outcomes), 'text')} rewritten"
    if counts["rejected"]:
        text += "; rejected: " + ", ".join(f"{reason} {count:,}" for reason, count in counts["rejected"].items())
    if counts["not_asked"]:
        text += f"; {counts['not_asked']:,} not asked"
    if counts["judged"]:
        text += f". The judge gave {counts['flip_rate']:.0%} of {counted(counts['judged'], 'draft')} the target label"
    advice = "".join(_ADVICE.get(reason, "") for reason in counts["rejected"])
    settings = {name: setting_name(name) for name in ("allow_abuse", "flip_nli", "max_tokens")}
    return f"{text}." + advice.format(labels=setting_name("labels", "rewrite_labels"), **settings)
