"""The padding-free forward: all texts as one sequence, through the weights of a stock transformers encoder."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from cadcon_plugin.encoder import deberta, modernbert
from cadcon_plugin.encoder.attention import attend
from cadcon_plugin.encoder.dropout import dropout, rate_of
from cadcon_plugin.encoder.linear import autocast, project
from cadcon_plugin.encoder.segments import Segments, index_tensor
from cadcon_plugin.encoder.tokens import Tokens

FAMILIES = ("bert", "camembert", "distilbert", "electra", "modernbert", "mpnet", "roberta", "xlm-roberta")


class _Layer(NamedTuple):
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    mix: nn.Linear
    first_norm: nn.LayerNorm
    widen: nn.Linear
    activation: Callable[[Tensor], Tensor]
    narrow: nn.Linear
    second_norm: nn.LayerNorm
    attention_rate: float
    mix_rate: float
    narrow_rate: float


def can_pack(base: Any) -> bool:
    config = base.config
    if config.model_type == deberta.FAMILY:
        return deberta.is_version_3(config)
    return config.model_type == "modernbert" or (
        config.model_type in FAMILIES
        and not getattr(config, "is_decoder", False)
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def packed_forward(base: Any, tokens: Sequence[Tokens], read_only: bool, word_vectors: Tensor | None = None) -> Tensor:
    """The last states: (tokens, size) or, with `read_only`, (texts, size), which spares the last layer work."""
    return last_states(base, tokens, read_only, first_states(base, tokens, 0, word_vectors), 0)


def first_states(base: Any, tokens: Sequence[Tokens], depth: int, word_vectors: Tensor | None = None) -> Tensor:
    """(tokens, size): the states after the embeddings and the first `depth` layers."""
    every = Segments([len(text.ids) for text in tokens], base.device)
    if word_vectors is None:
        ids = list(chain.from_iterable(text.ids for text in tokens))
        word_vectors = base.get_input_embeddings()(index_tensor(ids, base.device))
    if base.config.model_type == "modernbert":
        states = modernbert.embed(base, word_vectors)
    elif base.config.model_type == deberta.FAMILY:
        states = deberta.embed(base, word_vectors)
    else:
        states = _embed(base, tokens, every, word_vectors)
    return _run_layers(base, _layers(base, states, every)[:depth], states, every, every) if depth else states


def last_states(base: Any, tokens: Sequence[Tokens], read_only: bool, states: Tensor, depth: int) -> Tensor:
    """As `packed_forward`, from the `first_states` at that `depth`."""
    every = Segments([len(text.ids) for text in tokens], base.device)
    last = Segments([1] * len(tokens), base.device, [text.read for text in tokens]) if read_only else every
    states = _run_layers(base, _layers(base, states, every)[depth:], states, every, last)
    output: Tensor = base.final_norm(states) if base.config.model_type == "modernbert" else states
    return output


def _layers(base: Any, states: Tensor, every: Segments) -> list[Callable[[Tensor, Segments], Tensor]]:
    if base.config.model_type == "modernbert":
        return modernbert.layers(base, states, every)
    if base.config.model_type == deberta.FAMILY:
        return deberta.layers(base, every)
    heads, bias = base.config.num_attention_heads, _position_bias(base, states, every)
    return [partial(_run_layer, layer, every, heads, bias) for layer in encoder_layers(base)]


def _run_layers(base: Any, layers: Sequence[Any], states: Tensor, every: Segments, last: Segments) -> Tensor:
    saves_memory = base.training and _checkpointing(base)
    for layer in layers:
        queries = last if layer is layers[-1] else every
        states = checkpoint(layer, states, queries, use_reentrant=False) if saves_memory else layer(states, queries)
    return states


def _run_layer(
    layer: _Layer, every: Segments, heads: int, bias: Tensor | None, states: Tensor, queries: Segments
) -> Tensor:
    inputs = autocast(states)
    key, value = (project(each, inputs).unflatten(1, (heads, -1)) for each in (layer.key, layer.value))
    if queries is not every:
        inputs = states = every.select(states, queries)
    query = project(layer.query, inputs).unflatten(1, (heads, -1))
    attended = attend(query, key, value, queries, every, layer.attention_rate, bias).flatten(1)
    states = layer.first_norm(dropout(project(layer.mix, attended), layer.mix_rate, plus=states))
    fed = project(layer.narrow, layer.activation(project(layer.widen, states)))
    output: Tensor = layer.second_norm(dropout(fed, layer.narrow_rate, plus=states))
    return output


def random_layer(size: int, heads: int, inner_size: int, every: Segments) -> Callable[[Tensor], Tensor]:
    """One of BERT's layers with no dropout, to time a machine on."""
    with every.device:
        square = [nn.Linear(size, size) for _ in range(4)]
        fed = (nn.Linear(size, inner_size), nn.GELU(), nn.Linear(inner_size, size))
        layer = _Layer._make([*square, nn.LayerNorm(size), *fed, nn.LayerNorm(size), 0.0, 0.0, 0.0])
    return partial(_run_layer, layer, every, heads, None, queries=every)


