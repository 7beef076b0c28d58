"""A sentence encoder as a stock transformers classifier, so that `pipeline` and ONNX run it with no code of ours."""

from copy import deepcopy
from typing import Any

import torch
from torch import nn

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.encoder import deberta
from cadcon_plugin.encoder.heads import is_tuned
from cadcon_plugin.encoder.hub_files import pinned_revision
from cadcon_plugin.encoder.packed import encoder_layers
from cadcon_plugin.encoder.pretrained import loading
from cadcon_plugin.encoder.sentence_settings import SentenceSettings, sentence_settings

_FAMILIES = ("bert", "camembert", "roberta", "xlm-roberta")
# The mean is added to the first token's state, which it must drown without overflowing in fp16.
_MEAN_WEIGHT = 200.0


def check_poolable(name: str) -> SentenceSettings:
    """A tuned classifier is read where its head read it."""
    from transformers import AutoConfig

    with loading(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False, revision=pinned_revision(name))
    family = config.model_type
    if is_tuned(config) and (family in _FAMILIES or deberta.is_version_3(config)):
        return SentenceSettings("cls")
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
    """The layers before and after the head's tanh, which takes the place of DeBERTa's own activation."""
    if network.config.model_type == deberta.FAMILY:
        network.config.pooler_hidden_act = "tanh"
        return network.pooler.dense, network.classifier
    if network.config.model_type == "bert":
        return network.base_model.pooler.dense, network.classifier
    return network.classifier.dense, network.classifier.out_proj
