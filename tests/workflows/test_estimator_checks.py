"""scikit-learn's own checks. They give rows of numbers, which reach the estimator as texts."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

from cadcon_plugin import RobustClassifier

OF_NUMBERS = "it is about a matrix of numbers"
OF_ACCURACY = "it wants a tiny random model to learn numbers from their spelling"
NOT_FOR_TEXT = {
    "check_n_features_in": OF_NUMBERS,
    "check_n_features_in_after_fitting": OF_NUMBERS,
    "check_complex_data": OF_NUMBERS,
    "check_dtype_object": OF_NUMBERS,
    "check_estimators_empty_data_messages": OF_NUMBERS,
    "check_estimator_sparse_tag": OF_NUMBERS,
    "check_estimator_sparse_array": OF_NUMBERS,
    "check_estimator_sparse_matrix": OF_NUMBERS,
    "check_array_api_input": OF_NUMBERS,
    "check_fit1d": "a list of texts has one dimension",
    "check_fit2d_predict1d": "a list of texts has one dimension",
    "check_classifiers_train": OF_ACCURACY,
    "check_class_weight_classifiers": OF_ACCURACY,
    "check_sample_weight_equivalence_on_dense_data": "repeating rows changes the batches, as in SGDClassifier",
}
FITS_MANY_TIMES = ("check_classifiers_classes", "check_classifier_data_not_an_array", "check_estimators_dtypes")


def spelt(X):
    rows = np.asarray(X, dtype=float)
    return [" ".join(f"{each:.2g}" for each in row[:3]) if np.isfinite(row).all() else np.nan for row in rows]


class OnSpeltNumbers(RobustClassifier):
    def fit(self, X, y, sample_weight=None):
        return super().fit(spelt(X), y, sample_weight=sample_weight)

    def _predictions(self, X):
        return super()._predictions(spelt(X))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        tags.input_tags.string = tags.input_tags.one_d_array = False
        return tags


CHECKS = [check for _, check in estimator_checks_generator(OnSpeltNumbers()) if check.func.__name__ not in NOT_FOR_TEXT]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.func.__name__)
def test_a_check_of_scikit_learn(tiny, check):
    config = {"candidates": []} if check.func.__name__ in FITS_MANY_TIMES else None
    check(OnSpeltNumbers(tiny("bert"), epochs=1, batch_size=64, config=config, device="cpu"))
