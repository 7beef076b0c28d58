"""One person's labelling. The terminal and the page only show what this gives them."""

import shlex
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cadcon_plugin.answers.asking import is_turn_of_doubt, next_question
from cadcon_plugin.answers.history import RANDOM, History
from cadcon_plugin.answers.log import AnswerLog
from cadcon_plugin.answers.scheme import SKIPPED, Answer, Scheme
from cadcon_plugin.answers.views import update_views
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example

Doubt = Callable[[History], Mapping[str, float]]
SECOND_OPINION_ONE_IN = 10
_HELD_FOR = timedelta(minutes=10)


def open_log(folder: Path) -> AnswerLog:
    """The log of a folder that has texts to label, with what was typed in its sheet."""
    log = AnswerLog(folder)
    history = log.read()
    if not (history.batch or history.open_questions() or history.replies):
        raise CadconError(
            f"{folder} has no texts to label. Run: cadcon harden FILE -s {shlex.quote(str(folder))} --target NEW_TEXTS"
        )
    update_views(log)
    return log


class LabellingSession:
    """Gives `who` one text after another, and stores each answer before it returns.

    Without `doubt`, it goes through the questions that harden asked. With it, it draws its own for as long as the
    batch has texts. `via` is the log's name for the terminal or the page.
    """

    def __init__(self, log: AnswerLog, who: str, via: str, doubt: Doubt | None = None) -> None:
        self.log = log
        self.who = " ".join(who.split())
        self._via = via
        self._doubt = doubt
        self._began = log.read().events
        self._earlier: list[tuple[Example, Answer | None]] = []
        """For undo: each text that was answered, with what this person had said of it before."""
        self._undone: Example | None = None

    @property
    def scheme(self) -> Scheme:
        return self.log.history.scheme

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def next_text(self) -> Example | None:
        """The text to answer now, which nobody else is given for a while. None when there is no more."""
        with self.log.writing() as history:
            text = self._undone or self._held(history) or self._second_opinion(history) or self._draw(history)
            self._hold(text)
        return text

    def waiting(self) -> list[str]:
        """The keys of harden's questions that are left for this person. Those skipped in earlier sessions come last."""
        history = self.log.history
        closed = self._held_by_others(history) | history.in_training
        keys = [key for key in history.questions[history.batch_id] if key not in closed and not history.votes(key)]
        skipped = [key for key in keys if history.has_reply(key, history.batch_id)]
        earlier = [key for key in skipped if all(each.number <= self._began for each in history.replies[key].values())]
        return [key for key in keys if key not in skipped] + earlier

    def answer(self, text: Example, labels: Collection[str]) -> Answer:
        """Give or correct this person's answer. No labels say that none fits."""
        return self._give(text, lambda scheme: _checked(scheme, labels))

    def skip(self, text: Example) -> None:
        self._give(text, lambda _: SKIPPED)

    def settle(self, text: Example, labels: Collection[str]) -> None:
        """Give an answer that takes the place of everybody's."""
        with self.log.writing() as history:
            answer = _checked(history.scheme, labels)
            self.log.add(history.answer_event(text, answer, self.who, self._via, overrules=True))
        self._earlier = [each for each in self._earlier if text_key(each[0]) != text_key(text)]

    def undo(self) -> None:
        """Take back the last answer or skip of this session. Its text is then the next one, unless it was corrected."""
        if self._earlier:
            text, before = self._earlier[-1]
            with self.log.writing() as history:
                self.log.add(history.answer_event(text, before, self.who, self._via))
            self._earlier.pop()
            self._undone = text if before in (None, SKIPPED) else self._undone

    def add_label(self, name: str, description: str = "") -> None:
        with self.log.writing() as history:
            self.log.set_scheme(history.scheme.with_label(name, description))

    def rename(self, old: str, new: str) -> None:
        with self.log.writing() as history:
            self.log.set_scheme(history.scheme.with_rename(old, new))

    def own_answers(self) -> list[tuple[Example, Answer]]:
        """This person's that stand, with the skips, newest first."""
        history = self.log.read()
        own = [(replies[self.who], key) for key, replies in history.replies.items() if self.who in replies]
        own.sort(key=lambda pair: -pair[0].number)
        return [(history.texts[key], history.scheme.updated(reply.answer)) for reply, key in own]

    def close(self) -> None:
        """Let others have the text at hand."""
        with self.log.writing():
            self._hold(None)

    def _give(self, text: Example, choose: Callable[[Scheme], Answer]) -> Answer:
        with self.log.writing() as history:
            answer = choose(history.scheme)
            before = history.replies.get(text_key(text), {}).get(self.who)
            self.log.add(history.answer_event(text, answer, self.who, self._via))
        self._earlier.append((text, before.answer if before else None))
        if self._undone and text_key(self._undone) == text_key(text):
            self._undone = None
        return answer

    def _hold(self, text: Example | None) -> None:
        key, hold = text and text_key(text), self.log.history.holds.get(self.who)
        if key != (hold.key if hold and _is_recent(hold.since) else None):
            self.log.add({"kind": "hold", "who": self.who, "key": key})

    def _held(self, history: History) -> Example | None:
        """The text at hand stays the same until it is answered, also when a page is loaded again."""
        hold = history.holds.get(self.who)
        if not (hold and hold.key in history.questions[history.batch_id] and _is_recent(hold.since)):
            return None
        is_answered = any(each.number > hold.number for each in history.replies.get(hold.key, {}).values())
        return None if is_answered else history.texts[hold.key]

    def _held_by_others(self, history: History) -> set[str]:
        return {hold.key for who, hold in history.holds.items() if who != self.who and _is_recent(hold.since)}

    def _second_opinion(self, history: History) -> Example | None:
        """Now and then, a text that one other person has answered, so that their agreement can be told."""
        own = sum(self.who in replies for replies in history.replies.values())
        if not self.who or (own + 1) % SECOND_OPINION_ONE_IN:
            return None
        taken = self._held_by_others(history)
        for key, question in history.questions[history.batch_id].items():
            others = history.opinions.get(key, {})
            if len(others) == 1 and self.who not in {*others, *history.replies[key]} and key not in taken:
                return question.text
        return None

    def _draw(self, history: History) -> Example | None:
        if self._doubt is None or history.batch is None:
            return next((history.texts[key] for key in self.waiting()), None)
        taken = self._held_by_others(history)
        doubt = self._doubt(history) if is_turn_of_doubt(history, taken) else {}
        if (choice := next_question(history, doubt, taken)) is None:
            return None
        key, drawn = choice
        asked = history.questions[history.batch.id].get(key)
        if asked is None or (drawn == RANDOM and asked.drawn != RANDOM):
            self.log.add(history.question_event(history.batch.texts[key], drawn))
        return history.batch.texts[key]


def _is_recent(since: str) -> bool:
    return datetime.now(UTC) - datetime.fromisoformat(since) < _HELD_FOR


def _checked(scheme: Scheme, labels: Collection[str]) -> Answer:
    """A label may have been renamed by somebody else since it was shown."""
    answer = scheme.updated(labels)
    if not scheme.knows(answer):
        raise CadconError(f"{listing(sorted(answer))} is no answer here. The labels are {listing(scheme.labels, 40)}.")
    return answer
