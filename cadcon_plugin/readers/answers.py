"""From several annotators' answers to one label for each text."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, how_to_set, listing
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.readers.label_cells import is_list, tags_of
from cadcon_plugin.readers.tag_cells import split_cells
from cadcon_plugin.tables.columns import MissingColumn, column_key, find_column
from cadcon_plugin.tables.table import Row, Table


class Answer(NamedTuple):
    task: int
    """The first row that has the text."""
    row: int
    question: str
    value: Any


class Answers(NamedTuple):
    tool: str
    given: list[Answer]
    among_data: bool = False
    """Whether the questions include the columns that were imported, as the export does not tell them apart."""


def majority(votes: Sequence[frozenset[str]], tag_by_tag: bool) -> frozenset[str] | None:
    """The commonest of some answers or, `tag_by_tag`, the tags that over half of them have. None for a tie."""
    if len(votes) == 1:
        return votes[0]
    if tag_by_tag:
        counts = Counter(tag for tags in votes for tag in tags)
        is_tie = any(2 * count == len(votes) for count in counts.values())
        return None if is_tie else frozenset(tag for tag, count in counts.items() if 2 * count > len(votes))
    (best, most), *others = Counter(votes).most_common()
    return None if others and others[0][1] == most else best


def with_agreed_labels(
    table: Table, answers: Answers, named: str | None, one_tag: bool, multi_label: bool, known: Collection[str]
) -> Table:
    """The commonest answer wins. A text whose answers tie is left out, and so are the later rows of a text.

    For `one_tag` against the rest, and where answers are sets of tags, choosing none is an answer too. Such sets are
    voted on tag by tag. `known` has the keys of the labels that are expected.
    """
    question = _question(table.name, answers, named)
    if question is None:
        return table
    votes: defaultdict[int, list[list[str]]] = defaultdict(list)
    given = [
        (answer, tags_of(answer.value, f"{table.name}, row {answer.row}", question))
        for answer in answers.given
        if answer.question == question
    ]
    as_sets = not one_tag and (multi_label or any(len(tags) > 1 for _, tags in given))
    rows_of = {at: tags for at, (_, tags) in enumerate(given)}
    if as_sets and multi_label:
        rows_of = split_cells(rows_of, {at: answer.value for at, (answer, _) in enumerate(given)}, known)
    for (answer, _), tags in zip(given, rows_of.values(), strict=True):
        if tags or ((one_tag or as_sets) and is_list(answer.value)):
            votes[answer.task].append(sorted(tags))
    later = {answer.row for answer in answers.given if answer.row != answer.task}
    rows = list(table.rows)
    agreed: dict[int, Any] = {row.number: None for row in rows if row.number not in later}
    disputed, tied = [], []
    for task, own in votes.items():
        keys = [frozenset(map(label_key, tags)) for tags in own]
        if len(set(keys)) > 1:
            disputed.append(task)
        if (best := majority(keys, as_sets)) is None:
            tied.append(task)
            del agreed[task]
        elif as_sets:
            spelt = {label_key(tag): tag for tags in own for tag in tags}
            agreed[task] = [spelt[key] for key in sorted(best)]
        else:
            winner = own[keys.index(best)]
            agreed[task] = winner[0] if len(winner) == 1 else winner
    merged = f", in which {counted(len(later), 'row')} more answer the same texts" if later else ""
    messages.note(f'{table.name} is read as an export of {answers.tool}{merged}. The labels are "{question}".')
    if disputed:
        messages.warn(
            f"{table.name}: the answers disagree on {counted(len(disputed), 'text')}: row {listing(disputed)}. The "
            "commonest wins" + (f", and {len(tied):,} with a tie are skipped: row {listing(tied)}." if tied else ".")
        )
    if question not in table.columns:
        rows = [Row(row.number, {**row.cells, question: agreed.get(row.number)}) for row in rows]
        table = replace(table, columns=[*table.columns, question])
    return replace(table, rows=iter(rows), usual={**table.usual, "label": question}, agreed=agreed)


def _question(name: str, answers: Answers, named: str | None) -> str | None:
    """None if the labels are not the annotators'."""
    questions = list(dict.fromkeys(answer.question for answer in answers.given))
    if named:
        return next((question for question in questions if column_key(question) == column_key(named)), None)
    if len(questions) <= 1:
        return questions[0] if questions else None
    if answers.among_data:
        raise CadconError(
            f"{name} is an export of {answers.tool}, which does not say which of {listing(questions, 30)} holds the "
            f"annotators' answers and which were imported. Name the one to learn with {how_to_set('label')}."
        )
    if usual := find_column(Table(name, questions, iter(())), "label", None):
        return usual
    raise MissingColumn(
        f"{name} is an export of {answers.tool} with answers to {listing(questions, 30)}. "
        f"Name the one to learn with {how_to_set('label')}."
    )
