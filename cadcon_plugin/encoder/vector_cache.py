"""A frozen encoder gives a text the same vector in every epoch, so it need read each text only once."""

from array import array
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from cadcon_plugin.encoder.tokens import Tokens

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
        # Scoring in fp32 must not be given a vector from a step in mixed precision.
        mixed = torch.is_autocast_enabled(device.type)
        keys = [(mixed, array("i", [*text.ids, *text.type_ids]).tobytes()) for text in tokens]
        unread = {key: text for key, text in zip(keys, tokens, strict=True) if key not in self._vectors}
        fresh = dict(zip(unread, read(list(unread.values())).cpu(), strict=True)) if unread else {}
        for key, vector in fresh.items():
            self._room -= len(key[1]) + vector.nbytes
            if self._room >= 0:
                self._vectors[key] = vector
        return torch.stack([fresh[key] if key in fresh else self._vectors[key] for key in keys]).to(device)
