"""What is new in files of answers, and what that makes of the answers that stand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cadcon_plugin.answers.history import FILE, OWN, Event, History
from cadcon_plugin.answers.log import TO_LABEL, AnswerLog
from cadcon_plugin.answers.scheme import SKIPPED, Answer, Scheme
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted, one_line, shorten
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.readers.answers import majority

Cells = Mapping[str, Answer | None]
"""What a file says of each text's key. None is a blank."""
TARGET = "the target data"
_LISTED = 10


class FileRow(NamedTuple):
    text: Example
    answer: Answer | None
    place: str


@dataclass(frozen=True)
class AnswerFile:
    who: str
    """Its name in the log, as the giver of answers."""
    series: str
    """The name under which the log keeps its versions."""
    texts: Mapping[str, Example]
    cells: Cells
    insisted: frozenset[str] = field(default_factory=frozenset)
    """The keys whose cells count as changed, whatever an earlier version had."""

    @classmethod
    def of(
        cls, who: str, series: str, rows: Sequence[FileRow], scheme: Scheme, insisted: Iterable[str] = ()
    ) -> "AnswerFile":
        """Where several rows answer one text, the commonest answer wins, and a tie is a skip."""
        by_key: dict[str, list[FileRow]] = {}
        for row in rows:
            by_key.setdefault(text_key(row.text), []).append(row)
        cells: dict[str, Answer | None] = {}
        disputed = []
        for key, same in by_key.items():
            votes = [row.answer for row in same if row.answer is not None and row.answer != SKIPPED]
            agreed = majority(votes, scheme.takes_tags) if votes else None
            cells[key] = SKIPPED if agreed is None and any(row.answer is not None for row in same) else agreed
            if len(set(votes)) > 1:
                disputed.append(f"{same[0].place}: {quoted(same[0].text)} is {', '.join(map(scheme.write, votes))}")
        if disputed:
            messages.warn(
                f"Rows disagree on {counted(len(disputed), 'text')}. The commonest answer wins, and a tie is a skip."
                + _lines(disputed)
            )
        return cls(who, series, {key: same[0].text for key, same in by_key.items()}, cells, frozenset(insisted))


def take_changes(log: AnswerLog, files: Sequence[AnswerFile]) -> None:
    """Add to the log what was changed in files that are read together. Each is one vote, and they overrule the past."""
    history = log.history
    changes = [_changes_in(history, file) for file in files]
    copies_of_sheet = {file.who for file in files if _follows_the_questions(history, file)}
    changed, withdrawn, disputed = [], [], []
    for key in dict.fromkeys(key for own in changes for key in own):
        text = next(file.texts[key] for file in files if key in file.texts)
        before = history.answer_of(key)
        said = {file.who: own[key] for file, own in zip(files, changes, strict=True) if key in own}
        for event in _events(history, text, said, files):
            log.add(event if event["who"] in copies_of_sheet else event | {"drawn": OWN})
        after, votes = history.answer_of(key), history.votes(key)
        if len(set(votes.values())) > 1:
            each = (f"{history.scheme.write(answer)} in {who}" for who, answer in votes.items())
            disputed.append(f"{quoted(text)} is {', and '.join(each)}")
        elif before is not None and after is None:
            withdrawn.append(f"{quoted(text)} was {history.scheme.write(before)}")
        elif before is not None and after is not None and after != before:
            changed.append(f"{quoted(text)} was {history.scheme.write(before)}, and is {history.scheme.write(after)}")
    for file in files:
        record_version(log, file.series, file.cells)
    if changed:
        messages.note(f"{counted(len(changed), 'answer')} changed. The log keeps the earlier ones.{_lines(changed)}")
    if withdrawn:
        messages.note(f"{counted(len(withdrawn), 'answer')} withdrawn.{_lines(withdrawn)}")
    if disputed:
        messages.warn(
            f"The files disagree on {counted(len(disputed), 'text')}. The commonest answer wins, and a tie counts as a "
            f"skip until you correct a file or settle it in `cadcon label --web`.{_lines(disputed)}"
        )


def _events(history: History, text: Example, said: Cells, files: Sequence[AnswerFile]) -> list[Event]:
    """`said` has each file whose cell for this text was changed."""
    key = text_key(text)
    standing, current = history.votes(key), history.answer_of(key)
    votes = {who: answer for who, answer in said.items() if answer is not None and answer != SKIPPED}
    if not votes and TO_LABEL in said:
        return [history.answer_event(text, said[TO_LABEL], TO_LABEL, FILE, overrules=True)]
    if not votes:
        own = history.replies.get(key, {})
        wanted = {who: answer for who, answer in said.items() if who in own or (answer and not standing)}
        return [history.answer_event(text, answer, who, FILE) for who, answer in wanted.items()]
    if all(answer == current for answer in (*votes.values(), *standing.values())):
        return []
    # A correction in the sheet is the last word. Otherwise the files that are given again keep their say.
    for file in files if TO_LABEL not in votes else ():
        cell = file.cells.get(key)
        if file.who not in (TO_LABEL, TARGET) and cell is not None and cell in (current, standing.get(file.who)):
            votes.setdefault(file.who, cell)
    return [
        history.answer_event(text, answer, who, FILE, overrules=number == 0)
        for number, (who, answer) in enumerate(votes.items())
    ]


