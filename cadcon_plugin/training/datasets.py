"""Reading the training, validation and test data of an experiment, and checking them against one another."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, not_one_of
from cadcon_plugin.data.checks import check_training, count_shared_texts, text_hashes, warn_of_one_label
from cadcon_plugin.data.example import Example, fingerprint
from cadcon_plugin.data.labels import align_labels, labels_of, require_one_label
from cadcon_plugin.data.splits import few_shot, fixed_sample, split_by_group, with_every_label
from cadcon_plugin.readers.base import DatasetReader, read_examples
from cadcon_plugin.readers.pairs import require_pairs
from cadcon_plugin.readers.target import read_target
from cadcon_plugin.storage.run_files import CONFIG, TRAINED_TEXTS, is_finished, read_config, read_record, run_of
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.locating import possible_configs


@dataclass(frozen=True)
class Datasets:
    train: list[Example]
    validation: list[Example]
    tests: dict[str, list[Example]]
    tests_as_read: dict[str, list[Example]] = field(default_factory=dict, repr=False)
    """With the rows that were left out of `tests` because they could have helped a choice."""
    target: list[Example] = field(default_factory=list, repr=False)
    """Texts of the kind that the model will meet. Some may have a label."""

    @property
    def answers(self) -> list[Example]:
        return [each for each in self.target if each.target is not None]

    def with_target(self, target: list[Example]) -> "Datasets":
        """A test loses the rows that are answers too."""
        data = replace(self, target=target)
        answered, tests = set(text_hashes(data.answers)), {}
        for name, examples in self.tests.items():
            if not (kept := _lacking(examples, answered)):
                raise CadconError(
                    f"Every row of test.{name} is also a labelled target text, from which the model learns. Give other "
                    "rows for the test, or remove the labels from the target file."
                )
            if len(kept) < len(examples):
                messages.warn(
                    f"test.{name}: left out {counted(len(examples) - len(kept), 'row')} that are answers too."
                )
            tests[name] = kept
        return replace(data, tests=tests)

    @classmethod
    def checked(
        cls,
        train: list[Example],
        validation: list[Example],
        tests: Mapping[str, list[Example]] = {},
        source: str = "the data",
        pool: Sequence[Example] = (),
    ) -> "Datasets":
        """After the checks that need all parts together. `read_examples` has checked each by itself.

        `pool` is what the validation data was drawn from.
        """
        check_training(train, source)
        warn_of_one_label(validation, "validation")
        apart = {name: held_apart(examples, f"test.{name}", validation, pool) for name, examples in tests.items()}
        data = cls(train, validation, apart, dict(tests))
        for name, examples in data.held_out().items():
            if count := count_shared_texts(train, examples):
                shared = counted(count, "text")
                messages.warn(f"{name} shares {shared} with the training data, which flatters its scores.")
        return data

    def held_out(self) -> dict[str, list[Example]]:
        return {"validation": self.validation} | {f"test.{name}": examples for name, examples in self.tests.items()}

    def summary(self) -> dict[str, Any]:
        """Sizes and hashes, by which a run knows its data again."""
        parts = {"train": self.train} | replace(self, tests=self.tests | self.tests_as_read).held_out()
        parts |= {"target": self.target} if self.target else {}
        return {name: {"n": len(examples), "sha256": fingerprint(examples)} for name, examples in parts.items()}


def held_apart(
    test: list[Example], name: str, validation: Sequence[Example], pool: Sequence[Example] = ()
) -> list[Example]:
    """The test rows that cannot have helped a choice.

    Those of the whole `pool` go, so that every seed is tested on the same rows, unless that is most of the test.
    """
    kept = _lacking(test, set(text_hashes([*validation, *pool])))
    if 2 * len(kept) <= len(test):
        kept = _lacking(test, set(text_hashes(validation)))
    if test and not kept:
        raise CadconError(
            f"Every row of {name} is also in the validation data, which makes the choices, so none is left to test "
            "them on. Give other rows for the test, or none."
        )
    if len(kept) < len(test):
        left_out = f"{len(test) - len(kept):,} of {counted(len(test), 'row')}"
        messages.warn(f"{name}: left out {left_out} that the validation data, or the file it is drawn from, has too.")
    return kept


def load_datasets(experiment: Experiment) -> Datasets:
    reader = experiment.dataset_reader
    train = read_examples(reader, experiment.train_data_path)
    labels = labels_of(train)
    check_training(train, experiment.train_data_path)
    if experiment.shots:
        require_one_label(train, experiment.train_data_path, "the setting shots")
    span_names = sorted({name for example in train for name in example.spans or {}})

    def read_held_out(path: str, own_reader: DatasetReader | None) -> list[Example]:
        examples = read_examples(own_reader or reader.for_evaluation(labels), path, labels)
        require_pairs(examples, "text_pair" if any(each.text_pair for each in train) else None, str(path))
        for example in examples:
            if unknown := [name for name, span in (example.spans or {}).items() if span and name not in span_names]:
                raise CadconError(
                    f"{example.place}: training never saw this span: {not_one_of(unknown[0], span_names)}"
                )
        return align_labels(examples, labels) if labels else examples

    if experiment.validation_data_path is not None:
        pool = read_held_out(experiment.validation_data_path, experiment.validation_dataset_reader)
        runs = _may_have_trained_on(pool, experiment)
        validation = _new_to(runs, pool) if runs else pool
    else:
        pool = train
        train, validation = _split(train, experiment)
    if experiment.train_sample:
        train = with_every_label(fixed_sample(train, experiment.train_sample), train)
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
    data = Datasets.checked(train, validation, tests, experiment.train_data_path, pool)
    if experiment.target_data_path is None:
        return data
    with messages.muted():
        target = read_target(experiment.target_data_path, {}, labels, guess_labels=False)
    return data.with_target(target)


def read_again(run: Path, tests: bool = True) -> Datasets:
    """What a finished run's config reads now: from the place where that is most like what the run read."""
    config = read_config(run) | ({} if tests else {"test_sets": {}})
    if "train_data_path" not in config:
        raise CadconError("An export does not record where its data was.")
    recorded = read_record(run)["data"]
    found: list[tuple[list[bool], Datasets]] = []
    errors = []
    for start, moved in possible_configs(run, config):
        try:
            with messages.muted(), chdir(start):
                data = load_datasets(Experiment.from_config(moved, str(run / CONFIG)))
        except CadconError as error:
            errors.append(error)
            continue
        same = [recorded.get(name, part) == part for name, part in data.summary().items()]
        if all(same):
            return data
        found.append((same, data))
    if not found:
        raise errors[0]
    return max(found, key=lambda each: each[0])[1]


