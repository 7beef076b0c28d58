"""A language model as a labeller. Its answers teach, and never score."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cadcon_plugin.answers.history import MODEL, History
from cadcon_plugin.answers.log import AnswerLog
from cadcon_plugin.answers.people import agreement
from cadcon_plugin.answers.scheme import SKIPPED, Answer, Scheme
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, not_one_of, one_line, setting_name, shorten
from cadcon_plugin.console.templates import load_template
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.llm.base import LanguageModel
from cadcon_plugin.llm.exchange import BYTES_IN_A_TOKEN, Reply
from cadcon_plugin.storage.files import read_json

_MOST_CHARACTERS, _LOCAL_REPLY_TOKENS = 4000, 48
_AROUND = " \t\n\"'`*.:!“”"


class ModelLabeller:
    """Asks about the first `limit` texts of the batch's random order, which people's sample begins too.

    `flags` are the `backend` and its settings. A prompt holds none of people's answers, since those score the result.
    """

    def __init__(self, folder: Path, flags: Mapping[str, Any], limit: int, device: str) -> None:
        self._log = AnswerLog(folder)
        history = self._log.read()
        if history.batch is None:
            raise CadconError(f"{folder} has no target texts. Run: cadcon harden FILE -s {folder} --target NEW_TEXTS")
        settings = dict(flags)
        task = settings.pop("task", None)
        self._llm = _language_model(settings, device)
        self._name = str(flags.get("model") or flags["backend"])
        keys = [key for key in history.batch.ranks if key not in history.in_training][:limit]
        self._texts = [history.batch.texts[key] for key in keys]
        self._prompts = _prompts(self._texts, history, folder, task)

    def cost(self) -> str:
        unpaid = [each for each, reply in zip(self._prompts, self._llm.cached(self._prompts), strict=True) if not reply]
        tokens = sum(len(prompt.encode()) for prompt in unpaid) // BYTES_IN_A_TOKEN
        return (
            f"Labelling {counted(len(self._texts), 'text')} takes {counted(len(unpaid), 'request')} to "
            f"{self._llm.destination()}; the cache answers {len(self._texts) - len(unpaid):,} more. That is about "
            f"{tokens:,} prompt tokens, and a few completion tokens a text."
        )

    def preview(self) -> str:
        return "\n".join([*self._prompts[:1], self.cost()])

    def run(self) -> dict[str, Any]:
        """Log the answers. Gives their number, the unreadable replies, the usage, and the agreement with people."""
        messages.say(self.cost())
        replies = self._llm.complete(self._prompts)
        scheme = self._log.history.scheme
        answers = [read_reply(reply, scheme, each.text) for reply, each in zip(replies, self._texts, strict=True)]
        with self._log.writing() as history:
            for text, answer in zip(self._texts, answers, strict=True):
                if answer is not None and answer != history.by_model.get(text_key(text)):
                    self._log.add(history.answer_event(text, answer, self._name, MODEL))
        if unread := [reply for reply, answer in zip(replies, answers, strict=True) if answer is None]:
            messages.warn(
                f"{len(unread):,} of {len(replies):,} replies name no single label, and are left out. The first: "
                f'"{shorten(one_line(unread[0].text))}" (it ended with {unread[0].finish_reason}).'
            )
        messages.say(f"{self._llm.usage} To learn from the model's answers, run your harden command again.")
        agreed = agreement(history)["model"] or {"shared": 0, "agreement": None}
        summary = {"model": self._name, "model_labelled": len(replies) - len(unread), "unreadable": len(unread)}
        return summary | {"shared": agreed["shared"], "agreement": agreed["agreement"], "usage": vars(self._llm.usage)}


def _language_model(settings: dict[str, Any], device: str) -> LanguageModel:
    backend = settings.pop("backend", None)
    if backend is None:
        raise CadconError(f"To have a language model answer, name both {setting_name('backend')} and its model.")
    if backend not in LanguageModel.available():
        raise CadconError(f"The back end {not_one_of(backend, LanguageModel.available())}")
    if "device" in LanguageModel.by_name(backend).settings():
        settings["device"] = device
    # A server's model may reason first. A small local one would only ramble.
    if backend == "transformers":
        settings.setdefault("max_tokens", _LOCAL_REPLY_TOKENS)
    return LanguageModel.from_config(settings | {"type": backend}, "options")


def _prompts(texts: list[Example], history: History, folder: Path, task: str | None) -> list[str]:
    scheme, template = history.scheme, load_template(__package__, "prompt.jinja")
    told = read_json(folder / "settings.json") if (folder / "settings.json").exists() else {}
    words = {scheme.current(label): each for label, each in told.get("descriptions", {}).items()} | scheme.descriptions
    fixed = {"task": task or told.get("task"), "takes_tags": scheme.takes_tags, "no_label": scheme.write(scheme.none)}
    fixed["labels"] = [(scheme.names.get(label, label), words.get(label)) for label in scheme.labels]
    return [
        template.render(
            fixed, text=shorten(each.text, _MOST_CHARACTERS), text_pair=shorten(each.text_pair or "", _MOST_CHARACTERS)
        ).strip()
        for each in texts
    ]


def read_reply(reply: Reply, scheme: Scheme, text: str = "") -> Answer | None:
    """The answer that a reply's lines give, or else the one label that it names. None if that is not clear.

    A small model may only repeat the list of labels, or the `text` that it was asked about.
    """
    if reply.finish_reason not in ("stop", "length"):
        return None
    said = reply.text.rpartition("</think>")[2].strip()
    given = {answer for line in said.splitlines() if (answer := _answer_in(line, scheme)) is not None}
    if given:
        return given.pop() if len(given) == 1 else None
    is_denial = re.search(r"(?i)\b(?:not|no|neither)\b|n't", said)
    if scheme.takes_tags or reply.finish_reason != "stop" or is_denial or said.strip(_AROUND) in text:
        return None
    named = [
        label
        for label in scheme.labels
        if re.search(rf"(?<!\w){re.escape(label_key(scheme.names.get(label, label)))}(?!\w)", label_key(said))
    ]
    return frozenset(named) if len(named) == 1 else None


def _answer_in(line: str, scheme: Scheme) -> Answer | None:
    bare = re.sub(r"(?i)^(?:- |(?:label|tags?|answer)\W*:)", "", line.strip(_AROUND))
    for words in filter(None, (line.strip(), bare.strip(_AROUND), bare.partition(":")[0].strip(_AROUND))):
        answer = scheme.understood(words)
        if answer is not None and answer != SKIPPED:
            return answer
        if label_key(words) == "none":
            return scheme.none
    return None
