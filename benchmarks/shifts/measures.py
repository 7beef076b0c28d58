"""What is kept of a task and a seed: for each method and number of answers, its scores in each draw of answers."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from random import Random

from benchmarks.commit import current_commit
from benchmarks.shifts import replay
from benchmarks.shifts.members import IN_DOMAIN, Stored, path_of
from benchmarks.shifts.peers import Frozen
from benchmarks.shifts.replay import ASK, Replay
from benchmarks.shifts.tasks import TRAFFIC
from cadcon_plugin.storage.files import json_line

KEPT = Path(__file__).with_name("results.jsonl")
DRAWS = 10
COUNTS = (50, 100, 200)
TRAFFIC_ANSWERS = 150
# Simulated language models, each with the share of its answers that are right.
LABELLERS = {"good labeller": 0.85, "random labeller": None, "wrong labeller": 0}


def kept():
    runs = map(json.loads, KEPT.read_text(encoding="utf-8").splitlines()) if KEPT.exists() else ()
    return {(run["task"], run["seed"], run["method"], run["answers"]): run for run in runs}


def keep(job, facts, results):
    """These take the place of the task's earlier lines with that seed."""
    runs = {key: run for key, run in kept().items() if key[:2] != (job.task, job.seed)}
    for (method, count), draws in results.items():
        columns = {name: [round(each[name], 4) for each in draws] for name in draws[0]}
        head = {"task": job.task, "seed": job.seed, "method": method, "answers": count}
        runs[tuple(head.values())] = head | {"commit": current_commit(), **facts, **columns}
    KEPT.write_text("".join(json_line(run) for _, run in sorted(runs.items())), encoding="utf-8")


def measure(job):
    stored = Stored(job, "target")
    blend, frozen = Replay(stored), Frozen(stored)
    results = defaultdict(list)
    results["plain", 0].append(replay.baseline(stored))
    results["plain, in domain", 0].append(replay.baseline(stored, IN_DOMAIN))
    results["mean", 0].append(replay.without_target(stored))
    results["mean, in domain", 0].append(replay.without_target(stored, IN_DOMAIN))
    results["harden", 0].append(blend.score([]))
    results["frozen", 0].append(frozen.with_answers([]))
    results["small-text", ASK].append(frozen.small_text(ASK))
    unrestricted = Replay(stored, names=[name for name in blend.names if name != "entailment"])
    described = Replay(Stored(job, "no file")) if path_of(job, "no file").exists() else None
    results["unrestricted", 0].append(unrestricted.score([]))
    if described:
        results["no file", 0].append(described.score([]))
    for draw in range(DRAWS):
        for count, answers, sample in blend.rounds(
            100 * job.seed + draw, (ASK, TRAFFIC_ANSWERS) if job.task == TRAFFIC else COUNTS
        ):
            results["harden", count].append(blend.score(answers) | blend.evidence(answers, sample))
            results["frozen", count].append(frozen.with_answers(answers))
            if count == ASK:
                results["unrestricted", ASK].append(unrestricted.score(answers))
                results["answers alone", ASK].append(frozen.with_answers(answers, train=[]))
                if described:
                    results["no file", ASK].append(described.score(answers))
                for name, right in LABELLERS.items() if draw < 3 else ():
                    results[name, ASK].append(blend.score(answers, _simulated(blend, right, draw)))
    facts = {"members_at": stored.facts["commit"], "device": stored.facts["device"], "small": stored.facts["small"]}
    return facts, results


def _simulated(blend, right, draw):
    """A wrong labeller always gives the label after the right one, and the others err at random."""
    labels, rng = blend.stored.labels, Random(draw)

    def label(text):
        place = labels.index(text.label) if text.label in labels else 0
        if right is None:
            return rng.choice(labels)
        if rng.random() < right:
            return text.label
        return labels[(place + (rng.randrange(1, len(labels)) if right else 1)) % len(labels)]

    return [replace(each, target={label(each)}) for each in blend.pool]
