"""What a blend learns from, as a view of the log: some of the batch's texts, and the answers."""

from collections import Counter
from dataclasses import replace

from cadcon_plugin.answers.history import History
from cadcon_plugin.blending.lessons import Lessons
from cadcon_plugin.data.example import Example

LEARNT_TEXTS, _AUDITED_TEXTS = 2000, 10_000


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
