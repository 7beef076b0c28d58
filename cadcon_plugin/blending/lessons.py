"""What a blend learns from: target texts, people's answers and a language model's, and the file that holds them."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.storage.files import write_json_lines


class Lessons(NamedTuple):
    target: Sequence[Example] = ()
    """With no labels. Each one's `weight` says how often it occurs."""
    answers: Sequence[Example] = ()
    model_answers: Sequence[Example] = ()

    def labels(self, trained: Labels, added: Sequence[str]) -> Labels:
        """Those of a blend that learns these lessons. It has "(none)" only if an answer does."""
        labels = trained.named(dict.fromkeys([*trained, *added]))
        says_none = any(each.label == NONE for each in (*self.answers, *self.model_answers))
        return labels.with_none() if says_none else labels

    def records(self) -> list[dict[str, Any]]:
        return [_record(part, each) for part, texts in self._asdict().items() for each in texts]

    def write(self, path: Path) -> None:
        write_json_lines(path, self.records())

    @classmethod
    def read(cls, path: Path) -> "Lessons":
        try:
            records = list(map(json.loads, path.read_bytes().splitlines()))
            return cls(*(_examples(each for each in records if each["part"] == part) for part in cls._fields))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise CadconError(f"{path} is missing or damaged ({error}). Run harden again, which writes it.") from None


def _record(part: str, text: Example) -> dict[str, Any]:
    labels = None if text.target is None else sorted(text.target)
    return {"part": part, "text": text.text, "text_pair": text.text_pair, "labels": labels, "weight": text.weight}


def _examples(records: Iterable[dict[str, Any]]) -> list[Example]:
    return [
        Example(each["text"], text_pair=each["text_pair"], target=each["labels"], weight=each["weight"])
        for each in records
    ]
