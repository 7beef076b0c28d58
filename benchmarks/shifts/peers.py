"""The peers. They read the frozen encoder's stored vectors: e5-small in English, and multilingual MiniLM otherwise."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold

from benchmarks.shifts.members import POOL, TEST, TRAIN
from benchmarks.shifts.replay import scores

# An answer counts as this many training rows.
WEIGHT = 5
_STRENGTHS = [1, 3, 10, 30, 100]
_QUERIED_AT_ONCE = 10


class Frozen:
    """A logistic regression with balanced classes. Cross-validation on the training rows chooses C."""

    def __init__(self, stored):
        self.stored = stored
        self.labels = stored.labels.with_none()
        self.train = stored.rows[TRAIN]
        folds = KFold(5, shuffle=True, random_state=0)
        search = GridSearchCV(self._model(), {"C": _STRENGTHS}, scoring="f1_macro", cv=folds)
        self.strength = search.fit(self._vectors(self.train), self._numbers(self.train)).best_params_["C"]

    def _model(self, strength=1):
        return LogisticRegression(C=strength, class_weight="balanced", max_iter=1000)

    def _vectors(self, *parts):
        vectors = np.vstack([self.stored.opinion("probe", texts).vectors for texts in parts if texts])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _numbers(self, texts):
        return np.array([self.labels.index(each.label) for each in texts])

    def _scores(self, model):
        test = self.stored.rows[TEST]
        return scores(self.labels, test, np.eye(len(self.labels), dtype=bool)[model.predict(self._vectors(test))])

    def with_answers(self, answers, train=None):
        train = self.train if train is None else train
        weights = [1] * len(train) + [WEIGHT] * len(answers)
        model = self._model(self.strength).fit(
            self._vectors(train, answers), self._numbers([*train, *answers]), weights
        )
        return self._scores(model)

    def small_text(self, count):
        """small-text chooses its own questions, by breaking ties, and counts an answer as one row."""
        from small_text import BreakingTies, PoolBasedActiveLearner, SklearnClassifierFactory, SklearnDataset

        pool = self.stored.rows[POOL]
        numbers = self._numbers([*self.train, *pool])
        data = SklearnDataset(self._vectors(self.train, pool), numbers, target_labels=np.arange(len(self.labels)))
        factory = SklearnClassifierFactory(self._model(self.strength), len(self.labels))
        learner = PoolBasedActiveLearner(factory, BreakingTies(), data)
        learner.initialize_data(np.arange(len(self.train)), numbers[: len(self.train)])
        for _ in range(count // _QUERIED_AT_ONCE):
            learner.update(numbers[learner.query(_QUERIED_AT_ONCE)])
        return self._scores(learner.classifier.model)
