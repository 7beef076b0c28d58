"""Frozen layers give a text the same states in every epoch, so they need read each text only once."""

from array import array
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cadcon_plugin.encoder.tokens import Tokens
from cadcon_plugin.storage.memo import Memo

# Enough for 150,000 sentences at base size. Texts that come once it is full are read anew each time.
MOST_BYTES = 512 << 20


class VectorCache:
    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self._vectors: dict[tuple[bool, bytes], Tensor] = {}
        self._room = most_bytes

    def vectors(
        self, tokens: Sequence[Tokens], read: Callable[[Sequence[Tokens]], Tensor], device: torch.device
    ) -> Tensor:
        """`read(tokens)`, which is called only for the texts that are not kept."""
        return torch.stack(self._each(tokens, lambda unread: read(unread).cpu().unbind(), device)).to(device)

    def states(
        self, tokens: Sequence[Tokens], read: Callable[[Sequence[Tokens]], Tensor], device: torch.device
    ) -> Tensor:
        """The same, where `read` gives a row for each token."""

        def by_text(unread: Sequence[Tokens]) -> Sequence[Tensor]:
            return read(unread).cpu().split([len(text.ids) for text in unread])

        return torch.cat(self._each(tokens, by_text, device)).to(device)

    def _each(
        self, tokens: Sequence[Tokens], read: Callable[[Sequence[Tokens]], Sequence[Tensor]], device: torch.device
    ) -> list[Tensor]:
        # Scoring in fp32 must not be given a vector from a step in mixed precision.
        mixed = torch.is_autocast_enabled(device.type)
        keys = [(mixed, array("i", [*text.ids, *text.type_ids]).tobytes()) for text in tokens]
        unread = {key: text for key, text in zip(keys, tokens, strict=True) if key not in self._vectors}
        fresh = dict(zip(unread, read(list(unread.values())), strict=True)) if unread else {}
        for key, vector in fresh.items():
            self._room -= len(key[1]) + vector.nbytes
            if self._room >= 0:
                self._vectors[key] = vector
        return [fresh[key] if key in fresh else self._vectors[key] for key in keys]


class StoredVectors:
    """The same, in the user's cache and so from one command to the next. It holds hashes of texts, and no text."""

    def __init__(self, encoder: nn.Module, *settings: str) -> None:
        weights = sha256()
        for name, tensor in encoder.state_dict().items():
            # BERT's pooler is the first layer of its head.
            if not name.startswith("pooler."):
                weights.update(tensor.cpu().float().contiguous().numpy().data)
        self._memo = Memo("vectors", [weights.hexdigest(), *settings])

    def vectors(
        self, tokens: Sequence[Tokens], read: Callable[[Sequence[Tokens]], Tensor], device: torch.device
    ) -> Tensor:
        def compute(items: list[Any]) -> list[str]:
            vectors = read([Tokens(*item[1:]) for item in items]).detach().float().cpu()
            return [b64encode(vector.numpy().tobytes()).decode() for vector in vectors]

        mixed = torch.is_autocast_enabled(device.type)
        stored = self._memo.get([[mixed, *text[:3]] for text in tokens], compute, "embedding", len(tokens))
        return torch.from_numpy(np.stack([np.frombuffer(b64decode(each), np.float32) for each in stored])).to(device)
