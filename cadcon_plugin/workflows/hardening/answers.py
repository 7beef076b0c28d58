"""The user's answers, which a folder keeps for good."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, shorten
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.storage.files import read_versioned, write_json
from cadcon_plugin.workflows.hardening.answer_cells import AnswerCells
from cadcon_plugin.workflows.hardening.asking import Sheet, editing, in_asking_order

FORMAT_VERSION = 1
ANSWERS, TO_LABEL = "answers.json", "to_label.csv"
_TARGET = "the target data"


def read_answers_file(folder: Path) -> dict[str, Any]:
    """`labels`, their `names`, the texts that were `asked` about, and all `answers` that were read, in order.

    With `multi_label`, the labels are tags, and an answer's label is a cell of them.
    """
    if not (folder / ANSWERS).exists():
        return {"labels": [], "names": {}, "asked": [], "answers": []}
    return read_versioned(folder / ANSWERS, FORMAT_VERSION, "Restore it, or use another folder.")


class Answers:
    """A text has the label that it was last given. A file gives one only when it says something new of that text.

    `names` are other words for the `labels`, and `label_map` is that of the training data.
    """

    def __init__(
        self, folder: Path, labels: Sequence[str], names: Mapping[str, str], label_map: Mapping[str, str | None]
    ) -> None:
        self.folder = folder
        self.labels = list(labels)
        self.names = dict(names)
        record = read_answers_file(folder)
        self._asked = [Example(**each) for each in record["asked"]]
        self._kept: list[dict[str, Any]] = record["answers"]
        self._new: list[dict[str, Any]] = []
        self._cells = AnswerCells(labels, names, label_map)

    def _entries(self) -> Iterator[tuple[Example, str]]:
        for each in (*self._kept, *self._new):
            yield Example(each["text"], id=each["id"], text_pair=each["text_pair"], label=each["label"]), each["file"]

    def texts(self) -> list[Example]:
        return list({text_key(text): text for text, _ in self._entries()}.values())

    def known(self, target: Sequence[Example]) -> list[Example]:
        """The texts that a row of a sheet may mean. The target may have changed since one was asked about."""
        return [*self.texts(), *self._asked, *target]

    @property
    def has_news(self) -> bool:
        return bool(self._new)

    def read_target(self, texts: Sequence[Example]) -> None:
        """To take a label out of the target data is to withdraw it. Of repeats of a text, the first label counts."""
        labelled = {text_key(each): self._cells.as_label(each) for each in reversed(texts) if each.target is not None}
        withdrawn = set(map(text_key, texts)) - labelled.keys()
        pairs = list(zip(self._kept, self._entries(), strict=False))
        self._kept = [each for each, (text, file) in pairs if file != _TARGET or text_key(text) not in withdrawn]
        self.add(reversed(labelled.values()), _TARGET)

    def usable(self) -> list[Example]:
        """In an order that does not depend on that of any file."""
        texts = [(text, self._cells.understood(text.label or "")) for text in self.texts()]
        if unknown := [text.label for text, target in texts if target is None]:
            messages.warn(
                f"{self.folder / ANSWERS}: {counted(len(unknown), 'answer')} with a label that this training data "
                f"lacks ({listing(dict.fromkeys(unknown))}) are kept, and not used."
            )
        return in_asking_order((replace(text, target=target) for text, target in texts if target is not None), 0)

    def read(self, sheet: Sheet, file: str) -> None:
        texts = []
        for row in (row for row in sheet.rows if row.label):
            if row.text is None:
                raise CadconError(
                    f"{row.place} has a label, but neither its text nor its id tells whose. Restore the text."
                )
            label = self._cells.write(self._cells.read(row.label, row.place))
            texts.append(replace(row.text, label=label, place=row.place))
        self.add(texts, file)

    def add(self, texts: Iterable[Example], file: str) -> None:
        """`file` tells the sources apart. Two that change one text in different ways at once are an error."""
        last = {text_key(text): text.label for text, source in self._entries() if source == file}
        fresh = {
            text_key(text): (text.label, source) for text, source in islice(self._entries(), len(self._kept), None)
        }
        for text in texts:
            if last.get(key := text_key(text)) == text.label:
                continue
            label, place = fresh.setdefault(key, (text.label, text.place))
            if label != text.label:
                raise CadconError(
                    f'{text.place}: "{shorten(text.text)}" is labelled "{text.label}" here, and "{label}" in {place}. '
                    "Keep one of the two."
                )
            last[key] = text.label
            self._new.append(_entry(text, file))

    def save_and_ask(self, target: Sequence[Example], count: int, seed: int) -> int:
        """Add `count` rows to to_label.csv after new answers, and else fill it up to that. Gives its open rows."""
        labels = {text_key(text): text.label for text in self.texts()}
        has_more = len(labels) > len({text_key(text) for text, _ in islice(self._entries(), len(self._kept))})
        in_sheet = {text_key(text): text.label for text, file in self._entries() if file == TO_LABEL}
        with editing(self.folder / TO_LABEL, self.known(target)) as sheet:
            for number, row in enumerate(sheet.rows):
                if row.text and (label := labels.get(key := text_key(row.text))):
                    # A cell that was typed since it was read stays, for the next round.
                    shown = self._cells.tidied(row.label)
                    if not row.label or (shown == in_sheet.get(key) and shown not in (label, None)):
                        sheet.answer(number, label)
                        self._new.append(_entry(replace(row.text, label=label), TO_LABEL))
            asked = {text_key(row.text) for row in sheet.rows if row.text} | labels.keys()
            unasked = {key: text for text in target if (key := text_key(text)) not in asked}
            wanted = count if has_more else count - sum(not row.label for row in sheet.rows)
            for text in in_asking_order(unasked.values(), seed)[: max(0, wanted)]:
                sheet.add(text)
                self._asked.append(text)
            record: dict[str, Any] = {
                "labels": self.labels,
                "names": self.names,
                "asked": list(map(_fields, self._asked)),
            }
            record |= {"multi_label": True} if self._cells.takes_tags else {}
            write_json(
                self.folder / ANSWERS, {"format_version": FORMAT_VERSION, **record, "answers": self._kept + self._new}
            )
        return sum(not row.label for row in sheet.rows)


def _fields(text: Example) -> dict[str, Any]:
    return {"id": text.id, "text": text.text, "text_pair": text.text_pair}


def _entry(text: Example, file: str) -> dict[str, Any]:
    return _fields(text) | {"label": text.label, "file": file}
