"""From a model's scores for each word to at most one contiguous span of each name."""

import math
from collections.abc import Sequence
from heapq import nlargest

import numpy as np
from numpy.typing import NDArray

from cadcon_plugin.models.spans.alignment import WordRange, overlap

Scores = NDArray[np.float64]
Answer = tuple[WordRange | None, ...]
"""A span, or none, for each name."""

_BOUNDARIES = 8
_BEAM = 32


def likely_answers(
    starts: Scores, ends: Scores, optional: Sequence[bool], overlap_rate: float
) -> list[tuple[float, Answer]]:
    """The best answers with their scores, best first. Scores are (1 + words, names), and row 0 stands for no span.

    The pointers of two names know nothing of each other, so each overlap costs the log of its rate in training.
    """
    beam: list[tuple[float, Answer]] = [(0.0, ())]
    cost = math.log(overlap_rate)
    for name, may_be_absent in enumerate(optional):
        candidates = _likely_spans(starts[:, name], ends[:, name], may_be_absent)
        longer = (
            (total + score + cost * sum(overlap(span, other) for other in answer), (*answer, span))
            for total, answer in beam
            for score, span in candidates
        )
        beam = nlargest(_BEAM, longer, key=lambda item: item[0])
    return beam


def _likely_spans(starts: Scores, ends: Scores, may_be_absent: bool) -> list[tuple[float, WordRange | None]]:
    found: dict[WordRange | None, float] = {None: starts[0] + ends[0]} if may_be_absent else {}
    starts, ends = starts[1:], ends[1:]
    # Each end is ranked with its best start, so the best span of all is always among these.
    for last in np.argsort(-(np.maximum.accumulate(starts) + ends), kind="stable")[:_BOUNDARIES].tolist():
        for first in np.argsort(-starts[: last + 1], kind="stable")[:_BOUNDARIES].tolist():
            found[first, last] = starts[first] + ends[last]
    return nlargest(_BEAM, ((float(score), span) for span, score in found.items()), key=lambda item: item[0])


def consensus(answers: Sequence[tuple[float, Answer]]) -> Answer:
    """The answer with the highest expected word F1 + exact match, were the truth drawn from `answers`."""
    scores = np.array([score for score, _ in answers])
    chances = np.exp(scores - scores.max())
    bounds = np.array([[span or (0, -1) for span in answer] for _, answer in answers])
    firsts, stops = bounds[..., 0], bounds[..., 1] + 1
    shared = (np.minimum(stops[:, None], stops) - np.maximum(firsts[:, None], firsts)).clip(0).sum(-1)
    lengths = (stops - firsts).sum(-1)
    f1 = 2 * shared / np.maximum(lengths[:, None] + lengths, 1)
    np.fill_diagonal(f1, 1)
    return answers[int((f1 @ chances + chances).argmax())][1]


def contiguous_answer(logits: Scores, optional: Sequence[bool]) -> Answer:
    """From tag logits, (words, 1 + names) with column 0 for outside, to spans that do not overlap.

    A name's span is the run of words with the highest sum of log-odds for it. Names that must be present choose
    first, and then the surest; each takes its words from the rest.
    """
    odds = {
        name: logits[:, name + 1] - np.logaddexp.reduce(np.delete(logits, name + 1, axis=1), axis=1)
        for name in range(len(optional))
    }
    answer: list[WordRange | None] = [None] * len(optional)
    while odds:
        runs = {name: _best_run(own) for name, own in odds.items()}
        name = max(runs, key=lambda name: (not optional[name], runs[name][0]))
        del odds[name]
        gain, (first, last) = runs[name]
        if gain > (0 if optional[name] else -math.inf):
            answer[name] = first, last
            for own in odds.values():
                own[first : last + 1] = -math.inf
    return tuple(answer)


def _best_run(values: Scores) -> tuple[float, WordRange]:
    best, total, first = (-math.inf, (0, 0)), 0.0, 0
    for last, value in enumerate(values.tolist()):
        if total <= 0:
            total, first = 0.0, last
        total += value
        if total > best[0]:
            best = total, (first, last)
    return best
