"""Building an object from a command's flags."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from cadcon_plugin.config.configurable import Configurable
from cadcon_plugin.console.errors import CadconError, setting_name

T = TypeVar("T", bound=Configurable)

_PLACE = re.compile(r"^options: (?:(?:llm|checks)[.:] ?)?(\w+(?= is ))?", re.MULTILINE)


def from_flags(kind: type[T], settings: Mapping[str, Any]) -> T:
    """Its errors name the flag, and not where in a config the setting would stand."""
    try:
        return kind.from_config(settings, "options")
    except CadconError as error:
        raise CadconError(_PLACE.sub(lambda found: setting_name(found[1] or ""), str(error))) from None
