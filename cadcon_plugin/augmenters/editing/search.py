"""The search for a small, fluent edit that the judge accepts. Every step takes many texts at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cadcon_plugin.augmenters.editing.abuse import is_off_limits
from cadcon_plugin.augmenters.editing.filler import Filler, Gap, Proposals
from cadcon_plugin.augmenters.editing.judge import margins
from cadcon_plugin.augmenters.editing.lexicon import Lexicon
from cadcon_plugin.augmenters.editing.passages import Passage, find_passages, with_changes
from cadcon_plugin.data.example import Example
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.terms import word_key
from cadcon_plugin.text.words import find_words

# Leanings, margins and gains are in the judge's unit: the margin of a typical text.
_SUSPECTS = 6
_OCCLUSION = 0.75
_WORTH_TRYING, _CARRIES, _GRAMMAR_GAIN = 0.3, 0.6, 0.4
_WEAKEST = 0.8
_OPPOSED = 0.25
_NEUTRAL = 0.15
_GAIN = 0.1
_STUBBORN = -0.4
_TRIED = 4
# Log-probabilities.
_FLUENT, _FLUENT_FOR_GRAMMAR, _FLUENT_GRAMMAR = -8.5, -6.0, -4.0
_ALIKE = 0.15
_LIKENESS, _MOST_LIKENESS = 14.0, 0.4
_LEANING, _MOST_LEANING = 4.0, 0.9
_JUDGED = 3.0


class EditRequest(NamedTuple):
    example: Example
    target: str
    edits_pair: bool


class Edit(NamedTuple):
    """`changes` are (start, end, replacement) in the edited side. With a `reason`, they were not enough."""

    changes: list[tuple[int, int, str]]
    reason: str | None


@dataclass(eq=False)
class _Draft:
    passage: Passage
    source: int
    target: int
    goal: float
    margin: float = 0
    queue: list[int] = field(default_factory=list)
    """The words still to try, the most telling first."""
    carriers: set[int] = field(default_factory=set)
    """The words that say the old label so plainly that none may stay."""
    fills: dict[int, str] = field(default_factory=dict)
    budget: int = 0
    is_dropped: bool = False

    @property
    def size(self) -> int:
        return len(find_words(self.passage.text))

    @property
    def changes(self) -> list[tuple[int, int, str]]:
        own = [(0, len(self.passage.text), "")] if self.is_dropped else self.passage.changes(self.fills)
        return [(self.passage.start + start, self.passage.start + end, new) for start, end, new in own]

    @property
    def waiting(self) -> list[int]:
        return [number for number in self.queue[1:] if number in self.carriers]

    @property
    def is_open(self) -> bool:
        unfinished = self.margin < self.goal or bool(self.carriers.intersection(self.queue))
        return unfinished and bool(self.queue) and len(self.fills) < self.budget


class Search:
    def __init__(self, lexicon: Lexicon, filler: Filler, strictness: float, max_changed: float) -> None:
        self.lexicon = lexicon
        self.judge = lexicon.judge
        self.filler = filler
        self.max_changed = max_changed
        # Where a label means that something is absent, as "not spam" does, it is enough that the judge agrees.
        heads = np.maximum(0, margins(np.tile(lexicon.neutral, (len(lexicon.neutral), 1)), range(len(lexicon.neutral))))
        self.bars = [
            max(0.0, self.judge.bar(label, strictness) / self.judge.unit - head)
            for label, head in zip(self.judge.labels, heads.tolist(), strict=True)
        ]

    def edit(self, requests: Sequence[EditRequest]) -> list[Edit]:
        by_text = [self._drafts(request) for request in requests]
        drafts = [draft for own in by_text for draft in own]
        for draft, margin in zip(drafts, self._margins([(each, {}, []) for each in drafts]), strict=True):
            draft.margin = margin
        targets = [self.judge.labels.index(request.target) for request in requests]
        long = [at for at, own in enumerate(by_text) if len(own) != 1]
        wholes = iter(self._leads([requests[at].example for at in long], [targets[at] for at in long]))
        unjudged = [(own[0].margin if len(own) == 1 else next(wholes)) > 0 for own in by_text]
        judged = [own for own, is_unjudged in zip(by_text, unjudged, strict=True) if not is_unjudged]
        drafts = [draft for own in judged for draft in own if draft.margin < 0 and math.isfinite(draft.goal)]
        self._find_sites(drafts)
        for draft in (own[0] for own in judged if len(own) == 1 and own[0] in drafts and not own[0].queue):
            self._take_markers(draft)
        while drafts := [draft for draft in drafts if draft.is_open]:
            self._fill_next(drafts)
        self._drop_stubborn([own for own in judged if len(own) > 1])
        return self._concluded(requests, targets, by_text, unjudged)

    def _drafts(self, request: EditRequest) -> list[_Draft]:
        source, target = (self.judge.labels.index(label or "") for label in (request.example.label, request.target))
        passages = find_passages(request.example, request.edits_pair, self.judge.guard)
        goal = self.bars[target] if len(passages) == 1 else min(self.bars[target], 0)
        return [_Draft(passage, source, target, goal) for passage in passages]

    def _margins(self, versions: Sequence[tuple[_Draft, dict[int, str], list[int]]]) -> list[float]:
        """For the target label, of each draft with some more fills, and less some words."""
        texts = [draft.passage.written(draft.fills | fills, without) for draft, fills, without in versions]
        return self._leads(texts, [draft.target for draft, _, _ in versions])

    def _leads(self, texts: Sequence[Example], targets: Sequence[int]) -> list[float]:
        return list((margins(self.judge.scores(texts), targets) / self.judge.unit).tolist())

    def _toward(self, draft: _Draft, words: Sequence[str]) -> np.ndarray:
        """How much more each word says the target than the old label. A pair's label lies in no word alone."""
        if draft.passage.opening:
            return np.zeros(len(words))
        leanings = self.lexicon.leanings(words)
        return np.asarray(leanings[:, draft.target] - leanings[:, draft.source])

    def _find_sites(self, drafts: Sequence[_Draft]) -> None:
        """A word carries the label if it leans that way alone, or if the judge wavers without it."""
        self.lexicon.leanings([word.text for draft in drafts for word in draft.passage.words])
        suspects = []
        for draft in drafts:
            toward = self._toward(draft, [word.text for word in draft.passage.words])
            count = len(toward) if draft.passage.opening else _SUSPECTS
            chosen = np.argsort(-np.abs(toward), kind="stable")[:count].tolist()
            suspects += [
                (draft, at, toward[at]) for at in chosen if draft.passage.opening or abs(toward[at]) > _NEUTRAL
            ]
        worths: dict[_Draft, dict[int, float]] = {draft: {} for draft in drafts}
        without = self._margins([(draft, {}, [at]) for draft, at, _ in suspects])
        for (draft, at, toward), margin in zip(suspects, without, strict=True):
            gain, plain = margin - draft.margin, _CARRIES * max(_WEAKEST, self.lexicon.strengths[draft.source])
            if not is_grammar(word_key(draft.passage.words[at].text)):
                worths[draft][at] = max(0, -toward) + _OCCLUSION * gain
                if min(-toward, worths[draft][at]) > plain:
                    draft.carriers.add(at)
            elif gain > _GRAMMAR_GAIN or -toward > plain:
                worths[draft][at] = max(0, -toward) / 2 + _OCCLUSION * gain
        for draft, worth in worths.items():
            draft.queue = sorted((at for at in worth if worth[at] > _WORTH_TRYING), key=lambda at: -worth[at])
            draft.budget = max(1, int(self.max_changed * draft.size))

    def _take_markers(self, draft: _Draft) -> None:
        """A judge may learn one label as the lack of the other's words. It then leans on none of that label's own."""
        markers = () if draft.passage.opening else self.lexicon.markers[draft.source]
        draft.queue = [at for at, word in enumerate(draft.passage.words) if word.text.lower() in markers]
        draft.carriers = set(draft.queue)

    def _fill_next(self, drafts: Sequence[_Draft]) -> None:
        """The carriers that wait are hidden from the judge, as they would outvote any fill."""
        gaps = [Gap(self.judge.labels[each.target], *each.passage.around(each.fills, each.queue[0])) for each in drafts]
        proposals = self.filler.propose(gaps)
        fluent = [self._fluent(gap.old, proposals[index]) for index, gap in enumerate(gaps)]
        self.lexicon.leanings([word for own in fluent for word in own])
        options = [self._shortlist(draft, own) for draft, own in zip(drafts, fluent, strict=True)]
        tries = [(draft, word) for draft, own in zip(drafts, options, strict=True) for word in own]
        judged = iter(self._margins([(draft, {draft.queue[0]: word}, draft.waiting) for draft, word in tries]))
        for draft, own in zip(drafts, options, strict=True):
            reached = {word: next(judged) for word in own}
            site = draft.queue.pop(0)
            enough = max(draft.goal, self.bars[draft.target])
            best = max(own, key=lambda word: own[word] + _JUDGED * min(reached[word], enough), default=None)
            if best is not None and (site in draft.carriers or reached[best] > draft.margin + _GAIN):
                draft.fills[site], draft.margin = best, reached[best]

    def _fluent(self, old: str, proposals: Proposals) -> dict[str, float]:
        """The words that could stand there, by how well they fit and how like the old word they are."""
        old = word_key(old)
        was_grammar = is_grammar(old) or old.endswith("n't")
        scores = {}
        for word, fluency, likeness in zip(*proposals, strict=True):
            if is_grammar(word):
                fits = fluency > _FLUENT_GRAMMAR and (was_grammar or likeness > _ALIKE)
            else:
                fits = fluency > (_FLUENT_FOR_GRAMMAR if was_grammar else _FLUENT) and f"{word}'t" != old
            if fits and word != old and self.lexicon.is_word(word) and not is_off_limits(word):
                scores[word] = fluency + _LIKENESS * min(likeness, _MOST_LIKENESS)
        return scores

    def _shortlist(self, draft: _Draft, fluent: dict[str, float]) -> dict[str, float]:
        site, words = draft.queue[0], draft.passage.words
        nearby = {draft.fills.get(at, words[at].text).lower() for at in range(len(words)) if abs(at - site) <= 2}
        used = nearby | set(draft.fills.values())
        allowed = [word for word in fluent if word not in used and self.judge.guard.hide(word) == word]
        scores = {
            word: fluent[word] + _LEANING * min(toward, _MOST_LEANING)
            for word, toward in zip(allowed, self._toward(draft, allowed), strict=True)
            if toward > -_OPPOSED
        }
        count = _TRIED * (3 if draft.passage.opening else 1)
        return {word: scores[word] for word in sorted(scores, key=lambda word: -scores[word])[:count]}

    def _drop_stubborn(self, texts: Sequence[Sequence[_Draft]]) -> None:
        """A long text loses the sentences that no new word could turn, as far as its budget goes."""
        filled = [draft for own in texts for draft in own if draft.fills]
        for draft, margin in zip(filled, self._margins([(each, {}, []) for each in filled]), strict=True):
            draft.margin = margin
        for own in texts:
            room = self.max_changed * sum(draft.size for draft in own) - sum(len(draft.fills) for draft in own)
            for draft in sorted(own, key=lambda draft: draft.margin):
                text, cost = draft.passage.text, draft.size - len(draft.fills)
                if draft.margin < _STUBBORN and cost <= room and self.judge.guard.hide(text) == text:
                    draft.is_dropped, room = True, room - cost

    def _concluded(
        self, requests: Sequence[EditRequest], targets: list[int], by_text: list[list[_Draft]], unjudged: list[bool]
    ) -> list[Edit]:
        changes = [sorted(change for draft in own for change in draft.changes) for own in by_text]
        texts = [edited(request, own) for request, own in zip(requests, changes, strict=True)]
        reached = self._leads(texts, targets)
        edits = []
        for own, made, target, margin, is_unjudged in zip(by_text, changes, targets, reached, unjudged, strict=True):
            reason: str | None
            if is_unjudged or math.isinf(self.bars[target]):
                reason = "misjudged"
            elif not made:
                reason = "no_edit"
            elif margin < self.bars[target]:
                reason = "wrong_label"
            else:
                reason = "cue_left" if _has_cue_left(own) else None
            edits.append(Edit(made, reason))
        return edits


def _has_cue_left(drafts: Sequence[_Draft]) -> bool:
    """A long text may keep a little of its old label, as real ones do."""
    if len(drafts) == 1:
        return bool(drafts[0].carriers - drafts[0].fills.keys())
    kept = [draft for draft in drafts if not draft.is_dropped]
    carriers = sum(len(draft.carriers - draft.fills.keys()) for draft in kept)
    sentences = sum(draft.margin < _STUBBORN for draft in kept)
    return carriers > sum(len(draft.carriers) for draft in drafts) // 4 or sentences > len(kept) // 8


def edited(request: EditRequest, changes: Sequence[tuple[int, int, str]]) -> Example:
    example = request.example
    if request.edits_pair:
        return Example(example.text, text_pair=with_changes(example.text_pair or "", changes))
    return Example(with_changes(example.text, changes), text_pair=example.text_pair)
