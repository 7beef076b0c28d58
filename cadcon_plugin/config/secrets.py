"""Keeping keys and passwords out of what is saved and shown."""

import re
from collections.abc import Mapping
from typing import Any

HIDDEN = "<hidden>"
_SECRET = re.compile(r"(^|[_.])(api_?key|secret|password|(access|auth|api|hf)_token)$")
_CREDENTIALS = re.compile(r"(?<=://).*@|\?.*", re.DOTALL)


def is_secret(name: str) -> bool:
    return bool(_SECRET.search(name))


def without_secrets(value: Any, name: str = "") -> Any:
    """Settings as they were typed, at any depth, with secrets hidden and no user, password or query in an address."""
    if value and is_secret(name):
        return HIDDEN
    if isinstance(value, Mapping):
        return {key: without_secrets(item, str(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item, name) for item in value]
    return _CREDENTIALS.sub("", value) if isinstance(value, str) and name.endswith("url") else value
