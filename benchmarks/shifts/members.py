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
# Each way to run harden, with the splits that its models read.
STARTS = {"target": (POOL, TEST, IN_DOMAIN, TRAIN), "no file": (POOL, TEST)}
# What two cores can do in an hour: fewer texts of each split, two epochs, and the beginning of each long text.
_SMALL = {POOL: 600, TEST: 600, IN_DOMAIN: 150}
_SMALL_EPOCHS = 2
_SMALL_TOKENS = {"arabic_reviews": 64, "amazon_reviews": 64}


def path_of(job, start):
    return job.folder / f"{start.replace(' ', '-')}.npz"


def rows(task, split, small):
    """The catalogue orders them by a hash, so the first are a random sample."""
    return read(task, split)[: _SMALL.get(split) if small else None]


def harden(job, start, small):
    """It is given no test set, and no label of a target text."""
    task = ABOUT[job.task]
    told = {"task": task.about, "describe": task.descriptions, "seed": job.seed, "quiet": True, "recover": True}
    told["target"] = {"text": [each.text for each in rows(job.task, POOL, small)]}
    if start == "no file":
        told["describe"] = dict.fromkeys(labels_of(read(job.task, TRAIN)), "") | task.descriptions
        return cadcon_plugin.harden(None, job.folder / "described", **told)
    if small and len(read(job.task, TRAIN)) > 500:
        told["epochs"] = _SMALL_EPOCHS
    if small and (tokens := _SMALL_TOKENS.get(job.task)):
        told["overrides"] = [f"model.max_length={tokens}", f"candidates.5.model={{max_length: {tokens}}}"]
    return cadcon_plugin.harden(f"catalogue:{job.task}/train", job.folder / "harden", **told)


def store(job, start, small=False):
    facts = {"commit": current_commit(), "device": pick_device("auto"), "small": small}
    run = harden(job, start, small)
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
            needs_vectors = split != IN_DOMAIN and name in facts["blended"]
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
            split: {text_key(each): row for row, each in enumerate(own)} for split, own in self.rows.items()
        }

    def opinion(self, name, texts):
        """One split has all `texts`. Another may have some of them too."""
        keys = list(map(text_key, texts))
        split = next(split for split, own in self._places.items() if own.keys() >= set(keys))
        places = [self._places[split][key] for key in keys]
        probabilities = self._arrays[f"{name}/{split}/probabilities"][places]
        vectors = self._arrays[f"{name}/{split}/vectors"][places]
        return Opinion(probabilities, self.labels.decide(probabilities), vectors.astype("float32"))
