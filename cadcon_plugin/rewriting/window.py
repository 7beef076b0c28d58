"""The input length at which a pretrained encoder scores texts."""

from typing import Any

from cadcon_plugin.errors import CadconError
from cadcon_plugin.models.encoder.pretrained import check_max_length

USUAL_LENGTH = 512


def longest_input(network: Any) -> int:
    try:
        return check_max_length(network, USUAL_LENGTH, "")
    except CadconError:
        return check_max_length(network, None, "")
