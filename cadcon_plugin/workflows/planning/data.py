"""The files that a starting config reads. A comparison needs test data, so one may be held out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.checks import check_training
from cadcon_plugin.data.example import Example, gold_of
from cadcon_plugin.data.labels import has_tags, labels_of
from cadcon_plugin.data.splits import fixed_sample, split_by_group
from cadcon_plugin.readers.opening import CATALOGUE_PREFIX
from cadcon_plugin.readers.sources import Source, read_similar, read_source, refuse_free_text_labels, with_star_map
from cadcon_plugin.tables.memory import Data, Named, path_of

TEST_FRACTION = 0.2
VALIDATION_FRACTION = 0.1
_SPLIT_SEED = 0


class TestFile(NamedTuple):
    source: Source
    kind: str


@dataclass
class StartingData:
    given: Source
    train: Source
    validation: Source | None = None
    tests: dict[str, TestFile] = field(default_factory=dict)
    to_write: list[Source] = field(default_factory=list)

    in_memory: dict[str, Data] = field(default_factory=dict)
    """The tables that are no files, by their sources' `path`."""

    def sources(self) -> list[Source]:
        return [self.given, *filter(None, [self.validation]), *(test.source for test in self.tests.values())]

    def split_into(self, folder: Path, sample: int | None) -> None:
        """Make files for `folder` of the training data, or of a sample, and of each held-out part not given."""

        def part(name: str, examples: list[Example]) -> Source:
            reader: dict[str, Any] = (
                {"weight": "weight"} if name == "train" and any(each.weight != 1 for each in examples) else {}
            )
            reader |= {"multi_label": True} if has_tags(self.given.examples) else {}
            self.to_write.append(Source((folder / f"{name}.jsonl").as_posix(), reader, examples))
            return self.to_write[-1]

        rest = whole = _rewritten_first(self.given.examples, sample) if sample else self.given.examples
        if not any(test.kind == "in_domain" for test in self.tests.values()):
            rest, test = split_by_group(rest, TEST_FRACTION, _SPLIT_SEED)
            self.tests = {_free_name("test", self.tests): TestFile(part("test", test), "in_domain")} | self.tests
        if self.validation is None:
            rest, validation = split_by_group(rest, VALIDATION_FRACTION * len(whole) / len(rest), _SPLIT_SEED)
            self.validation = part("validation", validation)
        self.train = part("train", rest)

    def config(self) -> dict[str, Any]:
        """The keys of a config that name these files. A reader is given only where it differs from training's."""

        def own_reader(source: Source, key: str) -> dict[str, Any]:
            return {} if source.reader == self.train.reader else {key: source.reader}

        config: dict[str, Any] = {"train_data_path": self.train.path}
        if self.train.reader:
            config["dataset_reader"] = self.train.reader
        if self.validation is not None:
            config["validation_data_path"] = self.validation.path
            config |= own_reader(self.validation, "validation_dataset_reader")
        for name, (source, kind) in self.tests.items():
            test = {"path": source.path} | ({} if kind == "in_domain" else {"kind": kind})
            config.setdefault("test_sets", {})[name] = test | own_reader(source, "dataset_reader")
        return config

    def split(self) -> tuple[list[Example], list[Example]]:
        """Training and validation examples, as many as a run will have."""
        if self.validation is not None:
            return self.train.examples, self.validation.examples
        return split_by_group(self.train.examples, VALIDATION_FRACTION, _SPLIT_SEED)


def _rewritten_first(examples: Sequence[Example], size: int) -> list[Example]:
    """The rest is drawn evenly from the labels, so that a small sample of lopsided data has some of each."""
    chosen = fixed_sample([example for example in examples if example.counterfactuals], size)
    others = [example for example in examples if not example.counterfactuals]
    if others and len(chosen) < size:
        chosen += fixed_sample(others, size - len(chosen), balanced=not has_tags(examples))
    return chosen


def read_data(
    given: Data,
    settings: Mapping[str, Any],
    keep_labels: bool,
    validation: Data | None,
    tests: Sequence[Data] | Mapping[str, Data],
    out_of_domain: Sequence[str],
) -> StartingData:
    """`tests` is a list of tables, or a dict of them by name."""
    if path_of(given) == "-":
        raise CadconError("A config needs a file that it can read again, not stdin. Save the data, and give its path.")
    if not isinstance(tests, list | tuple | Mapping):
        raise CadconError("tests is a list of tables, or a dict of them by name. Put this one in a list.")
    settings = settings if keep_labels else with_star_map(given, settings)
    first = read_source(given, settings)
    labels = labels_of(first.examples)
    if has_tags(first.examples):
        check_training(first.examples, first.path)
    elif len(labels) < 2:
        raise CadconError(
            f'{first.path}: every example has the label "{labels[0]}", and a classifier needs two or more. '
            "Check --label and --label-map."
        )
    refuse_free_text_labels(labels, len(first.examples), first.path)
    data = StartingData(first, first, in_memory={} if path_of(given) else {first.path: given})

    def read(table: Data, name: str) -> Source:
        source = read_similar(table if path_of(table) else Named(table, f"the {name} data"), settings, labels)
        data.in_memory |= {} if path_of(table) else {source.path: table}
        return source

    data.validation = None if validation is None else read(validation, "validation")
    named = tests.items() if isinstance(tests, Mapping) else ((stem(path_of(test) or "test"), test) for test in tests)
    for kind, tables in (("in_domain", named), ("out_of_domain", ((stem(path), path) for path in out_of_domain))):
        for name, table in tables:
            free = _free_name(name, data.tests)
            data.tests[free] = TestFile(read(table, f'"{free}"'), kind)
    return data


def stem(path: str) -> str:
    """A name for a file's configs and test set."""
    name = path.removeprefix(CATALOGUE_PREFIX) if path.startswith(CATALOGUE_PREFIX) else Path(path).name
    name = Path(name.replace("/", "-").removesuffix(".gz").removesuffix(".zip")).stem
    return "".join(each if each.isalnum() or each == "_" else "-" for each in name).strip("-")[:80] or "data"


def _free_name(name: str, taken: Mapping[str, Any]) -> str:
    names = [name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))]
    return next(each for each in names if each.casefold() not in map(str.casefold, taken))


def rows(examples: Sequence[Example], as_tags: bool = False) -> list[dict[str, Any]]:
    """As the `auto` reader reads them with no settings but `weight`."""
    paired = any(text.text_pair for example in examples for text in example.texts)
    rewritten = any(example.counterfactuals for example in examples)
    weighted = any(example.weight != 1 for example in examples)
    records = []
    for example in examples:
        record: dict[str, Any] = {"id": example.id, "text": example.text, "label": gold_of(example, as_tags)}
        if paired:
            record["text_pair"] = example.text_pair
        if weighted:
            record["weight"] = example.weight
        if rewritten:
            record["counterfactual"] = [rewrite.text for rewrite in example.counterfactuals]
            record["counterfactual_label"] = [rewrite.label for rewrite in example.counterfactuals]
        if paired and rewritten:
            record["counterfactual_pair"] = [rewrite.text_pair for rewrite in example.counterfactuals]
        records.append(record)
    return records
