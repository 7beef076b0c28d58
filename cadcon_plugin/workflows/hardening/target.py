"""The texts that the model will meet: reading them with the answers, and telling how they differ from training's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.target_terms import find_new_terms
from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example, fingerprint
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.readers.sources import Source
from cadcon_plugin.readers.target import read_target
from cadcon_plugin.storage.files import write_json_lines
from cadcon_plugin.tables.memory import Data, Named, name_of, path_of
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.workflows.hardening.answers import TO_LABEL, Answers
from cadcon_plugin.workflows.hardening.asking import Sheet, in_asking_order
from cadcon_plugin.workflows.hardening.folder import HardenFolder

_LEARNT_TEXTS, _AUDITED_TEXTS = 1000, 10_000
_FEWEST_COMPARED, _COMPARED_TEXTS, _NEIGHBOURS = 20, 300, 5
_EXAMPLES, _NEW_TERMS = 3, 12


@dataclass(frozen=True)
class Target:
    texts: list[Example]
    """As read, and so some may have a label."""
    path: str | None
    answers: Answers

    @classmethod
    def read(cls, target: Data, given_answers: Data, train: Source, hints: Hints, folder: HardenFolder) -> "Target":
        """Answers come from its own labels, from to_label.csv and from `given_answers`. Nothing is written."""
        labels, path = labels_of(train.examples), path_of(target)
        reader = {key: value for key, value in train.reader.items() if key != "weight"}
        texts = read_target(target if path else Named(target, "the target data"), reader, labels)
        texts = [
            Example(each.text, id=each.id, text_pair=each.text_pair, label=each.label, place=each.place)
            for each in texts
        ]
        if any(each.text_pair for each in train.examples) and not any(each.text_pair for each in texts):
            raise CadconError(
                f"{name_of(target)} has one text in a row, and the training data has pairs. Add the second."
            )
        answers = Answers(folder.path, labels, hints.label_names, train.reader.get("label_map") or {})
        labelled = {text_key(each): each for each in reversed(texts) if each.label is not None}
        answers.add(reversed(labelled.values()), "the target data")
        known, sheet = [*answers.texts(), *texts], folder.path / TO_LABEL
        answers.read(Sheet(sheet, known), TO_LABEL)
        if (name := path_of(given_answers)) is None and given_answers is not None:
            answers.read(Sheet(Named(given_answers, "the answers"), known), "the answers")
        elif name and not (sheet.exists() and Path(name).resolve() == sheet.resolve()):
            answers.read(Sheet(name, known), name)
        return cls(texts, path, answers)

    def unlabelled(self, most: int = _AUDITED_TEXTS) -> list[Example]:
        """The same sample in every round. No label is in it, since the answers are to judge what the audit leads to."""
        distinct = {text_key(each): replace(each, label=None) for each in self.texts}
        return in_asking_order(distinct.values(), -1)[:most]

    def to_learn(self) -> list[Example]:
        """The answers, and then a sample of the other texts."""
        answers = self.answers.usable()
        answered = set(map(text_key, answers))
        return answers + [each for each in self.unlabelled(_LEARNT_TEXTS) if text_key(each) not in answered]


def store_target(texts: Sequence[Example], folder: HardenFolder) -> str:
    path = folder.inputs / f"target-{fingerprint(texts)[:12]}.jsonl"
    keys = ["text", *["text_pair"] * any(each.text_pair for each in texts)]
    keys += ["label"] * any(each.label is not None for each in texts)
    write_json_lines(path, ({key: getattr(each, key) for key in keys} for each in texts))
    return str(path)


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
