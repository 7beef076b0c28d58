"""Finding the nearest texts with a pretrained sentence encoder."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.forward import length_batches, token_states
from cadcon_plugin.encoder.pretrained import check_max_length, load_network, load_tokenizer
from cadcon_plugin.encoder.sentence_settings import sentence_settings
from cadcon_plugin.encoder.tokens import TextEncoder, Tokens
from cadcon_plugin.encoder.vector_cache import StoredVectors
from cadcon_plugin.hardware.devices import Device, pick_device

# Each takes the last states of one text's tokens.
_POOLINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
    "max": lambda states: states.amax(0),
    "mean": lambda states: states.mean(0),
    "mean_sqrt_len_tokens": lambda states: states.sum(0) / len(states) ** 0.5,
    "weightedmean": lambda states: torch.arange(1.0, len(states) + 1) @ states / sum(range(len(states) + 1)),
}


class SentenceEncoder:
    """`pooling`, such as "mean" or "cls", and the `prefix` that goes before each text are the model's own.

    With `store`, the vectors are kept in the user's cache.
    """

    def __init__(self, model: str, device: Device, store: bool = False) -> None:
        # A checkpoint with no pooler would draw one from the global generator.
        with torch.random.fork_rng(devices=[]):
            self.network = load_network("AutoModel", model).to(pick_device(device)).eval()
        self.encoder = TextEncoder(load_tokenizer(model), check_max_length(self.network, None, model))
        settings = sentence_settings(model)
        self.pooling, self.prefix, self._lower_case = settings.pooling, settings.prefix, settings.lower_case
        self._dense = [_dense_layer(model, *layer) for layer in settings.dense]
        self._unpooled = 0
        self._stored = StoredVectors(self.network, repr(settings)) if store else None
        if self.prefix and not settings.pools_prefix and self.pooling != "cls":
            opening = self.encoder.frame([[-1]]).ids.index(-1)
            self._unpooled = opening + len(self.encoder.pieces([Example(self.prefix.rstrip())])[0][0])

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> dict[str, Tensor]:
        """The unit vector of each text."""
        distinct = list(dict.fromkeys(texts))
        prefixed = (self.prefix + text for text in distinct)
        tokens = self.encoder.encode([Example(text.lower() if self._lower_case else text) for text in prefixed])
        vectors: dict[str, Tensor] = {}
        with messages.progress("embedding", len(tokens)) as bar:
            for batch in length_batches(tokens, self.network.device):
                own = [tokens[index] for index in batch]
                read = self._stored.vectors(own, self._read, torch.device("cpu")) if self._stored else self._read(own)
                vectors.update(zip((distinct[index] for index in batch), read, strict=True))
                bar.update(len(batch))
        return vectors

    def _read(self, tokens: Sequence[Tokens]) -> Tensor:
        states = token_states(self.network, tokens).cpu().split([len(text.ids) for text in tokens])
        return torch.stack(list(map(self._vector, states)))

    def _vector(self, states: Tensor) -> Tensor:
        vector = _POOLINGS[self.pooling](states[min(self._unpooled, len(states) - 1) :])
        for layer in self._dense:
            vector = layer(vector)
        return torch.nn.functional.normalize(vector, dim=0)

    def common_words(self, pieces: int) -> list[str]:
        """The words among the first `pieces` of the vocabulary, which lists the commonest first."""
        backend = self.encoder.backend
        words = backend.decode_batch([[piece] for piece in range(min(pieces, backend.get_vocab_size()))])
        return [word for word in map(str.strip, words) if len(word) > 3 and word.isalpha()]


def _dense_layer(model: str, config: dict[str, Any], path: Path) -> Callable[[Tensor], Tensor]:
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in ("Identity", "Tanh", "ReLU", "GELU"):
        raise CadconError(f'"{model}" has a {activation} layer that cadcon cannot run. Use another encoder.')
    weights = {name.removeprefix("linear."): tensor.float() for name, tensor in load_file(path).items()}
    return lambda vector: getattr(torch.nn, activation)()(torch.nn.functional.linear(vector, **weights))


def embed(texts: Sequence[str], model: str, device: Device) -> dict[str, Tensor]:
    return SentenceEncoder(model, device).embed(texts)


def nearest(queries: Sequence[str], corpus: Sequence[str], vectors: dict[str, Tensor], k: int) -> dict[str, list[str]]:
    """The `k` texts of the corpus with the highest cosine to each query, nearest first."""
    matrix = torch.stack([vectors[text] for text in corpus])
    found: dict[str, list[str]] = {}
    for start in range(0, len(queries), 256):
        chunk = queries[start : start + 256]
        best = (torch.stack([vectors[query] for query in chunk]) @ matrix.T).topk(min(k, len(corpus))).indices
        found |= {query: [corpus[index] for index in row] for query, row in zip(chunk, best.tolist(), strict=True)}
    return found
