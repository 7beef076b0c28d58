"""Which texts a finished run trained and validated on, for what is done with it later."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import chdir, suppress
from pathlib import Path

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.checks import text_hashes
from cadcon_plugin.data.example import Example, fingerprint
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.models.base import Model
from cadcon_plugin.readers.target import read_target
from cadcon_plugin.storage.files import read_json, write_text
from cadcon_plugin.storage.run_files import METRICS, TRAINED_TEXTS, read_config, read_record
from cadcon_plugin.training.datasets import read_again, trained_hashes
from cadcon_plugin.training.held_out import HeldOut
from cadcon_plugin.training.locating import possible_configs

_TEXTS_READ = 4000
_TEXTS_OF_A_LABEL = 50


def write_trained_texts(run: Path, train: Sequence[Example], earlier_runs: Sequence[Path] = ()) -> None:
    """Hashes, so that a run can be shared without its data. Those of the runs that it starts from count too."""
    hashes = trained_hashes(earlier_runs).union(text_hashes(train))
    write_text(run / TRAINED_TEXTS, "".join(f"{each}\n" for each in sorted(hashes)))


def warn_if_trained_on(run: Path, examples: Sequence[Example], source: str) -> None:
    seen = trained_hashes([run])
    if shared := sum(each in seen for each in text_hashes(examples)):
        messages.warn(f"{source} shares {counted(shared, 'text')} with the training data, which flatters its scores.")


def learnt_answers(run: Path, model: Model) -> HeldOut:
    """The texts that the run's model learnt as answers. A run of an earlier release names only their file."""
    if (kept := HeldOut.read(run)) is not None:
        return kept
    path = read_config(run).get("target_data_path")
    if not (path and model.unwrapped().solves):
        return HeldOut.of(model.labels, [])
    for start, moved in possible_configs(run, {"path": path}):
        with suppress(CadconError), messages.muted(), chdir(start):
            target = read_target(moved["path"], {}, model.labels, guess_labels=False)
            return HeldOut.of(model.labels, [each for each in target if each.target is not None])
    messages.warn(f"{path} cannot be read again, so the answers that {run} learnt from it are not left out.")
    return HeldOut.of(model.labels, [])


def own_tests(run: Path) -> dict[str, list[Example]]:
    """The run's test sets, or none if they cannot be read."""
    try:
        return read_again(run).tests if read_config(run).get("test_sets") else {}
    except CadconError as error:
        messages.warn(f"The test sets of {run} cannot be read again, so nothing is shown on them: {error}")
        return {}


def own_held_out(run: Path) -> tuple[list[Example], dict[str, list[Example]]]:
    """The run's validation data and its test sets."""
    fix = "Give labelled rows that it did not train on, with --validation."
    if read_config(run).get("trainer", {}).get("learn_validation"):
        raise CadconError(f"{run} has learnt its validation rows too, since it had so few rows. {fix}")
    try:
        data = read_again(run)
    except CadconError as error:
        raise CadconError(f"The data of {run} cannot be read again: {error}\n{fix}") from None
    if fingerprint(data.validation) != read_record(run)["data"]["validation"]["sha256"]:
        raise CadconError(f"The validation data of {run} has changed since training. {fix}")
    return data.validation, data.tests


def own_training_texts(run: Path) -> list[Example]:
    """A sample of what the run learnt from, with its answers. The error says in a clause why there is none."""
    if read_json(run / METRICS).get("measured_before_export"):
        raise CadconError("an export has no training texts. Choose --accuracy for its source, and export that")
    try:
        data = read_again(run, tests=False)
    except CadconError as error:
        raise CadconError(f"that cannot be read again ({error})") from None
    if fingerprint(data.train) != read_record(run)["data"]["train"]["sha256"]:
        raise CadconError("that has changed since training")
    by_label = defaultdict(list)
    for example in data.train:
        by_label[example.label].append(example)
    each = max(_TEXTS_OF_A_LABEL, _TEXTS_READ // len(by_label))
    return [*(example for own in by_label.values() for example in fixed_sample(own, each)), *data.answers]
