"""The steps of hardening, in order."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cadcon_plugin.audit.corrections import Corrections, read_corrections
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.meaning import NO_ENCODER
from cadcon_plugin.augmenters.editing.editor import Editor
from cadcon_plugin.config.loading import ConfigSource, Overrides
from cadcon_plugin.config.numbers import with_plain_numbers
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, setting_name
from cadcon_plugin.data.example import count_rewrites
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.tables.memory import Data, path_of
from cadcon_plugin.training.datasets import Datasets, load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunFolder, new_folder_name
from cadcon_plugin.workflows.generation.backends import EDIT, editor_settings
from cadcon_plugin.workflows.hardening.answers import TO_LABEL
from cadcon_plugin.workflows.hardening.budget import Clock, choose_settings, validation_fraction
from cadcon_plugin.workflows.hardening.candidates.base import CandidateContext
from cadcon_plugin.workflows.hardening.config import HardenConfig
from cadcon_plugin.workflows.hardening.evidence import summarise
from cadcon_plugin.workflows.hardening.folder import HardenFolder, is_whole
from cadcon_plugin.workflows.hardening.inputs import earlier_tests, with_files, with_rewrites
from cadcon_plugin.workflows.hardening.round import Round
from cadcon_plugin.workflows.hardening.target import Target, describe_shift, store_target
from cadcon_plugin.workflows.hardening.trials import run_trials
from cadcon_plugin.workflows.planning.backbones import download_of, find_backbone
from cadcon_plugin.workflows.planning.data import read_data, stem
from cadcon_plugin.workflows.planning.plan import duration
from cadcon_plugin.workflows.planning.remedies import Remedies

NO_BACKEND = "none"
ASK = 50


@with_plain_numbers
def harden(
    data: Data,
    serialization_dir: str | os.PathLike[str] | None = None,
    *,
    target: Data = None,
    ask: int = ASK,
    answers: Data = None,
    task: str | None = None,
    label_names: Mapping[Any, str] | None = None,
    shortcuts: Sequence[str] = (),
    cues: Sequence[str] = (),
    verdicts: str | os.PathLike[str] | None = None,
    validation: Data | None = None,
    tests: Sequence[Data] | Mapping[str, Data] = (),
    human_rewrites: bool = False,
    minutes: float | None = None,
    backbone: str | None = None,
    encoder: str | None = None,
    epochs: int | None = None,
    seed: int = 13,
    device: Device = "auto",
    rewriting: Mapping[str, Any] | None = None,
    config: ConfigSource | None = None,
    overrides: Overrides = None,
    keep_labels: bool = False,
    recover: bool = False,
    force: bool = False,
    quiet: bool = False,
    **reader: Any,
) -> Run:
    """Train models that ignore the shortcuts in labelled data, and keep the best beside its evidence.

    The arguments are the flags of `cadcon harden`. `target` holds texts that the model will meet, of which `ask` are
    written to to_label.csv; `answers` is that file or a table like it, with labels. `rewriting` holds the flags of
    `cadcon generate`, such as `backend` and `model`; the back end "none" does without the editor.
    Any other keyword is a setting of the reader, such as `text` or `label`.
    """
    _check_arguments(serialization_dir, ask, minutes, label_names, recover, force, reader)
    clock, verdicts = Clock(minutes), os.fspath(verdicts) if verdicts else None
    settings = HardenConfig.load(config, overrides)
    names = {str(label): name for label, name in (label_names or {}).items()}
    flags = {"task": task, "label_names": names or None, **(rewriting or {})}
    editor = _editor_settings(flags, rewriting or {}, device)
    folder = HardenFolder(Path(serialization_dir or new_folder_name(stem(path_of(data) or "data"))))
    has_news = bool(verdicts or config or overrides) or target is not None or answers is not None
    with messages.quiet(quiet), messages.once_each():
        given = read_data(data, reader, keep_labels, validation, tests, ())
        folder.check_free(recover or has_news, force, verdicts, [backbone, *(each.path for each in given.sources())])
        messages.say(given.given.describe())
        earlier = {} if force else folder.settings()
        said = _with_earlier(read_corrections(shortcuts, cues, verdicts), earlier)
        as_given = Hints(
            task=task, label_names=names, verdicts=said[0], reasons=said[1], encoder=encoder, device=device
        )
        hints = as_given.for_data(given.given.examples)
        has_news |= any(earlier.get("verdicts", {}).get(term) != own for term, own in said.verdicts.items())
        is_done = recover and not has_news and bool(folder.summary()) and is_whole(folder.path)
        if (target := earlier.get("target") if target is None else target) is None and answers is not None:
            raise CadconError(
                f"{setting_name('answers')} labels target texts. Give those with {setting_name('target')}."
            )
        if not is_done:
            folder.check_replaceable()
        new = None if target is None or is_done else Target.read(target, answers, given.given, hints, folder)

        with RunFolder(folder.path).locked():
            folder.remember(
                target=earlier.get("target") if new is None else new.path or store_target(new.texts, folder)
            )
            open_rows = new.answers.save_and_ask(new.texts, ask, seed) if new else 0
            if open_rows:
                asked = f"{counted(open_rows, 'target text')} to label in {folder.path / TO_LABEL}"
                messages.say(f"There are {asked}. You can start now: cadcon label {folder.path}")
            given = copied = with_files(given, folder)
            if editor is None and flags["backend"] != NO_BACKEND:
                given = with_rewrites(given, folder, flags, device)
            base = given.config()
            base |= {"seed": seed, "validation_fraction": validation_fraction(len(given.given.examples))}
            base["test_sets"] = {**({} if force else earlier_tests(given, folder)), **base.get("test_sets", {})}
            base |= _plan(
                base, settings, {} if force else folder.baseline_config(), clock, hints, backbone, epochs, new
            )
            work = Round(folder, base, _read(base), given.given.path, clock)
            if is_done:
                return work.score_new_tests()
            if new:
                work = work.with_target(new)
                hints = replace(hints, store_vectors=True)

            messages.say("\nLooking for shortcuts.")
            findings = settings.audit.run(work.data.train, hints, new.unlabelled() if new else ()).findings
            # A file that is passed back repeats the audit's own verdicts, which are not the user's word.
            own = {*earlier.get("verdicts", ()), *read_corrections(shortcuts, cues).verdicts}
            own |= {each.term for each in findings if each.overruled}
            if written := {each["term"]: each["verdict"] for each in folder.summary().get("shortcuts", ())}:
                own |= {term for term, verdict in said.verdicts.items() if written.get(term) != verdict}
            users = {term: said.verdicts[term] for term in sorted(own & said.verdicts.keys())}
            folder.remember(verdicts=users, reasons=said.reasons)
            remedies = Remedies.of(findings, users, settings.worth_treating)
            messages.say(f"To be treated: {listing(remedies.terms, 12) or 'nothing'}.")

            baseline, untested = work.baseline(force), replace(work.data, tests={}, tests_as_read={})
            context = CandidateContext(
                findings, remedies, untested, baseline, as_given, editor, bool(rewriting), clock.left
            )
            trials = run_trials(settings, context, work.config, folder, clock)

            messages.say("\nMeasuring what changed.")
            summary = summarise(trials, context, human_rewrites)
            if new:
                summary["target"] = {"n": len(new.texts), "open": open_rows} | summary["target"]
                summary["target"] |= describe_shift(new, work.data, hints)
            run = work.publish(trials.chosen.run, baseline, summary, findings)
            folder.remove_unused_copies([copied.train.path])
    return run


def _check_arguments(
    folder: object,
    ask: int,
    minutes: float | None,
    label_names: object,
    recover: bool,
    force: bool,
    reader: Mapping[str, Any],
) -> None:
    if minutes is not None and not minutes > 0:
        raise CadconError(f"minutes is {minutes}. Give a number above 0, or leave it out.")
    if not isinstance(ask, int) or ask < 0:
        raise CadconError(f"{setting_name('ask')} is {ask!r}. Give the number of texts to ask about, or 0.")
    if recover and force:
        raise CadconError("--recover goes on with a run and --force replaces it. Pass one of them.")
    if recover and folder is None:
        raise CadconError("--recover needs the folder of the run. Give it with -s.")
    if not isinstance(label_names or {}, Mapping):
        raise CadconError("label_names is a dict from each label to its name, such as {0: 'calm', 1: 'angry'}.")
    if "test" in reader:
        raise CadconError("Give test data as tests=[table, ...].")


def _editor_settings(flags: Mapping[str, Any], rewriting: Mapping[str, Any], device: Device) -> dict[str, Any] | None:
    """None with another back end, or with none."""
    backend = flags.get("backend") or EDIT
    if backend == EDIT:
        Editor.from_config(settings := editor_settings(flags, device), "options")
        return settings
    if backend == NO_BACKEND and len(rewriting) > 1:
        raise CadconError("--backend none writes no rewrites. Leave out either that or the flags for rewrites.")
    if backend != NO_BACKEND and not flags.get("model"):
        raise CadconError("To have a language model write rewrites, name both --backend and --model.")
    return None


def _with_earlier(now: Corrections, earlier: Mapping[str, Any]) -> Corrections:
    reasons = {term: own for term, own in earlier.get("reasons", {}).items() if term not in now.verdicts}
    return Corrections(earlier.get("verdicts", {}) | now.verdicts, reasons | now.reasons)


def _read(config: Mapping[str, Any]) -> Datasets:
    """Which rows are read does not depend on the model."""
    return load_datasets(Experiment.from_config({"model": {"type": "classifier", "backbone": ""}, **config}, "options"))


def _plan(
    base: Mapping[str, Any],
    config: HardenConfig,
    begun: Mapping[str, Any],
    clock: Clock,
    hints: Hints,
    backbone: str | None,
    epochs: int | None,
    target: Target | None,
) -> dict[str, Any]:
    """The model, trainer and sample. A baseline that has `begun` keeps its own, which a new plan could undo."""
    if begun:
        plan = {key: begun[key] for key in ("model", "trainer", "train_sample")}
        plan["model"] |= {"backbone": find_backbone(backbone).name} if backbone else {}
        plan["trainer"] |= {"device": hints.device} | ({"epochs": epochs} if epochs else {})
    else:
        data = _read(base)
        if len({example.label for example in data.validation}) < 2 and not count_rewrites(data.validation):
            raise CadconError(
                "The validation data has one label, so no model can be chosen on it. Add rows of the others."
            )
        scored = sum(map(len, data.tests.values())) + (len(target.to_learn()) if target else 0)
        plan, seconds = choose_settings(
            data.train, len(data.validation), scored, backbone, epochs, hints.device, clock.left, config.schedule
        )
    plan |= {"model": {**plan["model"], **config.model}, "trainer": {**plan["trainer"], **config.trainer}}
    Experiment.from_config({**base, **plan}, "config")
    if not begun:
        model = plan["model"]["backbone"]
        names = dict.fromkeys(name for name in (model, hints.encoder) if name and name != NO_ENCODER)
        messages.say(
            f"The backbone is {model}. To download: {' and '.join(filter(None, map(download_of, names))) or 'nothing'}."
        )
        if seconds:
            messages.say(f"This should take {duration(seconds)}. If it is stopped, --recover goes on.")
        else:
            messages.say("There is no estimate of the time, because the backbone's size is not known yet.")
    return plan
