"""A sequence classifier's logits and the vector that its head reads, for the families that have no packed forward."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.forward import padded_inputs, token_states
from cadcon_plugin.encoder.packed import can_pack
from cadcon_plugin.encoder.tokens import TextEncoder, Tokens

# They start alike, so that a model that reads from left to right gives both the same first state.
_PROBES = (Example("it was good"), Example("it was a very long and bad film"))
_AN_ENCODER = "Use an encoder such as FacebookAI/roberta-base."


def logits_and_vectors(network: Any, tokens: Sequence[Tokens], word_vectors: Tensor | None) -> tuple[Tensor, Tensor]:
    inputs, config = padded_inputs(network, tokens, word_vectors), network.config
    head = _head_at_the_end(network)
    if head is None:
        output = network(**inputs, output_hidden_states=True)
        states = output.hidden_states[-1]
        if getattr(config, "classifier_pooling", None) != "mean":
            return output.logits, states[:, 0]
        mask = inputs["attention_mask"][..., None]
        return output.logits, (states * mask).sum(1) / mask.sum(1)
    if config.is_encoder_decoder:
        if word_vectors is not None:
            raise CadconError(f"A {config.model_type} model gives no gradients for words. {_AN_ENCODER}")
        inputs.pop("token_type_ids", None)
        if hasattr(network, "_shift_right"):
            inputs["decoder_input_ids"] = network._shift_right(inputs["input_ids"])
    states = network.base_model(**inputs, use_cache=False).last_hidden_state
    vectors = states[list(range(len(tokens))), [_last_read(config, text.ids) for text in tokens]]
    return head(vectors), vectors


def without_padding(network: Any, tokens: Sequence[Tokens], word_vectors: Tensor | None) -> tuple[Tensor, Tensor]:
    """The same, with a pass for the texts of each length."""
    groups: defaultdict[tuple[int, bool], list[int]] = defaultdict(list)
    for row, text in enumerate(tokens):
        groups[len(text.ids), any(text.type_ids)].append(row)
    own = () if word_vectors is None else word_vectors.split([len(text.ids) for text in tokens])
    parts = [
        logits_and_vectors(network, [tokens[r] for r in rows], torch.cat([own[r] for r in rows]) if own else None)
        for rows in groups.values()
    ]
    order = torch.tensor([row for rows in groups.values() for row in rows]).argsort()
    logits, vectors = (torch.cat(each)[order] for each in zip(*parts, strict=True))
    return logits, vectors


def _head_at_the_end(network: Any) -> Callable[[Tensor], Tensor] | None:
    """Their stock forwards find a text's end only for some ways of padding, so the head is applied here."""
    if _is_read_last(network.config):
        return lambda vectors: network.logits_proj(network.sequence_summary(vectors[:, None]))
    return getattr(network, "classification_head" if network.config.is_encoder_decoder else "score", None)


def _is_read_last(config: Any) -> bool:
    return bool(config.model_type == "xlnet" and config.summary_type == "last")


def _last_read(config: Any, ids: Sequence[int]) -> int:
    if config.is_encoder_decoder:
        return max(place for place, token in enumerate(ids) if token == config.eos_token_id)
    padding = getattr(config.get_text_config(), "pad_token_id", None)
    return max((place for place, token in enumerate(ids) if token != padding), default=0)


def give_padding(network: Any, tokenizer: Any) -> None:
    """So that a text gets the same answer from the saved model in a batch as alone.

    Padding on the left would shift positions, but XLNet reads the last one. Decoders often have no padding token.
    """
    side = "left" if _is_read_last(network.config) else "right"
    tokenizer.padding_side = tokenizer.init_kwargs["padding_side"] = side
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if getattr(config := network.config.get_text_config(), "pad_token_id", None) is None:
        config.pad_token_id = tokenizer.pad_token_id


def padding_matters(network: Any, encoder: TextEncoder, name: str) -> bool:
    """Whether a text's result changes in a batch. A model whose own answers cannot be had here is refused."""
    if can_pack(network.base_model):
        return False
    tokens = encoder.encode(_PROBES)
    with _trying(network, name):
        logits, vectors = without_padding(network, tokens, None)
        own = torch.cat([network(**padded_inputs(network, [text])).logits for text in tokens])
        together = logits_and_vectors(network, tokens, None)
    # A vector that no text changes is not the one that the head reads.
    if not _alike(logits, own) or (_alike(vectors[0], vectors[1], 1e-6) and not _alike(own[0], own[1], 1e-6)):
        raise CadconError(f"{_title(network, name)} reads a text in a way that cadcon does not know. {_AN_ENCODER}")
    return not (_alike(together[0], logits) and _alike(together[1], vectors))


def require_both_directions(network: Any, encoder: TextEncoder, name: str) -> None:
    """For models that label words, each of which must see the whole text."""
    if not network.config.is_encoder_decoder:
        if can_pack(network):
            return
        [text] = encoder.pieces(_PROBES[1:])[0]
        with _trying(network, name):
            whole, start = (token_states(network, [encoder.frame([ids])])[0] for ids in (text, text[:2]))
        if not _alike(whole, start, 1e-5):
            return
    raise CadconError(f"{_title(network, name)} reads from left to right, so it cannot mark spans. {_AN_ENCODER}")


@contextmanager
def _trying(network: Any, name: str) -> Iterator[None]:
    try:
        with torch.no_grad(), torch.random.fork_rng([]):
            yield
    except (ValueError, TypeError, AttributeError, LookupError, RuntimeError) as error:
        cause = shorten(str(error).strip().partition("\n")[0], 200)
        raise CadconError(f"{_title(network, name)} cannot be used here ({cause}). {_AN_ENCODER}") from error


def _title(network: Any, name: str) -> str:
    return f'"{name}", a {network.config.model_type} model,'


def _alike(first: Tensor, second: Tensor, tolerance: float = 1e-4) -> bool:
    return bool((first - second).abs().max() <= tolerance * max(1.0, second.abs().max().item()))
