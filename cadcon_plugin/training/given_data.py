"""Data that is given in memory. The run keeps the columns that it reads, so that its config names files too."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cadcon_plugin.readers.base import DatasetReader
from cadcon_plugin.readers.storing import store_table
from cadcon_plugin.tables.memory import Data, Named, path_of
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.run_folder import DATA


class _StandIn(Named):
    """Takes the place of a path, in messages too."""

    def __str__(self) -> str:
        return self.name


class GivenData:
    """The tables among a config's paths, or given beside it, by the names of their copies."""

    def __init__(self, config: dict[str, Any], train: Data, validation: Data, tests: Data) -> None:
        self._config = config
        if train is not None:
            config["train_data_path"] = train
        if validation is not None:
            config["validation_data_path"] = validation
        if tests is not None:
            by_name = tests if isinstance(tests, Mapping) and all(map(_is_data, tests.values())) else {"test": tests}
            config["test_sets"] = {name: {"path": data} for name, data in by_name.items()}
        slots = [("train", "the training data", config, "train_data_path")]
        slots += [("validation", "the validation data", config, "validation_data_path")]
        if isinstance(sets := config.get("test_sets"), dict):
            slots += [(f"test-{name}", f'the test data "{name}"', test, "path") for name, test in sets.items()]
        self.tables: dict[str, _StandIn] = {}
        self._readers: dict[str, DatasetReader] = {}
        self._slots: dict[str, tuple[dict[str, Any], str]] = {}
        for stem, title, holder, key in slots:
            # Anything else is left for the config's own check, which names its place.
            if isinstance(holder, dict) and hasattr(data := holder.get(key), "__getitem__") and path_of(data) is None:
                name = f"{DATA}/{stem}.jsonl"
                self.tables[name], self._slots[name] = _StandIn(data, title), (holder, key)

    def experiment(self, folder: Path, source: str) -> Experiment:
        """It reads the tables themselves, and its `to_config` names their copies in `folder`."""
        names: dict[str | None, str] = {}
        for name, (holder, key) in self._slots.items():
            holder[key] = str(folder.resolve() / name)
            names[holder[key]] = name
        experiment = Experiment.from_config(self._config, source)
        held_out = experiment.dataset_reader.for_evaluation()
        for part, key, reader in [
            (experiment, "train_data_path", experiment.dataset_reader),
            (experiment, "validation_data_path", experiment.validation_dataset_reader),
            *((test, "path", test.dataset_reader) for test in experiment.test_sets.values()),
        ]:
            if (copy := names.get(getattr(part, key))) is not None:
                setattr(part, key, self.tables[copy])
                self._readers[copy] = reader or held_out
        return experiment

    def check_storable(self) -> None:
        self.store(Path(), dry_run=True)

    def store(self, folder: Path, dry_run: bool = False) -> None:
        for name, data in self.tables.items():
            store_table(data, self._readers[name], folder / name, dry_run=dry_run)


def _is_data(value: Any) -> bool:
    """As against one column of a table."""
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], Mapping)
    is_frame = hasattr(value, "with_format") or hasattr(value, "collect_schema") or hasattr(value, "columns")
    return is_frame or isinstance(value, Mapping) or path_of(value) is not None
