"""The `huggingface` reader."""

from typing import Any

from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import DatasetReader
from cadcon_plugin.readers.hub import read_dataset
from cadcon_plugin.tables.memory import Data, path_of


@DatasetReader.register("huggingface")
class HuggingFaceReader(AutoReader):
    """A Hugging Face data set, on the Hub or in a folder. The path is `NAME:SPLIT`, as in `stanfordnlp/imdb:train`.

    Class numbers become their names, and -1, the mark of a hidden label, is an empty label. Needs the `datasets` extra.
    """

    def __init__(self, subset: str | None = None, revision: str | None = None, **table_settings: Any) -> None:
        super().__init__(**table_settings)
        self.subset = subset
        self.revision = revision

    def locate(self, data: Data) -> Data:
        path = path_of(data)
        return data if path is None else read_dataset(path, self.subset, self.revision)
