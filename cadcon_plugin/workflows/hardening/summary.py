"""What harden.json holds: the models' scores on real texts, and the advice that follows from them."""

from collections.abc import Mapping, Sequence
from typing import Any

from cadcon_plugin.answers.batch import in_random_order
from cadcon_plugin.answers.contender import Contender
from cadcon_plugin.answers.evidence import accuracy
from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.verdict import Verdict, comparison, target_figures, with_batch
from cadcon_plugin.audit.findings import Finding, StyleFinding
from cadcon_plugin.audit.label_errors import likely_label_errors
from cadcon_plugin.audit.reliance import measure_reliance
from cadcon_plugin.audit.shift import describe_shift
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.reports.gains import Records, by_label, compare
from cadcon_plugin.reports.paired import gain
from cadcon_plugin.reports.validation_scores import VALIDATION, ValidationScores
from cadcon_plugin.workflows.hardening.arguments import Choices
from cadcon_plugin.workflows.hardening.fitting import Fit, contender_of
from cadcon_plugin.workflows.hardening.job import Job
from cadcon_plugin.workflows.hardening.members import BASELINE
from cadcon_plugin.workflows.hardening.study import Study

_RELIANCE_TERMS, _RELIANCE_ROWS = 5, 50


def notes_on_data(job: Job, findings: Sequence[Finding], examples: Sequence[Example]) -> dict[str, Any]:
    """The parts that no answer changes, and that a folder keeps with its study. `examples` is the training file."""
    hints = job.told.hints.for_data(job.data.train)
    shortcuts = [
        {key: record[key] for key in ("term", "label", "verdict", "reason", "field", "strength", "target")}
        | {"example": next((one["text"] for one in each.examples), None), "flips": None}
        for each in findings
        for record in [each.to_json()]
    ]
    shift: dict[str, Any] = {"new_terms": [], "unfamiliar": None}
    if job.data.target and job.has_file:
        shift = describe_shift(job.data.target, in_random_order(job.data.train, -1), hints)
    return {"shortcuts": shortcuts, "label_errors": likely_label_errors(examples, hints), "shift": shift}


def summarise(study: Study, fit: Fit, verdict: Verdict, history: History, choices: Choices) -> dict[str, Any]:
    """All but the tests, which have no part in it."""
    job = study.job
    earlier = job.folder.summary()
    scores = study.scorer.score(fit.chosen.model)
    if verdict.previous_stays:
        own = {key: earlier[key] for key in ("chosen", "about", "validation", "unrestricted")}
    else:
        own_scores = study.trials[0].scores if verdict.rejected else scores
        own = {"chosen": verdict.kept.name, "about": verdict.kept.about, "unrestricted": choices.unrestricted}
        own["validation"] = _validation(job, study, own_scores, choices.human_rewrites)
    target = target_figures(verdict, history) | study.notes["shift"] if history.batch else None
    discounted = {term for each in study.trials for term in (each.recipe.wrap or {}).get("terms", ())}
    return own | {
        "goal": None,
        "advice": _advice(verdict, earlier, None if target else own["validation"].get("rewrites")),
        "target": target,
        "against": comparison(verdict.over_rival, verdict.rival),
        "rejected": comparison(verdict.rejected, verdict.kept),
        "history": with_batch(earlier.get("history", ()), history, target) if target else [],
        "by_label": _by_label(job, verdict, bool(own["validation"]) and not verdict.previous_stays),
        "candidates": _candidates(job, study, fit, scores, verdict),
        "shortcuts": _with_flips(job, study, verdict),
        "dealt": study.remedies.dealt,
        "balanced": [term for term in study.remedies.balanced if term in discounted],
        "label_errors": study.notes["label_errors"],
        "has_training_file": job.has_file,
        "rows": {"train": len(job.data.train), "validation": len(job.data.validation)},
    }


