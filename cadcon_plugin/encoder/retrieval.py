"""Finding the nearest texts with a pretrained sentence encoder."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.forward import length_batches, token_states
from cadcon_plugin.encoder.pretrained import check_max_length, load_network, load_tokenizer
from cadcon_plugin.encoder.tokens import TextEncoder
from cadcon_plugin.hardware.devices import Device, pick_device


class SentenceEncoder:
    def __init__(self, model: str, device: Device) -> None:
        # A checkpoint with no pooler would draw one from the global generator.
        with torch.random.fork_rng(devices=[]):
            self.network = load_network("AutoModel", model).to(pick_device(device)).eval()
        self.encoder = TextEncoder(load_tokenizer(model), check_max_length(self.network, None, model))

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> dict[str, Tensor]:
        """The unit vector of each text: the mean of its tokens' last states."""
        distinct = list(dict.fromkeys(texts))
        tokens = self.encoder.encode([Example(text) for text in distinct])
        vectors = {}
        with messages.progress("embedding", len(tokens)) as bar:
            for batch in length_batches(tokens, self.network.device):
                states = token_states(self.network, [tokens[index] for index in batch]).cpu()
                for index, own in zip(batch, states.split([len(tokens[index].ids) for index in batch]), strict=True):
                    vectors[distinct[index]] = torch.nn.functional.normalize(own.mean(0), dim=0)
                bar.update(len(batch))
        return vectors

    def common_words(self, pieces: int) -> list[str]:
        """The words among the first `pieces` of the vocabulary, which lists the commonest first."""
        backend = self.encoder.backend
        words = backend.decode_batch([[piece] for piece in range(min(pieces, backend.get_vocab_size()))])
        return [word for word in map(str.strip, words) if len(word) > 3 and word.isalpha()]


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
