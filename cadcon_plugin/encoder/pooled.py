"""A sentence encoder as a stock transformers classifier, so that `pipeline` and ONNX run it with no code of ours."""

from copy import deepcopy
from typing import Any

import torch
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing
from torch import nn

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.encoder.hub_files import pinned_revision
from cadcon_plugin.encoder.packed import encoder_layers
from cadcon_plugin.encoder.pretrained import loading
from cadcon_plugin.encoder.sentence_settings import SentenceSettings, sentence_settings

_FAMILIES = ("bert", "camembert", "roberta", "xlm-roberta")
# The mean is added to the first token's state, which it must drown without overflowing in fp16.
_MEAN_WEIGHT = 200.0


def check_poolable(name: str) -> SentenceSettings:
    from transformers import AutoConfig

    with loading(name):
        family = AutoConfig.from_pretrained(name, trust_remote_code=False, revision=pinned_revision(name)).model_type
    settings = sentence_settings(name)
    if family not in _FAMILIES or settings.pooling not in ("cls", "mean") or settings.dense:
        raise CadconError(
            f'"{name}" is a {family} model with {settings.pooling} pooling. A linear probe needs a BERT or a RoBERTa '
            "with mean or cls pooling and no layer after it, such as intfloat/e5-small-v2."
        )
    return settings


@torch.no_grad()
def pool_into_first_token(network: Any, pooling: str) -> None:
    """The head reads the first token. For the mean, a layer is added that attends to all tokens alike."""
    if pooling == "mean":
        blocks = network.base_model.encoder.layer
        blocks.append(deepcopy(blocks[-1]))
        network.config.num_hidden_layers += 1
        for parameter in blocks[-1].parameters():
            parameter.zero_()
        added = encoder_layers(network.base_model)[-1]
        added.value.weight.fill_diagonal_(1)
        added.mix.weight.fill_diagonal_(_MEAN_WEIGHT)
        added.first_norm.weight.fill_(1)
        added.second_norm.weight.fill_(1)


def head_layers(network: Any) -> tuple[nn.Linear, nn.Linear]:
    """The layers before and after the head's tanh."""
    if network.config.model_type == "bert":
        return network.base_model.pooler.dense, network.classifier
    return network.classifier.dense, network.classifier.out_proj


def with_prefix(tokenizer: Any, prefix: str) -> Any:
    """A tokenizer that puts `prefix` before each text by itself, as it does the special tokens."""
    from transformers import PreTrainedTokenizerFast

    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_truncation()
    backend.no_padding()
    opening = backend.encode(prefix.rstrip(), add_special_tokens=False)
    special = [{"id": "prefix", "ids": opening.ids, "tokens": opening.tokens}]

    def template(pair: str | None) -> list[str]:
        encoding, pieces = backend.encode("a", pair), []
        for number, token, type_id in zip(encoding.sequence_ids, encoding.ids, encoding.type_ids, strict=True):
            if number is None:
                special.append({"id": f"t{token}", "ids": [token], "tokens": [backend.id_to_token(token)]})
            piece = f"t{token}:{type_id}" if number is None else f"${'AB'[number]}:{type_id}"
            if number is None or piece not in pieces:
                pieces += [f"prefix:{type_id}", piece] if number == 0 else [piece]
        return pieces

    backend.post_processor = TemplateProcessing(template(None), template("a"), special)
    shared = ("model_max_length", "model_input_names", "padding_side", "truncation_side", "split_special_tokens")
    # A family's own class would build its usual template in place of this one.
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, **tokenizer.special_tokens_map, **{name: getattr(tokenizer, name) for name in shared}
    )
