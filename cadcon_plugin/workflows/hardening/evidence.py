"""What harden.json holds: the models' scores on real texts, and the advice that follows from them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cadcon_plugin.audit.corpus import sample_by_words
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.findings import StyleFinding
from cadcon_plugin.audit.label_errors import rank_label_errors, sentence_vectors
from cadcon_plugin.audit.reliance import measure_reliance
from cadcon_plugin.console.errors import shorten
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.data.labels import Tags, has_tags
from cadcon_plugin.evaluation.shares import share_interval
from cadcon_plugin.evaluation.tags import memberships
from cadcon_plugin.reports.bootstrap import answer_of, sides
from cadcon_plugin.reports.paired import accuracy_gain, gain, macro_f1, micro_f1, micro_f1_of_few, row_draws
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
        real_gain = target.get("micro_f1_gain", target["gain"])
    elif human_rewrites and "rewrites" in validation:
        real_gain = validation["rewrites"]["gain"]
    if data.answers:
        before, after = (each.records(data.answers) for each in (baseline, chosen))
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
    """Macro F1 on the same rows and, of tags, the same for `micro_f1`."""

    def scores(before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
        return {"baseline": float(before[0]), "chosen": float(after[0]), "gain": gain(after, before)._asdict()}

    draws = row_draws(len(chosen), 0)
    rows = sum(len(each.get("counterfactuals", ())) for each in chosen) if of_rewrites else len(chosen)
    result = {"n": rows} | scores(macro_f1(baseline, draws, of_rewrites), macro_f1(chosen, draws, of_rewrites))
    if "labels" in chosen[0]:
        return result | {"micro_f1": scores(micro_f1(baseline, draws), micro_f1(chosen, draws))}
    return result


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
    """`fixed` and `broken` are texts that only one model gets right. `confusion` has a row for each true label.

    In its place, `tags` has each tag's texts, and how many of them each model found and how many it gave that tag.
    """
    changes: dict[str, Records] = {"fixed": [], "broken": []}
    for old, new in zip(baseline, chosen, strict=True):
        (before, gold), (after, _) = sides(old), sides(new)
        if (before == gold) != (after == gold):
            kind, mistake = ("fixed", answer_of(old)) if after == gold else ("broken", answer_of(new))
            text = " / ".join(filter(None, [new["text"], new.get("text_pair")]))
            changes[kind].append({"text": shorten(text, 420), "label": new["gold"], "mistake": mistake})
    shown = {kind: {"n": len(texts), "examples": texts[:_EXAMPLES]} for kind, texts in changes.items()}
    truth = memberships((sides(each)[1] for each in chosen), labels).astype(int)
    first, second = (memberships((sides(each)[0] for each in records), labels) for records in (baseline, chosen))
    if not isinstance(labels, Tags):
        right = (truth * first).sum(0).tolist()
        return {"labels": list(labels), "confusion": (truth.T @ second).tolist(), "baseline_right": right, **shown}
    columns = {"n": truth, "found": truth * second, "given": second}
    columns |= {"baseline_found": truth * first, "baseline_given": first}
    tags = [
        {"tag": tag} | {name: int(own[:, at].sum()) for name, own in columns.items()} for at, tag in enumerate(labels)
    ]
    return {"labels": list(labels), "tags": tags, **shown}


def _accuracy(trial: Trial, answers: Sequence[Example]) -> dict[str, float] | None:
    right = int(trial.is_right(answers).sum())
    interval = share_interval(right, len(answers))
    return {"value": right / len(answers), "low": interval[0], "high": interval[1]} if interval else None


def _on_answers(chosen: Trial, baseline: Trial, answers: Sequence[Example]) -> dict[str, Any]:
    """`accuracy` counts the texts with just the right tags. That is a harsh test, so micro F1 gives the advice."""
    scores: dict[str, Any] = {
        "answered": len(answers),
        "accuracy": _accuracy(chosen, answers),
        "baseline_accuracy": _accuracy(baseline, answers),
        "gain": accuracy_gain(chosen.is_right(answers), baseline.is_right(answers))._asdict() if answers else None,
    }
    if answers and isinstance(baseline.run.labels, Tags):
        shares = micro_f1_of_few(chosen.records(answers), baseline.records(answers))
        names = ("micro_f1", "baseline_micro_f1", "micro_f1_gain")
        scores |= {name: share._asdict() for name, share in zip(names, shares, strict=True)}
    return scores


def _candidate(trial: Trial, baseline: Trial, answers: Sequence[Example]) -> dict[str, Any]:
    record: dict[str, Any] = {
        "name": trial.recipe.name,
        "about": trial.recipe.about,
        "trained": True,
        "path": str(trial.run.path),
    }
    for name in ("shortcut_free", "ordinary"):
        own, theirs = getattr(trial.scores, name), getattr(baseline.scores, name)
        record[name] = {"macro_f1": float(own[0]), "gain": gain(own, theirs)._asdict()}
    if answers and isinstance(baseline.run.labels, Tags):
        record["micro_f1"] = float(micro_f1(trial.records(answers), np.ones((1, len(answers))))[0])
    return record | {"accuracy": _accuracy(trial, answers), "train_seconds": trial.run.metrics["train_seconds"]}


def _findings(trials: Trials, context: CandidateContext) -> list[Mapping[str, Any]]:
    """Without answers, the strongest terms are also planted in texts, to see how often that flips each model."""
    labels = context.baseline.labels
    treated = [each for each in context.findings if each.term in context.remedies.terms and each.label in labels]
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
