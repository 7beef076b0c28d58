"""Results that show themselves in a terminal and in a notebook, and turn into data frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

from cadcon_plugin.console.errors import CadconError, counted, one_line, shorten
from cadcon_plugin.console.templates import load_template
from cadcon_plugin.console.terminal import aligned

_ROWS_SHOWN = 20
_CELL_SHOWN = 200


class Section(NamedTuple):
    """A title and a table, whose first row is its header. Columns after the first `text_columns` hold numbers."""

    title: str
    rows: Sequence[Sequence[str]] = ()
    text_columns: int = 1


def sections_as_text(sections: Iterable[Section], width: int = 200) -> str:
    return "\n\n".join(
        one_line(title) + (f"\n{aligned(rows, text_columns, width)}" if rows else "")
        for title, rows, text_columns in sections
    )


class Shown:
    """Define `records`, and `sections` if the first of those are not the best view."""

    _frame_index: Any = None

    def indexed_like(self, data: Any) -> Self:
        """For a result with a record for each row of `data`: if that is of pandas, `to_pandas` has its index."""
        self._frame_index = data.index if hasattr(data, "iloc") else None
        return self

    def records(self) -> Iterable[Mapping[str, Any]]:
        """The rows of `to_pandas`."""
        raise NotImplementedError

    def sections(self) -> Iterator[Section]:
        records = iter(self.records())
        first = list(islice(records, _ROWS_SHOWN))
        total = len(first) + sum(1 for _ in records)
        columns = list(dict.fromkeys(column for record in first for column in record))
        rows = [[_cell(record.get(column)) for column in columns] for record in first]
        title = counted(total, "row") + (f", of which the first {len(first)}" if total > len(first) else "")
        yield Section(title, [columns, *rows] if rows else (), len(columns))

    def to_pandas(self) -> Any:
        try:
            import pandas
        except ImportError as error:
            raise CadconError("to_pandas needs pandas. Run: pip install pandas") from error
        frame = pandas.DataFrame(list(self.records()))
        if (index := self._frame_index) is None:
            return frame
        if len(index) != len(frame):
            raise CadconError(f"This result has {counted(len(frame), 'row')} now, and its frame had {len(index):,}.")
        # A column with the name of the index would make that name ambiguous to pandas.
        repeats = [name for name in index.names if name in frame and _same(frame[name], index.get_level_values(name))]
        return frame.drop(columns=repeats).set_axis(index)

    def _repr_html_(self) -> str:
        return load_template(__package__, "sections.html", one_line=one_line).render(sections=self.sections())


def _same(first: Iterable[Any], second: Iterable[Any]) -> bool:
    return list(map(str, first)) == list(map(str, second))


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.3f}" if type(value) is float else shorten(str(value), _CELL_SHOWN)
