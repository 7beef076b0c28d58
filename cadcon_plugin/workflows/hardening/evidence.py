"""Which model is published, and what the answers to the current batch say of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cadcon_plugin.answers.evidence import Evidence, weigh
from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.people import agreement
from cadcon_plugin.answers.sample import Sample, rests_on, sample_of
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.evaluation.shares import share_interval
from cadcon_plugin.training.held_out import HeldOut
from cadcon_plugin.workflows.hardening.contender import Contender


@dataclass(frozen=True)
class Verdict:
    kept: Contender
    baseline: Contender
    sample: Sample
    over_baseline: Evidence
    rival: Contender | None
    """The model in use: the one that the user named, or else the folder's previous one."""
    over_rival: Evidence | None
    rejected: Evidence | None
    """Of the new model against `kept`, if the answers show the new one to be worse."""


def judge(
    new: Contender, baseline: Contender, previous: Contender | None, named: Contender | None, history: History
) -> Verdict:
    """The new model is kept, unless the answers show it to be worse than the previous one or than the baseline."""
    sample, labels = sample_of(history), history.scheme.labels
    kept, rejected = new, None
    for other in filter(None, (previous, baseline)):
        can_stay = set(other.model.labels) - {NONE} == set(labels)
        if can_stay and other is not kept and _is_worse(evidence := kept.against(other, sample, labels)):
            kept, rejected = other, evidence
            break
    rival = named or (None if kept is previous else previous)
    over_rival = rival and kept.against(rival, sample, labels)
    return Verdict(kept, baseline, sample, kept.against(baseline, sample, labels), rival, over_rival, rejected)


def _is_worse(evidence: Evidence) -> bool:
    gain = evidence.figures.get("micro_f1_gain", evidence.figures["gain"])
    return bool(gain and gain["high"] < 0)


def target_figures(verdict: Verdict, history: History) -> dict[str, Any]:
    """`target` in harden.json."""
    assert history.batch is not None
    figures = {"n": history.batch.n, "open": len(history.open_questions()), "learnt_from": len(history.answers())}
    figures |= verdict.over_baseline.figures
    of_people = {"rests_on": rests_on(history), "people": agreement(history)}
    return figures | of_people | {"none": _none_share(verdict.sample), "llm_match": _llm_match(verdict, history)}


def comparison(evidence: Evidence | None, other: Contender | None) -> dict[str, Any] | None:
    """Against another model than the baseline. `accuracy` is the other model's, and `gain` is over it."""
    if evidence is None or other is None:
        return None
    figures = evidence.figures
    record = {"run": other.name, "answered": figures["answered"], "accuracy": figures["baseline_accuracy"]}
    if "micro_f1" in figures:
        record |= {"micro_f1": figures["baseline_micro_f1"], "micro_f1_gain": figures["micro_f1_gain"]}
    return record | {"gain": figures["gain"]}


def _share(part: float, whole: float) -> dict[str, float] | None:
    interval = share_interval(round(part), round(whole))
    return interval and {"value": part / whole, "low": interval[0], "high": interval[1]}


def _none_share(sample: Sample) -> dict[str, float] | None:
    fits_none = sum(each.weight for each in sample.answered if each.label == NONE)
    return _share(fits_none, sum(each.weight for each in sample.answered)) if fits_none else None


def _llm_match(verdict: Verdict, history: History) -> dict[str, Any] | None:
    """The kept model against the language model, on the answers of the sample that both have labelled."""
    said = {text_key(each): frozenset(each.target or ()) for each in history.model_answers()}
    both = Sample([each for each in verdict.sample.answered if text_key(each) in said])
    if not both.answered:
        return None
    figures = weigh(both, verdict.kept.guesses(both.texts), said, history.scheme.labels).figures
    return {"answered": figures["answered"], "accuracy": figures["baseline_accuracy"], "gain": figures["gain"]}


def with_batch(earlier: Sequence[Mapping[str, Any]], history: History, target: Mapping[str, Any]) -> list[Any]:
    """`history` in harden.json: for each batch, the accuracy of the last model that was published for it."""
    batch = history.batch
    assert batch is not None
    own = {"batch": batch.id, "name": batch.name, "date": batch.date}
    own |= {key: target[key] for key in ("n", "answered", "accuracy")}
    return sorted([*(each for each in earlier if each["batch"] != batch.id), own], key=lambda each: each["date"])


def held_out_of(verdict: Verdict, history: History) -> HeldOut:
    """What the run keeps, so that a threshold can be chosen on answers without being flattered by them."""
    kept, sample = verdict.kept, verdict.sample
    labels = Labels.of(kept.model.labels)
    scored = {text_key(each): each for each in sample.texts}
    people = {text_key(each): each for each in history.answers()} | scored
    texts = list(people.values())
    hearsay = [each for each in history.model_answers() if text_key(each) not in people]
    predictions = kept.predict(texts)
    unknown = np.full((len(hearsay), len(labels)), np.nan)
    return HeldOut.of(
        labels,
        [*texts, *hearsay],
        np.vstack([labels.chances(predictions), unknown]),
        weights=np.array([each.weight for each in (*texts, *hearsay)]),
        scores=np.array([key in scored for key in people] + [False] * len(hearsay), dtype=bool),
        given=np.vstack([labels.marks(each.guess for each in predictions), np.zeros(unknown.shape, dtype=bool)]),
    )
