"""Keeping a text in a CSV file from being run as a formula, by an apostrophe that reading takes off again."""

import re

# Signed numbers, bare signs and mentions such as "@user hello" are no formulas. Other programs get them as typed.
_NUMBER = r"(?:\d++[.,]?\d*+|\.\d++)(?:[eE][+-]?\d++)?"
_FORMULA = re.compile(rf"'*+\s*+(?:=|[+-](?!(?:{_NUMBER}|[+-]*+)\s*+\Z)|@.*[(|])", re.DOTALL)


def escape_formula(text: str) -> str:
    """A text that looks escaped already gets one more apostrophe, so that it reads back with its own."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
