"""The rows of the benchmark. Each trains on a task with a seed, and returns a function from examples to labels."""

import time
from functools import partial
from typing import NamedTuple

import cadcon_plugin
from benchmarks import packages
from benchmarks.eight_tasks.tasks import TASKS, given
from cadcon_plugin.evaluation.evaluate import predict_all
from cadcon_plugin.hardware.devices import pick_device
from cadcon_plugin.storage.files import read_json, write_json
from cadcon_plugin.workflows.planning.data import rows

EPOCHS, LEARNING_RATE = 2, 1e-4
_VARIANTS = {
    "harden": {},
    "editor": {"backbone": "minilm", "rewriting": {"backend": "edit"}},
    "rewrites": {"backbone": "minilm"},
}


class Trained(NamedTuple):
    predict: object
    seconds: float | None
    """Of the CPU, unless the work was interrupted."""
    facts: dict


def _timed(function, *arguments, **settings):
    started = time.process_time()
    return function(*arguments, **settings), time.process_time() - started


def _predictor(folder):
    model = cadcon_plugin.load(folder).model.eval()
    return lambda examples: [each.label for each in predict_all(model.predict, examples, "scoring")]


def _seconds_to_train(function, source, folder, **settings):
    """They are stored beside the folder, so that a run which serves two rows is trained and timed once."""
    timing = folder.with_suffix(".seconds.json")
    if not (timing.exists() and folder.exists()):
        is_fresh = not folder.exists()
        _, seconds = _timed(function, source, folder, recover=True, **settings)
        write_json(timing, {"all": seconds} if is_fresh else {})
    return read_json(timing).get("all")


def _hardened(job, name="harden"):
    """Its folder and what it took. It is given no test set."""
    folder = job.folder / name
    train, validation = map(rows, given(job.task, name == "rewrites"))
    settings = {"task": TASKS[job.task].about, "epochs": EPOCHS, "seed": job.seed} | _VARIANTS[name]
    return folder, _seconds_to_train(cadcon_plugin.harden, train, folder, validation=validation, **settings)


def harden(job, name="harden"):
    folder, seconds = _hardened(job, name)
    summary = read_json(folder / "harden.json")
    facts = {key: summary[key] for key in ("chosen", "dealt", "balanced")}
    facts["left_out"] = {each["name"]: each["why_not"] for each in summary["candidates"] if not each["trained"]}
    trained = [each for each in summary["candidates"] if each["trained"]]
    facts["validation"] = {each["name"]: round(each["shortcut_free"]["macro_f1"], 4) for each in trained}
    facts["members"] = [each["name"] for each in trained if each.get("weight")]
    facts["device"] = pick_device("auto")
    # The tables give the time of a CPU.
    seconds = seconds if facts["device"] == "cpu" else None
    return Trained(_predictor(folder), seconds, facts)


def plain(job):
    """The config of `harden`'s baseline, trained on its own so that it is timed as the other rows are."""
    return _like_plain(job, "plain")


def _like_plain(job, name, wrapper=None, **trainer):
    config, folder = read_json(_hardened(job)[0] / "baseline" / "config.json"), job.folder / name
    config["model"] = wrapper | {"model": config["model"]} if wrapper else config["model"]
    config["trainer"] |= trainer
    seconds = _seconds_to_train(cadcon_plugin.train, config, folder)
    return Trained(_predictor(folder), seconds, {})


def product_of_experts(job):
    """Its expert sees what `harden` treats. With nothing to see it adds nothing, which is plain fine-tuning."""
    summary = read_json(_hardened(job)[0] / "harden.json")
    if not (terms := list(dict.fromkeys(summary["dealt"] + summary["balanced"]))):
        return plain(job)
    return _like_plain(job, "experts", {"type": "product_of_experts", "terms": terms}, validation_metric=None)


def tf_idf(job):
    return Trained(*_timed(packages.tf_idf, *given(job.task)), {})


def model2vec(job):
    vectors = packages.distilled(job.root / "model2vec")
    return Trained(*_timed(packages.model2vec, *given(job.task), job.seed, vectors), {})


def setfit(job, backbone=packages.BACKBONE):
    """It reads as many texts as the fine-tuning does."""
    train, folder = given(job.task)[0], job.folder / "setfit"
    return Trained(*_timed(packages.setfit, train, job.seed, folder, EPOCHS * len(train), LEARNING_RATE, backbone), {})


def frozen(job, backbone):
    return Trained(*_timed(packages.frozen, *given(job.task), backbone), {})


METHODS = {
    "TF-IDF": tf_idf,
    "model2vec": model2vec,
    "SetFit": setfit,
    "SetFit e5": partial(setfit, backbone=packages.E5),
    "frozen e5": partial(frozen, backbone=packages.E5),
    "frozen NLI": partial(frozen, backbone=packages.NLI),
    "random head": lambda job: _like_plain(job, "random-head", fit_head=False),
    "plain": plain,
    "JTT": lambda job: _like_plain(job, "jtt", {"type": "jtt"}),
    "experts": product_of_experts,
    "editor": lambda job: harden(job, "editor"),
    "harden": harden,
    "with rewrites": lambda job: harden(job, "rewrites"),
}
