"""Which texts a run trained on, so that a later evaluation can tell without the training file."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example, fingerprint
from cadcon_plugin.storage.files import read_json, write_text
from cadcon_plugin.storage.run_files import CONFIG, read_record
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment

TRAINED_TEXTS = "trained_on.txt"


def write_trained_texts(run: Path, train: Sequence[Example]) -> None:
    """Hashes, so that a run can be shared without its data."""
    write_text(run / TRAINED_TEXTS, "".join(f"{each}\n" for each in sorted(set(_hashes(train)))))


def warn_if_trained_on(run: Path, examples: Sequence[Example], source: str) -> None:
    seen = set(
        (run / TRAINED_TEXTS).read_text().split() if (run / TRAINED_TEXTS).exists() else _hashes(_read_again(run))
    )
    if shared := sum(each in seen for each in _hashes(examples)):
        messages.warn(f"{source} shares {counted(shared, 'text')} with the training data, which flatters its scores.")


def _hashes(examples: Iterable[Example]) -> list[str]:
    keys = (text_key(text).encode(errors="surrogatepass") for example in examples for text in example.texts)
    return [sha256(key).hexdigest()[:16] for key in keys]


def _read_again(run: Path) -> list[Example]:
    """For a run that kept no hashes."""
    config = read_json(run / CONFIG)
    with suppress(CadconError, OSError), messages.muted():
        # Anything but a file on this machine could be a download.
        if Path(config["train_data_path"]).expanduser().exists():
            train = load_datasets(Experiment.from_config(config | {"test_sets": {}}, str(run / CONFIG))).train
            if fingerprint(train) == read_record(run)["data"]["train"]["sha256"]:
                return train
    messages.note(f"The training data of {run} has moved or changed, so texts that it trained on are not counted.")
    return []
