"""Taking in a target and files of answers: all is read and checked first, and written only on `commit`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cadcon_plugin.answers.batch import Batch, Repeats, gather_repeats
from cadcon_plugin.answers.changes import TARGET, AnswerFile, FileRow, take_changes
from cadcon_plugin.answers.history import DOUBT, FILE, RANDOM, History
from cadcon_plugin.answers.log import TO_LABEL, AnswerLog
from cadcon_plugin.answers.outside import read_answer_file
from cadcon_plugin.answers.scheme import Scheme
from cadcon_plugin.answers.sheet import Sheet
from cadcon_plugin.answers.views import update_views
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, setting_name
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.readers.sources import Source
from cadcon_plugin.readers.target import read_target
from cadcon_plugin.storage.files import digest
from cadcon_plugin.storage.upgrades.answers import target_of_old_folder
from cadcon_plugin.tables.memory import Data, Named, name_of, path_of

USUAL_SEED = 13
_BATCH_FIELDS = ("id", "name", "seed", "n", "path", "copy")


@dataclass
class Intake:
    """What `read_intake` has read."""

    folder: Path
    train: Source | None
    names: Mapping[str, str]
    added: Mapping[str, str]
    renames: Mapping[str, str]
    batch: Batch | None = None
    """The one that was read from a target. None leaves the log's current one."""
    files: list[AnswerFile] = field(default_factory=list)
    history: History = field(init=False)
    """The log as `commit` will leave it."""

    @property
    def has_news(self) -> bool:
        return self._is_needed and self.history.has_news

    @property
    def _is_needed(self) -> bool:
        return bool(
            self.history.batch or self.history.texts or self.history.scheme.added or self.history.scheme.renames
        )

    def commit(self) -> AnswerLog:
        """Write it all to the log, beside whatever was answered since it was read."""
        log = AnswerLog(self.folder)
        if self._is_needed:
            with messages.muted(), log.writing() as history:
                self.add_labels(log)
                self.add_batch(log)
                self.add_answers(log)
                if history.has_news:
                    log.add({"kind": "intake"})
            update_views(log)
        return log

    def add_labels(self, log: AnswerLog) -> None:
        scheme = replace(log.history.scheme, label_names=dict(self.names) or log.history.scheme.label_names)
        if self.train:
            labels, label_map = labels_of(self.train.examples), self.train.reader.get("label_map") or {}
            scheme = replace(scheme, trained=list(labels), takes_tags=labels.multi_label, label_map=label_map)
        for name, description in self.added.items():
            scheme = scheme.with_label(name, description)
        answered = {label for answers in log.history.ever_given.values() for answer in answers for label in answer}
        for old, new in self.renames.items():
            scheme = scheme.with_rename(old, new, answered)
        log.set_scheme(scheme)

    def add_batch(self, log: AnswerLog) -> None:
        history, batch = log.history, self.batch
        if batch and not (history.batch and (history.batch.copy, history.batch.path) == (batch.copy, batch.path)):
            is_first = not history.batches
            log.add_texts(batch.copy, batch.load())
            log.add({"kind": "batch"} | {name: getattr(batch, name) for name in _BATCH_FIELDS})
            if is_first:
                self._mark_training_texts(log)
                _adopt_old_questions(log)

    def add_answers(self, log: AnswerLog, sheet: Sheet | None = None) -> None:
        take_changes(log, [*self.files, *(sheet or Sheet(log)).as_files()])
        self._mark_training_texts(log)

    def _training_texts(self) -> set[str]:
        return {text_key(each) for each in self.train.examples} if self.train else set()

    def _mark_training_texts(self, log: AnswerLog) -> None:
        history = log.history
        shared = self._training_texts() & {*history.texts, *(history.batch.texts if history.batch else ())}
        if shared != history.in_training:
            log.add({"kind": "in_training", "keys": sorted(shared)})


