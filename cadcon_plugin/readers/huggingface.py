"""The `huggingface` reader."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cadcon_plugin.errors import CadconError, import_extra, not_one_of
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import DatasetReader
from cadcon_plugin.tables.memory import Data, Named, path_of, table_in_memory
from cadcon_plugin.tables.table import Table


@DatasetReader.register("huggingface")
class HuggingFaceReader(AutoReader):
    """A Hugging Face data set, on the Hub or in a folder. The path is `NAME:SPLIT`, as in `stanfordnlp/imdb:train`.

    Class numbers become their names, and -1, the mark of a hidden label, is an empty label. Needs the `datasets` extra.
    """

    def __init__(self, subset: str | None = None, revision: str | None = None, **table_settings: Any) -> None:
        super().__init__(**table_settings)
        self.subset = subset
        self.revision = revision

    @contextmanager
    def open(self, data: Data) -> Iterator[Table]:
        if (path := path_of(data)) is None:
            yield table_in_memory(data)
            return
        datasets = import_extra("datasets", "datasets")
        name, _, split = path.rpartition(":")
        if not name:
            raise CadconError(f'"{path}" names no split. Write NAME:SPLIT, such as "{path}:train".')
        try:
            if (Path(name) / "dataset_dict.json").exists():
                splits = datasets.load_from_disk(name)
                if split not in splits:
                    raise CadconError(f"{name}: the split {not_one_of(split, splits)}")
                dataset = splits[split]
            else:
                dataset = datasets.load_dataset(name, self.subset, split=split, revision=self.revision)
        except (OSError, ValueError) as error:
            raise CadconError(f"{path} could not be loaded: {error} Check its name, subset and split.") from error
        yield table_in_memory(Named(dataset, path))
