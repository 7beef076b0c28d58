"""Whether new texts still resemble those that a model was measured on. It needs no labels, and writes nothing."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from cadcon_plugin.audit.target_terms import find_terms_new_to
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, setting_name, shorten
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.reference import FEWEST_TEXTS, MOST_TEXTS, Reference, count_likeliest, sample, whole_text
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.readers.unlabelled import filled_texts
from cadcon_plugin.tables.memory import Data, name_of
from cadcon_plugin.tables.showing import Section, Shown
from cadcon_plugin.training.run import Run

# Together, a false alarm in at most 4% of samples of the same traffic.
_ALARM_BELOW = {"words": 0.03, "labels": 0.005, "declined": 0.005}
_EXAMPLES, _NEW_TERMS = 3, 12
_LABELS_SHOWN = 10
_ENOUGH_TEXTS = 100


class Drift(Shown, dict[str, Any]):
    """`changed`, the `reasons` for that, the figures behind them, and `advice`."""

    @property
    def changed(self) -> bool:
        return bool(self["changed"])

    def records(self) -> list[dict[str, Any]]:
        shares = self["labels"]["shares"] | ({"(declined)": self["declined"]} if self["declined"] else {})
        return [{"answer": name, "before": each["before"], "now": each["now"]} for name, each in shares.items()]

    def sections(self) -> Iterator[Section]:
        words = self["words"]
        verdict = f"Changed: {listing(self['reasons'])}" if self.changed else "No change found"
        yield Section(f"{verdict}. {counted(self['n'], 'text')}, beside {self['reference']['source']}.")
        moved = sorted(self.records(), key=lambda each: -abs(each["now"] - (each["before"] or 0)))
        rows = [[each["answer"], _percent(each["before"]), _percent(each["now"])] for each in moved[:_LABELS_SHOWN]]
        yield Section("Shares of the answers, in %", [["answer", "before", "now"], *rows])
        if words["examples"]:
            rows = [["for example"], *([text] for text in words["examples"])]
            yield Section(f"{_percent(words['unfamiliar'])}% of the texts are unfamiliar", rows)
        if self["new_terms"]:
            rows = [[each["term"], each["example"], f"{each['texts']:,}"] for each in self["new_terms"]]
            yield Section("New terms", [["term", "for example", "texts"], *rows], 2)
        yield Section(self["advice"])


def drift(
    run: Run | str | os.PathLike[str],
    texts: Data,
    dataset_reader: Mapping[str, Any] | None = None,
    *,
    reference: Data = None,
    device: Device = "auto",
) -> Drift:
    """Compare up to 1,000 of `texts` with those that a run or an export was last measured on, or with `reference`.

    Each is a path, a table or a list of texts. `device` applies to a run that is given by its path.
    """
    run = run if isinstance(run, Run) else Run(run, device)
    run.require_classifier("Checks for drift")
    new = sample(_read(run, texts, dataset_reader), MOST_TEXTS)
    predict = run.predictor()
    if reference is None:
        before = Reference.of_run(run.path)
    else:
        before = Reference.measure(predict, run.labels, _read(run, reference, dataset_reader), name_of(reference))
    if before is None:
        raise CadconError(
            f"{run.path} keeps no record of the texts that it was measured on: it is from an earlier release, or had "
            f"under {FEWEST_TEXTS}. Give texts on which it did well, with {setting_name('reference')}."
        )
    if min(len(new), before.n) < _ENOUGH_TEXTS:
        messages.note(
            f"{len(new):,} texts are compared with {before.n:,}. Under {_ENOUGH_TEXTS}, a change may be missed."
        )
    adjustment = Adjustment.kept_in(run.path / "model")
    rule = adjustment and adjustment.declining
    declined = (rule.declined_share, round(rule.rows)) if rule and rule.rows else None
    return compare(before, new, predict(new), declined)


def compare(
    before: Reference,
    texts: Sequence[Example],
    predictions: Sequence[Prediction],
    declined_before: tuple[float, int] | None = None,
) -> Drift:
    """`declined_before` is the share that the model declined where its cut was chosen, and the number of those rows."""
    strings = list(map(whole_text, texts))
    figures = {
        "words": _words(before, strings),
        "labels": _labels(before, predictions),
        "declined": _declined(declined_before, predictions),
    }
    p_values = {name: each["p_value"] for name, each in figures.items() if each and each["p_value"] is not None}
    reasons = [name for name, p_value in p_values.items() if p_value < _ALARM_BELOW[name]]
    new_terms = find_terms_new_to(before.words.most_texts_with, before.words.n, strings, _NEW_TERMS)
    return Drift(
        changed=bool(reasons),
        reasons=reasons,
        n=len(texts),
        reference={"source": before.source, "n": before.n},
        **figures,
        new_terms=[{name: getattr(each, name) for name in ("term", "texts", "share", "example")} for each in new_terms],
        advice=_advice(bool(reasons)),
    )


def _read(run: Run, data: Data, settings: Mapping[str, Any] | None) -> list[Example]:
    texts = filled_texts(data, settings, run.columns)
    if len(texts) < FEWEST_TEXTS:
        raise CadconError(
            f"{name_of(data)} has {counted(len(texts), 'text')}, which can show no change. Give at least "
            f"{FEWEST_TEXTS}, and better 300."
        )
    return texts


def _words(before: Reference, texts: Sequence[str]) -> dict[str, Any]:
    shift = before.words.compare(texts)
    strangest = dict.fromkeys(texts[at] for at in np.argsort(-shift.strangeness) if shift.unfamiliar[at])
    examples = [shorten(text, 300) for text in list(strangest)[:_EXAMPLES]]
    return {"unfamiliar": float(shift.unfamiliar.mean()), "examples": examples, "p_value": shift.p_value}


def _labels(before: Reference, predictions: Sequence[Prediction]) -> dict[str, Any]:
    """The p-value is corrected for the number of labels."""
    labels = Labels(before.labels, multi_label=isinstance(predictions[0].guess, list))
    counts = count_likeliest(labels, predictions)
    size = len(predictions)
    shares = {label: {"before": before.labels[label] / before.n, "now": counts[label] / size} for label in labels}
    least = min(_p_value(before.labels[label], before.n, counts[label], size) for label in labels)
    tests = 1 if len(labels) == 2 and not labels.multi_label else len(labels)
    return {"shares": shares, "p_value": min(1.0, least * tests)}


def _declined(before: tuple[float, int] | None, predictions: Sequence[Prediction]) -> dict[str, Any] | None:
    """None for a model that never declines. Only a rise counts."""
    if all(each.doubt is None for each in predictions):
        return None
    count = sum(each.declined for each in predictions)
    figures = {"before": None, "now": count / len(predictions), "p_value": None}
    if before is None:
        return figures
    share, rows = before
    return figures | {"before": share, "p_value": _p_value(round(share * rows), rows, count, len(predictions), "less")}


def _p_value(old: int, old_size: int, new: int, new_size: int, alternative: str = "two-sided") -> float:
    return float(stats.fisher_exact([[old, old_size - old], [new, new_size - new]], alternative).pvalue)


def _advice(changed: bool) -> str:
    if not changed:
        return "Keep using the model. A change in what the labels mean cannot be seen without answers."
    return (
        "The model's scores may not hold on these texts. Give them to `cadcon harden` as --target, and answer its "
        "questions: that measures the model on them, and adapts it."
    )


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"
