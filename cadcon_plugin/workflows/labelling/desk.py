"""What the page shows and asks for, as JSON."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from cadcon_plugin.answers.people import UNNAMED, agreement, conflicts
from cadcon_plugin.answers.scheme import SKIPPED, Answer
from cadcon_plugin.answers.views import keep_views
from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.workflows.labelling.coach import Coach, OpenLearner
from cadcon_plugin.workflows.labelling.keys import label_keys
from cadcon_plugin.workflows.labelling.session import LabellingSession, open_log

_PREVIEW_CHARACTERS = 140


class Action(BaseModel):
    """`text` is the number that the page was given with a text."""

    do: Literal["look", "answer", "skip", "settle", "undo", "add", "rename", "leave"] = "look"
    who: str = Field("", max_length=100)
    text: int = -1
    labels: list[str] = []
    name: str = Field("", max_length=200)
    description: str = Field("", max_length=2000)
    old: str = ""


class Desk:
    """A session for each name, and the model that they teach together. Its methods may be called from any thread."""

    def __init__(self, folder: Path, open_learner: OpenLearner, publish: Callable[[Path], object]) -> None:
        self.folder = folder
        self._log = open_log(folder)
        self._coach = Coach(folder, open_learner)
        self._publish = publish
        self._sessions: dict[str, LabellingSession] = {}
        self._lock = threading.Lock()
        self._publishing = threading.Lock()

    def __enter__(self) -> "Desk":
        self._coach.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._coach.stop()
        with self._lock:
            for session in self._sessions.values():
                session.close()
            keep_views(self._log)

    def act(self, action: Action) -> dict[str, Any]:
        """Do it, and give the next text with the labels to choose from."""
        with self._lock:
            session = self._session(action.who)
            match action.do:
                case "answer":
                    session.answer(self._text(action.text), action.labels)
                case "skip":
                    session.skip(self._text(action.text))
                case "settle":
                    session.settle(self._text(action.text), action.labels)
                case "undo":
                    session.undo()
                case "add":
                    session.add_label(action.name, action.description)
                case "rename":
                    session.rename(action.old, action.name)
                case "leave":
                    session.close()
                    return {}
            text = session.next_text()
            scheme = session.scheme
            self._coach.wake()
            labels = [
                {"key": key, "label": label, "name": scheme.names.get(label, label)}
                | {"description": scheme.descriptions.get(label, "")}
                for key, label in label_keys(scheme).items()
            ]
            shown = text and self._shown(list(self._log.history.texts).index(text_key(text)))
            return {"text": shown, "labels": labels, "takes_tags": scheme.takes_tags, "can_undo": session.can_undo}

    def whole_text(self, action: Action) -> dict[str, Any]:
        with self._lock:
            return self._shown(action.text)

    def overview(self, action: Action) -> dict[str, Any]:
        """The side panel: the model's progress, this person's answers, and the conflicts."""
        with self._lock:
            own, history = self._session(action.who).own_answers(), self._log.history
            numbers = {key: number for number, key in enumerate(history.texts)}

            def entry(text: Example, said: str) -> dict[str, Any]:
                start = shorten(" / ".join(filter(None, [text.text, text.text_pair])), _PREVIEW_CHARACTERS)
                return {"number": numbers[text_key(text)], "start": start, "said": said}

            def votes(key: str) -> str:
                return ", ".join(
                    f"{Path(who).name or UNNAMED}: {self._said(one)}" for who, one in history.votes(key).items()
                )

            people = agreement(history)
            return self._coach.panel | {
                "own": [entry(text, self._said(answer)) | {"labels": sorted(answer)} for text, answer in own],
                "conflicts": [entry(history.texts[key], votes(key)) for key in conflicts(history)],
                "shared": people["shared"],
                "agreement": people["agreement"],
            }

    def publish(self, action: Action) -> dict[str, Any]:
        """Labelling goes on meanwhile."""
        with self._publishing:
            self._publish(self.folder)
        return {}

    def _session(self, who: str) -> LabellingSession:
        session = LabellingSession(self._log, who, "page", self._coach.doubt)
        return self._sessions.setdefault(session.who, session)

    def _text(self, number: int) -> Example:
        texts = list(self._log.read().texts.values())
        if not 0 <= number < len(texts):
            raise CadconError("That text was never asked about. Load the page again.")
        return texts[number]

    def _shown(self, number: int) -> dict[str, Any]:
        text = self._text(number)
        return {"number": number, "parts": list(filter(None, [text.text, text.text_pair]))}

    def _said(self, answer: Answer) -> str:
        scheme = self._log.history.scheme
        names = sorted(scheme.names.get(label, label) for label in answer)
        return "skipped" if answer == SKIPPED else ", ".join(names) or "no tag"
