"""The user's own verdicts and reasons: from flags, and from a corrected shortcuts.csv."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

from cadcon_plugin.audit.findings import YOUR_REASON, Finding
from cadcon_plugin.audit.reasons import Verdict
from cadcon_plugin.console.errors import CadconError, not_one_of
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.tables.columns import column_key, find_column
from cadcon_plugin.tables.reading import open_table
from cadcon_plugin.tables.table import Row, Table, cell_text, is_blank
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
    cells: Mapping[str, Any]
    is_changed: bool
    """Whether the user added the row, or changed its verdict."""


def read_corrections(
    shortcuts: Iterable[str] = (), cues: Iterable[str] = (), path: str | None = None, written: Written = ()
) -> Corrections:
    """A flag outranks the file. What we wrote there is known from `written`, or else from a harden.json beside it."""
    flagged: dict[str, Verdict] = {}
    for verdict, terms in (("shortcut", shortcuts), ("cue", cues)):
        for term in [terms] if isinstance(terms, str) else terms:
            _add(flagged, term, verdict, f"--{verdict}")
    filed: dict[str, Verdict] = {}
    lines = _read(path, written)[1] if path else []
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


def _read(path: str, written: Written) -> tuple[dict[str, str], list[_Line]]:
    """The rows, after the header: each of its names, by ours for it or else by itself."""
    if not written and (summary := Path(path).parent / "harden.json").is_file():
        written = read_json(summary).get("shortcuts", ())
    last = {tidy_term(each["term"]): each for each in reversed(written)}
    lines = []
    with open_table(path, named=COLUMNS) as table:
        ours = {
            find_column(table, name, name if name in ("term", "verdict") else None): name
            for name in ("term", "verdict", "reason")
        }
        ours |= {name: "label" for name in table.columns if column_key(name) == "label"}
        header = {ours.get(name, name): name for name in table.columns}
        for row in table.rows:
            cells, place = {key: row.cells.get(name) for key, name in header.items()}, table.place(row)
            typed, verdict, reason = (
                cell_text(cells.get(key), place, key).strip() for key in ("term", "verdict", "reason")
            )
            before = last.get(term := tidy_term(typed), {})
            is_changed = not before or verdict.lower() not in ("", before["verdict"])
            lines.append(_Line(place, term, verdict, own_words(reason, before.get("reason", "")), cells, is_changed))
    return header, lines


def _add(verdicts: dict[str, Any], typed: str, verdict: str, place: str) -> None:
    if verdict.lower() not in get_args(Verdict):
        raise CadconError(f"{place}: the verdict {not_one_of(verdict, get_args(Verdict))}")
    if not (term := tidy_term(typed)):
        raise CadconError(f"{place}: the term is empty. Give a word, a phrase, or a class such as (hashtags).")
    if verdicts.setdefault(term, verdict.lower()) != verdict.lower():
        raise CadconError(f'{place}: "{term}" is called both {verdicts[term]} and {verdict}. Keep one verdict.')


def write_verdicts(
    path: Path, findings: Sequence[Finding], written: Written = (), existing: Path | None = None
) -> None:
    """Write over the file, or over a copy of `existing`, and keep what is the user's there.

    That is their columns, their rows, their reasons, and any verdict of theirs that the audit was not given.
    A term that both texts of a pair have stands once, with its more suspect verdict.
    """
    source = existing or path
    header, lines = _read(str(source), written) if source.exists() else ({}, [])
    header |= {name: name for name in COLUMNS if name not in header}
    rows, first = [], {each.term: each for each in reversed(findings)}
    for finding in (each for each in findings if first[each.term] is each):
        term, cells = tidy_term(finding.term), {}
        if line := next((line for line in lines if line.term == term), None):
            lines.remove(line)
            finding = replace(finding, user_reason=own_words(line.own_reason, finding.reason) or finding.user_reason)
            is_pending = line.is_changed and line.verdict and not finding.user_verdict
            cells = {
                key: cell for key, cell in line.cells.items() if key not in COLUMNS or (is_pending and key == "verdict")
            }
        rows.append({name: str(getattr(finding, name)) for name in COLUMNS} | cells)
    for line in lines:
        has_notes = any(not is_blank(cell) for key, cell in line.cells.items() if key not in COLUMNS)
        if line.is_changed or line.own_reason or has_notes:
            rows.append(dict(line.cells))
    named = (Row(number, {name: row.get(key) for key, name in header.items()}) for number, row in enumerate(rows, 2))
    write_table(path, Table(str(path), list(header.values()), named))
