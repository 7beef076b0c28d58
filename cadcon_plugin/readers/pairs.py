"""Knowing a model of pairs of texts, so that it is not given single ones."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, how_to_set
from cadcon_plugin.data.example import Example
from cadcon_plugin.readers.base import DatasetReader
from cadcon_plugin.readers.opening import CATALOGUE_PREFIX
from cadcon_plugin.readers.table import TableReader
from cadcon_plugin.tables.columns import MissingColumn, find_column

_ROWS_LOOKED_AT = 100


def trained_columns(config: Mapping[str, Any], metrics: Mapping[str, Any]) -> dict[str, Any]:
    """A run's reader settings, in which `text_pair` names a column if the run trained on pairs."""
    reader = dict(config["dataset_reader"])
    if not reader.get("text_pair"):
        is_paired = metrics.get("trained_on", {}).get("pairs")
        reader["text_pair"] = _pair_column(reader, config.get("train_data_path")) or (is_paired and "text_pair") or None
    return reader


def _pair_column(settings: Mapping[str, Any], path: str | None) -> str | None:
    """From the training file, if that is still there: only it knows the name of a column that nobody named."""
    if not path or path.startswith(CATALOGUE_PREFIX) or not Path(path).expanduser().is_file():
        return None
    with suppress(CadconError, OSError), messages.muted():
        reader = DatasetReader.from_config(settings)
        if isinstance(reader, TableReader):
            with reader.text_rows(path) as (table, rows):
                if any(example.text_pair for _, example in islice(rows, _ROWS_LOOKED_AT)):
                    return find_column(table, "text_pair", None)
    return None


def require_pairs(examples: Sequence[Example], column: str | None, source: str) -> None:
    """`column` is that of the second texts in training, if there were any."""
    if column and examples and all(example.text_pair is None for example in examples):
        raise MissingColumn(
            f'{source} has no second texts, and the model reads pairs. Give (text, pair) tuples, or a column "{column}"'
            f", or name another with {how_to_set('text_pair')}."
        )
