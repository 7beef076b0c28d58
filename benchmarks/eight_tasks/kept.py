"""The benchmark's runs as they are kept: a line for each, with its answers and the right ones, and no text."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from math import lcm
from pathlib import Path
from statistics import fmean

from benchmarks.eight_tasks.tasks import IN_DOMAIN
from cadcon_plugin.reports.bootstrap import Bootstrap, tally
from cadcon_plugin.reports.columns import Score
from cadcon_plugin.reports.results import RunResult
from cadcon_plugin.storage.files import digest, json_line

KEPT = Path(__file__).with_name("results.jsonl")
SEEDS = (1, 2, 3)
WITH_REWRITES = "with rewrites"


def as_kept(examples, answers):
    """A digit for the label of each original, and then of each rewrite. An original has one rewrite at most."""
    texts = [*examples, *(rewrite for each in examples for rewrite in each.counterfactuals)]
    assert len(texts) in (len(examples), 2 * len(examples))
    labels = sorted({each.label for each in texts} | set(answers))
    gold, guessed = ("".join(str(labels.index(one)) for one in own) for own in ([t.label for t in texts], answers))
    rows = digest([[each.text, each.text_pair, each.label] for each in texts])[:16]
    return {"rows": rows, "paired": len(texts) > len(examples), "gold": gold, "answers": guessed}


def keep(run):
    with KEPT.open("a", encoding="utf-8") as file:
        file.write(json_line(run))


def kept():
    runs = map(json.loads, KEPT.read_text(encoding="utf-8").splitlines()) if KEPT.exists() else ()
    return {(run["task"], run["method"], run["seed"]): run for run in runs}


def score_of(name, answers):
    return Score(name, "pair", "pair_accuracy", "") if answers["paired"] else Score(name, "original", "macro_f1", "")


def _records(answers):
    pairs = zip(answers["answers"], answers["gold"], strict=True)
    texts = [{"id": 0, "text": answers["rows"], "label": label, "gold": gold} for label, gold in pairs]
    half = len(texts) // 2
    return [texts[at] | {"counterfactuals": [texts[half + at]]} for at in range(half)] if answers["paired"] else texts


def _value(name, answers):
    counted = tally(_records(answers), score_of(name, answers))
    return float(counted.score(counted.counts.sum(0)[None])[0])


def scores_of(run):
    return {name: round(100 * _value(name, answers), 1) for name, answers in run["sets"].items()}


@dataclass(frozen=True, eq=False)
class _Seed(RunResult):
    """A method's runs with one seed, as cadcon's reports read one run, so that the intervals are theirs."""

    def predictions(self, test_set):
        answers = self.config["sets"].get(test_set)
        return answers and _records(answers)


class Board:
    """Scores in %. One over several tasks is the mean of theirs, and counts the seeds that have them all."""

    def __init__(self, runs):
        self.runs, self.sets, by_seed = runs, defaultdict(dict), defaultdict(dict)
        for (task, method, seed), run in sorted(runs.items()):
            for name, answers in run["sets"].items():
                self.sets[task][name] = score_of(f"{task}: {name}", answers)
                by_seed[method, seed][f"{task}: {name}"] = answers
        self._seeds = defaultdict(list)
        for (method, seed), sets in sorted(by_seed.items()):
            tests = {}
            for name, own in sets.items():
                tests[name] = {score_of(name, own).metric: _value(name, own)}
            self._seeds[method].append(_Seed(KEPT, {"seed": seed, "sets": sets}, {"test": tests}))

    def in_domain(self, *tasks):
        return [self.sets[task][IN_DOMAIN] for task in tasks]

    def shifted(self, *tasks):
        """A set is repeated until each task has the same weight."""
        parts = [[score for name, score in self.sets[task].items() if name != IN_DOMAIN] for task in tasks]
        return [score for part in parts for score in part * (lcm(*map(len, parts)) // len(part))]

    def _having(self, method, scores):
        return [run for run in self._seeds[method] if all(score.of(run) is not None for score in scores)]

    def values(self, method, scores):
        """One for each seed."""
        return [100 * fmean(score.of(run) for score in scores) for run in self._having(method, scores)]

    def difference(self, method, other, scores):
        """With the ends of its paired 95% interval over test rows and seeds."""
        interval = self._bootstrap.interval(self._having(method, scores), self._having(other, scores), scores)
        if interval is None:
            raise SystemExit(f"{method} and {other} were scored on different rows. Delete the older lines of {KEPT}.")
        value = fmean(self.values(method, scores)) - fmean(self.values(other, scores))
        return value, *(100 * end for end in interval)

    def minutes(self, method, *tasks):
        """Of the first seed, as the others find work in the cache."""
        seconds = [self.runs.get((task, method, SEEDS[0]), {}).get("seconds") for task in tasks]
        return None if None in seconds else fmean(seconds) / 60

    @cached_property
    def _bootstrap(self):
        scores = [score for own in self.sets.values() for score in own.values()]
        return Bootstrap([run for runs in self._seeds.values() for run in runs], scores)