def trained_hashes(runs: Iterable[Path]) -> set[str]:
    """Of the texts that finished runs trained on."""
    return {each for run in runs for each in _trained_hashes(run)}


def _trained_hashes(run: Path) -> list[str]:
    if (run / TRAINED_TEXTS).exists():
        return (run / TRAINED_TEXTS).read_text().split()
    with suppress(CadconError, OSError, KeyError):
        # Anything but a file on this machine could be a download.
        places = possible_configs(run, {"path": read_config(run)["train_data_path"]})
        if any((start / moved["path"]).exists() for start, moved in places):
            train = read_again(run, tests=False).train
            if fingerprint(train) == read_record(run)["data"]["train"]["sha256"]:
                return text_hashes(train)
    messages.note(f"The training data of {run} is not recorded, or has moved or changed, so its texts are not counted.")
    return []


def earlier_runs(experiment: Experiment) -> list[Path]:
    """The finished runs that the model starts from: its backbone, or an ensemble's members."""
    model = experiment.model.unwrapped()
    runs = (run_of(Path(name)) for name in (getattr(model, "backbone", ""), *getattr(model, "runs", ())) if name)
    return [run for run in runs if run and is_finished(run)]


def _split(examples: list[Example], experiment: Experiment) -> tuple[list[Example], list[Example]]:
    fraction = 0.5 if experiment.shots else experiment.validation_fraction
    train, validation = split_by_group(examples, fraction, experiment.seed)
    if not (runs := _may_have_trained_on(validation, experiment)):
        return train, validation
    new = _new_to(runs, examples)
    if set(map(id, validation)) <= set(map(id, new)):
        return train, validation
    if len(new) > len(validation):
        new = split_by_group(new, len(validation) / len(new), experiment.seed)[1]
    held_out = set(map(id, new))
    return [example for example in examples if id(example) not in held_out], new


def _may_have_trained_on(validation: list[Example], experiment: Experiment) -> list[Path]:
    """The earlier runs, unless each of them held out these very rows."""
    runs = earlier_runs(experiment)
    held_out = (read_record(run)["data"].get("validation", {}).get("sha256") for run in runs)
    return runs if any(each != fingerprint(validation) for each in held_out) else []


def _new_to(runs: Sequence[Path], examples: list[Example]) -> list[Example]:
    unseen = set(map(id, _lacking(examples, trained_hashes(runs))))
    seen_groups = {example.group for example in examples if id(example) not in unseen} - {None}
    new = [example for example in examples if id(example) in unseen and example.group not in seen_groups]
    if not new:
        raise CadconError(
            f"Every row that could validate this run was trained on by {listing(runs)}. Add new rows, or set "
            "validation_data_path to rows that no earlier run trained on."
        )
    if len(new) < len(examples):
        messages.note(f"Validation draws only on the {counted(len(new), 'row')} that {listing(runs)} did not train on.")
    return new


def _lacking(examples: Sequence[Example], hashes: set[str]) -> list[Example]:
    return [example for example in examples if hashes.isdisjoint(text_hashes([example]))]
