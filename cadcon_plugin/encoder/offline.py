"""Loading downloaded models when the Hub is away, slow or failing. Its client would retry each file for minutes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from cadcon_plugin.console import messages

_PATIENCE_SECONDS = 2
# A model is downloaded once the cache has one file of each kind.
_PARTS = (
    ("config.json",),
    ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"),
    ("tokenizer.json", "vocab.txt", "vocab.json", "spm.model", "spiece.model", "sentencepiece.bpe.model"),
)
_failed_hubs: set[str] = set()


@contextmanager
def offline_if_need_be(name: str | Path) -> Iterator[None]:
    """A downloaded model loads from the cache alone, from the Hub's first failure to the end of the process."""
    from huggingface_hub import constants, get_session, hf_hub_url

    if constants.HF_HUB_OFFLINE or not is_downloaded(name):
        yield
        return
    hooks = get_session().event_hooks["response"]
    hooks.append(_leave_if_failing)
    try:
        if constants.ENDPOINT in _failed_hubs or not _answers(hf_hub_url(str(name), "config.json")):
            _leave_the_hub()
        yield
    finally:
        hooks.remove(_leave_if_failing)
        constants.HF_HUB_OFFLINE = False


def is_downloaded(name: str | Path) -> bool:
    with suppress(ValueError):
        return not Path(name).is_dir() and all(any(is_cached(name, file) for file in files) for files in _PARTS)
    return False


def is_cached(name: str | Path, file: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(str(name), file), str)


def _leave_the_hub() -> None:
    from huggingface_hub import constants

    messages.say_once("The model hub cannot be reached, so the models on this machine are used.")
    _failed_hubs.add(constants.ENDPOINT)
    constants.HF_HUB_OFFLINE = True


def _leave_if_failing(response: Any) -> None:
    from huggingface_hub.errors import OfflineModeIsEnabled

    if response.status_code in (408, 429) or response.status_code >= 500:
        _leave_the_hub()
        raise OfflineModeIsEnabled(f"The model hub answered with status {response.status_code}.")


@cache
def _answers(address: str) -> bool:
    from huggingface_hub import get_session

    try:
        get_session().head(address, timeout=_PATIENCE_SECONDS, follow_redirects=False)
    except Exception:  # Which HTTP library raises depends on the client's version.
        return False
    return True
