"""Hidden states from any encoder: packed where the architecture allows, and by the stock forward otherwise."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from cadcon_plugin.encoder.packed import can_pack, packed_forward
from cadcon_plugin.encoder.segments import Segments
from cadcon_plugin.encoder.tokens import Tokens

# Tokens in one pass of prediction: few enough to stay in a CPU's cache, and enough to fill a GPU.
CPU_TOKENS = 1024
GPU_TOKENS = 32768


def token_states(base: Any, tokens: Sequence[Tokens], word_vectors: Tensor | None = None) -> Tensor:
    """The last layer at every token of every text, in order: (tokens, size).

    `word_vectors`, of shape (tokens, embedding size), stands in for the word embeddings of the ids.
    """
    if can_pack(base):
        return packed_forward(base, tokens, False, word_vectors)
    segments = Segments([len(text.ids) for text in tokens], base.device)
    return segments.unpad(base(**padded_inputs(base, tokens, word_vectors)).last_hidden_state)


def read_states(base: Any, tokens: Sequence[Tokens], word_vectors: Tensor | None = None) -> Tensor:
    """The last layer at each text's `read` position: (texts, size)."""
    if can_pack(base):
        return packed_forward(base, tokens, True, word_vectors)
    starts = Segments([len(text.ids) for text in tokens], base.device).bounds
    rows = [start + text.read for start, text in zip(starts, tokens, strict=False)]
    return token_states(base, tokens, word_vectors)[rows]


def mean_states(base: Any, tokens: Sequence[Tokens], word_vectors: Tensor | None = None) -> Tensor:
    """The mean of the last layer over each text's tokens: (texts, size)."""
    segments = Segments([len(text.ids) for text in tokens], base.device)
    return segments.pad(token_states(base, tokens, word_vectors)).sum(1) / segments.device_bounds.diff()[:, None]


def padded_inputs(network: Any, tokens: Sequence[Tokens], word_vectors: Tensor | None = None) -> dict[str, Tensor]:
    """The arguments of a stock forward."""
    longest = max(len(text.ids) for text in tokens)

    def padded(rows: Iterator[list[int]], filler: int = 0) -> Tensor:
        return torch.tensor([row + [filler] * (longest - len(row)) for row in rows], device=network.device)

    inputs = {
        "input_ids": padded((text.ids for text in tokens), getattr(network.config, "pad_token_id", 0) or 0),
        "attention_mask": padded([1] * len(text.ids) for text in tokens),
    }
    if any(any(text.type_ids) for text in tokens):
        inputs["token_type_ids"] = padded(text.type_ids for text in tokens)
    if word_vectors is not None:
        del inputs["input_ids"]
        inputs["inputs_embeds"] = Segments([len(text.ids) for text in tokens], network.device).pad(word_vectors)
    return inputs


def length_batches(tokens: Sequence[Tokens], device: torch.device) -> Iterator[list[int]]:
    """The indices of the texts, in batches of like length that suit the device."""
    budget = CPU_TOKENS if device.type == "cpu" else GPU_TOKENS
    batch: list[int] = []
    for index in sorted(range(len(tokens)), key=lambda index: len(tokens[index].ids)):
        if batch and (len(batch) + 1) * len(tokens[index].ids) > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
