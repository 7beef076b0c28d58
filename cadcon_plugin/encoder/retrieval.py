"""Finding the nearest texts with a pretrained sentence encoder."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cadcon_plugin import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.devices import Device, pick_device
from cadcon_plugin.encoder.forward import length_batches, token_states
from cadcon_plugin.encoder.pretrained import check_max_length, load_network, load_tokenizer
from cadcon_plugin.encoder.tokens import TextEncoder


@torch.inference_mode()
def embed(texts: Sequence[str], model: str, device: Device) -> dict[str, Tensor]:
    """The unit vector of each text: the mean of its tokens' last states."""
    # A checkpoint with no pooler would draw one from the global generator.
    with torch.random.fork_rng(devices=[]):
        network = load_network("AutoModel", model).to(pick_device(device)).eval()
    distinct = list(dict.fromkeys(texts))
    encoder = TextEncoder(load_tokenizer(model), check_max_length(network, None, model))
    tokens = encoder.encode([Example(text) for text in distinct])
    vectors = {}
    with messages.progress("embedding", len(tokens)) as bar:
        for batch in length_batches(tokens, network.device):
            states = token_states(network, [tokens[index] for index in batch]).cpu()
            for index, own in zip(batch, states.split([len(tokens[index].ids) for index in batch]), strict=True):
                vectors[distinct[index]] = torch.nn.functional.normalize(own.mean(0), dim=0)
            bar.update(len(batch))
    return vectors


def nearest(queries: Sequence[str], corpus: Sequence[str], vectors: dict[str, Tensor], k: int) -> dict[str, list[str]]:
    """The `k` texts of the corpus with the highest cosine to each query, nearest first."""
    matrix = torch.stack([vectors[text] for text in corpus])
    found: dict[str, list[str]] = {}
    for start in range(0, len(queries), 256):
        chunk = queries[start : start + 256]
        best = (torch.stack([vectors[query] for query in chunk]) @ matrix.T).topk(min(k, len(corpus))).indices
        found |= {query: [corpus[index] for index in row] for query, row in zip(chunk, best.tolist(), strict=True)}
    return found
