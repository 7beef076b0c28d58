"""Checkpoints: safetensors and JSON, in folders that appear whole or not at all."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage.files import read_json, sync, write_json

KEEP = 2
_SMALL_BYTES = 32 << 20
# A slow disk writes twenty times this, so checkpoints after epochs take at most a twentieth of the time.
_BYTES_PER_SECOND = 10 << 20


def is_worth_writing(size: int, seconds: float) -> bool:
    """Whether the work since the last checkpoint repays writing one of `size` bytes."""
    return size <= max(_SMALL_BYTES, seconds * _BYTES_PER_SECOND)


@dataclass
class Checkpoint:
    state: dict[str, Any]
    tensors: dict[str, dict[str, Tensor]]


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _saved(self) -> list[Path]:
        return sorted(self.folder.glob("step-" + "[0-9]" * 9))

    def save(self, step: int, checkpoint: Checkpoint) -> None:
        partial, final = self.folder / "partial", self.folder / f"step-{step:09d}"
        try:
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            write_json(partial / "state.json", checkpoint.state | {"tensors": list(checkpoint.tensors)})
            for name, tensors in checkpoint.tensors.items():
                save_file(tensors, partial / f"{name}.safetensors")
                shutil.copymode(partial / "state.json", partial / f"{name}.safetensors")
                sync(partial / f"{name}.safetensors")
            shutil.rmtree(final, ignore_errors=True)
            partial.rename(final)
        except (OSError, SafetensorError, CadconError) as error:
            shutil.rmtree(partial, ignore_errors=True)
            raise CadconError(
                f"{final} could not be written: {error.__cause__ or error}. Earlier checkpoints are intact. "
                "Free some disk space, then run again with --recover."
            ) from error
        for old in [path for path in self._saved() if path <= final][:-KEEP]:
            shutil.rmtree(old)

    def load(self) -> Checkpoint | None:
        """The newest checkpoint that is whole."""
        for path in reversed(self._saved()):
            try:
                state = read_json(path / "state.json")
                tensors = {name: load_file(path / f"{name}.safetensors") for name in state.pop("tensors")}
                return Checkpoint(state, tensors)
            except (OSError, CadconError, KeyError, SafetensorError) as error:
                messages.warn(f"{path} is damaged, so it is passed over ({error}).")
        return None

    def remove(self) -> None:
        for path in [*self._saved(), self.folder / "partial"]:
            shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            self.folder.rmdir()
