"""The input length at which a pretrained encoder scores texts."""

from typing import Any

from cadcon_plugin.models.encoder.pretrained import readable_length

USUAL_LENGTH = 512


def longest_input(network: Any) -> int:
    return readable_length(network, USUAL_LENGTH)
