"""The estimator's X, y and sample_weight, checked as scikit-learn's conventions ask."""

import os
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from cadcon_plugin.console.errors import CadconError, counted, listing, shorten
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import label_key, tidy_label
from cadcon_plugin.readers.unlabelled import as_examples, is_table
from cadcon_plugin.tables.memory import Named, table_in_memory
from cadcon_plugin.tables.table import Row, cell_text


class InvalidInput(CadconError, ValueError):
    """scikit-learn and its users expect a ValueError."""


@contextmanager
def as_value_errors() -> Iterator[None]:
    try:
        yield
    except CadconError as error:
        raise InvalidInput(str(error)) from None


class Texts(NamedTuple):
    examples: list[Example]
    width: int
    """2 for pairs of texts."""
    names: list[str] | None
    """Of the columns, if they have any."""


def read_texts(X: Any, fitted_names: Sequence[str] | None = None) -> Texts:
    """The columns of a table are taken in the order of `fitted_names`."""
    if isinstance(X, str | os.PathLike):
        raise CadconError("X is one string. Give a list of texts.")
    if not is_table(X):
        examples = as_examples(X if hasattr(X, "__iter__") else np.asarray(X))
        return Texts(examples, 1 + any(each.text_pair is not None for each in examples), None)
    table = table_in_memory(Named(X, "X"))
    columns = [column for column in table.columns if column not in table.from_index]
    # pandas numbers the columns that nobody named.
    is_named = not all(map(str.isdecimal, columns))
    if is_named and fitted_names is not None:
        if sorted(columns) != sorted(fitted_names):
            raise CadconError(
                f"The feature names should match those that were passed during fit. X has {listing(columns)}, and "
                f"fit had {listing(fitted_names)}."
            )
        columns = list(fitted_names)
    if len(columns) not in (1, 2) or len(set(columns)) < len(columns):
        raise CadconError(
            f"X has {counted(len(columns), 'column')} ({listing(columns)}). Give the column of texts, or the two of "
            "a pair under different names."
        )

    def text(row: Row, column: str) -> str:
        if (cell := row.cells.get(column)) is None:
            raise CadconError(f'{table.place(row)}: "{column}" is None or NaN. Give a text, or drop the row.')
        return cell_text(cell, table.place(row), column)

    examples = as_examples([text(row, column) for column in columns] for row in table.rows)
    return Texts(examples, len(columns), columns if is_named else None)


class TagRows(NamedTuple):
    """A y that gives each text any number of tags."""

    rows: list[list[Any]]
    classes: np.ndarray
    dtype: np.dtype[Any]
    """Of the matrix that `predict` is to give."""
    is_numbered_matrix: bool = False
    """Whether its columns are known only by their order."""

    def as_names(self) -> list[list[str]]:
        return [list(map(str, row)) for row in self.rows]


def read_tags(y: Any) -> TagRows | None:
    """None for one label a row, which a single column is too. Rows of 0 and 1 that have one length are a matrix."""
    if y is None or isinstance(y, str):
        return None
    y = y.toarray() if sparse.issparse(y) else y
    rows = np.asarray(y) if hasattr(y, "__array__") else y
    if not isinstance(rows, np.ndarray | Sequence) or getattr(rows, "ndim", 1) == 0 or not any(map(_is_row, rows)):
        return None
    for number, row in enumerate(rows, 1):
        if not _is_row(row) or not all(isinstance(tag, str | Real | np.bool_) and tag == tag for tag in row):
            raise CadconError(
                f"Input y has {shorten(repr(row))} in row {number}, and other rows have tags. Give a list of tags "
                "with no NaN or None, which is empty if no tag fits."
            )
    if len(widths := set(map(len, rows))) == 1 and not any(isinstance(row, Set) for row in rows):
        if widths == {1}:
            return None
        if widths != {0} and all(cell in (0, 1) for row in rows for cell in row):
            matrix, names = np.asarray(list(rows)), list(getattr(y, "columns", ()))
            is_named = names and all(isinstance(name, str) for name in names)
            classes = np.array(names) if is_named else np.arange(matrix.shape[1])
            dtype = np.dtype(int) if matrix.dtype == object else matrix.dtype
            return TagRows([classes[row.astype(bool)].tolist() for row in matrix], classes, dtype, not is_named)
        if getattr(rows, "ndim", 1) > 1:
            raise CadconError(
                f"y has {len(rows[0])} columns, and holds more than 0 and 1. Give one column of labels, a 0/1 column "
                "for each tag, or a list of tags for each text."
            )
    # A set's order changes from one process to the next.
    lists = [sorted(row, key=str) for row in rows]
    return TagRows(lists, np.unique([tag for row in lists for tag in row]), np.dtype(int))


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple | Set | np.ndarray)


def read_labels(y: Any) -> np.ndarray:
    if y is None:
        raise CadconError("RobustClassifier requires y to be passed, but the target y is None.")
    values = np.asarray(y) if hasattr(y, "__array__") else list(y)
    labels: np.ndarray = column_or_1d(values, warn=True)
    # As objects, or NumPy would turn a NaN among words into the word "nan".
    for row in table_in_memory({"y": np.array(values, dtype=object).ravel()}).rows:
        if row.cells["y"] in (None, np.inf, -np.inf):
            raise CadconError(
                f"Input y contains NaN, None or infinity, in row {row.number}. Label the row, or drop it."
            )
    return labels


def read_weights(sample_weight: Any, labels: np.ndarray) -> np.ndarray:
    """The reader checks each weight."""
    weights = np.asarray(sample_weight, dtype=float)
    weights = np.full(len(labels), weights) if weights.ndim == 0 else weights
    if weights.shape != labels.shape:
        raise CadconError(f"sample_weight has the shape {weights.shape}, and y has {labels.shape}. Give one a row.")
    if len(set(labels[weights != 0].tolist())) < 2:
        raise CadconError("sample_weight is zero for all rows but those of one class, or for all. Weigh two classes.")
    return weights


def classes_of(labels: np.ndarray, learned: Sequence[str]) -> np.ndarray:
    """The user's own value for each label that the model learned, sorted as scikit-learn expects."""
    wanted = {label_key(label): label for label in learned}
    chosen: dict[str, int] = {}
    for position, value in enumerate(map(str, labels)):
        if (key := label_key(value)) in wanted and (key not in chosen or tidy_label(value) == wanted[key]):
            chosen[key] = position
    if missing := wanted.keys() - chosen.keys():
        raise CadconError(f'Only counterfactuals have the label "{wanted[min(missing)]}". Add rows with it to y.')
    return np.sort(labels[list(chosen.values())])