def _advice(verdict: Verdict, earlier: Mapping[str, Any], rewrites: Mapping[str, Any] | None) -> str:
    """`rewrites` has the scores on the validation rows' rewrites, where there are no target texts to go by."""
    # A baseline whose last layer has learnt the answers is a new model.
    is_baseline = verdict.kept.name == BASELINE.name and verdict.kept.held_out is None
    if is_baseline or (verdict.previous_stays and earlier["advice"] == "keep_baseline"):
        return "keep_baseline"
    if rewrites and rewrites["by_people"] and rewrites["gain"]["low"] > 0:
        return "use"
    return "use" if verdict.decisive.is_shown else "untested"


def _validation(job: Job, study: Study, scores: ValidationScores, human_rewrites: bool) -> dict[str, Any]:
    """Nothing where no row is held out."""
    if not job.has_file or any(each.run.config["trainer"].get("learn_validation") for each in study.trials):
        return {}
    before, after = (list(each.evaluations[VALIDATION].records()) for each in (study.trials[0].scores, scores))
    validation = {"originals": compare(before, after)}
    if count_rewrites(job.data.validation):
        validation["rewrites"] = compare(before, after, of_rewrites=True) | {"by_people": human_rewrites}
    return validation


def _by_label(job: Job, verdict: Verdict, has_validation: bool) -> dict[str, Any] | None:
    answers = verdict.sample.answered
    if not (answers or has_validation):
        return None
    texts = answers or job.data.validation
    before, after = ([each.guess for each in model.predict(texts)] for model in (verdict.baseline, verdict.kept))
    golds = (label for each in texts for label in each.target or ())
    labels = job.labels.named(dict.fromkeys([*verdict.kept.model.labels, *job.labels, *sorted(golds)]))
    return by_label(texts, before, after, labels) | {"on": "answers" if answers else "validation"}


def _candidates(job: Job, study: Study, fit: Fit, blend_scores: ValidationScores, verdict: Verdict) -> Records:
    """The trained models, those that were left out, and last the blend."""

    def record(model: Contender, scores: ValidationScores) -> dict[str, Any]:
        own: dict[str, Any] = {"name": model.name, "about": model.about, "trained": True, "accuracy": None}
        for name in ("shortcut_free", "ordinary"):
            draws, baseline = getattr(scores, name), getattr(study.trials[0].scores, name)
            own[name] = {"macro_f1": float(draws[0]), "gain": gain(draws, baseline)._asdict()}
        if verdict.sample.answered:
            own["accuracy"] = accuracy(verdict.sample, model.guesses(verdict.sample.texts))._asdict()
        return own

    records = []
    for trial in study.trials:
        facts = {"path": str(trial.run.path), "train_seconds": trial.run.metrics["train_seconds"]}
        facts["weight"] = fit.weights.get(trial.recipe.name, 0.0)
        records.append(record(contender_of(trial, job), trial.scores) | facts)
    records += [
        {"name": each.name, "about": each.about, "trained": False, "why_not": each.why_not} for each in study.left_out
    ]
    return [*records, record(fit.chosen, blend_scores)] if fit.chosen.model is fit.blend else records


def _with_flips(job: Job, study: Study, verdict: Verdict) -> Records:
    """Without answers, the strongest terms are also planted in texts, to see how often that flips each model."""
    treated = [each for each in study.findings or () if each.term in study.remedies.terms and each.label in job.labels]
    probed = sorted((each for each in treated if not isinstance(each, StyleFinding)), key=lambda each: -each.strength)
    if verdict.sample.answered or not probed:
        return list(study.notes["shortcuts"])
    flips: dict[tuple[str, str], dict[str, float | None]] = {}
    compared = {"baseline": verdict.baseline} | ({} if verdict.kept is verdict.baseline else {"chosen": verdict.kept})
    for name, own in compared.items():
        for each in measure_reliance(own.model, job.data.validation, probed[:_RELIANCE_TERMS], _RELIANCE_ROWS):
            edits = each["removed"]["n"] + each["planted"]["n"]
            rate = (each["removed"]["flips"] + each["planted"]["flips"]) / edits if edits else None
            flips.setdefault((each["term"], each["field"]), {})[name] = rate
    return [each | {"flips": flips.get((each["term"], each["field"]))} for each in study.notes["shortcuts"]]
