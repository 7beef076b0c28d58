"""The steps of hardening, in order."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin.audit.meaning import NO_ENCODER
from cadcon_plugin.audit.overruling import read_corrections, read_verdicts, write_verdicts
from cadcon_plugin.audit.verdicts import Hints, judge_shortcuts
from cadcon_plugin.augmenters.editing.editor import Editor
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import count_rewrites
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.storage.files import digest
from cadcon_plugin.tables.memory import Data, path_of
from cadcon_plugin.training.datasets import Datasets, load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunFolder, new_folder_name
from cadcon_plugin.workflows.generation.backends import EDIT, editor_settings
from cadcon_plugin.workflows.hardening.budget import Clock, choose_settings, validation_fraction
from cadcon_plugin.workflows.hardening.contest import Contest
from cadcon_plugin.workflows.hardening.editing import prepare_edits
from cadcon_plugin.workflows.hardening.folder import VERDICTS, HardenFolder
from cadcon_plugin.workflows.hardening.inputs import with_files, with_rewrites
from cadcon_plugin.workflows.hardening.telling import write_evidence
from cadcon_plugin.workflows.planning.backbones import download_of
from cadcon_plugin.workflows.planning.data import read_data, stem
from cadcon_plugin.workflows.planning.plan import duration
from cadcon_plugin.workflows.planning.remedies import Remedies

NO_BACKEND = "none"
# After the editor is prepared: a remedy, the candidate with its edits, and the evidence.
_RUNS_TO_COME = 4


def harden(
    data: Data,
    serialization_dir: str | os.PathLike[str] | None = None,
    *,
    task: str | None = None,
    label_names: Mapping[Any, str] | None = None,
    shortcuts: Sequence[str] = (),
    cues: Sequence[str] = (),
    verdicts: str | os.PathLike[str] | None = None,
    validation: Data | None = None,
    tests: Sequence[Data] | Mapping[str, Data] = (),
    minutes: float | None = None,
    backbone: str | None = None,
    encoder: str | None = None,
    epochs: int | None = None,
    seed: int = 13,
    device: Device = "auto",
    rewriting: Mapping[str, Any] | None = None,
    keep_labels: bool = False,
    recover: bool = False,
    force: bool = False,
    quiet: bool = False,
    **reader: Any,
) -> Run:
    """Find the shortcuts in labelled data, train models that ignore them, and keep the best beside its evidence.

    The arguments are the flags of `cadcon harden`. `rewriting` holds those of `cadcon generate`, such as `backend`
    and `model`; the back end "none" does without the editor.
    Any other keyword is a setting of the reader, such as `text` or `label`.
    """
    if minutes is not None and not minutes > 0:
        raise CadconError(f"minutes is {minutes}. Give a number above 0, or leave it out.")
    if recover and serialization_dir is None:
        raise CadconError("--recover needs the folder of the run. Give it with -s.")
    clock, verdicts = Clock(minutes), os.fspath(verdicts) if verdicts else None
    if not isinstance(label_names or {}, Mapping):
        raise CadconError("label_names is a dict from each label to its name, such as {0: 'calm', 1: 'angry'}.")
    if "test" in reader:
        raise CadconError("Give test data as tests=[table, ...].")
    names = {str(label): name for label, name in (label_names or {}).items()}
    flags = {"task": task, "label_names": names or None, **(rewriting or {})}
    backend = flags.get("backend") or EDIT
    editing = editor_settings(flags, device) if backend == EDIT else None
    if editing is not None:
        Editor.from_config(editing, "options")
    elif backend == NO_BACKEND and len(rewriting or {}) > 1:
        raise CadconError("--backend none writes no rewrites. Leave out either that or the flags for rewrites.")
    folder = HardenFolder(Path(serialization_dir or new_folder_name(stem(path_of(data) or "data"))))
    earlier = {} if force else folder.remembered("verdicts") or {}
    corrections = read_corrections(shortcuts, cues, verdicts)
    said = earlier | corrections.verdicts
    noted = {} if force else folder.remembered("reasons") or {}
    reasons = {term: own for term, own in noted.items() if term not in corrections.verdicts} | corrections.reasons
    with messages.quiet(quiet), messages.once_each():
        given = read_data(data, reader, keep_labels, validation, tests, ())
        hints = Hints(
            task=task, label_names=names, verdicts=said, reasons=reasons, encoder=encoder, device=device
        ).for_data(given.given.examples)
        folder.check_free(recover, force, verdicts, [backbone, *(source.path for source in given.sources())])
        messages.say(given.given.describe())
        with RunFolder(folder.path).locked():
            given = with_files(given, folder)
            if backend not in (EDIT, NO_BACKEND):
                given = with_rewrites(given, folder, flags, device)
            base = given.config() | {
                "seed": seed,
                "validation_fraction": validation_fraction(len(given.given.examples)),
            }
            base |= _plan(base, folder, clock, hints, backbone, epochs)
            datasets = _read(base)

            messages.say("\nLooking for shortcuts.")
            suspects = judge_shortcuts(datasets.train, hints).suspects
            # A file that is passed back repeats the audit's own verdicts, which are not the user's word.
            own = (
                earlier.keys()
                | read_verdicts(shortcuts, cues).keys()
                | {each.term for each in suspects if each.is_overruled}
            )
            folder.remember("verdicts", {term: said[term] for term in sorted(own & said.keys())})
            folder.remember("reasons", reasons)
            remedies = Remedies.of(suspects, {term: said[term] for term in own & said.keys()})
            messages.say(f"To be treated: {listing(remedies.terms, 12) or 'nothing'}.")

            messages.say("\nTraining the baseline.")
            baseline = folder.train_baseline(base | {"use_counterfactuals": False}, datasets, may_replace=force)
            edits = None
            if editing is not None and not count_rewrites(datasets.train):
                spare = clock.left and clock.left - _RUNS_TO_COME * baseline.metrics["train_seconds"]
                edits = prepare_edits(editing, bool(rewriting), datasets, suspects, device, spare)
            elif editing is not None and rewriting:
                messages.note("The data has rewrites already, so the editor is not used.")
            contest = Contest(baseline, datasets, remedies, folder, clock, edits)
            contest.run(base)

            messages.say("\nMeasuring what changed.")
            run = folder.publish(contest.best.run, baseline, datasets)
            write_verdicts(folder.path / VERDICTS, suspects)
            write_evidence(run, contest, suspects, given.given.path)
    return run


def _read(config: Mapping[str, Any]) -> Datasets:
    """Which rows are read does not depend on the model."""
    return load_datasets(Experiment.from_config({"model": {"type": "classifier", "backbone": ""}, **config}, "options"))


def _plan(
    base: Mapping[str, Any], folder: HardenFolder, clock: Clock, hints: Hints, backbone: str | None, epochs: int | None
) -> dict[str, Any]:
    data = _read(base)
    if len({example.label for example in data.validation}) < 2 and not count_rewrites(data.validation):
        raise CadconError("The validation data has one label, so no model can be chosen on it. Add rows of the others.")
    request = digest(data.summary()["train"], backbone, epochs, hints.device, clock.limit)
    tests = sum(map(len, data.tests.values()))
    # A plan depends on timings, so one made afresh could differ, and undo the training done so far.
    plans = folder.remembered("plans") or {}
    settings = plans.get(request) or choose_settings(
        data.train, len(data.validation), tests, backbone, epochs, hints.device, clock.left
    )
    model = settings["model"]["backbone"]
    Experiment.from_config({**base, "model": settings["model"], "trainer": settings["trainer"]}, "options")
    folder.remember("plans", plans | {request: settings})
    downloads = map(download_of, dict.fromkeys(name for name in (model, hints.encoder) if name and name != NO_ENCODER))
    messages.say(f"The backbone is {model}. To download: {' and '.join(filter(None, downloads)) or 'nothing'}.")
    if seconds := settings["expected_seconds"]:
        messages.say(f"This should take {duration(seconds)}. If it is stopped, --recover -s {folder.path} goes on.")
    else:
        messages.say("There is no estimate of the time, because the backbone's size is not known yet.")
    return {key: value for key, value in settings.items() if key != "expected_seconds"}
