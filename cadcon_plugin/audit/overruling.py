"""The user's own verdicts and reasons: from flags, and from a corrected shortcuts.csv."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

from cadcon_plugin.audit.evidence import Verdict
from cadcon_plugin.audit.reasons import own_words
from cadcon_plugin.audit.shortcuts import Shortcut
from cadcon_plugin.console.errors import CadconError, not_one_of
from cadcon_plugin.tables.columns import find_column, require_column
from cadcon_plugin.tables.reading import open_table
from cadcon_plugin.tables.table import Row, Table, cell_text
from cadcon_plugin.tables.writing import write_table
from cadcon_plugin.text.terms import tidy_term

COLUMNS = ["term", "label", "verdict", "reason"]
# A spreadsheet takes a cell that starts so for a formula, or drops its first mark.
_ACTIVE = ("=", "+", "-", "@", "'")


class Corrections(NamedTuple):
    """Both are by term."""

    verdicts: dict[str, Verdict]
    reasons: dict[str, str]
    """The user's own words, without the audit's."""


def read_corrections(shortcuts: Iterable[str] = (), cues: Iterable[str] = (), path: str | None = None) -> Corrections:
    """A flag outranks the file, and a reason goes with the verdict that it was given for."""
    flagged: dict[str, Verdict] = {}
    for verdict, terms in (("shortcut", shortcuts), ("cue", cues)):
        for term in [terms] if isinstance(terms, str) else terms:
            _add(flagged, term, verdict, f"--{verdict}")
    filed, reasons = _read_file(path) if path else Corrections({}, {})
    outranked = {term for term in flagged.keys() & filed.keys() if flagged[term] != filed[term]}
    return Corrections(filed | flagged, {term: own for term, own in reasons.items() if term not in outranked})


def read_verdicts(
    shortcuts: Iterable[str] = (), cues: Iterable[str] = (), path: str | None = None
) -> dict[str, Verdict]:
    return read_corrections(shortcuts, cues, path).verdicts


def _read_file(path: str) -> Corrections:
    found = Corrections({}, {})
    with open_table(path, named=COLUMNS) as table:
        columns = [require_column(table, name, name) for name in ("term", "verdict")]
        reasons = find_column(table, "reason", None)
        for row in table.rows:
            term, verdict, reason = (_as_typed(table, row, name) if name else "" for name in (*columns, reasons))
            if verdict:
                _add(found.verdicts, term, verdict, table.place(row))
            if own := own_words(reason):
                found.reasons[tidy_term(term)] = own
    return found


def _as_typed(table: Table, row: Row, column: str) -> str:
    text = cell_text(row.cells.get(column), table.place(row), column).strip()
    return text[1:] if text[:1] == "'" and text[1:].startswith(_ACTIVE) else text


def _add(verdicts: dict[str, Any], typed: str, verdict: str, place: str) -> None:
    if verdict.lower() not in get_args(Verdict):
        raise CadconError(f"{place}: the verdict {not_one_of(verdict, get_args(Verdict))}")
    if not (term := tidy_term(typed)):
        raise CadconError(f"{place}: the term is empty. Give a word, a phrase, or a class such as (hashtags).")
    if verdicts.setdefault(term, verdict.lower()) != verdict.lower():
        raise CadconError(f'{place}: "{term}" is called both {verdicts[term]} and {verdict}. Keep one verdict.')


def write_verdicts(path: Path, suspects: Sequence[Shortcut]) -> None:
    """A term that both texts of a pair have stands once, with its more suspect verdict."""

    def inert(cell: str) -> str:
        return f"'{cell}" if cell.startswith(_ACTIVE) else cell

    first = {each.term: each for each in reversed(suspects)}
    cells = ({name: inert(getattr(each, name)) for name in COLUMNS} for each in suspects if first[each.term] is each)
    write_table(path, Table(str(path), COLUMNS, (Row(number, row) for number, row in enumerate(cells, 2))))
