"""`harden` as a user runs it: with target texts, and then again after each batch of answers."""

from pathlib import Path
from statistics import fmean

import cadcon_plugin
from benchmarks.seven_shifts.kept import is_kept, keep, scores_in_domain
from benchmarks.seven_shifts.tasks import EPOCHS, TASKS, read
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.workflows.hardening.answers import ANSWERS, TO_LABEL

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
        quiet=True,
        **settings,
    )
    summary = read_json(folder / "harden.json")
    facts = {key: summary[key] for key in ("chosen", "advice")}
    return facts | {key: (summary["target"] or {}).get(key) for key in ("accuracy", "baseline_accuracy")}


def _predictor(folder):
    run = cadcon_plugin.load(folder, "cpu")
    # Every round's last layer is on one of the same few encoders.
    run.model.unwrapped().store_vectors()
    return lambda examples: run.predict([example.text for example in examples])


def harden(job, rounds=ROUNDS):
    """First with no target texts, and then round by round in the same folder, as a user would go on."""
    folder = job.folder / "harden"
    if not is_kept(job, NO_TARGET):
        facts = _harden(job, folder, force=True)
        for name, path, own in ((REFERENCE, folder / "baseline", {}), (NO_TARGET, folder, facts)):
            predict = _predictor(path)
            keep(job, name, _labels(predict), **own, in_domain=_in_domain(job, predict))
    for count in (count for count in rounds if not is_kept(job, after(count))):
        # A folder keeps its answers, and the rounds may be run in any order.
        for name in (ANSWERS, TO_LABEL):
            (folder / name).unlink(missing_ok=True)
        answers = [{"text": each.text, "label": each.label} for each in job.answers(count)] or None
        facts = _harden(job, folder, target=f"catalogue:{job.task}/target", answers=answers)
        keep(job, after(count), _labels(_predictor(folder)), **facts)


def _labels(predict):
    return lambda examples: [each.label for each in predict(examples)]


def _in_domain(job, predict):
    test = read(job.task, "test")
    predictions = predict(test)
    confidence = fmean(max(each.probabilities.values()) for each in predictions)
    return scores_in_domain(test, [each.label for each in predictions]) | {"confidence": confidence}
