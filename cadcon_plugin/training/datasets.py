"""Reading the training, validation and test data of an experiment, and checking them against one another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, not_one_of
from cadcon_plugin.data.checks import check_training, count_shared_texts, warn_of_one_label
from cadcon_plugin.data.example import Example, fingerprint
from cadcon_plugin.data.labels import align_labels, labels_of
from cadcon_plugin.data.splits import few_shot, fixed_sample, split_by_group
from cadcon_plugin.readers.base import DatasetReader, read_examples
from cadcon_plugin.training.experiment import Experiment


@dataclass(frozen=True)
class Datasets:
    train: list[Example]
    validation: list[Example]
    tests: dict[str, list[Example]]

    @classmethod
    def checked(
        cls,
        train: list[Example],
        validation: list[Example],
        tests: Mapping[str, list[Example]] = {},
        source: str = "the data",
    ) -> "Datasets":
        """After the checks that need all parts together. `read_examples` has checked each by itself."""
        check_training(train, source)
        warn_of_one_label(validation, "validation")
        data = cls(train, validation, dict(tests))
        for name, examples in data.held_out().items():
            if count := count_shared_texts(train, examples):
                shared = counted(count, "text")
                messages.warn(f"{name} shares {shared} with the training data, which flatters its scores.")
        return data

    def held_out(self) -> dict[str, list[Example]]:
        return {"validation": self.validation} | {f"test.{name}": examples for name, examples in self.tests.items()}

    def summary(self) -> dict[str, Any]:
        """Sizes and hashes, by which a run knows its data again."""
        parts = {"train": self.train} | self.held_out()
        return {name: {"n": len(examples), "sha256": fingerprint(examples)} for name, examples in parts.items()}


def load_datasets(experiment: Experiment) -> Datasets:
    reader = experiment.dataset_reader
    train = read_examples(reader, experiment.train_data_path)
    labels = labels_of(train)
    check_training(train, experiment.train_data_path)
    span_names = sorted({name for example in train for name in example.spans or {}})

    def read_held_out(path: str, own_reader: DatasetReader | None) -> list[Example]:
        examples = read_examples(own_reader or reader.for_evaluation(labels), path, labels)
        for example in examples:
            if unknown := [name for name, span in (example.spans or {}).items() if span and name not in span_names]:
                raise CadconError(
                    f"{example.place}: training never saw this span: {not_one_of(unknown[0], span_names)}"
                )
        return align_labels(examples, labels) if labels else examples

    if experiment.validation_data_path is not None:
        validation = read_held_out(experiment.validation_data_path, experiment.validation_dataset_reader)
    else:
        fraction = 0.5 if experiment.shots else experiment.validation_fraction
        train, validation = split_by_group(train, fraction, experiment.seed)
    if experiment.train_sample:
        train = _with_every_label(fixed_sample(train, experiment.train_sample), train)
    if experiment.shots:
        train = few_shot(train, experiment.shots, experiment.seed, "training")
        validation = few_shot(validation, experiment.shots, experiment.seed, "validation")
    if not experiment.use_counterfactuals:
        train = [replace(example, variants=()) for example in train]
    if lost := set(labels) - set(labels_of(train)):
        raise CadconError(
            f"{experiment.train_data_path}: no training example is left with the label {listing(sorted(lost))}. "
            "Check train_sample and use_counterfactuals, or remove the label with drop_labels."
        )
    tests = {
        name: fixed_sample(read_held_out(test.path, test.dataset_reader), test.sample, test.balanced)
        for name, test in experiment.test_sets.items()
    }
    return Datasets.checked(train, validation, tests, experiment.train_data_path)


def _with_every_label(sample: list[Example], whole: Sequence[Example]) -> list[Example]:
    """A label too rare for the sample keeps one example."""
    present = set(labels_of(sample))
    missing = {each.label: each for each in reversed(whole) if each.label is not None and each.label not in present}
    return sample + list(missing.values())
