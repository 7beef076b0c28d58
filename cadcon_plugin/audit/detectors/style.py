"""Whether a text's length and register give its label away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from cadcon_plugin.audit.corpus import sample_by_words
from cadcon_plugin.audit.data import AuditData
from cadcon_plugin.audit.detectors.base import Detector, Found
from cadcon_plugin.audit.evidence import MIN_REWRITES
from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.config.types import Fraction
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import count_originals
from cadcon_plugin.models.expert import new_regression
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.style import TRAITS, measure_style
from cadcon_plugin.text.terms import OR, Style, TermFinder
from cadcon_plugin.text.words import Word, match_case, splice


@Detector.register("style")
@dataclass(eq=False)
class StyleDetector(Detector):
    """Length and register, in what the shortcuts leave. Of a pair, the second text's. Tags are passed over."""

    min_strength: Fraction = 0.01

    def detect(self, data: AuditData, found: Found) -> Iterator[Finding]:
        if data.corpus.tag or (data.corpus.field == "text" and any(example.text_pair for example in data.examples)):
            return
        corpus = data.corpus.scrubbed([each.term for each in found.called("shortcut")])
        # Each counts as one plain word, or a label whose cues are long words would seem a style.
        finder = TermFinder(
            each.term for each in found if each.term.replace(OR, "").isalpha() and not is_grammar(each.term)
        )

        def masked(example: Example, text: str, words: list[Word]) -> Example:
            hidden = {words[at] for place in finder.places(words) for at in range(place.first, place.stop)}
            edits = [(word.start, word.end, match_case("plain", word.text)) for word in hidden]
            change: Any = {corpus.field: splice(text, edits)}
            return replace(example, **change)

        style = np.array(list(map(measure_style, map(masked, corpus.examples, corpus.texts, corpus.words))))
        everywhere = np.ones(len(style), dtype=bool)
        regression = new_regression(0, then_style=True).set_params(logisticregression__tol=1e-3)
        finding, _ = corpus.foretelling(Style.STYLE, everywhere, style, regression)
        if Style.STYLE in data.hints.verdicts or finding.strength >= self.min_strength:
            own = corpus.targets == corpus.labels.index(finding.label)
            gaps = (style[own].mean(0) - style[~own].mean(0)) / (style.std(0) + 1e-9)
            clearest = np.argsort(-abs(gaps))[:3]
            related = [TRAITS[at].more if gaps[at] > 0 else TRAITS[at].less for at in clearest]
            measured: Any = {"related": related, "strength_of_words": corpus.strength_of_words()}
            yield replace(finding, **measured)


def compare_styles(examples: Sequence[Example], alpha: float, target: Sequence[Example] = ()) -> list[dict[str, Any]]:
    """For each trait, the label whose texts have the most of it, and how well it tells that label from the rest."""
    examples = sample_by_words(examples)
    labels = Labels(sorted(count_originals(examples)))
    members = labels.marks(each.target for each in examples)
    has = {name: own for name, own in zip(labels, members.T, strict=True) if not own.all()}
    names = list(has)
    parents = np.array([example.label for example in examples for _ in example.counterfactuals], dtype=str)
    rewrites = _by_trait([rewrite for example in examples for rewrite in example.counterfactuals])
    traits = TRAITS if any(example.text_pair for example in examples) else TRAITS[:-1]
    in_target = _by_trait(sample_by_words(target) if target else ())
    records: list[dict[str, Any]] = []
    if not names:
        return records
    for trait, values, rewritten, met in zip(traits, _by_trait(examples), rewrites, in_target, strict=False):
        tests = {name: _compare(values[has[name]], values[~has[name]]) for name in names}
        label = min(names, key=lambda name: (tests[name][1], -tests[name][0]))
        auc, p_value = tests[label]
        p_corrected = min(1.0, p_value * len(names) * len(traits))
        own_rewrites = rewritten[parents == label]
        enough = len(own_rewrites) >= MIN_REWRITES
        records.append(
            {
                "feature": trait.name,
                "label": label,
                "mean": float(values[has[label]].mean()),
                "mean_of_others": float(values[~has[label]].mean()),
                "auc": auc,
                "p_corrected": p_corrected,
                "significant": p_corrected <= alpha,
                "auc_of_rewrites": _compare(own_rewrites, values[~has[label]])[0] if enough else None,
                "target": _shift(values, met, alpha / len(traits)) if target else None,
            }
        )
    return records


def _shift(training: np.ndarray, target: np.ndarray, alpha: float) -> dict[str, Any]:
    (auc, higher), (_, lower) = _compare(target, training), _compare(training, target)
    return {"mean": float(target.mean()), "auc": auc, "significant": 2 * min(higher, lower) <= alpha}


def _by_trait(texts: Sequence[Text]) -> np.ndarray:
    """(traits, texts), with the length in words and not as its logarithm."""
    values = np.array(list(map(measure_style, texts))).reshape(-1, len(TRAITS)).T
    return np.vstack([np.exp(values[:1]).round(), values[1:]])


def _compare(own: np.ndarray, others: np.ndarray) -> tuple[float, float]:
    """The chance that one of `own` is greater than one of `others`, and the one-sided Mann-Whitney p-value."""
    if np.ptp(np.concatenate([own, others])) == 0:
        return 0.5, 1.0
    test = stats.mannwhitneyu(own, others, alternative="greater", method="asymptotic")
    return float(test.statistic) / (len(own) * len(others)), float(test.pvalue)
