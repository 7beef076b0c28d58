"""`cadcon label`: the choice among the terminal, the page and a language model."""

import os
import threading
import webbrowser
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing, setting_name
from cadcon_plugin.workflows.labelling.keyboard import typed_keys
from cadcon_plugin.workflows.labelling.terminal import label_in_terminal

LIMIT = 1000


def label(
    folder: str | os.PathLike[str],
    *,
    who: str = "",
    web: bool = False,
    port: int | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    device: str = "auto",
    **model: Any,
) -> dict[str, Any] | None:
    """Label the target texts of a harden folder. The arguments are the flags of `cadcon label`, and `who` is `--as`.

    By default it asks in the terminal, and with `web` it serves a page until Ctrl-C. With `backend`, `model` and that
    back end's other settings, a language model answers up to `limit` texts, and the result is a summary.
    """
    of_model = [*model, *["limit"] * (limit is not None), *["dry_run"] * dry_run]
    if of_model and (web or who or "backend" not in model):
        raise CadconError(
            f"Only a language model takes {listing(map(setting_name, of_model))}. Name it with "
            f"{setting_name('backend')}, and leave out {setting_name('web')} and {setting_name('who')}."
        )
    if port is not None and not web:
        raise CadconError(f"{setting_name('port')} is that of the page. Add {setting_name('web')}.")
    if limit is not None and limit < 1:
        raise CadconError(f"{setting_name('limit')} is {limit}. Give a number of texts, 1 or more.")
    if model:
        return _by_model(Path(folder), model, limit or LIMIT, dry_run, device)
    if web:
        _on_page(Path(folder), who, port or 0)
    else:
        with typed_keys() as keys:
            click.echo(label_in_terminal(Path(folder), who, keys, partial(click.echo, err=True)))
    return None


def _by_model(folder: Path, flags: dict[str, Any], limit: int, dry_run: bool, device: str) -> dict[str, Any] | None:
    from cadcon_plugin.workflows.labelling.by_model import ModelLabeller

    labeller = ModelLabeller(folder, flags, limit, device)
    if not dry_run:
        return labeller.run()
    click.echo(labeller.preview())
    return None


def _on_page(folder: Path, who: str, port: int) -> None:
    from cadcon_plugin.answers.learner import FolderLearner
    from cadcon_plugin.workflows.labelling.desk import Desk
    from cadcon_plugin.workflows.labelling.page_server import PageServer

    server = PageServer(Desk(folder, FolderLearner.open, publish), who, port)
    click.echo(server.url)
    messages.say("Label at that address. Each answer is saved at once, and Ctrl-C stops the page.")
    # A browser of the terminal would not return.
    threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run()


def publish(folder: Path) -> None:
    """Repeat the folder's last harden command, which takes the new answers."""
    from cadcon_plugin.workflows.hardening.harden import harden

    harden(serialization_dir=folder, quiet=True)
