"""The baseline and the published model of one go in a folder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from cadcon_plugin.audit.corrections import write_verdicts
from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import fingerprint
from cadcon_plugin.data.labels import has_tags
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.adjusted_model import Adjusted
from cadcon_plugin.reports.hardened import advice_in_words, as_html
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import read_json, write_json, write_text
from cadcon_plugin.storage.run_files import ADJUSTMENT
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.answers import Answers
from cadcon_plugin.workflows.hardening.budget import Clock
from cadcon_plugin.workflows.hardening.evidence import compare_tests
from cadcon_plugin.workflows.hardening.folder import FORMAT_VERSION, PAGE, SUMMARY, VERDICTS, HardenFolder, write_texts
from cadcon_plugin.workflows.hardening.publish import add_test_scores, published, unscored_tests
from cadcon_plugin.workflows.hardening.target import Target


@dataclass(frozen=True)
class Round:
    """One go in a folder. `config` is the baseline's, with the tests and the target texts."""

    folder: HardenFolder
    config: dict[str, Any]
    data: Datasets
    source: str
    clock: Clock

    def with_target(self, target: Target) -> "Round":
        texts = target.to_learn()
        path = self.folder.inputs / f"target-{fingerprint(texts)[:12]}.jsonl"
        write_texts(path, texts, "label", has_tags(self.data.train))
        config = self.config | {"target_data_path": str(path)}
        return replace(self, config=config, data=self.data.with_target(texts))

    def baseline(self, may_replace: bool) -> Run:
        messages.say("\nThe baseline.")
        plain = self.config | {"use_counterfactuals": False, "target_data_path": None}
        return self.folder.train(plain, self.folder.baseline, may_replace)

    def score_new_tests(self) -> Run:
        """For a folder that is finished. Its model stays, whatever this release would choose."""
        baseline, summary = self.baseline(may_replace=False), self.folder.summary()
        run = Run(self.folder.path, self.config["trainer"]["device"])
        messages.say(f"The work in {self.folder.path} has already finished, and its model stays.")
        answers = Answers(self.folder.path, run.labels, {}, {}).texts()
        work = replace(self, data=self.data.with_target(answers))
        if not unscored_tests(run.path, work.data):
            return run
        ownership.require_ours(run.path, [SUMMARY, PAGE])
        return work.publish(run, baseline, summary, None)

    def publish(self, chosen: Run, baseline: Run, summary: dict[str, Any], findings: Sequence[Finding] | None) -> Run:
        """Only now, with the choice made, do the models meet the tests. With no `findings`, the verdicts stay."""
        folder, earlier = self.folder.path, self.folder.summary()
        add_test_scores(baseline.path, baseline, self.config, self.data)
        if findings is not None:
            self.folder.check_replaceable()
        with published(folder, chosen) as (stage, is_same):
            # The folder's own model answers by any threshold that the user has given it. It declines no test text,
            # or it would be scored on easier ones than the baseline.
            own = Adjustment.from_json(read_json(stage / ADJUSTMENT) if (stage / ADJUSTMENT).exists() else {})
            run, has_threshold = chosen, own.threshold is not None or own.tag_thresholds is not None
            if has_threshold:
                run = Run(folder, self.config["trainer"]["device"])
                run.model = Adjusted(run.model, replace(own, declining=None))
            add_test_scores(stage, run, self.config, self.data)
            tests = earlier.get("tests", {}) if is_same else {}
            summary = {"format_version": FORMAT_VERSION} | summary | {"has_threshold": has_threshold}
            summary |= {"declines": own.declining is not None}
            summary |= {"tests": tests | compare_tests(baseline.path, stage, self.data.tests)}
            summary |= {"summary": advice_in_words(summary, folder)}
            write_text(stage / PAGE, as_html(summary, self.source, folder), errors="replace")
            write_json(stage / SUMMARY, {"seconds": self.clock.elapsed} | summary)
            if findings is not None:
                write_verdicts(stage / VERDICTS, findings, earlier.get("shortcuts", ()), folder / VERDICTS)
        return Run(folder, self.config["trainer"]["device"])
