"""The benchmark's runs as they are kept: a line for each, with its answers and the right ones, and no text."""

import json
from dataclasses import dataclass
from pathlib import Path

from cadcon_plugin.reports.bootstrap import tally
from cadcon_plugin.reports.columns import Score
from cadcon_plugin.reports.results import RunResult
from cadcon_plugin.storage import digest, json_line

KEPT = Path(__file__).with_name("results") / "peers.jsonl"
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
class KeptRun(RunResult):
    """As cadcon's reports read a run, so that the intervals are theirs."""

    @classmethod
    def of(cls, run):
        tests = {name: {score_of(name, own).metric: _value(name, own)} for name, own in run["sets"].items()}
        return cls(KEPT, run, {"test": tests})

    def predictions(self, test_set):
        return _records(self.config["sets"][test_set])
