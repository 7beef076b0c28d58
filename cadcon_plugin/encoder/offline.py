"""Loading downloaded models with no network. Left alone, the Hub's client retries each optional file for 23 s."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from cadcon_plugin.console import messages

_PATIENCE_SECONDS = 5


@contextmanager
def offline_if_need_be(name: str | Path) -> Iterator[None]:
    from huggingface_hub import constants

    before = constants.HF_HUB_OFFLINE
    if not before and is_downloaded(name) and not _answers(constants.ENDPOINT):
        messages.say_once("The model hub cannot be reached, so the models on this machine are used.")
        constants.HF_HUB_OFFLINE = True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before


def is_downloaded(name: str | Path) -> bool:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):
        return not Path(name).is_dir() and isinstance(try_to_load_from_cache(str(name), "config.json"), str)
    return False


@cache
def _answers(address: str) -> bool:
    from huggingface_hub import get_session

    try:
        get_session().head(address, timeout=_PATIENCE_SECONDS)
    except Exception:  # Which HTTP library raises depends on the client's version.
        return False
    return True
