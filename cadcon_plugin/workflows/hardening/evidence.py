"""What harden.json holds: the models' scores on real texts, and the advice that follows from them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin.audit.corpus import sample_by_words
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.findings import StyleFinding
from cadcon_plugin.audit.label_errors import rank_label_errors, sentence_vectors
from cadcon_plugin.audit.reliance import measure_reliance
from cadcon_plugin.console.errors import shorten
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.data.labels import has_tags
from cadcon_plugin.evaluation.shares import share_interval
from cadcon_plugin.reports.paired import accuracy_gain, gain, macro_f1, row_draws
from cadcon_plugin.workflows.hardening.candidates.base import CandidateContext
from cadcon_plugin.workflows.hardening.selectors import Trial
from cadcon_plugin.workflows.hardening.trials import Trials
from cadcon_plugin.workflows.hardening.validation_scores import VALIDATION
from cadcon_plugin.workflows.planning.plan import has_few_rows

Records = list[dict[str, Any]]

_RELIANCE_TERMS, _RELIANCE_ROWS = 5, 50
_EXAMPLES = 4
_CHECKED_ROWS, _CHECKED_WORDS, _LABEL_ERRORS, _LIKELY = 2000, 40_000, 5, 0.8


def summarise(trials: Trials, context: CandidateContext, human_rewrites: bool) -> dict[str, Any]:
    """All but the tests, which have no part in it."""
    data, chosen, baseline = context.data, trials.chosen, trials.trained[0]
    before, after = (list(each.scores.evaluations[VALIDATION].records()) for each in (baseline, chosen))
    validation = {"originals": compare(before, after)}
    if count_rewrites(data.validation):
        validation["rewrites"] = compare(before, after, of_rewrites=True) | {"by_people": human_rewrites}
    target = _on_answers(chosen, baseline, data.answers) if data.target else None
    real_gain = None
    if target and data.answers:
        real_gain = target["gain"]
    elif human_rewrites and "rewrites" in validation:
        real_gain = validation["rewrites"]["gain"]
    if data.answers:
        before, after = (_records(data.answers, each.guesses) for each in (baseline, chosen))
    discounted = {term for each in trials.trained for term in (each.recipe.wrap or {}).get("terms", ())}
    untrained = [
        {"name": each.name, "about": each.about, "trained": False, "why_not": each.why_not} for each in trials.left_out
    ]
    return {
        "chosen": chosen.recipe.name,
        "advice": "keep_baseline"
        if chosen is baseline
        else "use"
        if real_gain and real_gain["low"] > 0
        else "untested",
        "target": target,
        "validation": validation,
        "by_label": by_label(before, after, context.baseline.labels)
        | {"on": "answers" if data.answers else "validation"},
        "candidates": [_candidate(each, baseline, data.answers) for each in trials.trained] + untrained,
        "shortcuts": _findings(trials, context),
        "dealt": context.remedies.dealt,
        "balanced": [term for term in context.remedies.balanced if term in discounted],
        "rows": {"train": len(data.train), "validation": len(data.validation), "edited": trials.edited},
    }


def likely_label_errors(examples: Sequence[Example], hints: Hints) -> Records:
    """The first few of a sample, by the audit's vectors. Pairs are left out, since those vectors judge them badly."""
    sample = sample_by_words(examples, _CHECKED_ROWS, _CHECKED_WORDS)
    if (
        has_tags(sample)
        or has_few_rows(sample)
        or any(each.text_pair for each in sample)
        or not (embed := hints.embed())
    ):
        return []
    return [
        {"id": example.id, "text": shorten(example.text, 420), "label": example.label, "suggested": suggested}
        for example, suggested, score in rank_label_errors(sample, sentence_vectors(sample, embed))[:_LABEL_ERRORS]
        if score > _LIKELY and suggested != example.label
    ]


def compare(baseline: Records, chosen: Records, of_rewrites: bool = False) -> dict[str, Any]:
    """Macro F1 on the same rows."""
    before, after = (macro_f1(records, row_draws(len(records), 0), of_rewrites) for records in (baseline, chosen))
    rows = sum(len(each.get("counterfactuals", ())) for each in chosen) if of_rewrites else len(chosen)
    return {"n": rows, "baseline": float(before[0]), "chosen": float(after[0]), "gain": gain(after, before)._asdict()}


