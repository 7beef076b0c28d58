"""Parquet files."""

import json
import os
from typing import IO

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.tables.features import with_class_names
from cadcon_plugin.tables.limits import check_expansion
from cadcon_plugin.tables.table import Row, Table


def read_parquet(name: str, stream: IO[bytes]) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(stream)
        saved_by_datasets = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    except ValueError as error:
        raise CadconError(f"{name} is not a whole Parquet file ({error}). Write it again.") from error
    sizes = (file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
    check_expansion(name, stream.seek(0, os.SEEK_END), sizes)
    records = (record for batch in file.iter_batches(256) for record in batch.to_pylist())
    # A NaN, the one value unequal to itself, is how pandas marks a missing number.
    rows = (
        Row(number, {column: value if value == value else None for column, value in record.items()})
        for number, record in enumerate(records, 1)
    )
    features = saved_by_datasets.get("info", {}).get("features") or {}
    return with_class_names(Table(name, file.schema_arrow.names, rows), features)
