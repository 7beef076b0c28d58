"""The folder of a hardened model: an ordinary run, with the runs that it was chosen from."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cadcon_plugin.answers.learner import OPINIONS
from cadcon_plugin.answers.log import ANSWERS, LOG, TO_LABEL
from cadcon_plugin.audit.corrections import read_corrections
from cadcon_plugin.blending.lessons import Lessons
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import Example, fingerprint, gold_of
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import digest, read_json, read_versioned, write_json, write_json_lines
from cadcon_plugin.storage.run_files import CONFIG, is_run, own_files, read_config, read_record
from cadcon_plugin.storage.upgrades.harden import settings_file, upgrade_settings, upgrade_summary
from cadcon_plugin.training.reuse import is_whole
from cadcon_plugin.training.run_folder import RunFolder

FORMAT_VERSION = 1
SUMMARY, VERDICTS, PAGE, SETTINGS = "harden.json", "shortcuts.csv", "report.html", "settings.json"
_COPY = re.compile(r"(train|validation|test|target|lessons|rewritten)-[0-9a-f]{12}(\.rejected)?\.jsonl")


class HardenFolder:
    """One that `keeps_report` is the user's. The estimator's is temporary, and nothing from it goes into the cache."""

    def __init__(self, path: Path, keeps_report: bool = True) -> None:
        self.path = path
        self.keeps_report = keeps_report
        self.baseline = path / "baseline"
        self.previous = path / "previous"
        self.candidates = path / "candidates"
        self.inputs = self.candidates / "data"
        self.opinions = path / OPINIONS
        self.study = self.candidates / "study.json"
        self._learnt = self.candidates / "learnt"

    def summary(self) -> dict[str, Any]:
        """harden.json, or nothing before a model is published."""
        if not (is_run(self.path) and (self.path / SUMMARY).exists()):
            return {}
        return upgrade_summary(read_versioned(self.path / SUMMARY, FORMAT_VERSION, "Use another folder."))

    def settings(self) -> dict[str, Any]:
        """What the user has said, and need not say again."""
        path = settings_file(self.path)
        if path is None:
            return {}
        return upgrade_settings(read_versioned(path, FORMAT_VERSION, "Use another folder."), self.baseline_config())

    def remember(self, **settings: Any) -> None:
        write_json(self.path / SETTINGS, self.settings() | {"format_version": FORMAT_VERSION} | settings)

    @contextmanager
    def forgetting_on_error(self) -> Iterator[None]:
        """A mistake that shows only in training is not remembered, or it would stop every later round too."""
        before = self.settings()
        try:
            yield
        except CadconError:
            write_json(self.path / SETTINGS, before | {"format_version": FORMAT_VERSION, "unfinished": True})
            raise

    def is_finished(self) -> bool:
        is_published = bool(self.summary()) and is_whole(self.path) and is_whole(self.baseline)
        return is_published and not self.settings().get("unfinished")

    def keep_texts(self, texts: Sequence[Example], as_tags: bool = False) -> str:
        """The path of a file for `target_data_path`."""
        path = self.inputs / f"target-{fingerprint(texts)[:12]}.jsonl"
        rows = [{"text": each.text, "text_pair": each.text_pair, "label": gold_of(each, as_tags)} for each in texts]
        keys = [key for key in rows[0] if any(row[key] is not None for row in rows)]
        write_json_lines(path, ({key: row[key] for key in keys} for row in rows))
        return str(path)

    def keep_lessons(self, lessons: Lessons) -> str:
        path = self.inputs / f"lessons-{digest(lessons.records())[:12]}.jsonl"
        lessons.write(path)
        return str(path)

    def keep_learnt(self, metrics: Mapping[str, Any], hashes: Iterable[str]) -> None:
        """An export holds no hash of a text, so the folder remembers which answers each of its models has learnt."""
        write_json(self._learnt_file(metrics), sorted(hashes))

    def learnt_by(self, metrics: Mapping[str, Any]) -> set[str] | None:
        """None if no model with these metrics was published here."""
        path = self._learnt_file(metrics)
        return set(read_json(path)) if path.exists() else None

    def _learnt_file(self, metrics: Mapping[str, Any]) -> Path:
        return self._learnt / f"{digest(metrics['train_seconds'], metrics['trained_on'])[:16]}.json"

    def baseline_config(self) -> dict[str, Any]:
        return read_config(self.baseline) if is_run(self.baseline) and (self.baseline / CONFIG).exists() else {}

    def baseline_mark(self) -> str:
        """It changes when another baseline begins."""
        return digest(self.baseline_config(), is_run(self.baseline) and read_record(self.baseline)["data"])

    def check_ours(self, force: bool) -> None:
        is_ours = bool(self.settings() or self.summary())
        RunFolder(self.path).check_free(recover=is_ours, force=force)
        names = (SUMMARY, VERDICTS, PAGE, LOG, ANSWERS, TO_LABEL, self.baseline.name, self.previous.name)
        if not is_ours and (taken := [name for name in names if (self.path / name).exists()]):
            raise CadconError(f"{self.path} holds {listing(taken)}, which harden did not write. Use another folder.")
        if self.previous.exists() and not is_run(self.previous):
            raise CadconError(f"harden keeps the last model in {self.previous}. Move what is there to another place.")

    def check_free(
        self, goes_on: bool, force: bool, verdicts: str | os.PathLike[str] | None, inputs: Iterable[str | None]
    ) -> None:
        if is_run(self.baseline) and not goes_on:
            raise CadconError(
                f"{self.path} already holds a hardened model, or the start of one. Pass --recover to go on with it or "
                "--force to replace it, or give another folder."
            )
        runs = [self.path, self.previous, self.baseline, *self.candidates.glob("*")]
        replaced = {path.resolve() for run in runs if is_run(run) for path in own_files(run)}
        for name in filter(None, inputs):
            if any(Path(name).resolve() in (file, file.parent) for file in replaced):
                raise CadconError(f"{name} would be replaced by the work in {self.path}. Use another folder.")
        passed_back = verdicts is not None and Path(verdicts).resolve() == (self.path / VERDICTS).resolve()
        if not (force or passed_back) and self._has_corrections():
            raise CadconError(
                f"{self.path / VERDICTS} has verdicts of yours that are not applied yet. Pass it with --verdicts."
            )

    def _has_corrections(self) -> bool:
        if not (self.summary() and (self.path / VERDICTS).exists()):
            return False
        # After a restore, the verdicts are those of the model that it replaced.
        findings = [*self.summary()["shortcuts"], *HardenFolder(self.previous).summary().get("shortcuts", ())]
        applied = {(each["term"], each["verdict"]) for each in findings}
        applied |= set(self.settings().get("verdicts", {}).items())
        return not applied.issuperset(read_corrections(path=str(self.path / VERDICTS)).verdicts.items())

    def check_replaceable(self) -> None:
        """Raise if a new model and report would take the place of something that the user has changed."""
        for run in filter(is_run, (self.path, self.previous)):
            RunFolder(run).check_replaceable({})
            ownership.require_ours(run, [SUMMARY, PAGE])

    def remove_unused(self, member_keys: Sequence[str], config: Mapping[str, Any], afresh: bool) -> None:
        """The copies of data and the stored opinions that only earlier rounds needed.

        A start `afresh` also removes the copies that only the previous model names.
        """
        runs = filter(is_run, (self.path, self.baseline, *self.candidates.glob("*"), *[self.previous] * (not afresh)))
        configs = [read_config(run) for run in runs if (run / CONFIG).exists()]
        named = json.dumps([configs, config, self.settings()])
        copies = (path for path in self.inputs.glob("*") if _COPY.fullmatch(path.name))
        unused = [path for path in copies if path.name.partition(".")[0] not in named]
        unused += [path for path in self.opinions.glob("*.safetensors") if path.stem not in member_keys]
        for path in unused:
            with suppress(OSError):
                path.unlink()
