"""The rows whose labels are likeliest to be wrong, by a model that did not see them. Nothing is relabelled."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cadcon_plugin.audit.corpus import sample_by_words
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.meaning import Embed
from cadcon_plugin.console.errors import shorten
from cadcon_plugin.data.example import Example, Variant, gold_of
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import count_originals, has_few_rows, has_tags
from cadcon_plugin.data.splits import inseparable
from cadcon_plugin.data.targets import Answer
from cadcon_plugin.storage.files import digest
from cadcon_plugin.tables.table import Row, Table
from cadcon_plugin.tables.writing import write_table
from cadcon_plugin.text.language import is_english

_FOLDS = 10
# Without the weights, every row of a small label would seem wrong.
_FOR_LABELS = {"C": 0.7, "class_weight": "balanced"}
# With them, a rare tag would seem to be missing from many rows.
_FOR_TAGS = {"C": 10}
# Of a slip in a row's tags. They scale the score, and change no rank.
_PRIOR_ODDS = 0.1
_CHECKED_ROWS, _CHECKED_WORDS, _LABEL_ERRORS, _LIKELY = 2000, 40_000, 5, 0.8


class LabelError(NamedTuple):
    example: Example
    suggested: Answer
    """The likeliest label or tags, which far down the list are the example's own."""
    score: float
    """The probability that was given to the other labels. Of tags, the chance that one is wrong or missing."""


def rank_label_errors(examples: Sequence[Example], vectors: np.ndarray) -> list[LabelError]:
    """Every example, the likeliest error first. `vectors` has a row for each, from a frozen encoder."""
    labels = Labels(sorted(count_originals(examples)), has_tags(examples))
    return rank_by_probabilities(examples, out_of_fold(examples, vectors, labels), labels)


def rank_by_probabilities(
    examples: Sequence[Example], probabilities: np.ndarray, labels: Sequence[str]
) -> list[LabelError]:
    """The same from (examples, labels) probabilities. Each row must be of a model that was not trained on it."""
    labels = Labels.of(labels)
    probabilities = np.asarray(probabilities)
    gold = labels.marks(example.target for example in examples)
    scores = _chances_of_wrong_tags(labels, gold, probabilities) if labels.multi_label else 1 - probabilities[gold]
    suggested = labels.answers(labels.decide(probabilities))
    return sorted(map(LabelError, examples, suggested, scores.tolist()), key=lambda error: -error.score)


def _chances_of_wrong_tags(tags: Labels, gold: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """A tag that a row has is judged against how common it is, or every row of a rare tag would seem wrong."""
    logits = tags.logits(probabilities)
    usual = tags.logits((gold.sum(0) + 0.5) / (len(gold) + 1))
    against = np.where(gold, usual - logits, logits)
    odds = _PRIOR_ODDS * np.exp(against).sum(1)
    return np.asarray(odds / (1 + odds))


def out_of_fold(examples: Sequence[Example], vectors: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """(examples, labels), by logistic regression. A row keeps its label if no other fold has that label."""
    labels = Labels.of(labels)
    gold = labels.marks(example.target for example in examples)
    features = np.array(vectors, dtype=np.float32)
    features -= features.mean(0)
    # Encoders differ in how far apart they put texts, and one penalty must suit all.
    features /= np.sqrt(features.var(0).sum()) + 1e-9
    folds = _folds(examples, np.unique(gold, axis=0, return_inverse=True)[1] if labels.multi_label else gold.argmax(1))
    if labels.multi_label:
        by_tag = [_held_out(features, has.astype(int), 2, folds, _FOR_TAGS)[:, 1] for has in gold.T]
        return np.column_stack(by_tag)
    return _held_out(features, gold.argmax(1), len(labels), folds, _FOR_LABELS)


def _held_out(
    features: np.ndarray, targets: np.ndarray, classes: int, folds: np.ndarray, settings: Mapping[str, Any]
) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    probabilities = np.eye(classes)[targets]
    regression = LogisticRegression(**settings, tol=1e-3, max_iter=300)
    for fold in np.unique(folds):
        seen = folds != fold
        counts = np.bincount(targets[seen], minlength=classes)
        if (counts > 0).sum() < 2 or not (judged := ~seen & (counts[targets] > 0)).any():
            continue
        regression.fit(features[seen], targets[seen])
        probabilities[judged] = 0
        probabilities[np.ix_(judged, regression.classes_)] = regression.predict_proba(features[judged])
    return probabilities


def _folds(examples: Sequence[Example], targets: np.ndarray) -> np.ndarray:
    """Each label is spread evenly. Copies in any case and spacing share a fold, as do rewrites and groups."""

    def plain(text: str | None) -> str:
        return " ".join((text or "").casefold().split())

    alike = [
        Example(
            plain(example.text),
            text_pair=plain(example.text_pair),
            group=example.group,
            variants=tuple(Variant(plain(each.text), plain(each.text_pair)) for each in example.variants),
        )
        for example in examples
    ]
    units = sorted(inseparable(alike), key=lambda unit: (targets[unit[0]], digest(alike[unit[0]].text)))
    folds = np.zeros(len(examples), dtype=int)
    for number, unit in enumerate(units):
        folds[unit] = number % _FOLDS
    return folds


def sentence_vectors(examples: Sequence[Example], embed: Embed) -> np.ndarray:
    """Of a pair, both texts' and how they differ."""
    first = embed([example.text for example in examples])
    if not any(example.text_pair for example in examples):
        return first
    second = embed([example.text_pair or "" for example in examples])
    return np.hstack([first, second, abs(first - second)])


def write_label_errors(path: Path, errors: Sequence[LabelError]) -> None:
    has_pairs = any(error.example.text_pair for error in errors)
    as_tags = any(isinstance(error.suggested, list) for error in errors)
    shown = ["id", "text", *["text_pair"] * has_pairs]
    cells = (
        {name: getattr(example, name) for name in shown}
        | {"label": gold_of(example, as_tags), "suggested": suggested, "score": round(score, 4)}
        for example, suggested, score in errors
    )
    table = Table(str(path), [*shown, "label", "suggested", "score"], (Row(*each) for each in enumerate(cells, 2)))
    # Excel needs the mark to show other letters than English ones.
    is_marked = path.suffix.lower() in (".csv", ".tsv") and not is_english(error.example.text for error in errors)
    write_table(path, table, byte_order_mark=is_marked)


def likely_label_errors(examples: Sequence[Example], hints: Hints) -> list[dict[str, Any]]:
    """The first few of a sample, by the audit's vectors. Pairs are left out, since those vectors judge them badly."""
    sample = sample_by_words(examples, _CHECKED_ROWS, _CHECKED_WORDS)
    if has_tags(sample) or has_few_rows(sample) or any(each.text_pair for each in sample):
        return []
    if not (embed := hints.embed()):
        return []
    return [
        {"id": example.id, "text": shorten(example.text, 420), "label": example.label, "suggested": suggested}
        for example, suggested, score in rank_label_errors(sample, sentence_vectors(sample, embed))[:_LABEL_ERRORS]
        if score > _LIKELY and suggested != example.label
    ]
