"""Which target texts to ask about."""

from collections.abc import Collection, Mapping

from cadcon_plugin.answers.history import DOUBT, RANDOM, History
from cadcon_plugin.answers.log import AnswerLog
from cadcon_plugin.answers.views import keep_views
from cadcon_plugin.storage.files import seed_from

RANDOM_ONE_IN = 3
"""After a batch's first texts, so that the sample that scores still grows."""


def ask(log: AnswerLog, count: int, doubt: Mapping[str, float] | None = None) -> int:
    """Add questions until `count` are open, and write the sheet. Gives the number of open questions.

    `doubt` says for each text's key how unsure the model is. Without it, only the first `count` texts of the batch's
    random order are asked about, which leaves room for the questions that a model will have.
    """
    if log.read().batch is None:
        return len(log.history.open_questions())
    with log.writing() as history:
        assert history.batch is not None
        if history.first_random != count:
            log.add({"kind": "ask", "count": count})
        asked = history.questions[history.batch.id]
        for _ in range(count - len(history.open_questions())):
            choice = next_question(history, doubt, asked)
            if choice is None:
                break
            key, drawn = choice
            log.add(history.question_event(history.batch.texts[key], drawn))
    keep_views(log)
    return len(log.read().open_questions())


def next_question(
    history: History, doubt: Mapping[str, float] | None, taken: Collection[str]
) -> tuple[str, str] | None:
    """The key of a text that has no reply and is not `taken`, and how it was drawn. None if there is none to ask."""
    place, by_lot = _next_by_lot(history, taken)
    if by_lot is None or (doubt is None and place >= history.first_random):
        return None
    if doubt and history.batch and is_turn_of_doubt(history, taken):
        # Of equal doubts the first wins, so the order of `doubt` must not matter.
        by_doubt = sorted(filter(doubt.__contains__, history.batch.ranks), key=doubt.__getitem__, reverse=True)
        key = next((key for key in by_doubt if _is_free(history, key, taken)), by_lot)
        if key != by_lot:
            return key, DOUBT
    return by_lot, RANDOM


def is_turn_of_doubt(history: History, taken: Collection[str]) -> bool:
    """Whether `next_question` will go by doubt, if it is given any."""
    assert history.batch is not None
    lot = seed_from(history.batch.seed, "mix", len(taken), len(history.replies))
    return lot % RANDOM_ONE_IN != 0 and _next_by_lot(history, taken)[0] >= history.first_random


def _next_by_lot(history: History, taken: Collection[str]) -> tuple[int, str | None]:
    """The first free text of the batch's order, after how many others."""
    assert history.batch is not None
    keys = (key for key in history.batch.ranks if key not in history.in_training)
    return next(((place, key) for place, key in enumerate(keys) if _is_free(history, key, taken)), (0, None))


def _is_free(history: History, key: str, taken: Collection[str]) -> bool:
    return key not in taken and key not in history.in_training and not history.has_reply(key, history.batch_id)
