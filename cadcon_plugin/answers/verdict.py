"""Which model is published, and what the answers to the current batch say of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cadcon_plugin.answers.contender import PREVIOUS, Contender
from cadcon_plugin.answers.evidence import Evidence
from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.people import against_model, agreement
from cadcon_plugin.answers.sample import Sample, rests_on, sample_of
from cadcon_plugin.console.errors import counted
from cadcon_plugin.data.checks import text_hash, text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.evaluation.shares import share_interval
from cadcon_plugin.training.held_out import HeldOut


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

    @property
    def previous_stays(self) -> bool:
        return self.kept.name == PREVIOUS

    @property
    def decisive(self) -> Evidence:
        """The one that the advice rests on."""
        is_named = self.rival is not None and self.rival.name != PREVIOUS
        return self.over_rival if self.over_rival and is_named else self.over_baseline


def judge(
    new: Contender, baseline: Contender, previous: Contender | None, named: Contender | None, history: History
) -> Verdict:
    """The new model is kept, unless the answers show it to be worse than the previous one or than the baseline."""
    sample, labels = sample_of(history), history.scheme.labels
    kept, rejected = new, None
    for other in filter(None, (previous, baseline)):
        may_stay = other.write is not None and set(other.model.labels) - {NONE} == set(labels)
        evidence = new.against(other, sample, labels)
        if may_stay and _is_worse(evidence):
            kept, rejected = other, evidence
            break
    sample = kept.unseen(sample)
    rival = named or (None if kept is previous else previous)
    over_rival = kept.against(rival, sample, labels) if rival else None
    return Verdict(kept, baseline, sample, kept.against(baseline, sample, labels), rival, over_rival, rejected)


def _is_worse(evidence: Evidence) -> bool:
    gain = evidence.figures.get("micro_f1_gain", evidence.figures["gain"])
    return bool(gain and gain["high"] < 0)


def target_figures(verdict: Verdict, history: History) -> dict[str, Any]:
    """`target` in harden.json."""
    assert history.batch is not None
    figures: dict[str, Any] = {
        "n": history.batch.n,
        "open": len(history.open_questions()),
        "learnt_from": len(history.answers()),
    }
    figures |= verdict.over_baseline.figures
    figures |= {"rests_on": rests_on(history), "none": _none_share(verdict.sample), "people": agreement(history)}
    if verdict.sample != sample_of(history):
        answers = counted(len(verdict.sample.answered), "answer")
        return figures | {"rests_on": f"the {answers} of this batch that it had not learnt", "llm_match": None}
    return figures | {"llm_match": against_model(history, verdict.kept.guesses(verdict.sample.texts))}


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
    return {"value": part / whole, "low": interval[0], "high": interval[1]} if interval else None


def _none_share(sample: Sample) -> dict[str, float] | None:
    fits_none = sum(each.weight for each in sample.answered if each.label == NONE)
    return _share(fits_none, sum(each.weight for each in sample.answered)) if fits_none else None


def with_batch(earlier: Sequence[Mapping[str, Any]], history: History, target: Mapping[str, Any]) -> list[Any]:
    """`history` in harden.json: for each batch, the accuracy of the last model that was published for it."""
    batch = history.batch
    assert batch is not None
    own = {"batch": batch.id, "name": batch.name, "date": batch.date}
    own |= {key: target[key] for key in ("n", "answered", "accuracy")}
    return sorted([*(each for each in earlier if each["batch"] != batch.id), own], key=lambda each: each["date"])


def held_out_of(verdict: Verdict, history: History, target: Sequence[Example]) -> HeldOut:
    """What the run keeps, so that a threshold can be chosen on answers without being flattered by them.

    The skipped texts of the sample are among them. The other `target` texts show what is familiar.
    """
    kept = verdict.kept
    labels = Labels.of(kept.model.labels)
    scored = {text_key(each): each for each in verdict.sample.texts}
    of_people = {text_key(each): each for each in history.answers()} | scored
    of_model = [each for each in history.model_answers() if text_key(each) not in of_people]
    texts = [*of_people.values(), *of_model]
    if not texts:
        return HeldOut.of(labels, [])
    predictions = kept.predict(texts)
    probabilities = labels.chances(predictions)
    # No fit lacked a language model's answer.
    probabilities[len(of_people) :] = np.nan
    probabilities[[text_hash(each) in kept.learnt for each in texts]] = np.nan
    others = [each for each in target if text_key(each) not in of_people]
    familiar, vectors = kept.model.predict_with_vectors([*others, *texts])
    return HeldOut.of(
        labels,
        texts,
        probabilities,
        weights=np.array([each.weight for each in texts]),
        scores=np.array([text_key(each) in scored for each in texts]),
        vectors=None if vectors is None else vectors[len(others) :],
        others=None if vectors is None else (labels.chances(familiar[: len(others)]), vectors[: len(others)]),
        given=labels.marks(each.guess for each in predictions),
    )
