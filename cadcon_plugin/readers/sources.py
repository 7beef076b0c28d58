"""Reading a user's files, and keeping the reader settings that will read them the same way again."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, how_to_set, listing
from cadcon_plugin.data.checks import check_examples, warn_of_one_label
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.data.labels import align_labels, count_originals
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import knowing_labels
from cadcon_plugin.readers.label_cells import missing_marks, tags_of
from cadcon_plugin.readers.matching import LABEL_SETTINGS, settings_by_content
from cadcon_plugin.readers.opening import CATALOGUE_PREFIX
from cadcon_plugin.readers.stars import is_rating, propose_star_map
from cadcon_plugin.readers.table import Columns, TableReader
from cadcon_plugin.tables.columns import MissingColumn
from cadcon_plugin.tables.memory import Data, name_of, path_of

T = TypeVar("T")
_MANY_LABELS = 20


class Source(NamedTuple):
    path: str
    """For data in memory, what messages call it."""
    reader: dict[str, Any]
    """Settings of the `auto` reader."""
    examples: list[Example]

    def describe(self) -> str:
        counts = count_originals(self.examples).most_common()
        labels = listing(f"{count:,} {label}" for label, count in counts)
        rewrites = counted(count_rewrites(self.examples), "rewrite")
        return f"{self.path}: {counted(len(self.examples), 'original')} ({labels}) and {rewrites}."


def read_with_columns(data: Data, reader: TableReader) -> tuple[list[Example], Columns]:
    with reader.open(data) as table:
        columns = reader.find_columns(table)
        examples = reader.examples(table, columns)
    if not examples:
        raise CadconError(
            f"{table.name} has no row with both a text and a label. Check the columns "
            f'"{columns["text"]}" and "{columns["label"]}".'
        )
    check_examples(examples, table.name, bool(reader.training_labels), reader.exact_labels)
    return examples, {
        key: name[0] if isinstance(name, list) and len(name) == 1 else name for key, name in columns.items()
    }


def read_source(data: Data, settings: Mapping[str, Any], labels: Sequence[str] = (), partly: bool = False) -> Source:
    """The settings come back with the names of the columns that were found. `labels` are those of training."""
    reader = knowing_labels(AutoReader.from_config(settings, "options"), labels)
    reader.partly_labelled = partly
    examples, found = read_with_columns(data, reader)
    # Naming it would make ids a must for each file that this reader is later given.
    found.pop("id", None)
    return Source(name_of(data), found | {key: value for key, value in settings.items() if key not in found}, examples)


def with_star_map(data: Data, settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, and a `label_map` if they have none and the labels are star ratings."""
    path = name_of(data)
    # Stdin cannot be read twice, and the catalogue has turned its stars into labels already.
    if (
        settings.keys() & {"label_map", "one_vs_rest", "exact_labels", "multi_label", "tag_separator"}
        or path == "-"
        or path.startswith(CATALOGUE_PREFIX)
    ):
        return dict(settings)
    reader = AutoReader.from_config(settings, "options")
    with messages.muted(), reader.open(data) as table:
        column = reader.find_columns(table)["label"]
        labels = set()
        for row in table.rows:
            cell = table.agreed.get(row.number) if table.agreed else row.cells.get(column)
            if len(tags := tags_of(cell, table.place(row), column)) > 1:
                return dict(settings)
            for label in tags:
                if is_rating(label):
                    labels.add(label)
                elif not missing_marks([label, "1"], ()):
                    return dict(settings)
    if star_map := propose_star_map(labels, column):
        messages.note(f'{path}: "{column}" is read as star ratings: {how_to_set("label_map", star_map)}')
        return {**settings, "label_map": star_map}
    if star_map := propose_star_map(labels):
        messages.note(f"{path}: if the labels are stars, join them into two with {how_to_set('label_map', star_map)}")
    return dict(settings)


def read_similar(data: Data, settings: Mapping[str, Any], labels: Sequence[str], partly: bool = False) -> Source:
    """A second file with the same labels, laid out as `settings` say or else as its own header or content does.

    In one that is only `partly` labelled, a blank cell of tags is no answer.
    """

    def read(own: Mapping[str, Any]) -> Source:
        source = read_source(data, own, labels, partly)
        return source._replace(examples=align_labels(source.examples, labels))

    if path_of(data) == "-":
        raise CadconError("Only the first file can come from stdin. Save the second one, and give its path.")

    def attempts() -> Iterator[dict[str, Any]]:
        yield {key: value for key, value in settings.items() if key not in ("label_file", "weight")}
        yield {key: settings[key] for key in LABEL_SETTINGS if key in settings}
        with suppress(MissingColumn):
            if {"negative", "positive"} == set(labels) and "label_map" in (starred := with_star_map(data, {})):
                yield starred
        yield settings_by_content(data, settings, labels)

    source = first_readable(read, attempts())[0]
    warn_of_one_label(source.examples, source.path)
    return source


def first_readable(
    read: Callable[[dict[str, Any]], T], attempts: Iterable[dict[str, Any]], passing: type[CadconError] = CadconError
) -> tuple[T, bool]:
    """The result of the first settings that work, and whether others failed before them.

    The first failure ends the search unless it is a `passing` one. If none works, the error tells of each.
    """
    failed: dict[str, CadconError] = {}
    try:
        for settings in attempts:
            if repr(settings) not in failed:
                try:
                    with messages.unless_it_fails():
                        return read(settings), bool(failed)
                except CadconError as error:
                    if not failed and not isinstance(error, passing):
                        raise
                    failed[repr(settings)] = error
    except CadconError as error:
        failed[""] = error
    # Where the columns were found in the end, that other attempts missed them is beside the point.
    telling = [error for error in failed.values() if not isinstance(error, MissingColumn)] or failed.values()
    raise CadconError("\n".join(dict.fromkeys(map(str, telling))))


def refuse_free_text_labels(labels: Sequence[str], rows: int, path: str) -> None:
    if len(labels) > max(_MANY_LABELS, rows / 2):
        raise CadconError(
            f"{path} has {len(labels):,} labels in {rows:,} rows ({listing(labels, 3)}), which are hardly classes. "
            f"Name the column of labels with {how_to_set('label')}."
        )
