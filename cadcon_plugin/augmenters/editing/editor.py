"""The `edit` augmenter."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.augmenters.editing import filler as fillers
from cadcon_plugin.augmenters.editing.abuse import abusive_by_name, abusive_by_texts
from cadcon_plugin.augmenters.editing.balance import reject_lopsided
from cadcon_plugin.augmenters.editing.judge import WEAK, FileJudge
from cadcon_plugin.augmenters.editing.lexicon import Lexicon
from cadcon_plugin.augmenters.editing.passages import LONGEST_WHOLE
from cadcon_plugin.augmenters.editing.search import Edit, EditRequest, Search, edited
from cadcon_plugin.augmenters.editing.second_judge import NO_JUDGE, SecondJudge, default_second_judge
from cadcon_plugin.augmenters.editing.tuning import tuned_filler
from cadcon_plugin.augmenters.masked_lm import model_key
from cadcon_plugin.augmenters.rewriter import RewriteJob, RewriteOutcome, Rewriter
from cadcon_plugin.augmenters.targets import draw_target, target_choices
from cadcon_plugin.checks.comparing import changed_words
from cadcon_plugin.config.types import Count, CountFromZero, Fraction
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, setting_name
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.data.labels import label_finder
from cadcon_plugin.encoder.hub_files import record_use
from cadcon_plugin.storage.files import cache_dir, digest
from cadcon_plugin.storage.memo import Memo
from cadcon_plugin.text.words import count_words

_VERSION = 1
_SEARCH_VERSION = 2
_MOST_CHANGED = 0.3
_FEWEST_TEXTS = 5
_WORDS_AT_ONCE = 1500
_CHANGES_REPORTED = 30
_SAYS_NOTHING = ("true", "false", "yes", "no")


@dataclass
class Work:
    edited: int = 0
    cached: int = 0

    def __str__(self) -> str:
        return f"The editor worked on {counted(self.edited, 'text')}, and found {self.cached:,} in the cache."


@Augmenter.register("edit")
class Editor(Rewriter):
    """Counterfactuals with no LLM: it changes the words that carry a text's label until a judge sees another.

    The `judge`, a sentence encoder, and the `filler`, a masked language model, are tuned on the training texts. What
    the `audit` finds to be a shortcut, and your own `shortcuts` less your `cues`, is never edited and never judged.
    An edit must convince the judge more than the share `strictness` of real texts do. `limit` caps the texts edited.
    A text of over `max_words` is given up: new words leave it mixed, and judges take that for a flip.

    The `second_judge`, an NLI model or "none", then reads each edit beside the labels' names, with the same
    `strictness`. There is one by default for English texts with up to eight labels, unless you name any other judge.

    `labels`, `label_names`, `targets`, `edit` and `checks` are as for "counterfactual". No text is given a label that
    means abuse, unless `targets` pairs it with the text's own, or `allow_abuse` is set.

    A word carries the label if the judge leans that way on the bare word, or wavers without it. A text that cannot be
    given the label drawn for it is tried once more, with the judge's likeliest. With a higher `max_words`, a long text
    is edited sentence by sentence, and loses sentences that cannot be turned. "a" and "an" are not mended.
    """

    makes = ("negative",)

    def __init__(
        self,
        task: str | None = None,
        targets: Mapping[str, str] = {},
        judge: str | None = None,
        filler: str | None = None,
        filler_epochs: CountFromZero = 1,
        strictness: Fraction = 0.3,
        shortcuts: Sequence[str] = (),
        cues: Sequence[str] = (),
        audit: bool = True,
        allow_abuse: bool = False,
        limit: Count | None = None,
        seed: int = 0,
        max_words: Count | None = LONGEST_WHOLE,
        second_judge: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.task = task
        self.targets = targets
        self.judge = judge
        self.filler = filler
        self.filler_epochs = filler_epochs
        self.strictness = strictness
        self.shortcuts = shortcuts
        self.cues = cues
        self.audit = audit
        self.allow_abuse = allow_abuse
        self.limit = limit
        self.seed = seed
        self.max_words = max_words
        self.second_judge = second_judge
        self.second: SecondJudge | None = None
        self._work = Work()
        self._new: set[int] = set()

    @property
    def usage(self) -> Work:
        return self._work

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        super().fit(examples, context)
        self._choices = target_choices(list(self.names), self.targets)
        self._named = {label_finder(list(self.names))(old, "targets") for old in self.targets}
        self.file_judge = FileJudge(examples, context, self.judge, self.shortcuts, self.cues, self.audit, self.seed)
        counts = Counter(example.label for example in self.file_judge.examples)
        if sum(count >= _FEWEST_TEXTS for count in counts.values()) < 2:
            found = listing(f'{count} of "{label}"' for label, count in counts.items())
            raise CadconError(
                f"The editor learns from the texts, and needs at least {_FEWEST_TEXTS} of each of two labels. "
                f"There are {found}. Add rows, or have a language model rewrite these."
            )
        self.filler_name = self.filler or (fillers.ENGLISH if self.file_judge.english else fillers.MULTILINGUAL)
        self.filler_key = digest(
            _VERSION, self.file_judge.key, model_key(self.filler_name), self.filler_epochs, self.edit
        )
        self._budget = self.checks.max_edit_distance or _MOST_CHANGED
        abuse = [self.allow_abuse, self.task, self.names, self.targets]
        self._memo = Memo("edits", [_SEARCH_VERSION, self.filler_key, self.strictness, self._budget, abuse])
        is_checked = self.checks.flip_classifier or self.checks.flip_nli
        second = self.second_judge or (NO_JUDGE if is_checked else default_second_judge(self.file_judge, self.names))
        if second.lower() != NO_JUDGE:
            device = "cpu" if context.device == "cpu" and self.checks.device == "auto" else self.checks.device
            self.second = SecondJudge(second, self.file_judge, self.names, device)
            record_use(second)
        record_use(self.file_judge.backbone)
        record_use(self.filler_name)

    @property
    def backbones(self) -> list[str | None]:
        """Every model that it loads."""
        checker = self.checks.flip_classifier or self.checks.flip_nli
        return [self.file_judge.backbone, self.filler_name, self.second.backbone if self.second else None, checker]

    def plan(self, examples: Sequence[Example]) -> list[RewriteJob]:
        return [RewriteJob(example, "", draw_target(example, self._choices[example.label])) for example in examples]

    def may_edit(self, example: Example) -> bool:
        """By its length and the names of the labels alone."""
        has_target = bool(self._allowed(example.label, abusive_by_name(self.names)))
        return self.wants(example) and has_target and not self.is_long(example)

    def is_long(self, example: Example) -> bool:
        """A pair's label lies between its sides, where one word can turn it at any length."""
        return self.max_words is not None and example.text_pair is None and count_words(example.text) > self.max_words

    def _allowed(self, label: str | None, abusive: Collection[str]) -> list[str]:
        """`targets` asks for an abusive label only on behalf of the label that it pairs with it."""
        is_asked = self.allow_abuse or label in self._named
        return [each for each in self._choices[label] if is_asked or each not in abusive]

    def prepare(self) -> None:
        """Fetch and tune the models now, unless the cache has them, so that what can fail fails here."""
        if self.second:
            self.second.prepare()
        if not self.is_tuned:
            self._search  # noqa: B018

    @property
    def is_tuned(self) -> bool:
        return (cache_dir() / "fillers" / self.filler_key / "model").exists()

    def unedited(self, jobs: Sequence[RewriteJob]) -> list[RewriteJob]:
        """Those that the cache lacks."""
        return [job for job, known in zip(jobs, self._memo.known(_items(jobs)), strict=True) if known is None]

    def rewrite(self, jobs: Sequence[RewriteJob], limit: int | None = None) -> list[RewriteOutcome]:
        outside_judge = self.checks.judge(self.names)
        # The cap falls on a fair sample, as a file may be sorted by label.
        capped = list(jobs)
        if self.limit:
            capped.sort(key=lambda job: (not self.may_edit(job.example), digest(job.example.text)))
            del capped[self.limit :]
        if new := self.unedited([job for job in capped if not self.is_long(job.example)][:limit]):
            if self.second:
                self.second.prepare()
            self._new.update(map(id, new))
            mean_words = np.mean([len(self.edited_text(job.example).split()) for job in new])
            try:
                self._memo.get(_items(new), self._edit, "editing", max(8, int(_WORDS_AT_ONCE / (mean_words + 5))))
            finally:
                # Training needs the room.
                self.__dict__.pop("_search", None)
                self.file_judge.__dict__.pop("model", None)
        allowed = set(map(id, capped))
        results = self._memo.known(_items(jobs))
        outcomes = [
            self._outcome(job, each if id(job) in allowed else None) for job, each in zip(jobs, results, strict=True)
        ]
        worked = (job for job, each in zip(jobs, outcomes, strict=True) if each.reason != "long_text" and each.attempts)
        done = [id(job) in self._new for job in worked]
        self._work.edited, self._work.cached = sum(done), len(done) - sum(done)
        self.check(outcomes, outside_judge)
        is_vouched_for = self.second is not None and self.second.apply(outcomes, self.strictness)
        kept = [outcome for outcome in outcomes if outcome.rewrite]
        if kept and outside_judge is None and not is_vouched_for and self.file_judge.standing.accuracy < WEAK:
            for outcome in kept:
                outcome.reject("weak_judge")
        reject_lopsided(outcomes)
        return outcomes

    def so_far(self, jobs: Sequence[RewriteJob]) -> list[RewriteOutcome]:
        if self.second is None:
            return super().so_far(jobs)
        self.second.may_load = False
        try:
            return super().so_far(jobs)
        finally:
            self.second.may_load = True

    def report(self) -> dict[str, Any]:
        pairs = [(each.job.example, each.rewrite) for each in self._outcomes if each.rewrite]
        changes = Counter(change.lower() for pair in pairs for change in changed_words(*pair))
        return super().report() | {"commonest_changes": dict(changes.most_common(_CHANGES_REPORTED))}

    def _outcome(self, job: RewriteJob, result: Any) -> RewriteOutcome:
        if self.is_long(job.example):
            return RewriteOutcome(job, reason="long_text", attempts=1)
        if result is None:
            return RewriteOutcome(job)
        target, changes, reason = result
        text = edited(EditRequest(job.example, target, self.edits_pair(job.example)), changes)
        return RewriteOutcome(
            RewriteJob(job.example, "", target),
            None if reason else Variant(text.text, text.text_pair, target, "negative"),
            reason,
            self.edited_text(text) if changes else "",
            attempts=1,
            flipped=reason != "wrong_label" if reason in (None, "wrong_label", "cue_left") else None,
        )

    @cached_property
    def _search(self) -> Search:
        judge = self.file_judge
        lexicon = Lexicon(judge)
        self._abusive = self._abusive_labels(lexicon)
        filler = tuned_filler(self.filler_name, self.filler_key, self.filler_epochs, lexicon, self.edit != "text")
        return Search(lexicon, filler, self.strictness, self._budget)

    def _abusive_labels(self, lexicon: Lexicon) -> set[str]:
        if self.allow_abuse:
            return set()
        labels = abusive_by_name(self.names)
        unnamed = all(name.lower() in _SAYS_NOTHING or not any(map(str.isalpha, name)) for name in self.names.values())
        if len(self.names) - len(labels) > 1 and (labels or unnamed or len(self.names) == 2):
            rest = [example for example in self.file_judge.examples if example.label not in labels]
            labels += abusive_by_texts(rest, None if labels else self.task, lexicon.encoder)
        if barred := {
            each for old in self.names for each in self._choices[old] if each not in self._allowed(old, labels)
        }:
            messages.note(
                f"Texts labelled {listing(sorted(barred))} seem to be abusive, so the editor writes none. "
                f"To have them written, set {setting_name('allow_abuse')}."
            )
        return set(labels)

    def _edit(self, items: list[Any]) -> list[Any]:
        """A text that cannot be given the label drawn for it is tried with the one that the judge finds likeliest."""
        search, labels = self._search, self.file_judge.labels
        examples = [Example(text, text_pair=pair, label=label) for text, pair, label in items]
        choices = [[each for each in self._choices[example.label] if each in labels] for example in examples]
        allowed = [[each for each in self._allowed(one.label, self._abusive) if each in labels] for one in examples]
        results = [
            (self.plan([example])[0].target, *Edit([], "abusive_target" if own else "misjudged"))
            for example, own in zip(examples, choices, strict=True)
        ]

        def attempt(targets: dict[int, str]) -> None:
            requests = [
                EditRequest(examples[at], target, self.edits_pair(examples[at])) for at, target in targets.items()
            ]
            for (at, target), edit in zip(targets.items(), search.edit(requests), strict=True):
                results[at] = (target, *edit)
                allowed[at].remove(target)

        attempt({at: draw_target(examples[at], own) for at, own in enumerate(allowed) if own})
        again = [at for at, own in enumerate(allowed) if own and results[at][2]]
        scores = self.file_judge.scores([examples[at] for at in again])
        attempt(
            {
                at: max(allowed[at], key=dict(zip(labels, row, strict=True)).__getitem__)
                for at, row in zip(again, scores, strict=True)
            }
        )
        return results


def _items(jobs: Sequence[RewriteJob]) -> list[Any]:
    return [[job.example.text, job.example.text_pair, job.example.label] for job in jobs]
