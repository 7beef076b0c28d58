"""The slow half: `harden` trains a task's members, and what they say of every text is stored."""

import json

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

SPLITS = ("target_labelled", "target_test", "test", "train")
# Each way to run harden, with the splits that its models read. The first two share a folder, as a user would go on.
STARTS = {"no target": SPLITS[1:3], "target": SPLITS, "no file": SPLITS[:2]}


def path_of(job, start):
    return job.folder / f"{start.replace(' ', '-')}.npz"


def _harden(job, start, **settings):
    """It is given no test set, and no label of a target text."""
    task = ABOUT[job.task]
    told = {"task": task.about, "describe": task.descriptions, "seed": job.seed, "quiet": True} | settings
    told["target"] = (
        None if start == "no target" else {"text": [each.text for each in read(job.task, "target_labelled")]}
    )
    if start == "no file":
        told["describe"] = dict.fromkeys(labels_of(read(job.task, "train")), "") | task.descriptions
    train = None if start == "no file" else f"catalogue:{job.task}/train"
    folder = job.folder / ("described" if start == "no file" else "harden")
    return cadcon_plugin.harden(train, folder, recover=True, **told)


def store(job, start, **settings):
    """Only the probe reads the training rows, for the peers on its encoder."""
    commit = current_commit()
    run = _harden(job, start, **settings)
    train = read_again(run.path / "baseline").train
    labels = labels_of(train)
    facts = {"commit": commit, "device": pick_device("auto"), "seconds": run.evidence["seconds"], "members": {}}
    facts["shares"] = labels.encode(each.target for each in train).mean(0).tolist()
    study = json.loads((run.path / "candidates" / "study.json").read_text())
    facts["has_baseline"] = not any(each["recipe"]["replaces_baseline"] for each in study["trained"])
    arrays = {}
    names = [each["recipe"]["name"] for each in study["trained"]]
    for each in (each for each in run.evidence["candidates"] if "path" in each):
        member = BlendMember.at(
            cadcon_plugin.Run(each["path"]).path, labels, run.path / "candidates/opinions", facts["device"]
        )
        facts["members"][each["name"]] = member.learnt_shares(train).tolist()
        for split in STARTS[start]:
            if split != "train" or each["name"] == "probe":
                opinion = member.opinion(read(job.task, split))
                is_used = (
                    start != "no target" and split != "test" and each["name"] in _blended(facts | {"members": names})
                )
                arrays[f"{each['name']}/{split}/probabilities"] = opinion.probabilities
                arrays[f"{each['name']}/{split}/vectors"] = opinion.vectors[:, : None if is_used else 0].astype(
                    "float16"
                )
    np.savez_compressed(path_of(job, start), facts=json.dumps(facts), **arrays)


def _blended(facts):
    return list(facts["members"])[not facts["has_baseline"] :]


class Stored:
    """A task's members, with no encoder."""

    def __init__(self, job, start):
        self.task = job.task
        self.labels = labels_of(read(job.task, "train"))
        with np.load(path_of(job, start)) as file:
            self._arrays = dict(file)
        self.facts = json.loads(str(self._arrays["facts"]))
        self._rows = {
            text_key(each): (split, row) for split in STARTS[start] for row, each in enumerate(read(job.task, split))
        }

    @property
    def names(self):
        """Those of the blend's members."""
        return _blended(self.facts)

    def opinion(self, name, texts):
        """All `texts` are of one split."""
        places = [self._rows[text_key(each)] for each in texts]
        rows = [row for _, row in places]
        probabilities, vectors = (
            self._arrays[f"{name}/{places[0][0]}/{part}"][rows] for part in ("probabilities", "vectors")
        )
        return Opinion(probabilities, self.labels.decide(probabilities), vectors.astype("float32"))
