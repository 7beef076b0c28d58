"""Which target texts to ask about."""

from collections.abc import Collection, Iterator, Mapping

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
    batch = history.batch
    assert batch is not None

    def is_free(key: str) -> bool:
        return key not in taken and key not in history.in_training and not history.has_reply(key, batch.id)

    def in_order() -> Iterator[tuple[int, str]]:
        return enumerate(key for key in batch.ranks if key not in history.in_training)

    first = next(((place, key) for place, key in in_order() if is_free(key)), None)
    if first is None:
        return None
    place, by_lot = first
    if place < history.first_random:
        return by_lot, RANDOM
    if doubt is None:
        return None
    if seed_from(batch.seed, "mix", len(taken), len(history.replies)) % RANDOM_ONE_IN:
        # Of equal doubts the first wins, so the order of `doubt` must not matter.
        by_doubt = sorted(filter(doubt.__contains__, batch.ranks), key=doubt.__getitem__, reverse=True)
        if (key := next(filter(is_free, by_doubt), by_lot)) != by_lot:
            return key, DOUBT
    return by_lot, RANDOM
