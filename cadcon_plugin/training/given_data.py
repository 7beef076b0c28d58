"""Data that is given in memory. The run keeps a copy, so that its config names files as any other does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cadcon_plugin.tables.memory import Data, Named, path_of, table_in_memory
from cadcon_plugin.tables.writing import check_writable, write_table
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
        self._slots: dict[str, tuple[dict[str, Any], str]] = {}
        for stem, title, holder, key in slots:
            # Anything else is left for the config's own check, which names its place.
            if isinstance(holder, dict) and hasattr(data := holder.get(key), "__getitem__") and path_of(data) is None:
                name = f"{DATA}/{stem}.jsonl"
                self.tables[name], self._slots[name] = _StandIn(data, title), (holder, key)

    def experiment(self, folder: Path, source: str) -> Experiment:
        """It reads the tables themselves, and its `to_config` names their copies in `folder`."""
        by_path: dict[str | None, Any] = {}
        for name, (holder, key) in self._slots.items():
            holder[key] = str(folder.resolve() / name)
            by_path[holder[key]] = self.tables[name]
        experiment = Experiment.from_config(self._config, source)
        for part, key in [
            (experiment, "train_data_path"),
            (experiment, "validation_data_path"),
            *((test, "path") for test in experiment.test_sets.values()),
        ]:
            setattr(part, key, by_path.get(getattr(part, key), getattr(part, key)))
        return experiment

    def check_storable(self) -> None:
        for name, data in self.tables.items():
            check_writable(Path(name), table_in_memory(data))

    def store(self, folder: Path) -> None:
        for name, data in self.tables.items():
            write_table(folder / name, table_in_memory(data))


def _is_data(value: Any) -> bool:
    """As against one column of a table."""
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], Mapping)
    is_frame = hasattr(value, "with_format") or hasattr(value, "collect_schema") or hasattr(value, "columns")
    return is_frame or isinstance(value, Mapping) or path_of(value) is not None
