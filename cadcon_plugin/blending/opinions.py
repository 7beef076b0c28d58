"""What members say of texts, and the files in which that is kept so that no encoder reads a text twice."""

from collections.abc import Callable, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file

from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.storage.files import atomic_path
from cadcon_plugin.storage.run_files import file_damage

_CHUNK = 512


class Opinion(NamedTuple):
    """One member's, with a row for each text. The labels are those of training, in sorted order."""

    probabilities: np.ndarray
    marks: np.ndarray
    """Its own answers."""
    vectors: np.ndarray
    """It has no columns if the member has no vectors."""

    @classmethod
    def of(cls, labels: Sequence[str], predictions: Sequence[Prediction], vectors: np.ndarray | None) -> "Opinion":
        """From a model's labels, and what its `predict_with_vectors` gave."""
        in_order = Labels.of(labels).named(sorted(labels))
        vectors = np.zeros((len(predictions), 0)) if vectors is None else vectors
        marks = in_order.marks(each.guess for each in predictions)
        return cls(in_order.chances(predictions).astype(np.float32), marks, vectors.astype(np.float32))

    def at(self, rows: Sequence[int] | np.ndarray) -> "Opinion":
        return Opinion(*(part[rows] for part in self))


Read = Callable[[Sequence[Text]], Opinion]


class StoredOpinions:
    """A member's opinions, by a hash of each text. `read` is called only for the texts that are not stored yet.

    `key` names the member's file in `folder`. With no folder they are kept in memory alone.
    """

    def __init__(self, folder: Path | None, key: str, read: Read) -> None:
        self._path = path = folder and folder / f"{key}.safetensors"
        self._read = read
        self._rows: dict[int, int] = {}
        self._known: Opinion | None = None
        if path is not None and not file_damage(path):
            stored = load_file(path)
            self._rows = {key: row for row, key in enumerate(stored["keys"].tolist())}
            self._known = Opinion(*(stored[name] for name in Opinion._fields))

    def __call__(self, texts: Sequence[Text]) -> Opinion:
        """Of one text or more."""
        keys = list(map(_key, texts))
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._rows}
        if new:
            self._add(new)
        assert self._known is not None
        return self._known.at([self._rows[key] for key in keys])

    def has(self, text: Text) -> bool:
        return _key(text) in self._rows

    def _add(self, new: dict[int, Text]) -> None:
        texts = list(new.values())
        parts = [] if self._known is None else [self._known]
        with messages.progress("reading", len(texts)) as bar:
            for start in range(0, len(texts), _CHUNK):
                parts.append(self._read(texts[start : start + _CHUNK]))
                bar.update(len(parts[-1].probabilities))
        self._known = Opinion(*map(np.concatenate, zip(*parts, strict=True)))
        self._rows |= {key: row for row, key in enumerate(new, len(self._rows))}
        if self._path is not None:
            with atomic_path(self._path) as temporary:
                save_file(self._known._asdict() | {"keys": np.array(list(self._rows), dtype=np.uint64)}, temporary)


def _key(text: Text) -> int:
    whole = f"{text.text}\0{text.text_pair or ''}".encode(errors="surrogatepass")
    return int.from_bytes(blake2b(whole, digest_size=8).digest())
