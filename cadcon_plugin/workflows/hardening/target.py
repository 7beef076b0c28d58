"""The texts that the model will meet: which of them are learnt from, and how they differ from training's."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cadcon_plugin.answers.batch import in_random_order
from cadcon_plugin.answers.history import History
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.target_terms import find_new_terms
from cadcon_plugin.blending.lessons import Lessons
from cadcon_plugin.console.errors import shorten
from cadcon_plugin.data.example import Example

LEARNT_TEXTS, _AUDITED_TEXTS = 2000, 10_000
_FEWEST_COMPARED, _COMPARED_TEXTS, _NEIGHBOURS = 20, 300, 5
_EXAMPLES, _NEW_TERMS = 3, 12


def lessons_of(history: History) -> Lessons:
    return Lessons(drawn_texts(history, LEARNT_TEXTS), history.answers(), history.model_answers())


def drawn_texts(history: History, most: int = _AUDITED_TEXTS) -> list[Example]:
    """The beginning of the batch's random order, with no label. A text's `weight` is how often it was drawn.

    They are the same in every round, and so the answers can judge whatever is learnt from them.
    """
    if history.batch is None:
        return []
    rows = Counter[str]()
    for key in history.batch.order:
        if key not in rows and len(rows) == most:
            break
        rows[key] += 1
    return [replace(history.batch.texts[key], weight=count) for key, count in rows.items()]


def describe_shift(texts: Sequence[Example], train: Sequence[Example], hints: Hints) -> dict[str, Any]:
    """For harden.json."""
    size = min(_COMPARED_TEXTS, len(texts), len(train))
    embed = hints.embed() if size >= _FEWEST_COMPARED else None
    return {
        "new_terms": [each._asdict() for each in find_new_terms(train, texts, _NEW_TERMS)],
        "unfamiliar": embed and find_unfamiliar(texts[:size], in_random_order(train, -1)[:size], embed),
    }


def find_unfamiliar(
    texts: Sequence[Example], training: Sequence[Example], embed: Callable[[Sequence[str]], np.ndarray]
) -> dict[str, Any]:
    """The texts whose nearest few, among as many training texts as target texts, are all target texts.

    Distance alone would miss a new subject beside training texts that are each far from all others.
    """
    vectors = embed([f"{each.text} {each.text_pair or ''}".strip() for each in (*texts, *training)])
    cosines = vectors[: len(texts)] @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    rows = np.flatnonzero((np.argsort(-cosines)[:, :_NEIGHBOURS] < len(texts)).all(1))
    examples = [shorten(texts[row].text, 300) for row in rows[:_EXAMPLES]]
    return {"share": len(rows) / len(texts), "usual": 0.5**_NEIGHBOURS, "n": len(texts), "examples": examples}
