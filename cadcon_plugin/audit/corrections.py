"""The user's own verdicts and reasons: from flags, and from a corrected shortcuts.csv."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

from cadcon_plugin.audit.findings import YOUR_REASON, Finding
from cadcon_plugin.audit.reasons import Verdict
from cadcon_plugin.console.errors import CadconError, not_one_of
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.tables.columns import find_column, require_column
from cadcon_plugin.tables.reading import open_table
from cadcon_plugin.tables.table import Row, Table, cell_text
from cadcon_plugin.tables.writing import write_table
from cadcon_plugin.text.terms import tidy_term

COLUMNS = ("term", "label", "verdict", "reason")
Written = Sequence[Mapping[str, str]]
"""The rows that we last wrote, as the `shortcuts` of harden.json have them."""


class Corrections(NamedTuple):
    """Both are by term."""

    verdicts: dict[str, Verdict]
    reasons: dict[str, str]
    """The user's own words, without the audit's."""


class _Line(NamedTuple):
    place: str
    term: str
    verdict: str
    own_reason: str


def read_corrections(
    shortcuts: Iterable[str] = (), cues: Iterable[str] = (), path: str | None = None, written: Written = ()
) -> Corrections:
    """A flag outranks the file. What we wrote there is known from `written`, and from a harden.json beside it."""
    flagged: dict[str, Verdict] = {}
    for verdict, terms in (("shortcut", shortcuts), ("cue", cues)):
        for term in [terms] if isinstance(terms, str) else terms:
            _add(flagged, term, verdict, f"--{verdict}")
    filed: dict[str, Verdict] = {}
    lines = _read(path, written) if path else []
    for line in lines:
        if line.verdict:
            _add(filed, line.term, line.verdict, line.place)
    return Corrections(filed | flagged, {line.term: line.own_reason for line in lines if line.term and line.own_reason})


def own_words(cell: str, ours: str) -> str:
    """What a user wrote in place of the reason that we gave, or beside it."""
    before, _, own = cell.partition(YOUR_REASON)
    for sentence in re.split(r"(?<=[.:]) ", ours.partition(YOUR_REASON)[0]):
        before = before.replace(sentence, "")
    return " ".join(f"{before} {own}".split())


def _read(path: str, written: Written) -> list[_Line]:
    if (summary := Path(path).parent / "harden.json").is_file():
        written = [*written, *read_json(summary).get("shortcuts", ())]
    ours = [(tidy_term(each["term"]), each["reason"].partition(YOUR_REASON)[0].strip()) for each in written]
    lines = []
    with open_table(path, named=COLUMNS) as table:
        columns = [require_column(table, name, name) for name in ("term", "verdict")]
        names = [*columns, find_column(table, "reason", None) or ""]
        for row in table.rows:
            term, verdict, reason = (cell_text(row.cells.get(name), table.place(row), name).strip() for name in names)
            term = tidy_term(term)
            own = own_words(reason, " ".join(said for known, said in ours if known == term))
            lines.append(_Line(table.place(row), term, verdict, own))
    return lines


def _add(verdicts: dict[str, Any], typed: str, verdict: str, place: str) -> None:
    if verdict.lower() not in get_args(Verdict):
        raise CadconError(f"{place}: the verdict {not_one_of(verdict, get_args(Verdict))}")
    if not (term := tidy_term(typed)):
        raise CadconError(f"{place}: the term is empty. Give a word, a phrase, or a class such as (hashtags).")
    if verdicts.setdefault(term, verdict.lower()) != verdict.lower():
        raise CadconError(f'{place}: "{term}" is called both {verdicts[term]} and {verdict}. Keep one verdict.')


def write_verdicts(path: Path, findings: Sequence[Finding]) -> None:
    """A term that both texts of a pair have stands once, with its more suspect verdict."""
    first = {each.term: each for each in reversed(findings)}
    cells = ({name: str(getattr(each, name)) for name in COLUMNS} for each in findings if first[each.term] is each)
    write_table(path, Table(str(path), list(COLUMNS), (Row(number, row) for number, row in enumerate(cells, 2))))
