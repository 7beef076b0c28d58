"""How the texts that a model will meet differ from those of training."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.target_terms import find_new_terms
from cadcon_plugin.console.errors import shorten
from cadcon_plugin.data.example import Example

_FEWEST_COMPARED, _COMPARED_TEXTS, _NEIGHBOURS = 20, 300, 5
_EXAMPLES, _NEW_TERMS = 3, 12


def describe_shift(texts: Sequence[Example], train: Sequence[Example], hints: Hints) -> dict[str, Any]:
    """For harden.json. Both kinds of text come in a random order."""
    size = min(_COMPARED_TEXTS, len(texts), len(train))
    embed = hints.embed() if size >= _FEWEST_COMPARED else None
    return {
        "new_terms": [each._asdict() for each in find_new_terms(train, texts, _NEW_TERMS)],
        "unfamiliar": embed and find_unfamiliar(texts[:size], train[:size], embed),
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
