"""Putting the chosen model and its evidence at the top of the folder, all at once."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import read_json, write_json, write_json_lines, write_text
from cadcon_plugin.storage.publishing import publishing
from cadcon_plugin.storage.run_files import ADJUSTMENT, CARD, CONFIG, METRICS, RECORD, is_run, model_files, read_record
from cadcon_plugin.storage.written import file_hash
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import score_tests
from cadcon_plugin.training.model_card import model_card
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.folder import PAGE, SUMMARY, VERDICTS, is_whole

_PLACES = ("train_data_path", "validation_data_path")


def unscored_tests(folder: Path, data: Datasets) -> dict[str, list[Example]]:
    """Those that are new to the run, or whose rows have changed."""
    known, scores, now = read_record(folder)["data"], read_json(folder / METRICS)["test"], data.summary()
    return {
        name: examples
        for name, examples in data.tests.items()
        if (known.get(f"test.{name}"), scores.get(name, {}).get("n")) != (now[f"test.{name}"], len(examples))
    }


def add_test_scores(folder: Path, run: Run, config: Mapping[str, Any], data: Datasets) -> None:
    """Score the tests that `folder`, which holds the model of `run`, has no scores for. Those of others stay.

    `config` says where the data is now.
    """
    metrics, record, own = read_json(folder / METRICS), read_record(folder), read_json(folder / CONFIG)
    rows = {name: each for name, each in data.summary().items() if name.startswith("test.")}
    new = unscored_tests(folder, data)
    if not new and all(own[key] == config.get(key) for key in _PLACES):
        return
    experiment = Experiment.from_config(
        own
        | {key: config.get(key) for key in _PLACES}
        | {"test_sets": own["test_sets"] | {name: config["test_sets"][name] for name in new}}
    )
    tests = score_tests(run.model, Datasets(data.train, data.validation, new)) if new else {}
    names = [METRICS, CONFIG, *(f"predictions/{name}.jsonl" for name in tests)]
    names += [] if ownership.users_files(folder, [CARD]) else [CARD]
    ownership.claim(folder, *names)
    for name, test in tests.items():
        write_json_lines(folder / "predictions" / f"{name}.jsonl", test.records())
    metrics["test"] |= {name: test.metrics for name, test in tests.items()}
    write_json(folder / METRICS, metrics)
    write_json(folder / CONFIG, experiment.to_config())
    write_json(folder / RECORD, read_record(folder) | {"data": record["data"] | rows})
    if CARD in names:
        experiment.model = run.model
        write_text(folder / CARD, model_card(experiment, metrics))
    ownership.seal(folder, *names)


@contextmanager
def published(folder: Path, chosen: Run) -> Iterator[tuple[Path, bool]]:
    """A copy of the chosen run, to add the tests and the evidence to. At the end of the block it becomes `folder`.

    With it comes whether `folder` has that model already.
    """
    # A threshold that the user chose since belongs to the model, and stays as long as the model does.
    is_same = is_whole(folder) and _hashes(folder) == _hashes(chosen.path)
    origin = folder if is_same and read_json(folder / CONFIG)["model"] == chosen.config["model"] else chosen.path
    with publishing(folder) as stage:
        names = [name for name in (*ownership.run_files(origin), RECORD) if (origin / name).exists()]
        for name in names:
            (stage.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(origin / name, stage.path / name)
        yield stage.path, origin == folder
        ownership.adopt(stage.path, VERDICTS)
        ownership.seal(stage.path, SUMMARY, PAGE)
        if is_run(folder):
            stage.removed.extend(name for name in ownership.run_files(folder) if not (stage.path / name).exists())
        if ADJUSTMENT in stage.removed:
            messages.warn(f"{folder} gets a new model, so its threshold and calibration go. Choose them again.")


def _hashes(run: Path) -> Sequence[str]:
    return [file_hash(path) for path in sorted(model_files(run))]
