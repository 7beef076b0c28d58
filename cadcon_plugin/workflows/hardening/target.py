"""The texts that the model will meet: reading them with the answers, and telling how they differ from training's."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.target_terms import find_new_terms
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, setting_name, shorten
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.readers.sources import Source
from cadcon_plugin.readers.target import read_target
from cadcon_plugin.storage.files import digest
from cadcon_plugin.tables.memory import Data, Named, path_of
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.workflows.hardening.answers import TO_LABEL, Answers
from cadcon_plugin.workflows.hardening.asking import Sheet, in_asking_order
from cadcon_plugin.workflows.hardening.folder import TARGET, HardenFolder

_LEARNT_TEXTS, _AUDITED_TEXTS = 1000, 10_000
_FEWEST_COMPARED, _COMPARED_TEXTS, _NEIGHBOURS = 20, 300, 5
_EXAMPLES, _NEW_TERMS = 3, 12


@dataclass(frozen=True)
class Target:
    texts: list[Example]
    """As read, and so some may have a label."""
    address: dict[str, str]
    """By which a later round finds it: its `path` or, for data in memory, a `digest`."""
    answers: Answers
    in_training: frozenset[str]
    """The keys of the training file's texts. No answer about one of those would be held out."""

    @classmethod
    def read(
        cls,
        target: Data,
        given: Data,
        train: Source,
        hints: Hints,
        folder: HardenFolder,
        earlier: dict[str, str] | None,
    ) -> "Target | None":
        """Answers come from its own labels, from to_label.csv and from those `given`. Nothing is written."""
        labels, path = labels_of(train.examples), (earlier or {}).get("path") if target is None else path_of(target)
        reader = {key: value for key, value in train.reader.items() if key != "weight"}
        if target is None and not earlier:
            if given is not None:
                raise CadconError(
                    f"{setting_name('answers')} labels target texts. Give those with {setting_name('target')}."
                )
            return None
        if target is None and not path:
            read = read_target(folder.path / TARGET, {}, labels, guess_labels=False)
        else:
            read = read_target(path or Named(target, "the target data"), reader, labels, guess_labels=False)
        texts = [
            Example(each.text, id=each.id, text_pair=each.text_pair, target=each.target, place=each.place)
            for each in read
        ]
        if any(each.text_pair for each in train.examples) and not any(each.text_pair for each in texts):
            raise CadconError(f"{path or 'The target data'} has one text in a row, and the training data has pairs.")
        answers = Answers(folder.path, labels, hints.label_names, train.reader.get("label_map") or {})
        if path or target is not None:
            answers.read_target(texts)
        known, sheet = answers.known(texts), folder.path / TO_LABEL
        answers.read(Sheet(sheet, known), TO_LABEL)
        if (name := path_of(given)) is None and given is not None:
            answers.read(Sheet(Named(given, "the answers"), known), "the answers")
        elif name and not (sheet.exists() and Path(name).resolve() == sheet.resolve()):
            answers.read(Sheet(name, known), str(Path(name).resolve()))
        address = (
            {"path": os.path.abspath(path) if os.path.exists(path) else path}
            if path
            else {"digest": digest(list(map(text_key, texts)))}
        )
        return cls(texts, address, answers, frozenset(map(text_key, train.examples)))

    @property
    def is_frame(self) -> bool:
        return "path" not in self.address

    @property
    def has_news(self) -> bool:
        return self.answers.has_news

    def ask(self, count: int, seed: int) -> int:
        """Save the answers, and add to to_label.csv. Gives the number of its open rows."""
        fresh = [each for each in self.texts if text_key(each) not in self.in_training]
        if len(fresh) < len(self.texts):
            shared = counted(len(self.texts) - len(fresh), "target text")
            messages.note(f"The training data has {shared} too. Those are not asked about, and are no answers.")
        if open_rows := self.answers.save_and_ask(fresh, count, seed):
            asked = f"{counted(open_rows, 'target text')} to label in {self.answers.folder / TO_LABEL}"
            messages.say(f"There are {asked}. You can start now: cadcon label {shlex.quote(str(self.answers.folder))}")
        return open_rows

    def unlabelled(self, most: int = _AUDITED_TEXTS) -> list[Example]:
        """The same sample in every round. No label is in it, since the answers are to judge what the audit leads to."""
        distinct = {text_key(each): replace(each, target=None) for each in self.texts}
        return in_asking_order(distinct.values(), -1)[:most]

    def to_learn(self) -> list[Example]:
        """The answers, and then a sample of the other texts."""
        answers = [each for each in self.answers.usable() if text_key(each) not in self.in_training]
        answered = set(map(text_key, answers))
        return answers + [each for each in self.unlabelled(_LEARNT_TEXTS) if text_key(each) not in answered]


def describe_shift(target: Target, data: Datasets, hints: Hints) -> dict[str, Any]:
    """For harden.json."""
    texts = target.unlabelled()
    size = min(_COMPARED_TEXTS, len(texts), len(data.train))
    embed = hints.embed() if size >= _FEWEST_COMPARED else None
    return {
        "new_terms": [each._asdict() for each in find_new_terms(data.train, texts, _NEW_TERMS)],
        "unfamiliar": embed and find_unfamiliar(texts[:size], in_asking_order(data.train, -1)[:size], embed),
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
