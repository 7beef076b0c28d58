"""A scikit-learn estimator over the one trainer."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.meaning import NO_ENCODER
from cadcon_plugin.blending.lessons import Lessons
from cadcon_plugin.config.loading import ConfigSource
from cadcon_plugin.config.numbers import plain_number
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.checks import check_training
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import label_key, labels_of
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.data.splits import split_by_group
from cadcon_plugin.hardware.devices import Device, pick_device
from cadcon_plugin.hardware.randomness import own_random_state
from cadcon_plugin.models.base import Model
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.storage.files import write_json_lines
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import Fitted
from cadcon_plugin.training.given_data import GivenData
from cadcon_plugin.training.model_card import model_card
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunFolder
from cadcon_plugin.training.trained_texts import write_trained_texts
from cadcon_plugin.workflows.estimator_inputs import (
    as_value_errors,
    classes_of,
    read_labels,
    read_tags,
    read_texts,
    read_weights,
)
from cadcon_plugin.workflows.hardening.config import HardenConfig, read_changes
from cadcon_plugin.workflows.hardening.fitting import BLEND, fit_model
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.hardening.instructions import Instructions
from cadcon_plugin.workflows.hardening.job import Job
from cadcon_plugin.workflows.hardening.study import run_study
from cadcon_plugin.workflows.planning.budget import Clock, baseline_settings, validation_fraction
from cadcon_plugin.workflows.planning.data import rows
from cadcon_plugin.workflows.planning.plan import Schedule, is_lopsided, make_plan
from cadcon_plugin.workflows.planning.recipes import recommend

_IN_MEMORY = "(data in memory)"
_OF_TAGS: dict[str, Any] = {"multi_label": True, "exact_labels": True}


class RobustClassifier(ClassifierMixin, BaseEstimator):
    """Audits the texts, trains harden's candidates and blends them. With counterfactuals, the recommended recipe.

    `config` is one for harden, and `describe` says what labels mean. With a `backbone`, no other model is loaded.
    Settings left as None are chosen from the data and the hardware. `validation_fraction` of the rows are held out to
    choose the epoch. `class_weight` is "balanced", or a weight for each label.

    Fitted, it has `classes_`, `n_features_in_`, `feature_names_in_` if X named its columns, the `chosen_` model's name,
    and the `config_` and `metrics_` of its training. Nothing is kept on disk until `save`.
    """

    _tag_dtype: np.dtype[Any] | None = None
    """Of the matrix that `predict` gives, if y had tags."""

    def __init__(
        self,
        backbone: str | None = None,
        epochs: int | None = None,
        seed: int = 0,
        *,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        max_length: int | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        validation_fraction: float | None = None,
        describe: Mapping[Any, str] | None = None,
        config: ConfigSource | None = None,
        device: Device = "auto",
        verbose: bool = False,
    ) -> None:
        self.backbone = backbone
        self.epochs = epochs
        self.seed = seed
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_length = max_length
        self.class_weight = class_weight
        self.validation_fraction = validation_fraction
        self.describe = describe
        self.config = config
        self.device = device
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, counterfactuals: Any = None, counterfactual_labels: Any = None, sample_weight: Any = None
    ) -> Self:
        """`X` has texts, or pairs of texts. `counterfactuals` has, for each, None, a rewrite or a list of rewrites.

        With over two labels, `counterfactual_labels` gives theirs in the same form. A text's `sample_weight` counts
        for its rewrites too, and a text of weight 0 is left out. For several labels a text, `y` has a list or set of
        them for each, or is a 0/1 matrix.
        """
        with as_value_errors(), messages.quiet(not self.verbose), own_random_state():
            tags = read_tags(y)
            labels, texts = np.array(list(map(str, tags.rows))) if tags else read_labels(y), read_texts(X)
            columns: dict[str, Any] = {"text": [each.text for each in texts.examples]}
            columns["label"] = tags.as_names() if tags else labels
            if paired := any(each.text_pair for each in texts.examples):
                columns["text_pair"] = [each.text_pair for each in texts.examples]
            given = {
                "counterfactual_pair" if paired else "counterfactual": counterfactuals,
                "counterfactual_label": counterfactual_labels,
                "weight": None if sample_weight is None else read_weights(sample_weight, labels),
            }
            reader = AutoReader(weight=None if sample_weight is None else "weight", **(_OF_TAGS if tags else {}))
            examples = read_examples(reader, columns | {k: v for k, v in given.items() if v is not None})
            check_training(examples, "y")
            chosen, data = self._harden(examples, is_weighed=sample_weight is not None)
            self.classes_ = tags.classes if tags else classes_of(labels, self.model_.labels)
        self._tag_dtype = tags.dtype if tags else None
        self.chosen_ = "recommended" if count_rewrites(examples) else chosen
        self.n_features_in_ = texts.width
        self.__dict__.pop("feature_names_in_", None)
        if texts.names is not None:
            self.feature_names_in_ = np.array(texts.names, dtype=object)
        self._summary = data.summary()
        self._data: Datasets | None = data
        return self

    def _harden(self, examples: Sequence[Example], is_weighed: bool) -> tuple[str, Datasets]:
        """Run harden's stages in a temporary folder, and keep their model. It gives that model's name, and the data."""
        settings = HardenConfig.load(read_changes(self.config, None))
        # scikit-learn expects `predict` to give the likeliest label.
        settings.priors = replace(settings.priors, balance=0)
        if count_rewrites(examples):
            settings.candidates = []
        config = settings.laid_over(self._config(examples, settings.schedule, is_weighed or bool(self.class_weight)))
        Experiment.from_config(config, "RobustClassifier")
        train, validation = split_by_group(examples, config["validation_fraction"], config["seed"])
        # A saved run reads its validation rows as any held-out file is read, with no weights.
        data = Datasets.checked(train, [replace(example, weight=1) for example in validation])
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            folder = HardenFolder(Path(scratch), keeps_report=False)
            reader = {"weight": "weight"} | (_OF_TAGS if labels_of(examples).multi_label else {})
            config |= {"dataset_reader": reader}
            for name, table in _tables(data).items():
                write_json_lines(path := folder.inputs / f"{name}.jsonl", table)
                config[f"{name}_data_path"] = str(path)
            told = Instructions(config["seed"], self._hints())
            is_named = self.backbone is not None
            job = Job(folder, config, data, settings, told, Clock(None), backbone_is_named=is_named, epochs=self.epochs)
            chosen = fit_model(run_study(job), Lessons()).chosen
            assert chosen.write is not None
            chosen.write(folder.path / "chosen")
            run = Run(folder.path / "chosen", self.device)
            self.model_, self.metrics_ = run.model, run.metrics
            self.config_: dict[str, Any] = run.config | dict.fromkeys(
                ("train_data_path", "validation_data_path"), _IN_MEMORY
            )
        if self.config_["model"]["type"] == BLEND:
            self.config_["model"] |= {
                "runs": [Path(each).name for each in self.config_["model"]["runs"]],
                "opinions": None,
            }
        return chosen.name, data

    def _hints(self) -> Hints:
        described = {str(label): words for label, words in (self.describe or {}).items()}
        encoder = None if self.backbone is None else NO_ENCODER
        return Hints(descriptions=described, encoder=encoder, device=self.device)

    def _config(self, examples: Sequence[Example], schedule: Schedule, is_weighed: bool) -> dict[str, Any]:
        """A temperature that is fitted to validation rows with no weights would undo the weights."""
        recipe = recommend(count_rewrites(examples))
        backbone = None if self.backbone is None else os.fspath(self.backbone)
        max_length, epochs = plain_number(self.max_length), plain_number(self.epochs)
        plan = make_plan(
            examples, recipe, backbone, max_length, epochs, self.device, smallest=not count_rewrites(examples)
        )
        weights = self.class_weight
        weights = {str(key): value for key, value in weights.items()} if isinstance(weights, Mapping) else weights
        own = {"epochs": self.epochs, "learning_rate": self.learning_rate, "batch_size": self.batch_size}
        if count_rewrites(examples):
            trainer = plan.trainer("balanced_accuracy" if is_lopsided(examples) else None) | {"device": self.device}
        else:
            usual = replace(plan, epochs=schedule.epochs(len(examples)))
            trainer = baseline_settings(usual, examples, schedule, self.device)["trainer"]
        trainer["calibrate"] = not is_weighed
        fraction = validation_fraction(len(examples)) if self.validation_fraction is None else self.validation_fraction
        return {
            "train_data_path": _IN_MEMORY,
            "seed": plain_number(self.seed),
            "validation_fraction": fraction,
            "augmenters": list(recipe.augmenters),
            "use_counterfactuals": True,
            "model": recipe.wrapped(plan.classifier() | {"class_weights": weights}),
            "trainer": trainer | {key: value for key, value in own.items() if value is not None},
        }

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`. Those of tags need not add up to 1, and one that no row had is 0."""
        predictions, names = self._predictions(X)
        chances = [[(each.probabilities or {}).get(name, 0) for name in names] for each in predictions]
        matrix = np.array(chances, dtype=float).reshape(-1, len(names))
        return np.asarray(matrix / matrix.sum(axis=1, keepdims=True)) if self._tag_dtype is None else matrix

    def predict(self, X: Any) -> np.ndarray:
        """For tags, a 0/1 matrix with a column for each of `classes_`, by each tag's own threshold."""
        predictions, names = self._predictions(X)
        if self._tag_dtype is None:
            return np.asarray(self.classes_[[names.index(str(each.answer)) for each in predictions]])
        # Where every row had just one tag, the model gives one label.
        given = ([each.label] if each.label else each.labels for each in predictions)
        return Labels(names, multi_label=True).marks(given).astype(self._tag_dtype)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of texts with the right label, or with just the right tags."""
        guessed = self.predict(X)
        with as_value_errors():
            tags = None if self._tag_dtype is None else read_tags(y)
        if tags is None or tags.is_numbered_matrix:
            return float(accuracy_score(y, guessed, sample_weight=sample_weight))
        pairs = zip(tags.rows, guessed.astype(bool), strict=True)
        right = [set(own) == set(self.classes_[row].tolist()) for own, row in pairs]
        return float(np.average(right, weights=sample_weight))

    def _predictions(self, X: Any) -> tuple[list[Prediction], list[str]]:
        """With the model's name for each of `classes_`."""
        check_is_fitted(self)
        learned = {label_key(label): label for label in self.model_.labels}
        names = [learned.get(label_key(str(value)), "") for value in self.classes_]
        with as_value_errors():
            examples, width, _ = read_texts(X, getattr(self, "feature_names_in_", None))
            if examples and width != getattr(self, "n_features_in_", width):
                raise CadconError(
                    f"X has {width} features, but {type(self).__name__} is expecting {self.n_features_in_} features "
                    f"as input. Give {'single texts' if width == 2 else 'pairs of texts'}, as in fit."
                )
        return self.model_.predict(examples), names

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> Run:
        """Write an ordinary run, with a copy of the rows so that it can be trained again or given a threshold."""
        check_is_fitted(self)
        run = RunFolder(Path(folder))
        run.check_free(recover=False, force=force)
        tables = _tables(self._data) if self._data else {}
        given = GivenData(deepcopy(self.config_), tables.get("train"), tables.get("validation"), None)
        experiment = given.experiment(run.path, "RobustClassifier")
        run.check_inputs_survive(experiment.to_config())
        config = experiment.to_config()
        if config["model"]["type"] == BLEND:
            # The members' own runs are gone, so the config names the copies that the model holds.
            members = range(1, len(config["model"]["runs"]) + 1)
            config["model"]["runs"] = [str(run.path / "model" / f"member-{number}") for number in members]
        experiment.model = self.model_
        with run.locked():
            run.start(config, self._summary, [])
            run.claim(*given.tables)
            given.store(run.path)
            if self._data:
                learnt = self._data.train + self._data.validation * experiment.trainer.learn_validation
                write_trained_texts(run.path, learnt)
            run.finish(Fitted(self.model_, self.metrics_, {}), model_card(experiment, self.metrics_))
            run.checkpoints.remove()
        return Run(run.path, self._present_device())

    def __getstate__(self) -> dict[str, Any]:
        """The model goes as its saved files, which outlast the classes of transformers. The training rows stay out."""
        state: dict[str, Any] = dict(super().__getstate__())
        if "model_" in state:
            with tempfile.TemporaryDirectory() as folder:
                self.model_.save(Path(folder))
                files = filter(Path.is_file, Path(folder).rglob("*"))
                state["model_"] = {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
                state["_data"] = None
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"describe": None, "config": None} | state)
        if "model_" in state:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, own_random_state():
                model = Model.from_config(self.config_["model"])
                for name, content in state["model_"].items():
                    Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(folder, name).write_bytes(content)
                model.load(Path(folder))
            device = pick_device(self._present_device())
            if self.device not in ("auto", device):
                messages.note(f'The model was pickled for the device "{self.device}". Here it runs on "{device}".')
            self.model_ = model.to(device).eval()

    def _present_device(self) -> Device:
        """A pickle may be opened on a machine that lacks its GPU."""
        try:
            pick_device(self.device)
        except CadconError:
            return "auto"
        return self.device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags


def _tables(data: Datasets) -> dict[str, list[dict[str, Any]]]:
    as_tags = labels_of(data.train).multi_label
    pairs = zip(rows(data.train, as_tags), data.train, strict=True)
    return {
        "train": [row | {"weight": each.weight} for row, each in pairs],
        "validation": rows(data.validation, as_tags),
    }
