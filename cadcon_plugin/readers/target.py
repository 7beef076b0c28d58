"""Reading the texts that a model will meet, of which any number may have a label."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, how_to_set
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.opening import open_path
from cadcon_plugin.readers.sources import first_readable, read_similar
from cadcon_plugin.tables.columns import MissingColumn, column_key, find_column
from cadcon_plugin.tables.memory import Data, name_of, path_of
from cadcon_plugin.tables.reading import Layout
from cadcon_plugin.tables.table import Table, is_blank


def read_target(
    data: Data, settings: Mapping[str, Any], labels: Sequence[str], guess_labels: bool = True
) -> list[Example]:
    """Every text of a second file, with its label if it has one. `settings` and `labels` are those of training.

    Without `guess_labels`, they come only from a column that is called "label" or as in training, since another may
    hold a flag or a model's predictions. With tags, a blank cell is no answer, and "none" or [] says that no tag fits:
    a text is labelled if its `target` is not None.
    """
    if path_of(data) == "-":
        raise CadconError("Only the first file can come from stdin. Save the second one, and give its path.")
    if _is_predicted(data, settings):
        messages.note(
            f"{name_of(data)} was written by `cadcon predict`, so its labels are no answers and are not used."
        )
        return _texts_alone(data, settings)
    labelled: list[Example] = []
    try:
        # Rows with no label would be told as skipped. What else there is to tell comes with the texts.
        with messages.muted():
            _, own, labelled = read_similar(data, settings, labels, partly=True)
        attempts, failure = [own], None
    except CadconError as error:
        attempts, failure = [dict(settings), {}], error
    names = {column_key(settings.get("label") or "label"), "label"}
    if Labels.of(labels).multi_label:
        names |= {"labels", "tags"} | ({column_key(own["label"])} if labelled and "," in own["label"] else set())
    if labelled and not guess_labels and column_key(own["label"]) not in names:
        messages.note(f'{name_of(data)}: "{own["label"]}" is not used. If it holds true labels, rename it "label".')
        labelled, attempts = [], [dict(settings), {}, own]

    def read(own: Mapping[str, Any]) -> list[Example]:
        reader = AutoReader.from_config(own, "options")
        with messages.muted(), reader.text_rows(data) as (table, rows):
            named = [name for name in table.columns if column_key(name) in names]
            column = named[0] if named else find_column(table, "label", None) if guess_labels else None
            if failure and column and any(not is_blank(row.cells.get(column)) for row, _ in rows):
                raise CadconError(f'{failure}\nTo use its texts alone, remove or rename the column "{column}".')
        return list(reader.read_texts(data))

    texts = first_readable(read, attempts, MissingColumn)[0]
    if not texts:
        raise CadconError(f"{name_of(data)} has no text. Give a file with a text in each row.")
    said = f"{name_of(data)}: {counted(len(texts), 'text')}, "
    if not labelled:
        messages.note(f"{said}with no labels.")
        return texts
    mapped = f", read with {how_to_set('label_map', own['label_map'])}" if own.get("label_map") else ""
    messages.note(f'{said}in "{own["text"]}". {len(labelled):,} have a label in "{own["label"]}"{mapped}.')
    by_place = {each.place: each for each in labelled}
    return [by_place.get(each.place, each) for each in texts]


def holds_predictions(table: Table) -> bool:
    """Whether its labels are a model's. Where a table had labels of its own, `predict` calls the model's otherwise."""
    keys = set(map(column_key, table.columns))
    has_chances = "probabilities" in keys or any(name.casefold().startswith("probability_") for name in table.columns)
    return has_chances and bool(keys & {"label", "labels"}) and not keys & {"predictedlabel", "predictedlabels"}


def _is_predicted(data: Data, settings: Mapping[str, Any]) -> bool:
    with suppress(CadconError), messages.muted(), open_path(data, Layout(), plain_text=True) as table:
        own_column = column_key(settings.get("label") or "label")
        has_own = own_column not in ("label", "labels") and own_column in map(column_key, table.columns)
        return holds_predictions(table) and not has_own
    return False


def _texts_alone(data: Data, settings: Mapping[str, Any]) -> list[Example]:
    def read(own: Mapping[str, Any]) -> list[Example]:
        return list(AutoReader.from_config(own, "options").read_texts(data))

    names = {key: settings[key] for key in ("text", "text_pair", "id") if key in settings}
    return first_readable(read, [names, {}], MissingColumn)[0]
