"""`harden` as a user runs it: with target texts, and then again after each batch of answers."""

import shutil
from pathlib import Path

import cadcon_plugin
from benchmarks.seven_shifts.kept import is_kept, keep
from benchmarks.seven_shifts.tasks import EPOCHS, TASKS
from cadcon_plugin.storage.files import read_json

ROUNDS = (0, 25, 50, 100, 200)
REFERENCE, NO_TARGET = "reference", "harden, no target"


def after(answers):
    return f"harden, {answers} answers"


def _harden(job, folder, **settings):
    """It is given no test set."""
    cadcon_plugin.harden(
        f"catalogue:{job.task}/train",
        folder,
        task=TASKS[job.task][1],
        epochs=EPOCHS,
        seed=job.seed,
        device="cpu",
        config=Path(__file__).with_name("harden.jsonnet"),
        rewriting={"backend": "none"},
        quiet=True,
        **settings,
    )
    summary = read_json(folder / "harden.json")
    facts = {key: summary[key] for key in ("chosen", "advice")}
    return facts | {key: (summary["target"] or {}).get(key) for key in ("accuracy", "baseline_accuracy")}


def _predictor(folder):
    run = cadcon_plugin.load(folder, "cpu")
    # Every round's probe has the same encoder.
    run.model.unwrapped().store_vectors()
    return lambda examples: [each.label for each in run.predict([example.text for example in examples])]


def with_target(job):
    folder = job.folder / "target"
    for count in (count for count in ROUNDS if not is_kept(job, after(count))):
        answers = [{"text": each.text, "label": each.label} for each in job.answers(count)] or None
        facts = _harden(job, folder, target=f"catalogue:{job.task}/target", answers=answers)
        if not is_kept(job, REFERENCE):
            keep(job, REFERENCE, _predictor(folder / "baseline"))
        keep(job, after(count), _predictor(folder), **facts)


def without_target(job):
    """The baseline is the same with target texts and without, so it is copied where it has been trained."""
    folder, other = job.folder / "no-target", job.folder / "target"
    if not is_kept(job, NO_TARGET):
        if (other / "harden.json").exists() and not folder.exists():
            shutil.copytree(other / "baseline", folder / "baseline")
            shutil.copy(other / "settings.json", folder)
        facts = _harden(job, folder, force=True)
        keep(job, NO_TARGET, _predictor(folder), **facts)
