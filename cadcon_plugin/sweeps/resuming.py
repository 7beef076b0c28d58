"""What an earlier start of a sweep left in a run's folder, and whether it still stands."""

import io
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage.files import digest
from cadcon_plugin.storage.run_files import CONFIG, is_finished, is_run
from cadcon_plugin.training.datasets import Datasets, earlier_runs, load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.run_folder import RunChanged, RunFolder


def data_key(experiment: Experiment) -> str:
    """Equal for runs that read the same examples."""
    ignored = {"model", "trainer", "augmenters"}
    if experiment.validation_data_path is not None and not experiment.shots:
        ignored.add("seed")
    settings = {key: value for key, value in experiment.to_config().items() if key not in ignored}
    return digest(settings, list(map(str, earlier_runs(experiment))))


def load_quietly(experiment: Experiment) -> Datasets:
    """The runs themselves give the warnings."""
    with redirect_stderr(io.StringIO()):
        return load_datasets(experiment)


class ChangeFinder:
    """Compares runs with their configs and data. Each set of files is read once."""

    def __init__(self) -> None:
        self.summaries: dict[str, dict[str, Any]] = {}

    def change(self, path: Path, experiment: Experiment) -> str | None:
        """How the run in the folder differs from the experiment, if there is one and it does."""
        if not (is_run(path) and ((path / CONFIG).exists() or is_finished(path))):
            return None
        key = data_key(experiment)
        if key not in self.summaries:
            self.summaries[key] = load_quietly(experiment).summary()
        try:
            RunFolder(path).check_same(experiment, self.summaries[key])
        except CadconError as error:
            return error.difference if isinstance(error, RunChanged) else str(error)
        return None
