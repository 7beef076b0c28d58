"""The `folders` reader."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import unify_spellings
from cadcon_plugin.readers.base import DatasetReader, warn_of_skipped
from cadcon_plugin.readers.label_rules import LabelRules
from cadcon_plugin.tables.documents import read_document
from cadcon_plugin.tables.reading import Layout
from cadcon_plugin.tables.table import cell_text


@DatasetReader.register("folders")
class FolderReader(DatasetReader):
    """A folder for each label, and in it a file for each text. Hidden files and folders are passed over."""

    def __init__(
        self,
        pattern: str = "**/*.txt",
        label_map: Mapping[str, str | None] | None = None,
        drop_labels: Sequence[str] = (),
        encoding: str | None = None,
    ) -> None:
        if not pattern or Path(pattern).is_absolute():
            raise ValueError('pattern must match files inside a label\'s folder, such as "*.txt".')
        self.pattern = pattern
        self.rules = LabelRules(label_map, drop_labels)
        self.encoding = Layout(encoding=encoding).encoding

    def read(self, path: str) -> list[Example]:
        root = Path(os.path.expanduser(path))
        if not root.is_dir():
            raise CadconError(f"{path} is not a folder. Give the folder that holds a folder for each label.")
        examples, empty, dropped = [], [], 0
        for folder in sorted(child for child in root.iterdir() if child.is_dir() and not child.name.startswith(".")):
            label = self.rules.apply(folder.name, str(folder))
            if label is None:
                dropped += sum(1 for _ in folder.glob(self.pattern))
                continue
            for file in sorted(folder.glob(self.pattern)):
                name = file.relative_to(root).as_posix()
                if not file.is_file() or "/." in name:
                    continue
                text = cell_text(read_document(str(file), self.encoding), str(file), "text")
                if text.strip():
                    examples.append(Example(text, id=name, label=label, place=str(file)))
                else:
                    empty.append(name)
        warn_of_skipped(path, empty, "an empty text", unit="file")
        if dropped:
            messages.note(f"{path}: dropped {counted(dropped, 'file')} by label.")
        if not examples:
            raise CadconError(f'{path} has no text in any LABEL/{self.pattern}. Check the folder, or set "pattern".')
        return unify_spellings(examples, path)
