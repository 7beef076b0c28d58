"""The model that a server holds, and what the server knows of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.evaluation.evaluate import Predict
from cadcon_plugin.models.settings_file import read_rules
from cadcon_plugin.storage.files import digest
from cadcon_plugin.storage.run_files import ADJUSTMENT, model_files
from cadcon_plugin.storage.written import file_hash
from cadcon_plugin.training.run import Run


@dataclass(frozen=True)
class ServedModel:
    """`version` is a hash of the files that decide its answers. With `keeps_end`, it cuts a long text at the start."""

    predict: Predict
    name: str = ""
    version: str = ""
    needs_pairs: bool = False
    keeps_end: bool = False

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(
            run.predictor(),
            run.path.resolve().name,
            _version(run.path),
            bool(run.columns["text_pair"]),
            read_rules(run.path / "model", required=False).keeps_end,
        )

    def takes_pairs(self) -> bool:
        try:
            self.predict([Example("a", id="trial", text_pair="b")])
        except CadconError:
            return False
        return True


def _version(run: Path) -> str:
    files = sorted(path for path in {*model_files(run), run / ADJUSTMENT} if path.is_file())
    return digest([file_hash(path) for path in files])[:12]
