"""Reading a user's files, and keeping the reader settings that will read them the same way again."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cadcon_plugin import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import align_labels
from cadcon_plugin.errors import CadconError, listing
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.opening import CATALOGUE_PREFIX
from cadcon_plugin.readers.stars import is_rating, label_map_flag, propose_star_map
from cadcon_plugin.tables.table import cell_text

_MANY_LABELS = 20


class Source(NamedTuple):
    path: str
    reader: dict[str, Any]
    """Settings of the `auto` reader."""
    examples: list[Example]


def read_source(path: str, settings: Mapping[str, Any]) -> Source:
    """The settings come back with the names of the columns that were found."""
    reader = AutoReader.from_config(settings, "options")
    with reader.open(path) as table:
        columns = reader.find_columns(table)
        examples = reader.examples(table, columns)
    if not examples:
        raise CadconError(f"{path} has no row with both a text and a label. Check the columns {columns}.")
    found = {key: name[0] if isinstance(name, list) and len(name) == 1 else name for key, name in columns.items()}
    # Naming it would make ids a must for each file that this reader is later given.
    found.pop("id", None)
    return Source(path, found | {key: value for key, value in settings.items() if key not in found}, examples)


def with_star_map(path: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, and a `label_map` if they have none and the labels are star ratings."""
    # Stdin cannot be read twice, and the catalogue has turned its stars into labels already.
    if "label_map" in settings or path == "-" or path.startswith(CATALOGUE_PREFIX):
        return dict(settings)
    reader = AutoReader.from_config(settings, "options")
    with reader.open(path) as table:
        column = reader.find_columns(table)["label"]
        labels = set()
        for row in table.rows:
            if label := cell_text(row.cells.get(column), table.place(row), column).strip():
                if not is_rating(label):
                    return dict(settings)
                labels.add(label)
    if star_map := propose_star_map(labels, column):
        messages.note(f'{path}: "{column}" is read as star ratings: --label-map {label_map_flag(star_map)}')
        return {**settings, "label_map": star_map}
    if star_map := propose_star_map(labels):
        messages.note(
            f"{path}: if the labels are stars, join them into two with --label-map {label_map_flag(star_map)}"
        )
    return dict(settings)


def read_similar(path: str, settings: Mapping[str, Any], labels: Sequence[str]) -> Source:
    """A second file with the same labels, laid out as `settings` say or else as its own header does."""

    def read(own: Mapping[str, Any]) -> Source:
        source = read_source(path, own)
        return source._replace(examples=align_labels(source.examples, labels))

    if path == "-":
        raise CadconError("Only the first file can come from stdin. Save the second one, and give its path.")
    errors = []
    attempts = [dict(settings), {key: settings[key] for key in ("label_map",) if key in settings}]
    for own in attempts[: 1 + (attempts[0] != attempts[1])]:
        try:
            return read(own)
        except CadconError as error:
            errors.append(str(error))
    if {"negative", "positive"} == set(labels) and "label_map" in (starred := with_star_map(path, {})):
        return read(starred)
    raise CadconError("\n".join(dict.fromkeys(errors)))


def refuse_free_text_labels(labels: Sequence[str], rows: int, path: str) -> None:
    if len(labels) > max(_MANY_LABELS, rows / 2):
        raise CadconError(
            f"{path} has {len(labels):,} labels in {rows:,} rows ({listing(labels, 3)}), which are hardly classes. "
            "Name the column of labels with --label."
        )
