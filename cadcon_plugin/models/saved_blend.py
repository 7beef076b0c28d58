"""What a saved blend holds, and how it answers from its members' opinions. Importing this loads no torch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cadcon_plugin.blending.layer import Layer
from cadcon_plugin.blending.opinions import Read
from cadcon_plugin.data.example import Text
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.models.answers import CHUNK, WithVectors
from cadcon_plugin.models.settings_file import read_settings

MEMBERS = "blend.json"
_KEYS = ("labels", "multi_label", "member_labels", "members", "threshold", "tag_thresholds")


def read_blend(folder: Path) -> dict[str, Any]:
    return dict(zip(_KEYS, read_settings(folder / MEMBERS, *_KEYS), strict=True))


def blend_predictions(
    layer: Layer, members: Sequence[Read], texts: Sequence[Text], thresholds: Mapping[str, float] | None
) -> WithVectors:
    """With the members' vectors, side by side."""
    predictions: list[Prediction] = []
    vectors = []
    for start in range(0, len(texts), CHUNK):
        chunk = texts[start : start + CHUNK]
        opinions = [read(chunk) for read in members]
        predictions += layer.predictions(chunk, opinions, thresholds)
        vectors.append(np.hstack([each.vectors for each in opinions]))
    return predictions, np.concatenate(vectors) if vectors and vectors[0].size else None
