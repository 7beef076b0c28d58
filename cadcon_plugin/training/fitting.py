"""Training on data in memory. Nothing here knows a path or writes a run."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import torch

from cadcon_plugin.console import messages
from cadcon_plugin.data.coverage import reporting_coverage
from cadcon_plugin.data.example import Example, as_example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.evaluation.evaluate import Evaluation, Predict, evaluate, predict_all
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.storage.files import seed_from
from cadcon_plugin.training.calibration import fit_temperature
from cadcon_plugin.training.checkpoints import Checkpoints
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.datasets import Datasets, count_shared_texts
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.loop import Log, TrainingLoop
from cadcon_plugin.training.preparation import check_possible_roles, check_roles, count_examples, fit_augmenters
from cadcon_plugin.training.probe import CachedProbe
from cadcon_plugin.training.readings import Readings


class Fitted(NamedTuple):
    model: Model
    metrics: dict[str, Any]
    tests: dict[str, Evaluation]


def fit(experiment: Experiment, data: Datasets, *, quiet: bool = False) -> Fitted:
    """Train the experiment's model on `data`, whatever paths the experiment names. `quiet` shows only warnings."""
    with messages.quiet(quiet):
        check_possible_roles(experiment, data)
        cluster = Cluster.for_trainer(experiment.trainer)
        fitting = Fitting(experiment, data, cluster)
        return fitting.finish(fitting.loop())


class Fitting:
    """The steps of `fit`, between which a caller may write files.

    The first process runs the augmenters. All processes train and evaluate.
    """

    def __init__(self, experiment: Experiment, data: Datasets, cluster: Cluster) -> None:
        self.experiment = experiment
        self.model = experiment.model
        self.data = data
        self.cluster = cluster
        # The backbone loads first, so that a mistake in its name costs no generated rewrite.
        torch.manual_seed(seed_from(experiment.seed, "weights"))
        self.model.initialize(data.train)
        self.model.study(lambda epochs: cluster.from_first(lambda: self._plain_is_right(epochs)))
        if cluster.is_first:
            self.augmentation = fit_augmenters(experiment, data, cluster)
        started = time.perf_counter()
        self._first_epoch = cluster.from_first(lambda: self.augmentation.for_epoch(1))
        if self.model.unwrapped().solves:
            self._solve(self._first_epoch)
        self._noise_seconds = time.perf_counter() - started
        check_roles(self.model, self._first_epoch)
        self._trained_on = count_examples(self.model, self._first_epoch)
        if self.model.unwrapped().solves and data.answers:
            self._trained_on["answers"] = len(data.answers)

    def _solve(self, examples: Sequence[Example]) -> None:
        inner = self.model.unwrapped().to(self.cluster.accelerator.device)
        with self.cluster.scoring_precision(self.experiment.trainer):
            inner.solve(self.model.weighed(examples), self.data.target)

    def loop(self, checkpoints: Checkpoints | None = None) -> TrainingLoop:
        """At the last of the `checkpoints`, if there is one."""
        loop = TrainingLoop(self.model, self.experiment.trainer, self.experiment.seed, self.cluster, checkpoints)
        if loop.progress.step == 0:
            loop.progress.train_seconds += self._noise_seconds
        return loop

    def finish(self, loop: TrainingLoop, step_logs: Sequence[Log] = (), epoch_logs: Sequence[Log] = ()) -> Fitted:
        progress = loop.fit(self._examples, len(self._first_epoch), self.data.validation, step_logs, epoch_logs)
        trainer, inner = self.experiment.trainer, self.model.unwrapped()
        temperature = self._temperature(loop) if trainer.calibrate else None
        if trainer.learn_validation:
            self._solve([*self._first_epoch, *self.data.validation])
        if temperature:
            cast(Classifier, inner).temper(temperature)
        with loop.scoring_precision():
            tests = score_tests(self.model, self.data, partial(self.cluster.map_shares, self.model.predict))
        metrics = {
            "best_epoch": progress.best["epoch"],
            "train_seconds": progress.train_seconds,
            "validation_metric": progress.metric,
            "trained_on": self._trained_on,
            "validation": progress.best["validation"],
            "test": {name: evaluation.metrics for name, evaluation in tests.items()},
            "epochs": progress.epochs,
        }
        extras = {"held_out_answers": inner.held_out_answers(), "temperature": temperature}
        return Fitted(self.model, metrics | {name: value for name, value in extras.items() if value}, tests)

    def _temperature(self, loop: TrainingLoop) -> float | None:
        """Tags have thresholds instead."""
        labels = Labels.of(self.model.labels)
        if labels.multi_label:
            return None
        predictions = loop.best_predictions(self.data.validation)
        return fit_temperature(Readings.of(labels, self.data.validation, predictions))

    def _plain_is_right(self, epochs: int) -> list[bool]:
        probe = CachedProbe(self.experiment, self.data, self.cluster, epochs)
        answers = predict_all(probe.model().predict, probe.train, "probing")
        return [answer.answer == example.label for answer, example in zip(answers, probe.train, strict=True)]

    def _examples(self, epoch: int) -> list[Example]:
        return self._first_epoch if epoch == 1 else self.cluster.from_first(lambda: self.augmentation.for_epoch(epoch))


def score_tests(model: Model, data: Datasets, predict: Predict | None = None) -> dict[str, Evaluation]:
    """With how many of each set's texts were also trained on."""
    tests = {}
    for name, examples in data.tests.items():
        with reporting_coverage(f"{name} text"):
            tests[name] = evaluate(model, examples, name, predict)
    for test in tests.values():
        if rewrites := [as_example(rewrite) for example in test.examples for rewrite in example.counterfactuals]:
            test.metrics["counterfactual"]["seen_in_training"] = count_shared_texts(data.train, rewrites)
        test.metrics["seen_in_training"] = count_shared_texts(data.train, test.examples)
    return tests
