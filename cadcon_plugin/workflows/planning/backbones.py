"""What can be known of a backbone without downloading it."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cadcon_plugin.checks.judges import ENTAILMENT_MODEL
from cadcon_plugin.config.loading import evaluate_jsonnet
from cadcon_plugin.encoder.offline import is_downloaded


class Shape(NamedTuple):
    layers: int
    width: int
    heads: int
    inner_width: int
    vocabulary: int
    positions: int = 512

    @property
    def multiplications(self) -> int:
        """For a token. The last layer is computed at one position, apart from its keys and values."""
        return self.width * ((self.layers - 1) * (4 * self.width + 2 * self.inner_width) + 2 * self.width)

    @property
    def parameters(self) -> int:
        return self.width * (self.vocabulary + self.layers * (4 * self.width + 2 * self.inner_width))


class Backbone(NamedTuple):
    name: str
    learning_rate: float
    shape: Shape | None


_SHAPES = {
    "minilm": Shape(6, 384, 12, 1536, 30522),
    "distilroberta": Shape(6, 768, 12, 3072, 50265),
    "bert_base": Shape(12, 768, 12, 3072, 30522),
    "roberta_base": Shape(12, 768, 12, 3072, 50265),
    "roberta_large": Shape(24, 1024, 16, 4096, 50265),
    "minilm_multilingual": Shape(12, 384, 12, 1536, 250037),
    "xlm_roberta_base": Shape(12, 768, 12, 3072, 250002),
}
_ENTAILMENT_SHAPE = Shape(12, 384, 6, 1536, 128100)
_CONFIG_KEYS = ("num_hidden_layers", "hidden_size", "num_attention_heads", "intermediate_size", "vocab_size")
_USUAL_LEARNING_RATE = 2e-5


@cache
def shipped_backbones() -> dict[str, Backbone]:
    shipped = evaluate_jsonnet("import 'lib/backbones.libsonnet'", "backbones")
    return {key: Backbone(entry["name"], entry["learning_rate"], _SHAPES.get(key)) for key, entry in shipped.items()}


def find_backbone(name: str) -> Backbone:
    """By its key in lib/backbones.libsonnet, its name on the Hub, or its folder."""
    for key, backbone in shipped_backbones().items():
        if name in (key, backbone.name) and not Path(name).is_dir():
            return backbone
    shape = _ENTAILMENT_SHAPE if name == ENTAILMENT_MODEL else _shape_on_disk(name)
    return Backbone(name, _USUAL_LEARNING_RATE, shape)


def _shape_on_disk(name: str) -> Shape | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(OSError, ValueError, KeyError):
        path = Path(name, "config.json") if Path(name).is_dir() else try_to_load_from_cache(name, "config.json")
        if isinstance(path, str | Path):
            config = json.loads(Path(path).read_text(encoding="utf-8"))
            # RoBERTa keeps two positions for padding.
            return Shape._make([*(config[key] for key in _CONFIG_KEYS), config["max_position_embeddings"] - 2])
    return None


def download_of(name: str) -> str | None:
    """In words, unless the model is on this machine already."""
    if Path(name).is_dir() or is_downloaded(name):
        return None
    shape = find_backbone(name).shape
    bytes_each = 2 if name == ENTAILMENT_MODEL else 4
    return name + (f" (about {round(bytes_each * shape.parameters, -7) // 10**6:,} MB)" if shape else "")
