"""A model that sees only the shortcuts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cadcon_plugin.data.example import Text
from cadcon_plugin.text.style import measure_style
from cadcon_plugin.text.terms import FIELDS, Style, TermFinder, field_text
from cadcon_plugin.text.words import find_words

MAX_WEIGHT = 10.0
# No label is ever quite ruled out, so that one mislabelled row cannot outweigh all the others.
_DOUBT = 0.01


class ShortcutExpert:
    """A logistic regression from which of the `terms` a text has, and from its style if that is one of them."""

    def __init__(self, terms: Sequence[str], texts: Sequence[Text], labels: Sequence[str]) -> None:
        self.finder = TermFinder(terms)
        self.sees_style = any(isinstance(term, Style) for term in self.finder.terms)
        self.labels = list(labels)
        targets = self.targets(texts)
        self.prior = (np.bincount(targets, minlength=len(labels)) + 0.5) / (len(texts) + 0.5 * len(labels))
        self.regression = new_regression(len(FIELDS) * len(self.finder.terms), self.sees_style)
        self.regression.fit(self.features(texts), targets)

    def targets(self, texts: Sequence[Text]) -> np.ndarray:
        numbers = {label: number for number, label in enumerate(self.labels)}
        return np.array([numbers[text.label or ""] for text in texts], dtype=int)

    def features(self, texts: Sequence[Text]) -> np.ndarray:
        rows = []
        for text in texts:
            held = ({place.term for place in self.finder.places(find_words(field_text(text, each)))} for each in FIELDS)
            row: list[float] = [term in own for own in held for term in self.finder.terms]
            rows.append(row + (measure_style(text) if self.sees_style else []))
        return np.array(rows, dtype=np.float32)

    def lift(self, texts: Sequence[Text]) -> np.ndarray:
        """(texts, labels): how many times likelier than usual the shortcuts make each label."""
        chances = np.zeros((len(texts), len(self.labels)))
        chances[:, self.regression.classes_] = self.regression.predict_proba(self.features(texts))
        return np.asarray((1 - _DOUBT) * chances / self.prior + _DOUBT)

    def weights(self, texts: Sequence[Text]) -> np.ndarray:
        """Weights under which the shortcuts say nothing of the label, and each label keeps its share of the rows."""
        targets = self.targets(texts)
        weights = np.minimum(1 / self.lift(texts)[np.arange(len(texts)), targets], MAX_WEIGHT)
        means = np.bincount(targets, weights) / np.maximum(np.bincount(targets), 1)
        return np.asarray(weights / means[targets])


def new_regression(plain_columns: int, then_style: bool) -> Any:
    """The columns of style, which follow the others, may bend: a label can go with middling lengths."""
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import QuantileTransformer, SplineTransformer

    regression = LogisticRegression(C=3, max_iter=1000)
    if not then_style:
        return regression
    bends = make_pipeline(QuantileTransformer(n_quantiles=8, subsample=None), SplineTransformer(n_knots=3, degree=2))
    return make_pipeline(
        make_column_transformer((bends, slice(plain_columns, None)), remainder="passthrough"), regression
    )
