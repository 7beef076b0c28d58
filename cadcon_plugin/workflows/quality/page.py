"""An HTML page of originals and rewrites, with the changed words marked."""

from pathlib import Path

from rapidfuzz.distance import Indel

from cadcon_plugin.checks.comparing import whole
from cadcon_plugin.console.templates import load_template
from cadcon_plugin.storage.files import write_text
from cadcon_plugin.text.words import Word, find_words
from cadcon_plugin.workflows.quality.measures import MeasuredPair, Quality

Pieces = list[tuple[str, bool]]
"""A text, whole, in runs that are changed or not."""


def mark_changes(original: str, rewrite: str) -> tuple[Pieces, Pieces]:
    old, new = find_words(original), find_words(rewrite)
    edits = Indel.opcodes([word.text for word in old], [word.text for word in new])
    removed = [old[edit.src_start : edit.src_end] for edit in edits if edit.tag == "delete"]
    added = [new[edit.dest_start : edit.dest_end] for edit in edits if edit.tag == "insert"]
    return _pieces(original, removed), _pieces(rewrite, added)


def _pieces(text: str, runs: list[list[Word]]) -> Pieces:
    pieces, position = [], 0
    for run in runs:
        pieces += [(text[position : run[0].start], False), (text[run[0].start : run[-1].end], True)]
        position = run[-1].end
    return [piece for piece in [*pieces, (text[position:], False)] if piece[0]]


def _flags(pair: MeasuredPair) -> list[str]:
    flags = (pair.fault, pair.wrapped and "wrapped", pair.flipped is False and "wrong_label")
    return [flag.replace("_", " ") for flag in flags if flag]


def write_page(path: Path, quality: Quality) -> None:
    template = load_template(__package__, "page.html")
    rows = [(pair, _flags(pair), *mark_changes(whole(pair.original), whole(pair.rewrite))) for pair in quality.pairs]
    page = template.render(
        source=quality.source, summary=quality.summary(), rows=rows, flagged=sum(bool(row[1]) for row in rows)
    )
    write_text(path, page)