def read_intake(
    folder: Path,
    target: Data | None,
    files: Sequence[Data],
    train: Source | None,
    *,
    seed: int = USUAL_SEED,
    names: Mapping[str, str] = {},
    added: Mapping[str, str] = {},
    renames: Mapping[str, str] = {},
) -> Intake:
    """Read a target, the folder's sheet and other `files` of answers. It raises for any mistake, and writes nothing.

    With no `target`, the folder's last one is read again from its path, or from the log if that is gone. `train` has
    the labels as its file spells them, and `names` are other words for them. `added` gives new labels with their
    descriptions, and `renames` goes from old names to new ones. `seed` shuffles a batch that is new.
    """
    draft = AnswerLog(folder)
    draft.read()
    intake = Intake(folder, train, names, added, renames)
    intake.add_labels(draft)
    history = intake.history = draft.history
    settings = {key: value for key, value in train.reader.items() if key != "weight"} if train else {}
    old = None if history.batch else target_of_old_folder(folder)
    if old and old[1] is not None:
        seed = old[1]
    if target is None:
        target = _remembered(history, old and old[0])
    if target is not None:
        rows = _read_rows(target, settings, history.scheme)
        if train and any(each.text_pair for each in train.examples) and not any(each.text_pair for each in rows):
            raise CadconError(f"{_name(target)} has one text in a row, and the training data has pairs.")
        intake.batch = _batch_of(rows, target, history, seed)
        intake.add_batch(draft)
        intake.files.append(_own_labels(rows, intake.batch, history))
    elif files and not history.batch:
        raise CadconError(f"{setting_name('answers')} labels target texts. Give those with {setting_name('target')}.")
    sheet = Sheet(draft)
    for number, data in enumerate(files, 1):
        path = path_of(data)
        if path is None or Path(path).resolve() != (folder / TO_LABEL).resolve():
            name = "the answers" if len(files) == 1 else f"the answers {number}"
            intake.files.append(read_answer_file(path or Named(data, name), settings, history))
    intake.add_answers(draft, sheet)
    _tell_of_unused(history)
    return intake


def _remembered(history: History, in_old_folder: str | None) -> str | None:
    path = history.batch.path if history.batch else None
    return path if path and os.path.exists(path) else in_old_folder


def _name(target: Data) -> str:
    return name_of(Named(target, TARGET))


def _read_rows(target: Data, settings: Mapping[str, Any], scheme: Scheme) -> list[Example]:
    """The target's own labels may be in today's names or in former ones."""
    own = [*scheme.labels, *scheme.renames, NONE]
    if settings.get("label_map"):
        settings = {**settings, "label_map": {label: label for label in own} | settings["label_map"]}
    return read_target(Named(target, TARGET), settings, scheme.labels.named(own), guess_labels=False)


def _batch_of(rows: Sequence[Example], target: Data, history: History, seed: int) -> Batch:
    repeats = gather_repeats(rows)
    texts: list[Repeats] = list(repeats.values())
    identifier = digest(sorted((key, len(each.ids)) for key, each in repeats.items()))[:16]
    path = path_of(target)
    path = os.path.abspath(path) if path and os.path.exists(path) else path
    batch = Batch(identifier, _name(target), "", seed, len(rows), path, digest(texts)[:16], lambda: texts)
    if known := next((each for each in history.batches if each.id == identifier), None):
        return replace(batch, seed=known.seed)
    # Labelled rows that begin the usual order were drawn by another folder, or for the demo, and can score here too.
    labelled = {text_key(row) for row in rows if row.target is not None}
    usual = replace(batch, seed=USUAL_SEED)
    return usual if labelled and labelled == set(list(usual.ranks)[: len(labelled)]) else batch


def _own_labels(rows: Sequence[Example], batch: Batch, history: History) -> AnswerFile:
    """Its blanks matter only where the same file had a label before."""
    series = f"{batch.path or TARGET} ({batch.id})"
    earlier = {key for version in history.versions[series] for key in version["changed"]}
    kept = [
        FileRow(batch.texts[key], None if row.target is None else history.scheme.updated(row.target), row.place)
        for row in rows
        for key in [text_key(row)]
        if row.target is not None or key in earlier
    ]
    return AnswerFile.of(TARGET, series, kept, history.scheme)


def _adopt_old_questions(log: AnswerLog) -> None:
    """Give the first batch of a folder from before the log those of its questions that are about that batch's texts.

    They count as random as far as they follow the batch's order. Others may have been drawn from another target.
    """
    history, batch = log.history, log.history.batch
    assert batch is not None
    old = history.questions[None]
    is_in_order = True
    for key in batch.ranks if old else ():
        is_in_order &= key in old or key in history.in_training or history.has_reply(key, None)
        if key in old and (is_in_order or not history.has_reply(key, None)):
            log.add(history.question_event(old[key].text, RANDOM if is_in_order else DOUBT))
            if is_in_order and key in history.as_asked[None] and (answer := history.answer_of(key)) is not None:
                log.add(history.answer_event(old[key].text, answer, TO_LABEL, FILE, overrules=True))


def _tell_of_unused(history: History) -> None:
    answers = [answer for key in history.replies if (answer := history.answer_of(key)) is not None]
    if unknown := [history.scheme.write(answer) for answer in answers if not history.scheme.knows(answer)]:
        messages.warn(
            f"{counted(len(unknown), 'answer')} with a label that this training data lacks "
            f"({listing(dict.fromkeys(unknown))}) are kept, and not used. To use them, pass "
            f"{setting_name('add_label')} or {setting_name('rename')}."
        )
    if history.batch and (shared := history.in_training & history.batch.texts.keys()):
        messages.note(
            f"The training data has {counted(len(shared), 'target text')} too. Those are not asked about, and are no "
            "answers."
        )
