"""BERTScore (Zhang et al. 2020): the F1 of greedy cosine matching between the token vectors of two texts."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.forward import token_states
from cadcon_plugin.encoder.pretrained import load_network, load_tokenizer, longest_input
from cadcon_plugin.encoder.tokens import TextEncoder
from cadcon_plugin.hardware.devices import Device, pick_device

# The layers that the metric's authors found to agree best with people.
LAYERS = {
    "roberta-large": 17,
    "roberta-base": 10,
    "distilroberta-base": 5,
    "bert-base-uncased": 9,
    "bert-base-multilingual-cased": 9,
}


def usual_layer(model: str) -> int:
    name = model.rpartition("/")[2]
    if name not in LAYERS:
        raise CadconError(
            f'BERTScore has no usual layer for "{model}". Give --bertscore-layer, or use one of {", ".join(LAYERS)}.'
        )
    return LAYERS[name]


def greedy_f1(first: Tensor, second: Tensor) -> float:
    """Each is (tokens, size), with the start and end tokens, which can be matched but have no weight themselves."""
    if min(len(first), len(second)) <= 2:
        return 0.0
    similarity = torch.nn.functional.normalize(first, dim=1) @ torch.nn.functional.normalize(second, dim=1).T
    recall, precision = similarity.amax(1)[1:-1].mean(), similarity.amax(0)[1:-1].mean()
    return float(2 * precision * recall / (precision + recall))


@torch.inference_mode()
def bertscores(pairs: Sequence[tuple[str, str]], model: str, layer: int, device: Device = "auto") -> list[float]:
    """With no idf weights and no rescaling. The layers above `layer` are never loaded."""
    tokenizer = load_tokenizer(model)
    network = load_network("AutoModel", model, num_hidden_layers=layer).to(pick_device(device)).eval()
    length = longest_input(network)
    encoder = TextEncoder(tokenizer, length)
    scores, truncated = [], 0
    with messages.progress("BERTScore", len(pairs), "pair") as bar:
        for pair in pairs:
            # Without a leading space, RoBERTa reads the first word as the middle of one.
            tokens = encoder.encode([Example(f" {text.strip()}") for text in pair])
            truncated += any(text.truncated for text in tokens)
            scores.append(greedy_f1(*token_states(network, tokens).split([len(text.ids) for text in tokens])))
            bar.update()
    if truncated:
        messages.warn(f"BERTScore read only the first {length} tokens of {counted(truncated, 'pair')}.")
    return scores
