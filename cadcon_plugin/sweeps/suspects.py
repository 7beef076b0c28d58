"""The shortcuts that a sweep suspects, and measuring a finished run's reliance on them."""

from typing import Any

from cadcon_plugin.audit.audit import Audit
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.detectors.terms import TermDetector
from cadcon_plugin.audit.meaning import NO_ENCODER
from cadcon_plugin.audit.reliance import Suspect, measure_reliance
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import Example
from cadcon_plugin.reports.results import RunResult
from cadcon_plugin.reports.sweep_folder import FORMAT_VERSION, RELIANCE
from cadcon_plugin.storage.files import write_json
from cadcon_plugin.sweeps.config import SweepPlan
from cadcon_plugin.sweeps.resuming import data_key, load_quietly
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.run import Run


def find_suspects(plan: SweepPlan) -> list[dict[str, Any]]:
    """One list for all methods, from the first training split that has rewrites, or else from the first."""
    if not plan.sweep.shortcuts:
        return []
    experiments = [
        Experiment.from_config(settings[0].for_seed(plan.sweep.seeds[0]) | {"use_counterfactuals": True})
        for settings in plan.settings.values()
    ]
    train: list[Example] = []
    errors = []
    for experiment in {data_key(experiment): experiment for experiment in experiments}.values():
        try:
            examples = load_quietly(experiment).train
        except CadconError as error:
            # That method's runs will fail and say so, and the others can still go ahead.
            errors.append(error)
            continue
        if any(example.counterfactuals for example in examples):
            train = examples
            break
        train = train or examples
    if not train:
        raise errors[0]
    if any(example.label is None for example in train):
        return []
    findings = Audit([TermDetector(top=plan.sweep.shortcuts)]).run(train, Hints(encoder=NO_ENCODER)).findings
    found = [each for each in findings if each.verdict != "cue"]
    terms = listing((f'"{shortcut.term}"' for shortcut in found), 20)
    messages.say(f"Suspected shortcuts: {terms or 'none, so no reliance is measured'}.")
    return [{"term": each.term, "label": each.label, "field": each.field} for each in found]


def record_reliance(run: Run, suspects: list[dict[str, Any]]) -> None:
    """On the first in-domain test set that was not trained on, or the nearest thing. Its predictions hold the texts."""
    tests = run.metrics["test"]

    def unfitness(name: str) -> tuple[bool, bool]:
        trained_on = 2 * tests[name]["seen_in_training"] > tests[name]["n"]
        return trained_on, run.config["test_sets"][name]["kind"] != "in_domain"

    name = min(tests, key=unfitness, default=None)
    measured = []
    if name and (known := [Suspect(**each) for each in suspects if each["label"] in run.model.labels]):
        examples = [
            Example(record["text"], id=record["id"], text_pair=record.get("text_pair"), label=record["gold"])
            for record in RunResult.read(run.path).predictions(name) or ()
        ]
        measured = measure_reliance(run.model, examples, known)
    record = {"format_version": FORMAT_VERSION, "test_set": name, "suspects": suspects, "shortcuts": measured}
    write_json(run.path / RELIANCE, record)
