"""What the log's events add up to. docs/labelling.md lists the events."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from cadcon_plugin.answers.batch import Batch, Repeats, in_random_order
from cadcon_plugin.answers.scheme import SKIPPED, Answer, Scheme
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.readers.answers import majority

Event = dict[str, Any]
RANDOM, DOUBT, OWN = "random", "doubt", "own"
"""How a text was drawn: by lot, because the model was unsure of it, or by the user's own choice."""
FILE, MODEL = "file", "model"
"""Two of the ways by which an answer comes. The others are the terminal and the page."""


class Reply(NamedTuple):
    answer: Answer
    """In the names that the labels had then."""
    via: str
    batch: str | None
    number: int
    """Of its event."""


class Question(NamedTuple):
    text: Example
    drawn: str


class Hold(NamedTuple):
    """The text that a person is looking at."""

    key: str
    since: str
    number: int


def text_fields(text: Example) -> Event:
    return {"id": text.id, "text": text.text, "text_pair": text.text_pair}


class History:
    """The state after a sequence of events. Texts are known by their `text_key`."""

    def __init__(self, load: Callable[[str], Sequence[Repeats]]) -> None:
        self._load = load
        self._batches: dict[str, Batch] = {}
        self.events = 0
        self.scheme = Scheme()
        self.batch: Batch | None = None
        self.texts: dict[str, Example] = {}
        """Those that were asked about or answered."""
        self.in_training: frozenset[str] = frozenset()
        self.questions: defaultdict[str | None, dict[str, Question]] = defaultdict(dict)
        """For each batch's id, in the order in which they were asked."""
        self.replies: dict[str, dict[str, Reply]] = {}
        """Those that stand: for each text, the last of each person or file."""
        self.opinions: defaultdict[str, dict[str, Answer]] = defaultdict(dict)
        """What each person last said in the terminal or on the page, even if it was overruled since."""
        self.ever_given: defaultdict[str, set[Answer]] = defaultdict(set)
        self.as_asked: defaultdict[str | None, dict[str, str]] = defaultdict(dict)
        """For each batch's id, the questions that somebody replied to in their turn, and by which way."""
        self.by_model: dict[str, Answer] = {}
        self.model_name: str | None = None
        self.versions: defaultdict[str, list[Event]] = defaultdict(list)
        """For each file, how its cells changed from one time that it was read or written to the next."""
        self.holds: dict[str, Hold] = {}
        self.first_random = 0
        self.last_change = 0
        self.last_intake = 0

    @property
    def batches(self) -> list[Batch]:
        return list(self._batches.values())

    @property
    def batch_id(self) -> str | None:
        return self.batch.id if self.batch else None

    @property
    def has_news(self) -> bool:
        """Whether the batch, the labels or the answers have changed since harden last took them."""
        return self.last_change > self.last_intake

    def apply(self, event: Event) -> None:
        self.events += 1
        if event["kind"] in ("labels", "answer") or (event["kind"] == "batch" and event["id"] != self.batch_id):
            self.last_change = self.events
        match event["kind"]:
            case "labels":
                self.scheme = Scheme(**event["scheme"])
            case "batch":
                self._use_batch(event)
            case "in_training":
                self.in_training = frozenset(event["keys"])
            case "question":
                key = self._remember(event)
                self.questions[event["batch"]][key] = Question(_text_of(event), event["drawn"])
            case "answer":
                self._answer(event)
            case "file":
                self.versions[event["file"]].append(event)
            case "hold" if event["key"] is None:
                self.holds.pop(event["who"], None)
            case "hold":
                self.holds[event["who"]] = Hold(event["key"], event["at"], self.events)
            case "ask":
                self.first_random = event["count"]
            case "intake":
                self.last_intake = self.events

    def _remember(self, event: Event) -> str:
        text = _text_of(event)
        self.texts.setdefault(key := text_key(text), text)
        return key

    def _use_batch(self, event: Event) -> None:
        date = self._batches[event["id"]].date if event["id"] in self._batches else event["at"]
        fields = {name: event[name] for name in ("id", "name", "seed", "n", "path", "copy")}
        self.batch = self._batches[event["id"]] = Batch(**fields, date=date, load=partial(self._load, event["copy"]))

    def _answer(self, event: Event) -> None:
        key, who, via = self._remember(event), event["who"], event["via"]
        answer = None if event["label"] is None else frozenset(event["label"])
        if via == MODEL:
            self.by_model[key] = frozenset(event["label"])
            self.model_name = who
            return
        replies = self.replies.setdefault(key, {})
        if event["overrules"]:
            replies.clear()
        elif via != FILE:
            self.opinions[key].pop(who, None)
            if answer not in (None, SKIPPED):
                self.opinions[key][who] = frozenset(event["label"])
        replies.pop(who, None)
        if answer is not None:
            replies[who] = Reply(answer, via, event["batch"], self.events)
            self.ever_given[key].add(answer)
            if event["drawn"] != OWN:
                self.as_asked[event["batch"]].setdefault(key, via)

    def votes(self, key: str) -> dict[str, Answer]:
        """Each person's or file's answer that stands, in today's names. A skip is none."""
        replies = self.replies.get(key, {})
        return {who: self.scheme.updated(each.answer) for who, each in replies.items() if each.answer != SKIPPED}

    def answer_of(self, key: str) -> Answer | None:
        """What most of those who answered said. None if nobody did, or if they tie."""
        votes = list(self.votes(key).values())
        return majority(votes, self.scheme.takes_tags) if votes else None

    def has_reply(self, key: str, batch: str | None) -> bool:
        """An answer holds for every batch, and a skip only for the one in which it was given."""
        return any(each.answer != SKIPPED or each.batch == batch for each in self.replies.get(key, {}).values())

    def answers(self) -> list[Example]:
        """People's, of all batches: those that a model can learn from."""
        return self._usable((key, self.answer_of(key)) for key in self.replies)

    def model_answers(self) -> list[Example]:
        return self._usable((key, self.scheme.updated(answer)) for key, answer in self.by_model.items())

    def _usable(self, answers: Iterable[tuple[str, Answer | None]]) -> list[Example]:
        usable = [
            replace(self.texts[key], target=answer)
            for key, answer in answers
            if answer is not None and self.scheme.knows(answer) and key not in self.in_training
        ]
        return in_random_order(usable, 0)

    def passed(self, batch: str | None) -> set[str]:
        """The questions that have a reply, or that were left blank above one that has.

        The terminal and the page may take the texts of doubt out of turn, but take the random ones in order.
        """
        passed, is_above_filled, is_above_random = set(), False, False
        for key, question in reversed(self.questions[batch].items()):
            has_reply = self.has_reply(key, batch)
            if has_reply and key in self.as_asked[batch]:
                is_above_filled |= self.as_asked[batch][key] == FILE
                is_above_random |= question.drawn == RANDOM
            if has_reply or is_above_filled or (is_above_random and question.drawn == RANDOM):
                passed.add(key)
        return passed

    def open_questions(self) -> list[Example]:
        """Of the current batch."""
        closed = self.passed(self.batch_id) | self.in_training
        return [each.text for key, each in self.questions[self.batch_id].items() if key not in closed]

    def answer_event(self, text: Example, answer: Answer | None, who: str, via: str, **fields: Any) -> Event:
        """The event by which `who` gives an answer or, with None, takes theirs back.

        With `overrules=True` it takes the place of everybody's. It belongs to the last batch that asked about the text,
        since a sheet may be read only when the next batch comes.
        """
        key = text_key(text)
        batches = [self.batch_id, *reversed(self._batches), None]
        batch = next((each for each in batches if key in self.questions[each]), self.batch_id)
        question = self.questions[batch].get(key)
        event = {"kind": "answer", **text_fields(text), "label": None if answer is None else sorted(answer)}
        event |= {"who": who, "via": via, "batch": batch, "overrules": False}
        return event | {"drawn": question.drawn if question else OWN} | fields

    def question_event(self, text: Example, drawn: str) -> Event:
        return {"kind": "question", **text_fields(text), "batch": self.batch_id, "drawn": drawn}


def _text_of(event: Event) -> Example:
    return Example(event["text"], id=event["id"], text_pair=event["text_pair"])
