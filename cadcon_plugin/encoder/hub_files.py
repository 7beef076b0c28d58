"""The files of a model that is a folder or a name on the Hugging Face Hub, and the commit that they come from."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from cadcon_plugin.encoder.offline import is_downloaded, offline_if_need_be

_revisions: ContextVar[dict[str, str] | None] = ContextVar("revisions", default=None)


@contextmanager
def pinned_revisions(known: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Inside the block, each Hub model loads from one commit: that in `known`, or its newest. They are collected."""
    revisions = dict(known)
    token = _revisions.set(revisions)
    try:
        yield revisions
    finally:
        _revisions.reset(token)


def pinned_revision(name: str | Path) -> str | None:
    """None for a folder, and outside `pinned_revisions`."""
    from huggingface_hub import hf_hub_download

    if (revisions := _revisions.get()) is None or Path(name).is_dir():
        return None
    if str(name) not in revisions:
        # Loading the model then fails too, and says why.
        with suppress(OSError, ValueError), offline_if_need_be(name):
            revisions[str(name)] = Path(hf_hub_download(str(name), "config.json")).parent.name
    return revisions.get(str(name))


def record_use(name: str) -> None:
    """Count a Hub model among those that were loaded, though its results may come from cadcon's cache."""
    if is_downloaded(name):
        pinned_revision(name)


def loaded_models() -> list[str]:
    """The Hub models that were loaded so far inside `pinned_revisions`."""
    return list(_revisions.get() or ())


def model_file(name: str, file: str) -> Path | None:
    """None if the model has no such file. It raises OSError if the Hub cannot be asked."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    revision = pinned_revision(name)
    try:
        with offline_if_need_be(name):
            return Path(hf_hub_download(name, file, revision=revision))
    except OSError as error:
        answers = (getattr(each, "response", None) for each in (error, error.__cause__))
        is_refused = any(answer is not None and answer.status_code in (403, 404) for answer in answers)
        # The cache remembers which files a commit lacks.
        if is_refused or try_to_load_from_cache(name, file, revision=revision) is not None:
            return None
        raise
