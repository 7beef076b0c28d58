"""Tables as terminal text, Markdown, LaTeX and CSV. In each, a user's text stays text."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from cadcon_plugin.console.errors import one_line
from cadcon_plugin.console.terminal import aligned
from cadcon_plugin.reports.comparison import Comparison
from cadcon_plugin.reports.tables import Cell, ReportTable, describe_setting
from cadcon_plugin.tables.formulas import escape_formula

_GAP = 3
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a row's end, these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "–": "--",
}


def as_text(tables: Iterable[ReportTable], width: int) -> str:
    """A table that is too wide is continued below, so that no number is cut or folded."""
    sections = []
    for table in tables:
        rows = [[one_line(str(cell)) for cell in row] for row in table.lines]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        blocks = [
            aligned([[row[at] for at in positions] for row in rows], table.text_columns)
            for positions in _blocks(widths, table.text_columns, width)
        ]
        title, *notes = (textwrap.fill(one_line(text), width) for text in (table.title, *table.notes))
        sections.append("\n\n".join(filter(None, [title, *blocks, "\n".join(notes)])))
    return "\n\n\n".join(sections) + "\n"


def _blocks(widths: list[int], fixed: int, width: int) -> Iterator[list[int]]:
    block = list(range(fixed))
    for position in range(fixed, len(widths)):
        if len(block) > fixed and sum(widths[at] + _GAP for at in block) + widths[position] > width:
            yield block
            block = list(range(fixed))
        block.append(position)
    yield block


def as_markdown(tables: Iterable[ReportTable]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|^[-+=]", r"\\\g<0>", one_line(text))

    def show(cell: str | Cell) -> str:
        if isinstance(cell, str):
            return escape(cell)
        return f"**{cell.value}** {cell.detail}{cell.mark}" if cell.tone else str(cell)

    sections = []
    for table in tables:
        rule = ["---" if position < table.text_columns else "---:" for position in range(len(table.header))]
        rows = [list(map(escape, table.header)), rule, *(list(map(show, row)) for row in table.rows)]
        sections += [f"{escape(table.title)}:", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
        sections += map(escape, table.notes)
    return "\n\n".join(sections) + "\n"


def as_latex(tables: Iterable[ReportTable]) -> str:
    def escape(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in one_line(text))

    def show(cell: str | Cell) -> str:
        if isinstance(cell, str):
            return escape(cell)
        value, detail = (re.sub(r"[-+]", r"$\g<0>$", text) for text in (cell.value, cell.detail))
        value, detail = (text.replace("±", _LATEX["±"]).replace("–", "--") for text in (value, detail))
        value = rf"\textbf{{{value}}}" if cell.tone else value
        return value + (rf" {{\scriptsize {detail}}}" if detail else "") + escape(cell.mark)

    lines = [r"% Needs \usepackage{booktabs} and \usepackage{adjustbox}."]
    for table in tables:
        header, *rows = (" & ".join(map(show, row)) + r" \\" for row in table.lines)
        alignment = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
        lines += [r"\begin{table*}", r"\centering", r"\begin{adjustbox}{max width=\textwidth}"]
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        caption = escape(" ".join([f"{table.title}.", *table.notes]))
        lines += [r"\end{tabular}", r"\end{adjustbox}", rf"\caption{{{caption}}}", r"\end{table*}", ""]
    return "\n".join(lines)


def as_csv(comparison: Comparison) -> str:
    """A row for each method and column, in unrounded fractions, with the value of every run."""

    seeds = sorted({run.seed for run in comparison.runs})
    header = ["method", "setting", "column", "metric", "runs", "mean", "std", "trained_on", "partial"]
    header += ["baseline", "difference", "low", "high", *(f"seed_{seed}" for seed in seeds)]
    has_published = bool(comparison.published_columns())
    header += ["published"] * has_published
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(header)
    for method in comparison.methods:
        for column in comparison.columns:
            if (entry := comparison.entry(method, column)) is None:
                continue
            difference = comparison.difference(method, column)
            by_seed = dict(zip((run.seed for run in method.runs), entry.values, strict=True))
            row: list[object] = [method.name, describe_setting(method.setting), column.title, column.scores[0].metric]
            row += [len(method.runs), entry.mean, entry.deviation, entry.trained_on, entry.partial]
            row += [comparison.baseline.name, difference and difference.value]
            row += [*((difference and difference.interval) or (None, None)), *map(by_seed.get, seeds)]
            row += [comparison.published(method, column)] * has_published
            writer.writerow(escape_formula(one_line(cell)) if isinstance(cell, str) else cell for cell in row)
    return output.getvalue()
