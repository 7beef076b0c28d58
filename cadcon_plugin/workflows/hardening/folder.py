"""The folder of a hardened model: an ordinary run, with the runs that it was chosen from."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cadcon_plugin.audit.overruling import read_verdicts
from cadcon_plugin.data.example import fingerprint
from cadcon_plugin.errors import CadconError, listing
from cadcon_plugin.outputs import check_output
from cadcon_plugin.readers.sources import Source
from cadcon_plugin.run_files import CONFIG, FIXED_FILES, METRICS, RECORD, is_run, own_files, read_record
from cadcon_plugin.storage import read_versioned, write_json, write_json_lines, write_text, writing
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import score_tests
from cadcon_plugin.training.model_card import model_card
from cadcon_plugin.training.pipeline import train
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunChanged, RunFolder
from cadcon_plugin.workflows.planning.data import rows

FORMAT_VERSION = 1
SUMMARY, VERDICTS, PAGE = "harden.json", "shortcuts.csv", "report.html"


class HardenFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.baseline = path / "baseline"
        self.candidates = path / "candidates"
        self.inputs = self.candidates / "data"
        self._plan = self.candidates / "plan.json"

    def check_free(self, recover: bool, force: bool, verdicts: str | None, inputs: Iterable[object]) -> None:
        """Passing `verdicts` back is asking for another go."""
        if recover and force:
            raise CadconError("--recover goes on with a run and --force replaces it. Pass one of them.")
        RunFolder(self.path).check_free(recover=self._plan.exists(), force=force)
        for name in (SUMMARY, VERDICTS, PAGE):
            check_output(self.path / name, inputs)
        if not self._plan.exists():
            names = (SUMMARY, VERDICTS, PAGE, self.baseline.name)
            if taken := [name for name in names if (self.path / name).exists()]:
                raise CadconError(
                    f"{self.path} holds {listing(taken)}, which harden did not write. Use another folder."
                )
        elif not (recover or force or verdicts):
            raise CadconError(
                f"{self.path} already holds a hardened model, or the start of one. Pass --recover to go on with it or "
                "--force to replace it, or give another folder."
            )
        elif not (force or verdicts) and self._has_corrections():
            raise CadconError(
                f"{self.path / VERDICTS} has been corrected, and would be written again. Pass it with --verdicts, or "
                "pass --force to let the corrections go."
            )

    def _has_corrections(self) -> bool:
        if not ((self.path / SUMMARY).exists() and (self.path / VERDICTS).exists()):
            return False
        written = read_versioned(self.path / SUMMARY, FORMAT_VERSION, "Use another folder.")["shortcuts"]
        pairs = {(each["term"], each["verdict"]) for each in written}
        return not pairs.issuperset(read_verdicts(path=str(self.path / VERDICTS)).items())

    def kept(self, source: Source, name: str) -> Source:
        """Data from memory as a file, which a config can name. Other data gets another file, so none is lost."""
        path = self.inputs / f"{name}-{fingerprint(source.examples)[:12]}.jsonl"
        write_json_lines(path, rows(source.examples))
        return Source(str(path), {}, source.examples)

    def earlier_plan(self, request: str) -> dict[str, Any] | None:
        """A plan depends on timings, so one made afresh could differ, and undo the training done so far."""
        plan = read_versioned(self._plan, FORMAT_VERSION, "Use another folder.") if self._plan.exists() else {}
        return plan["settings"] if plan.get("request") == request else None

    def keep_plan(self, request: str, settings: Mapping[str, Any]) -> None:
        write_json(self._plan, {"format_version": FORMAT_VERSION, "request": request, "settings": settings})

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
                shutil.rmtree(candidate)
        return train(config, folder, force=True)

    def publish(self, chosen: Run, baseline: Run, data: Datasets) -> Run:
        """Copy the chosen run to the top. Only now, with the choice made, does it meet the test sets."""
        config = chosen.config | {"test_sets": baseline.config["test_sets"]}
        experiment, folder, metrics = Experiment.from_config(config), RunFolder(self.path), chosen.metrics
        folder.check_inputs_survive(config)
        (self.path / SUMMARY).unlink(missing_ok=True)
        folder.start(config, data.summary(), read_record(chosen.path)["plugins"])
        names = [path.relative_to(chosen.path).as_posix() for path in own_files(chosen.path) if path.exists()]
        names = [name for name in names if name not in (CONFIG, METRICS, RECORD)]
        folder.claim(
            *(name for name in names if name not in FIXED_FILES), *(f"predictions/{name}.jsonl" for name in data.tests)
        )
        for name in names:
            with writing(self.path / name):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(chosen.path / name, self.path / name)
        if chosen is not baseline:
            tests = score_tests(chosen.model, data)
            for name, test in tests.items():
                write_json_lines(self.path / "predictions" / f"{name}.jsonl", test.records())
            metrics = metrics | {"test": {name: test.metrics for name, test in tests.items()}}
            experiment.model = chosen.model
            write_text(self.path / "model" / "README.md", model_card(experiment, metrics))
        write_json(self.path / METRICS, metrics)
        return Run(self.path, experiment.trainer.device)
