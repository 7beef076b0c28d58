"""BERT and its like, on a padded batch in plain operations: for exporting, and for explaining."""

from typing import Any

from torch import Tensor, nn

from cadcon_plugin.encoder.packed import can_pack, encoder_layers


def is_plain(base: Any) -> bool:
    """Whether the functions here apply: positions enter with the embeddings, and never in attention."""
    return can_pack(base) and base.config.model_type not in ("deberta-v2", "modernbert", "mpnet")


def input_states(base: Any, input_ids: Tensor, token_type_ids: Tensor | None = None) -> Tensor:
    typed = token_type_ids is not None and hasattr(base.embeddings, "token_type_embeddings")
    states: Tensor = base.embeddings(input_ids=input_ids, **({"token_type_ids": token_type_ids} if typed else {}))
    return base.embeddings_project(states) if hasattr(base, "embeddings_project") else states


def first_states(base: Any, states: Tensor, mask: Tensor, held: bool = False) -> Tensor:
    """The last layer at each text's first token, which is all that it computes.

    `held` changes no value, and lets no gradient through attention weights and the scales of layer norms. Gradient
    times input then shares the output among the tokens (Ali et al. 2022), where otherwise it is mostly noise.
    """
    hidden = (1 - mask[:, None, None].to(states.dtype)) * -1e9

    def heads(projected: Tensor) -> Tensor:
        by_head: Tensor = projected.unflatten(2, (base.config.num_attention_heads, -1))
        return by_head.transpose(1, 2)

    def normed(norm: nn.LayerNorm, values: Tensor) -> Any:
        if not held:
            return norm(values)
        centred = values - values.mean(-1, keepdim=True)
        return centred * (centred.detach().square().mean(-1, keepdim=True) + norm.eps).rsqrt() * norm.weight + norm.bias

    layers = encoder_layers(base)
    for layer in layers:
        key, value = heads(layer.key(states)), heads(layer.value(states))
        states = states[:, :1] if layer is layers[-1] else states
        weights = (heads(layer.query(states)) @ key.mT * key.shape[-1] ** -0.5 + hidden).softmax(-1)
        attended = ((weights.detach() if held else weights) @ value).transpose(1, 2).flatten(2)
        states = normed(layer.first_norm, states + layer.mix(attended))
        states = normed(layer.second_norm, states + layer.narrow(layer.activation(layer.widen(states))))
    return states[:, 0]
