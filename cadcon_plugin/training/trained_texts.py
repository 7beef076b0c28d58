"""Which texts a finished run trained and validated on, for what is done with it later."""

from collections.abc import Sequence
from pathlib import Path

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.example import Example, fingerprint
from cadcon_plugin.storage.files import write_text
from cadcon_plugin.storage.run_files import TRAINED_TEXTS, read_record
from cadcon_plugin.training.datasets import read_again, text_hashes, trained_hashes


def write_trained_texts(run: Path, train: Sequence[Example], earlier_runs: Sequence[Path] = ()) -> None:
    """Hashes, so that a run can be shared without its data. Those of the runs that it starts from count too."""
    hashes = trained_hashes(earlier_runs).union(text_hashes(train))
    write_text(run / TRAINED_TEXTS, "".join(f"{each}\n" for each in sorted(hashes)))


def warn_if_trained_on(run: Path, examples: Sequence[Example], source: str) -> None:
    seen = trained_hashes([run])
    if shared := sum(each in seen for each in text_hashes(examples)):
        messages.warn(f"{source} shares {counted(shared, 'text')} with the training data, which flatters its scores.")


def own_held_out(run: Path) -> tuple[list[Example], dict[str, list[Example]]]:
    """The run's validation data and its test sets."""
    fix = "Give labelled rows that it did not train on, with --validation."
    try:
        data = read_again(run)
    except CadconError as error:
        raise CadconError(f"The data of {run} cannot be read again: {error}\n{fix}") from None
    if fingerprint(data.validation) != read_record(run)["data"]["validation"]["sha256"]:
        raise CadconError(f"The validation data of {run} has changed since training. {fix}")
    return data.validation, data.tests
