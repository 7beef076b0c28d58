"""The features from which a blend learns what its members get wrong in the target texts."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cadcon_plugin.blending.characters import count_runs, rarities, spelling_vectors
from cadcon_plugin.blending.opinions import Opinion
from cadcon_plugin.data.example import Text


class Features:
    """Each member's vector and the text's spelling side by side, and last a 1 for the bias.

    The parts are centred on the target texts, and scaled so that a row has a length of about `length`. Of its square,
    the spelling has the share `spelling` and the members' vectors have the rest, by `vector_shares`.
    """

    def __init__(
        self,
        texts: Sequence[Text],
        opinions: Sequence[Opinion],
        vector_shares: np.ndarray,
        spelling: float,
        length: float,
    ) -> None:
        counts = count_runs(texts) if spelling else None
        self.rarity = rarities(counts) if spelling else np.zeros(0, np.float32)
        parts = [each.vectors for each in opinions]
        ends = np.cumsum([0, *(part.shape[1] for part in parts)]).tolist()
        self.member_columns = [slice(start, end) for start, end in pairwise(ends)]
        self.vector_size = ends[-1]
        shares = list((1 - spelling) * vector_shares)
        if spelling:
            parts.append(spelling_vectors(counts, self.rarity))
            shares.append(spelling)
        self.centre = np.concatenate([part.mean(0) for part in parts])
        scales = [length * np.sqrt(share) / _spread(part) for part, share in zip(parts, shares, strict=True)]
        self.scale = np.repeat(scales, [part.shape[1] for part in parts]).astype(np.float32)
        self.of_target = self._scaled(parts)

    def of(self, texts: Sequence[Text], opinions: Sequence[Opinion]) -> np.ndarray:
        parts = [each.vectors for each in opinions]
        if len(self.rarity):
            parts.append(spelling_vectors(count_runs(texts), self.rarity))
        return self._scaled(parts)

    def _scaled(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        scaled = (np.hstack(parts) - self.centre) * self.scale
        return np.asarray(np.pad(scaled, [(0, 0), (0, 1)], constant_values=1), dtype=np.float32)

    def unscaled(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From weights on these features, those on the members' vectors and on the spelling, and the bias."""
        raw = weights[:-1] * self.scale[:, None]
        return raw[: self.vector_size], raw[self.vector_size :], weights[-1] - self.centre @ raw


def _spread(vectors: np.ndarray) -> float:
    """The usual distance from their mean. Vectors that are all the same would give 0, and so get their own length."""
    distance = float(np.sqrt(vectors.var(0).sum()))
    length = float(np.linalg.norm(vectors.mean(0)))
    return distance if distance > 1e-4 * length else length or 1.0
