"""The slow half: `harden` trains a task's members, and what they say of every text is stored."""

import json
from pathlib import Path

import numpy as np

import cadcon_plugin
from benchmarks.commit import current_commit
from benchmarks.shifts.tasks import ABOUT, read
from cadcon_plugin.blending.opinions import Opinion
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.hardware.devices import pick_device
from cadcon_plugin.models.blend_member import BlendMember
from cadcon_plugin.training.datasets import read_again

POOL, TEST, IN_DOMAIN, TRAIN = "target_labelled", "target_test", "test", "train"
# Each way to run harden, with the splits that its models read. The first two share a folder, as a user would go on.
STARTS = {"no target": (TEST, IN_DOMAIN), "target": (POOL, TEST, IN_DOMAIN, TRAIN), "no file": (POOL, TEST)}
# What a CPU can do in two hours: fewer texts of each split, two epochs, and at most 128 tokens.
_SMALL = {POOL: 600, TEST: 600, IN_DOMAIN: 150}
_SMALL_EPOCHS, _SMALL_TOKENS = 2, 128


def path_of(job, start):
    return job.folder / f"{start.replace(' ', '-')}.npz"


def rows(task, split, small):
    """The catalogue orders them by a hash, so the first are a random sample."""
    return read(task, split)[: _SMALL.get(split) if small else None]


def _harden(job, start, small):
    """It is given no test set, and no label of a target text."""
    task = ABOUT[job.task]
    told = {"task": task.about, "describe": task.descriptions, "seed": job.seed, "quiet": True, "recover": True}
    if start != "no target":
        told["target"] = {"text": [each.text for each in rows(job.task, POOL, small)]}
    if start == "no file":
        told["describe"] = dict.fromkeys(labels_of(read(job.task, TRAIN)), "") | task.descriptions
        return cadcon_plugin.harden(None, job.folder / "described", **told)
    train = read(job.task, TRAIN)
    if small:
        is_long = np.quantile([len(each.text.split()) for each in train], 0.95) > _SMALL_TOKENS * 0.7
        short = ["model.max_length=128", "candidates.5.model={max_length: 128}"]
        told |= {"epochs": _SMALL_EPOCHS if len(train) > 500 else None, "overrides": short if is_long else None}
    return cadcon_plugin.harden(f"catalogue:{job.task}/train", job.folder / "harden", **told)


def store(job, start, small=False):
    facts = {"commit": current_commit(), "device": pick_device("auto"), "small": small}
    run = _harden(job, start, small)
    train = read_again(run.path / "baseline").train
    labels = labels_of(train)
    study = json.loads((run.path / "candidates" / "study.json").read_text())
    recipes = [each["recipe"] for each in study["trained"]]
    facts["blended"] = [each["name"] for each in recipes[any(each["replaces_baseline"] for each in recipes) :]]
    facts["shares"] = labels.encode(each.target for each in train).mean(0).tolist()
    facts["members"], arrays = {}, {}
    for name, path in ((each["name"], each["path"]) for each in run.evidence["candidates"] if "path" in each):
        member = BlendMember.at(Path(path), labels, run.path / "candidates" / "opinions", facts["device"])
        facts["members"][name] = member.learnt_shares(train).tolist()
        # The peers need the probe's vectors of the training rows.
        for split in (split for split in STARTS[start] if split != TRAIN or name == "probe"):
            opinion = member.opinion(rows(job.task, split, small))
            needs_vectors = start != "no target" and split != IN_DOMAIN and name in facts["blended"]
            arrays[f"{name}/{split}/probabilities"] = opinion.probabilities
            arrays[f"{name}/{split}/vectors"] = opinion.vectors[:, : None if needs_vectors else 0].astype("float16")
    np.savez_compressed(path_of(job, start), facts=json.dumps(facts), **arrays)


class Stored:
    """A task's members, with no encoder."""

    def __init__(self, job, start):
        self.job = job
        self.labels = labels_of(read(job.task, TRAIN))
        with np.load(path_of(job, start)) as file:
            self._arrays = dict(file)
        self.facts = json.loads(str(self._arrays["facts"]))
        self.rows = {split: rows(job.task, split, self.facts["small"]) for split in STARTS[start]}
        self._places = {
            text_key(each): (split, row) for split, own in self.rows.items() for row, each in enumerate(own)
        }

    def opinion(self, name, texts):
        """All `texts` are of one split."""
        splits, places = zip(*(self._places[text_key(each)] for each in texts), strict=True)
        probabilities = self._arrays[f"{name}/{splits[0]}/probabilities"][list(places)]
        vectors = self._arrays[f"{name}/{splits[0]}/vectors"][list(places)]
        return Opinion(probabilities, self.labels.decide(probabilities), vectors.astype("float32"))
