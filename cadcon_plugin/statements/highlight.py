"""A statement as one line for the terminal."""

from itertools import cycle, pairwise

from rich.text import Text

from cadcon_plugin.console.errors import one_line
from cadcon_plugin.statements.finding import Statement

_COLOURS = ("cyan", "yellow", "magenta", "green", "blue", "red")


def highlighted(statement: Statement) -> Text:
    """Each span is coloured, and also in named brackets, which survive a pipe or a terminal with no colour."""
    named = zip(statement.spans.items(), cycle(_COLOURS))
    spans = [(span, name, colour) for (name, span), colour in named if span]
    line = Text.assemble((f"{statement.start}-{statement.end} ({statement.probability:.0%}) ", "dim"))
    edges = {statement.start, statement.end, *(edge for span, _, _ in spans for edge in (span.start, span.end))}
    for start, end in pairwise(sorted(edges)):
        covering = [(span, name, colour) for span, name, colour in spans if span.start <= start < span.end]
        covering.sort(key=lambda item: (item[0].start, -item[0].end))
        for span, name, colour in covering:
            line.append(f"[{_printable(name)}: " if span.start == start else "", f"bold {colour}")
        part = statement.text[start - statement.start : end - statement.start]
        line.append(_printable(part), covering[-1][2] if covering else "")
        for span, _, colour in reversed(covering):
            line.append("]" if span.end == end else "", f"bold {colour}")
    return line


def _printable(text: str) -> str:
    """On one line, and with no control character for the terminal to obey."""
    shown = one_line(f"|{text}|")
    return " ".join(shown.split())[1:-1]
