"""Adding the scores of new test sets to a finished run."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from cadcon_plugin.data.example import Example
from cadcon_plugin.models.base import Model
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import read_json, write_json, write_json_lines, write_text
from cadcon_plugin.storage.run_files import CARD, CONFIG, METRICS, RECORD, read_config, read_record
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import score_tests
from cadcon_plugin.training.model_card import model_card
from cadcon_plugin.training.run import Run

_PLACES = ("train_data_path", "validation_data_path")


def unscored_tests(folder: Path, data: Datasets) -> dict[str, list[Example]]:
    """Those that are new to the run, or whose rows have changed."""
    known, scores, now = read_record(folder)["data"], read_json(folder / METRICS)["test"], data.summary()
    return {
        name: examples
        for name, examples in data.tests.items()
        if (known.get(f"test.{name}"), scores.get(name, {}).get("n")) != (now[f"test.{name}"], len(examples))
    }


def add_test_scores(folder: Path, load: Callable[[], Any], config: Mapping[str, Any], data: Datasets) -> None:
    """Score the tests that the run in `folder` has no scores for. `load` gives its model. Those of others stay.

    `config` says where the data is now.
    """
    metrics, record, own = read_json(folder / METRICS), read_record(folder), read_config(folder)
    summary = data.summary()
    places = {key: config.get(key) for key in _PLACES if record["data"]["validation"] == summary["validation"]}
    new = unscored_tests(folder, data)
    if not new and own | places == own:
        return
    experiment = Experiment.from_config(
        own | places | {"test_sets": own["test_sets"] | {name: config["test_sets"][name] for name in new}}
    )
    model = load() if new else None
    tests = score_tests(model, Datasets(data.train, data.validation, new)) if model else {}
    names = [METRICS, CONFIG, *(f"predictions/{name}.jsonl" for name in tests)]
    names += [CARD] if new and not ownership.users_files(folder, [CARD]) else []
    ownership.claim(folder, *names)
    for name, test in tests.items():
        write_json_lines(folder / "predictions" / f"{name}.jsonl", test.records())
    metrics["test"] |= {name: test.metrics for name, test in tests.items()}
    write_json(folder / METRICS, metrics)
    write_json(folder / CONFIG, experiment.to_config())
    rows = {name: each for name, each in summary.items() if name.startswith("test.")}
    write_json(folder / RECORD, read_record(folder) | {"data": record["data"] | rows})
    if CARD in names:
        experiment.model = model if isinstance(model, Model) else Run(folder, "cpu").model
        write_text(folder / CARD, model_card(experiment, metrics, folder))
    ownership.seal(folder, *names)
