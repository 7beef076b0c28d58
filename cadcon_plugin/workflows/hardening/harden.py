"""The steps of hardening, in order."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.augmenters.editing.editor import Editor
from cadcon_plugin.config.loading import ConfigSource, Overrides
from cadcon_plugin.config.numbers import with_plain_numbers
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing, setting_name
from cadcon_plugin.data.labels import has_tags, require_one_label
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.storage.files import digest
from cadcon_plugin.tables.memory import Data, path_of
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunFolder, new_folder_name
from cadcon_plugin.workflows.generation.backends import EDIT, editor_settings
from cadcon_plugin.workflows.hardening.baseline import plan_baseline, read_datasets
from cadcon_plugin.workflows.hardening.budget import Clock, validation_fraction
from cadcon_plugin.workflows.hardening.candidates.base import CandidateContext
from cadcon_plugin.workflows.hardening.config import HardenConfig
from cadcon_plugin.workflows.hardening.evidence import likely_label_errors, summarise
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.hardening.inputs import earlier_tests, with_files, with_rewrites
from cadcon_plugin.workflows.hardening.instructions import Instructions
from cadcon_plugin.workflows.hardening.round import Round
from cadcon_plugin.workflows.hardening.target import Target, describe_shift
from cadcon_plugin.workflows.hardening.trials import final_run, run_trials
from cadcon_plugin.workflows.planning.data import read_data, stem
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
    describe: Mapping[Any, str] | None = None,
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
    seed: int | None = None,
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
    written to to_label.csv; `answers` is that file or a table like it, with labels. `describe` says what labels mean.
    `rewriting` holds the flags of `cadcon generate`, such as `backend` and `model`; the back end "edit" is the editor.
    Any other keyword is a setting of the reader, such as `text` or `label`.
    """
    _check_arguments(serialization_dir, ask, minutes, label_names, describe, recover, force, reader)
    clock, verdicts = Clock(minutes), os.fspath(verdicts) if verdicts else None
    settings = HardenConfig.load(config, overrides)
    names = {str(label): name for label, name in (label_names or {}).items()}
    flags = {"task": task, "label_names": names or None, **(rewriting or {})}
    flags["backend"] = flags.get("backend") or (EDIT if rewriting else NO_BACKEND)
    descriptions = {str(label): words for label, words in (describe or {}).items()}
    editor = _editor_settings(flags, rewriting or {}, device)
    folder = HardenFolder(Path(serialization_dir or new_folder_name(stem(path_of(data) or "data"))))
    with messages.quiet(quiet), messages.once_each():
        given = read_data(data, reader, keep_labels, validation, tests, ())
        if flags["backend"] != NO_BACKEND:
            require_one_label(given.given.examples, given.given.path, "a label-flipping rewrite")
        goes_on = recover or bool(verdicts or config or overrides) or target is not None or answers is not None
        folder.check_free(goes_on, force, verdicts, [backbone, *(each.path for each in given.sources())])
        messages.say(given.given.describe())
        earlier = {} if force else folder.settings()
        hints = Hints(task=task, label_names=names, descriptions=descriptions, encoder=encoder, device=device)
        told = Instructions.gather(folder, earlier, seed, hints, (shortcuts, cues), verdicts)
        hints, parts = told.hints.for_data(given.given.examples), digest(str(config), str(overrides or None))
        is_done = recover and folder.is_finished() and not told.has_new_verdicts
        is_done &= not (config or overrides) or parts == earlier.get("parts")
        new = None
        if not is_done or target is not None or answers is not None:
            new = Target.read(target, answers, given.given, hints, folder, earlier.get("target"))
            is_done &= new is None or (new.address == earlier.get("target") and (answers is None or not new.has_news))
        if not is_done:
            folder.check_replaceable()

        with RunFolder(folder.path).locked(), ExitStack() as whole_job:
            if not is_done:
                folder.remember(unfinished=True, target=new and new.address)
                folder.store_target(new.texts if new and new.is_frame else None)
            open_rows = new.ask(ask, told.seed) if new and not is_done else 0
            given = copied = with_files(given, folder)
            if editor is None and flags["backend"] != NO_BACKEND:
                given = with_rewrites(given, folder, flags, device)
            base = given.config()
            begun = {} if force else folder.baseline_config()
            held_out = begun.get("validation_fraction") or validation_fraction(len(given.given.examples), minutes)
            base |= {"seed": told.seed, "validation_fraction": held_out}
            base["test_sets"] = {**({} if force else earlier_tests(given, folder)), **base.get("test_sets", {})}
            is_named = backbone is not None or earlier.get("backbone_is_named", False)
            base |= plan_baseline(base, settings, begun, clock, hints, backbone, epochs, new.to_learn() if new else [])
            work = Round(folder, base, read_datasets(base), given.given.path, clock)
            if is_done:
                return work.score_new_tests()
            work, hints = work.with_target(new) if new else work, replace(hints, store_vectors=True)

            whole_job.enter_context(messages.one_bar(clock.expected_left))
            messages.say("\nLooking for shortcuts.")
            findings = settings.audit.run(work.data.train, hints, new.unlabelled() if new else ()).findings
            remedies = Remedies.of(
                findings, told.own_verdicts(findings), settings.worth_treating, has_tags(work.data.train)
            )
            messages.say(f"To be treated: {listing(remedies.terms, 12) or 'nothing'}.")

            baseline, untested = work.baseline(force), replace(work.data, tests={}, tests_as_read={})
            folder.remember(**told.to_settings(findings), parts=parts, backbone_is_named=is_named)
            own_hints = replace(hints, encoder=told.hints.encoder)
            context = CandidateContext(findings, remedies, untested, baseline, own_hints, editor, is_named, clock.left)
            trials = run_trials(settings, context, work.config, folder, clock)

            messages.say("\nMeasuring what changed.")
            summary = summarise(trials, context, human_rewrites)
            summary["label_errors"] = likely_label_errors(given.given.examples, hints)
            if new:
                summary["target"] = {"n": len(new.texts), "open": open_rows} | summary["target"]
                summary["target"] |= describe_shift(new, work.data, hints)
            run = work.publish(final_run(trials.chosen, context, work.config, folder), baseline, summary, findings)
            folder.remember(unfinished=False)
            folder.remove_unused_copies([copied.train.path])
    return run


def _check_arguments(
    folder: object,
    ask: int,
    minutes: float | None,
    label_names: object,
    describe: object,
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
    if describe and not (isinstance(describe, Mapping) and all(isinstance(each, str) for each in describe.values())):
        raise CadconError("describe is a dict from a label to a phrase, such as {'billing': 'asks about a charge'}.")
    if "test" in reader:
        raise CadconError("Give test data as tests=[table, ...].")


def _editor_settings(flags: Mapping[str, Any], rewriting: Mapping[str, Any], device: Device) -> dict[str, Any] | None:
    """None with another back end, or with none."""
    backend = flags["backend"]
    if backend == EDIT:
        Editor.from_config(settings := editor_settings(flags, device), "options")
        return settings
    if backend == NO_BACKEND and len(rewriting) > 1:
        raise CadconError("--backend none writes no rewrites. Leave out either that or the flags for rewrites.")
    if backend != NO_BACKEND and not flags.get("model"):
        raise CadconError("To have a language model write rewrites, name both --backend and --model.")
    return None
