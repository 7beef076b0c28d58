"""Whether a text's length, punctuation or capitals give its label away."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import regex
from scipy import stats

from cadcon_plugin.audit.evidence import MIN_REWRITES
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.text.words import count_words

FEATURES = ("words", "punctuation_per_100_words", "all_caps_per_100_words")
_MARK = regex.compile(r"[^\w\s]")


def measure_style(examples: Sequence[Example], alpha: float) -> list[dict[str, Any]]:
    """For each feature, the label whose texts have the most of it, and how well it tells that label from the rest."""
    labels = np.array([example.label for example in examples])
    names = sorted(set(labels.tolist()))
    parents = np.array([example.label for example in examples for _ in example.counterfactuals], dtype=str)
    originals = _measure(examples)
    rewrites = _measure([rewrite for example in examples for rewrite in example.counterfactuals])
    records = []
    for feature, values, rewritten in zip(FEATURES, originals, rewrites, strict=True):
        tests = {name: _compare(values[labels == name], values[labels != name]) for name in names}
        label = min(names, key=lambda name: (tests[name][1], -tests[name][0]))
        auc, p_value = tests[label]
        p_corrected = min(1.0, p_value * len(names) * len(FEATURES))
        own_rewrites = rewritten[parents == label]
        enough = len(own_rewrites) >= MIN_REWRITES
        records.append(
            {
                "feature": feature,
                "label": label,
                "mean": float(values[labels == label].mean()),
                "mean_of_others": float(values[labels != label].mean()),
                "auc": auc,
                "p_corrected": p_corrected,
                "significant": p_corrected <= alpha,
                "auc_of_rewrites": _compare(own_rewrites, values[labels != label])[0] if enough else None,
            }
        )
    return records


def _measure(texts: Sequence[Text]) -> np.ndarray:
    """(features, texts)"""
    rows = []
    for text in texts:
        whole = f"{text.text} {text.text_pair or ''}"
        words = count_words(whole)
        all_caps = sum(len(word) > 1 for word in filter(str.isupper, whole.split()))
        scale = 100 / max(1, words)
        rows.append((words, len(_MARK.findall(whole)) * scale, all_caps * scale))
    return np.array(rows, dtype=float).reshape(-1, len(FEATURES)).T


def _compare(own: np.ndarray, others: np.ndarray) -> tuple[float, float]:
    """The chance that one of `own` is greater than one of `others`, and the one-sided Mann-Whitney p-value."""
    if np.ptp(np.concatenate([own, others])) == 0:
        return 0.5, 1.0
    test = stats.mannwhitneyu(own, others, alternative="greater", method="asymptotic")
    return float(test.statistic) / (len(own) * len(others)), float(test.pvalue)
