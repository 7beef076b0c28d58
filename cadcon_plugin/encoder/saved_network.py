"""A BERT, RoBERTa or DeBERTa classifier, opened without transformers, whose import takes seconds."""

from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from cadcon_plugin.encoder.forward import length_batches, read_states
from cadcon_plugin.encoder.packed import can_pack
from cadcon_plugin.encoder.tokens import Tokens
from cadcon_plugin.storage.files import read_json

_FAMILIES = ("bert", "camembert", "deberta-v2", "roberta", "xlm-roberta")


class _Part(SimpleNamespace):
    """Holds layers under the names that transformers gives them, which is all that the packed forward needs."""

    dropout = pos_dropout = None
    training = False
    device = torch.device("cpu")
    intermediate_act_fn = nn.GELU()

    def get_input_embeddings(self) -> Any:
        return self.embeddings.word_embeddings


class SavedNetwork:
    """Gives the probabilities of the `classifier` that saved the folder, by the same operations."""

    tag_thresholds = None

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        """None for other networks, for tags, and for damage, which transformers then explains."""
        config = read_json(folder / "config.json")
        match config:
            case {"model_type": family, "hidden_act": "gelu", "problem_type": "single_label_classification"} if (
                family in _FAMILIES
            ):
                try:
                    # Copies, since tensors that are mapped from a file change with it.
                    mapped = load_file(folder / "model.safetensors")
                    weights = {name: each.to(torch.float32, copy=True) for name, each in mapped.items()}
                    network = cls(SimpleNamespace(**config), weights)
                    if can_pack(network.base):
                        network.read([Tokens([0], [0])])
                        return network
                except (OSError, SafetensorError, LookupError, AttributeError, TypeError, RuntimeError):
                    pass
        return None

    def __init__(self, config: Any, weights: dict[str, Tensor]) -> None:
        self.labels: list[str] = [config.id2label[str(number)] for number in range(len(config.id2label))]
        root = _Part()
        for name in (name.removesuffix(".weight") for name in weights if name.endswith(".weight")):
            *path, last = name.split(".")
            holder = root
            for step in path:
                holder = vars(holder).setdefault(step, _Part())
            setattr(holder, last, _layer(name, weights, config.layer_norm_eps))
        self.activation: Callable[[Tensor], Tensor] = torch.tanh
        if config.model_type == "deberta-v2":
            self.base, self.head = root.deberta, (root.pooler.dense, root.classifier)
            self.activation = {"gelu": nn.GELU(), "tanh": nn.Tanh()}[config.pooler_hidden_act]
        elif config.model_type == "bert":
            self.base, self.head = root.bert, (root.bert.pooler.dense, root.classifier)
        else:
            self.base, self.head = root.roberta, (root.classifier.dense, root.classifier.out_proj)
            self.base.embeddings.padding_idx = config.pad_token_id
        self.base.config, layers = config, vars(self.base.encoder.layer)
        self.base.encoder.layer = [layers[str(number)] for number in range(config.num_hidden_layers)]

    @torch.no_grad()
    def read(self, tokens: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """Probabilities and vectors."""
        chances, vectors = (torch.empty(len(tokens), size) for size in (len(self.labels), self.base.config.hidden_size))
        first, last = self.head
        for rows in length_batches(tokens, self.base.device):
            vectors[rows] = states = read_states(self.base, [tokens[row] for row in rows])
            chances[rows] = last(self.activation(first(states))).view(len(rows), len(self.labels)).softmax(-1)
        return chances, vectors


def _layer(name: str, weights: dict[str, Tensor], epsilon: float) -> nn.Module:
    weight = weights[f"{name}.weight"]
    if name.endswith("_embeddings"):
        table: nn.Module = nn.Embedding.from_pretrained(weight)
        return table
    with torch.random.fork_rng([]):
        layer = nn.LayerNorm(len(weight), epsilon) if name.endswith("LayerNorm") else nn.Linear(1, 1)
    layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(weights[f"{name}.bias"])
    return layer
