"""The folder of a hardened model: an ordinary run, with the runs that it was chosen from."""

import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cadcon_plugin.audit.overruling import read_corrections
from cadcon_plugin.audit.reasons import own_words
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import fingerprint
from cadcon_plugin.models.adjusted import ADJUSTMENT
from cadcon_plugin.readers.sources import Source
from cadcon_plugin.storage.files import (
    digest,
    read_json,
    read_versioned,
    write_json,
    write_json_lines,
    write_text,
    writing,
)
from cadcon_plugin.storage.run_files import (
    CONFIG,
    FIXED_FILES,
    METRICS,
    RECORD,
    find_damage,
    is_finished,
    is_run,
    own_files,
    read_record,
)
from cadcon_plugin.tables.memory import Data, table_in_memory
from cadcon_plugin.tables.writing import write_table
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import score_tests
from cadcon_plugin.training.model_card import model_card
from cadcon_plugin.training.pipeline import train
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunChanged, RunFolder

FORMAT_VERSION = 1
SUMMARY, VERDICTS, PAGE = "harden.json", "shortcuts.csv", "report.html"


class HardenFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.baseline = path / "baseline"
        self.candidates = path / "candidates"
        self.inputs = self.candidates / "data"
        self._plan = self.candidates / "plan.json"

    def check_free(self, recover: bool, force: bool, verdicts: str | None, inputs: Iterable[str | None]) -> None:
        """Passing `verdicts` back is asking for another go."""
        if recover and force:
            raise CadconError("--recover goes on with a run and --force replaces it. Pass one of them.")
        is_ours, evidence = self._plan.exists(), [self.path / name for name in (SUMMARY, VERDICTS, PAGE)]
        RunFolder(self.path).check_free(recover=is_ours, force=force)
        if not is_ours and (taken := [path.name for path in (*evidence, self.baseline) if path.exists()]):
            raise CadconError(f"{self.path} holds {listing(taken)}, which harden did not write. Use another folder.")
        if is_run(self.baseline) and not (recover or force or verdicts):
            raise CadconError(
                f"{self.path} already holds a hardened model, or the start of one. Pass --recover to go on with it or "
                "--force to replace it, or give another folder."
            )
        runs = [self.path, self.baseline, *self.candidates.glob("*")]
        replaced = {path.resolve() for run in runs if is_run(run) for path in own_files(run)}
        for name in filter(None, inputs):
            if any(Path(name).resolve() in (file, file.parent) for file in replaced):
                raise CadconError(f"{name} would be replaced by the work in {self.path}. Use another folder.")
        passed_back = verdicts is not None and Path(verdicts).resolve() == (self.path / VERDICTS).resolve()
        if not (force or passed_back) and self._has_corrections():
            raise CadconError(
                f"{self.path / VERDICTS} has been corrected, and would be written again. Pass it with --verdicts, or "
                "pass --force to let the corrections go."
            )

    def _has_corrections(self) -> bool:
        if not ((self.path / SUMMARY).exists() and (self.path / VERDICTS).exists()):
            return False
        written = read_versioned(self.path / SUMMARY, FORMAT_VERSION, "Use another folder.")["shortcuts"]
        pairs = {(each["term"], each["verdict"]) for each in written}
        notes = {(each["term"], own_words(each["reason"])) for each in written}
        verdicts, reasons = read_corrections(path=str(self.path / VERDICTS))
        return not (pairs.issuperset(verdicts.items()) and notes.issuperset(reasons.items()))

    def kept(self, source: Source, table: Data, name: str) -> Source:
        """Data from memory as a file, which a config can name. Other data gets another file, so none is lost."""
        path = self.inputs / f"{name}-{digest(fingerprint(source.examples), source.reader)[:12]}.jsonl"
        write_table(path, table_in_memory(table))
        return source._replace(path=str(path))

    def remembered(self, key: str) -> Any:
        """What an earlier go in this folder settled, or None."""
        return self._memory().get(key)

    def remember(self, key: str, value: Any) -> None:
        write_json(self._plan, self._memory() | {"format_version": FORMAT_VERSION, key: value})

    def _memory(self) -> dict[str, Any]:
        return read_versioned(self._plan, FORMAT_VERSION, "Use another folder.") if self._plan.exists() else {}

    def train(self, config: Mapping[str, Any], folder: Path, may_replace: bool) -> Run:
        """A run with the same config and data is gone on with, or taken as it is."""
        try:
            return train(config, folder, recover=is_run(folder))
        except RunChanged:
            if not may_replace:
                raise
        if folder == self.baseline:
            # Some candidates start from it.
            for candidate in filter(is_run, self.candidates.iterdir()):
                RunFolder(candidate).checkpoints.remove()
                for path in own_files(candidate):
                    path.unlink(missing_ok=True)
                with suppress(OSError):
                    (candidate / "model").rmdir()
        return train(config, folder, force=True)

    def train_baseline(self, config: dict[str, Any], data: Datasets, may_replace: bool) -> Run:
        """Test sets change no model, so a baseline that differs in those alone is only scored again."""
        folder, summary = RunFolder(self.baseline), data.summary()
        if is_run(self.baseline) and is_finished(self.baseline):
            with suppress(RunChanged):
                run = Run(self.baseline, config["trainer"]["device"])
                with_old_tests = Experiment.from_config(config | {"test_sets": run.config["test_sets"]})
                folder.check_same(with_old_tests, {part: summary[part] for part in ("train", "validation")})
                experiment = Experiment.from_config(config)
                if (run.config, read_record(self.baseline)["data"]) != (experiment.to_config(), summary):
                    _score_into(folder, run, experiment, data)
        return self.train(config, self.baseline, may_replace)

    def publish(self, chosen: Run, baseline: Run, data: Datasets) -> Run:
        """Copy the chosen run to the top. Only now, with the choice made, does it meet the test sets."""
        config = chosen.config | {"test_sets": baseline.config["test_sets"]}
        experiment, folder = Experiment.from_config(config), RunFolder(self.path)
        # A threshold that the user chose since belongs to the model, and stays as long as the model does.
        is_same = is_finished(self.path) and Run(self.path, "cpu").metrics["epochs"] == chosen.metrics["epochs"]
        if not is_same or find_damage(self.path):
            if (self.path / ADJUSTMENT).exists():
                messages.warn(f"{self.path} gets a new model, so its threshold and calibration go. Choose them again.")
            self._copy(chosen, config, data)
        elif (read_json(self.path / CONFIG), read_record(self.path)["data"]) == (config, data.summary()):
            return Run(self.path, experiment.trainer.device)
        if chosen is baseline and not is_same:
            write_json(self.path / METRICS, chosen.metrics)
        else:
            _score_into(folder, chosen, experiment, data)
        return Run(self.path, experiment.trainer.device)

    def _copy(self, chosen: Run, config: dict[str, Any], data: Datasets) -> None:
        """All but the metrics, which finish a run."""
        folder = RunFolder(self.path)
        folder.start(config, data.summary(), read_record(chosen.path)["plugins"])
        names = [path.relative_to(chosen.path).as_posix() for path in own_files(chosen.path) if path.exists()]
        names = [name for name in names if name not in (CONFIG, METRICS, RECORD)]
        folder.claim(SUMMARY, VERDICTS, PAGE, *(name for name in names if name not in FIXED_FILES))
        for name in names:
            with writing(self.path / name):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(chosen.path / name, self.path / name)


def _score_into(folder: RunFolder, run: Run, experiment: Experiment, data: Datasets) -> None:
    """Give the folder, which holds the model of `run`, the experiment's test sets in place of any that it had."""
    tests = score_tests(run.model, data)
    folder.claim(*(f"predictions/{name}.jsonl" for name in tests))
    for name, test in tests.items():
        write_json_lines(folder.path / "predictions" / f"{name}.jsonl", test.records())
    metrics = run.metrics | {"test": {name: test.metrics for name, test in tests.items()}}
    write_json(folder.path / METRICS, metrics)
    write_json(folder.path / CONFIG, experiment.to_config())
    write_json(folder.path / RECORD, read_record(folder.path) | {"data": data.summary()})
    experiment.model = run.model
    write_text(folder.path / "model" / "README.md", model_card(experiment, metrics))