def _follows_the_questions(history: History, file: AnswerFile) -> bool:
    """Whether it is the sheet, or was made from it. Only there is a blank above a filled row a skip."""
    filled = [key for key, cell in file.cells.items() if cell is not None]
    asked = [key for key in filled if any(key in questions for questions in history.questions.values())]
    return file.who == TO_LABEL or (file.who != TARGET and 2 * len(asked) > len(filled))


def _changes_in(history: History, file: AnswerFile) -> dict[str, Answer | None]:
    """The cells that differ from the version that this file was most likely made from."""
    versions = history.versions[file.series]
    latest = _cells_after(history, versions)
    differing = [key for key in file.cells.keys() | latest.keys() if _differs(file.cells, latest, key)]
    if len(differing) == 1 and _is_withdrawal(history, file, differing[0]):
        base = latest
    else:
        base = _cells_after(history, versions[: _nearest_version(history, versions, file.cells)])
    changes, outdated = {}, []
    for key, cell in file.cells.items():
        # Only of the sheet are all versions known. Any other file may be a copy of it from before a correction.
        is_new = (file.who == TO_LABEL and key in base) or not _was_replaced(history, key, cell)
        # A blank in a copy that is not the latest may be one that had not been filled yet.
        is_changed = cell != base.get(key) and is_new and (cell is not None or base == latest)
        if is_changed or key in file.insisted:
            changes[key] = cell
        elif cell not in (latest.get(key), history.answer_of(key), SKIPPED) and (cell or history.votes(key)):
            outdated.append(quoted(file.texts[key]))
    if outdated:
        messages.warn(
            f"{file.who} is like an older copy, so it does not undo what was said since of "
            f"{counted(len(outdated), 'text')}. To go back all the same, end the text's cell in {TO_LABEL} with !"
            + _lines(outdated)
        )
    return changes


def _was_replaced(history: History, key: str, cell: Answer | None) -> bool:
    given = set(map(history.scheme.updated, history.ever_given.get(key, ())))
    return cell in given and cell not in history.votes(key).values()


def _is_withdrawal(history: History, file: AnswerFile, key: str) -> bool:
    """One blank in place of an answer that harden has read is meant, although it may look like an older copy."""
    replies = history.replies.get(key, {}).values()
    is_blank = key in file.cells and file.cells[key] is None
    return is_blank and all(reply.number < history.last_intake for reply in replies)


def _differs(cells: Cells, version: Cells, key: str) -> bool:
    return (key in cells) != (key in version) or cells.get(key) != version.get(key)


def _nearest_version(history: History, versions: Sequence[Event], cells: Cells) -> int:
    """How many versions lead up to the one with the fewest other cells. Of equals it is the one that loses least."""
    state: dict[str, Answer | None] = {}
    others, lost = len(cells), 0
    ranked, slips = [], _slips(versions)
    for number, version in enumerate(versions, 1):
        keys = [*version["changed"], *version["removed"]]
        others -= sum(_differs(cells, state, key) for key in keys)
        lost -= sum(_is_lost(cells, state, key) for key in keys)
        _advance(history, state, version)
        others += sum(_differs(cells, state, key) for key in keys)
        lost += sum(_is_lost(cells, state, key) for key in keys)
        if number not in slips:
            ranked.append((others, lost, -number))
    return -min(ranked)[2] if ranked else 0


def _slips(versions: Sequence[Event]) -> set[int]:
    """The versions that only added one answer which was then withdrawn. Hardly anyone has a copy of those."""
    slips: set[int] = set()
    added_by: dict[str, int] = {}
    for number, version in enumerate(versions, 1):
        slips.update(added_by[key] for key in version.get("withdrawn", ()) if key in added_by)
        if len(version["changed"]) == 1 and None not in version["changed"].values():
            added_by |= dict.fromkeys(version["changed"], number)
    return slips


def _is_lost(cells: Cells, version: Cells, key: str) -> bool:
    return key in cells and version.get(key) not in (None, cells[key])


def _cells_after(history: History, versions: Sequence[Event]) -> dict[str, Answer | None]:
    state: dict[str, Answer | None] = {}
    for version in versions:
        _advance(history, state, version)
    return state


def _advance(history: History, state: dict[str, Answer | None], version: Event) -> None:
    for key, cell in version["changed"].items():
        state[key] = None if cell is None else history.scheme.updated(cell)
    for key in version["removed"]:
        del state[key]


def record_version(log: AnswerLog, series: str, cells: Cells) -> None:
    """Remember that a file has these cells now."""
    latest = _cells_after(log.history, log.history.versions[series])
    changed = {key: cell for key, cell in cells.items() if _differs(cells, latest, key)}
    removed = [key for key in latest if key not in cells]
    if changed or removed:
        written = {key: None if cell is None else sorted(cell) for key, cell in changed.items()}
        blanked = [key for key, cell in changed.items() if cell is None and latest.get(key) is not None]
        withdrawn = [key for key in blanked if not log.history.votes(key)]
        log.add({"kind": "file", "file": series, "changed": written, "removed": removed, "withdrawn": withdrawn})


def quoted(text: Example) -> str:
    return f'"{shorten(one_line(text.text[:200]))}"'


def _lines(items: Sequence[str]) -> str:
    more = [f"and {len(items) - _LISTED:,} more"] if len(items) > _LISTED else []
    return "".join(f"\n  {item}" for item in (*items[:_LISTED], *more))
