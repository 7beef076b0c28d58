"""The user's own verdicts: from flags, and from a corrected shortcuts.csv."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

from cadcon_plugin.audit.evidence import Verdict
from cadcon_plugin.audit.shortcuts import Shortcut
from cadcon_plugin.errors import CadconError, not_one_of
from cadcon_plugin.tables.columns import require_column
from cadcon_plugin.tables.reading import open_table
from cadcon_plugin.tables.table import Row, Table, cell_text
from cadcon_plugin.tables.writing import write_table
from cadcon_plugin.text.terms import tidy_term

COLUMNS = ["term", "label", "verdict", "reason"]
# A spreadsheet takes a cell that starts so for a formula, or drops its first mark.
_ACTIVE = ("=", "+", "-", "@", "'")


def read_verdicts(
    shortcuts: Iterable[str] = (), cues: Iterable[str] = (), path: str | None = None
) -> dict[str, Verdict]:
    """By term. A flag outranks the file."""
    flagged: dict[str, Verdict] = {}
    for verdict, terms in (("shortcut", shortcuts), ("cue", cues)):
        for term in [terms] if isinstance(terms, str) else terms:
            _add(flagged, term, verdict, f"--{verdict}")
    return (_read_file(path) if path else {}) | flagged


def _read_file(path: str) -> dict[str, Verdict]:
    verdicts: dict[str, Verdict] = {}
    with open_table(path, named=COLUMNS) as table:
        columns = [require_column(table, name, name) for name in ("term", "verdict")]
        for row in table.rows:
            term, verdict = (cell_text(row.cells.get(name), table.place(row), name).strip() for name in columns)
            if verdict:
                _add(
                    verdicts,
                    term[1:] if term[:1] == "'" and term[1:].startswith(_ACTIVE) else term,
                    verdict,
                    table.place(row),
                )
    return verdicts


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