def compare_tests(baseline: Path, chosen: Path, names: Iterable[str]) -> dict[str, Any]:
    """From the predictions in two run folders: each test, and its rewrites if it has any."""
    tests = {}
    for name in names:
        files = (run / "predictions" / f"{name}.jsonl" for run in (baseline, chosen))
        before, after = (list(map(json.loads, file.read_bytes().splitlines())) for file in files)
        tests[name] = compare(before, after)
        if any(each.get("counterfactuals") for each in after):
            tests[f"the rewrites of {name}"] = compare(before, after, of_rewrites=True)
    return tests


def by_label(baseline: Records, chosen: Records, labels: Sequence[str]) -> dict[str, Any]:
    """`confusion` has a row for each true label. `fixed` and `broken` are texts that only one model gets right."""
    numbers = {label: number for number, label in enumerate(labels)}
    confusion, before = [[0] * len(labels) for _ in labels], [0] * len(labels)
    changes: dict[str, Records] = {"fixed": [], "broken": []}
    for old, new in zip(baseline, chosen, strict=True):
        gold = new["gold"]
        confusion[numbers[gold]][numbers[new["label"]]] += 1
        before[numbers[gold]] += old["label"] == gold
        if (old["label"] == gold) != (new["label"] == gold):
            kind, mistake = ("fixed", old["label"]) if new["label"] == gold else ("broken", new["label"])
            text = " / ".join(filter(None, [new["text"], new.get("text_pair")]))
            changes[kind].append({"text": shorten(text, 420), "label": gold, "mistake": mistake})
    shown = {kind: {"n": len(texts), "examples": texts[:_EXAMPLES]} for kind, texts in changes.items()}
    return {"labels": list(labels), "confusion": confusion, "baseline_right": before, **shown}


def _records(answers: Sequence[Example], guesses: Sequence[str]) -> Records:
    pairs = zip(answers, guesses, strict=True)
    return [
        {"text": each.text, "text_pair": each.text_pair, "gold": each.label, "label": guess} for each, guess in pairs
    ]


def _accuracy(trial: Trial, answers: Sequence[Example]) -> dict[str, float] | None:
    right = int(trial.is_right(answers).sum())
    interval = share_interval(right, len(answers))
    return {"value": right / len(answers), "low": interval[0], "high": interval[1]} if interval else None


def _on_answers(chosen: Trial, baseline: Trial, answers: Sequence[Example]) -> dict[str, Any]:
    return {
        "answered": len(answers),
        "accuracy": _accuracy(chosen, answers),
        "baseline_accuracy": _accuracy(baseline, answers),
        "gain": accuracy_gain(chosen.is_right(answers), baseline.is_right(answers))._asdict() if answers else None,
    }


def _candidate(trial: Trial, baseline: Trial, answers: Sequence[Example]) -> dict[str, Any]:
    record = {"name": trial.recipe.name, "about": trial.recipe.about, "trained": True, "path": str(trial.run.path)}
    for name in ("shortcut_free", "ordinary"):
        own, theirs = getattr(trial.scores, name), getattr(baseline.scores, name)
        record[name] = {"macro_f1": float(own[0]), "gain": gain(own, theirs)._asdict()}
    return record | {"accuracy": _accuracy(trial, answers), "train_seconds": trial.run.metrics["train_seconds"]}


def _findings(trials: Trials, context: CandidateContext) -> list[Mapping[str, Any]]:
    """Without answers, the strongest terms are also planted in texts, to see how often that flips each model."""
    treated = [each for each in context.findings if each.term in context.remedies.terms]
    probed = sorted((each for each in treated if not isinstance(each, StyleFinding)), key=lambda each: -each.strength)
    probed = [] if context.data.answers else probed[:_RELIANCE_TERMS]
    flips: dict[tuple[str, str], dict[str, float | None]] = {}
    compared = {"baseline": trials.trained[0]} | (
        {} if trials.chosen is trials.trained[0] else {"chosen": trials.chosen}
    )
    for name, trial in compared.items() if probed else ():
        for each in measure_reliance(trial.run.model, context.data.validation, probed, _RELIANCE_ROWS):
            edits = each["removed"]["n"] + each["planted"]["n"]
            rate = (each["removed"]["flips"] + each["planted"]["flips"]) / edits if edits else None
            flips.setdefault((each["term"], each["field"]), {})[name] = rate
    return [
        {key: record[key] for key in ("term", "label", "verdict", "reason", "field", "strength", "target")}
        | {"example": next((one["text"] for one in each.examples), None), "flips": flips.get((each.term, each.field))}
        for each in context.findings
        for record in [each.to_json()]
    ]