def _embed(base: Any, tokens: Sequence[Tokens], every: Segments, states: Tensor) -> Tensor:
    embeddings = base.embeddings
    # RoBERTa counts positions from just after its padding id.
    first = getattr(embeddings, "padding_idx", -1) + 1
    if hasattr(embeddings, "token_type_embeddings"):
        type_ids = list(chain.from_iterable(text.type_ids for text in tokens))
        states = states + embeddings.token_type_embeddings(index_tensor(type_ids, base.device))
    states = embeddings.LayerNorm(states + embeddings.position_embeddings(every.positions + first))
    states = dropout(states, rate_of(embeddings.dropout))
    projected: Tensor = base.embeddings_project(states) if hasattr(base, "embeddings_project") else states
    return projected


def _position_bias(base: Any, states: Tensor, every: Segments) -> Tensor | None:
    """What MPNet adds to the scores of every layer, by the distance between two tokens."""
    if base.config.model_type != "mpnet":
        return None
    bias: Tensor = base.encoder.compute_position_bias(states[None, : every.longest])[0]
    return bias


def _checkpointing(base: Any) -> bool:
    # transformers 5 is renaming this property.
    current = "is_activation_checkpointing"
    return bool(getattr(base, current if hasattr(type(base), current) else "is_gradient_checkpointing"))


def encoder_layers(base: Any) -> list[_Layer]:
    """Of any of the families but ModernBERT and DeBERTa, whose layers are built otherwise."""
    if base.config.model_type == "mpnet":
        return [
            _Layer(
                *(block.attention.attn.q, block.attention.attn.k, block.attention.attn.v),
                *(block.attention.attn.o, block.attention.LayerNorm),
                *(block.intermediate.dense, block.intermediate.intermediate_act_fn),
                *(block.output.dense, block.output.LayerNorm),
                *map(rate_of, (block.attention.attn.dropout, block.attention.dropout, block.output.dropout)),
            )
            for block in base.encoder.layer
        ]
    if base.config.model_type == "distilbert":
        return [
            _Layer(
                *(block.attention.q_lin, block.attention.k_lin, block.attention.v_lin),
                *(block.attention.out_lin, block.sa_layer_norm),
                *(block.ffn.lin1, block.ffn.activation, block.ffn.lin2, block.output_layer_norm),
                *(rate_of(block.attention.dropout), 0.0, rate_of(block.ffn.dropout)),
            )
            for block in base.transformer.layer
        ]
    return [
        _Layer(
            *(block.attention.self.query, block.attention.self.key, block.attention.self.value),
            *(block.attention.output.dense, block.attention.output.LayerNorm),
            *(block.intermediate.dense, block.intermediate.intermediate_act_fn),
            *(block.output.dense, block.output.LayerNorm),
            *map(rate_of, (block.attention.self.dropout, block.attention.output.dropout, block.output.dropout)),
        )
        for block in base.encoder.layer
    ]
