"""The class names that Hugging Face `datasets` keeps beside a table."""

from collections.abc import Mapping
from typing import Any, Self

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.tables.table import Row, Table


class ClassName(str):
    """Remembers its number, by which a config or an older run may know the label."""

    number: str

    @classmethod
    def of(cls, name: str, number: int) -> Self:
        self = cls(name)
        self.number = str(number)
        return self


def with_class_names(table: Table, features: Mapping[str, Any]) -> Table:
    """`features` is as `Features.to_dict` gives it. -1, the mark of a hidden label, becomes an empty cell."""
    classes = {column: names for column, feature in features.items() if (names := _class_names(feature))}

    def name(value: Any, column: str, row: Row) -> Any:
        if isinstance(value, list):
            return [name(item, column, row) for item in value]
        if not isinstance(value, int):
            return value
        if not -1 <= value < len(classes[column]):
            raise CadconError(
                f'{table.place(row)}: "{column}" is {value}, but the data set names only {len(classes[column])} '
                "classes. Correct its ClassLabel, and save it again."
            )
        return None if value == -1 else classes[column][value]

    def named(row: Row) -> Row:
        return Row(
            row.number, {key: name(cell, key, row) if key in classes else cell for key, cell in row.cells.items()}
        )

    return Table(table.name, table.columns, map(named, table.rows)) if classes else table


def _class_names(feature: Any) -> list[ClassName]:
    if isinstance(feature, list) and feature:
        return _class_names(feature[0])
    if not isinstance(feature, dict):
        return []
    if feature.get("_type") == "ClassLabel":
        return [ClassName.of(name, number) for number, name in enumerate(feature.get("names") or ())]
    return _class_names(feature.get("feature"))
