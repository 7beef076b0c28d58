"""The text of a starting config and of its sweep."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cadcon_plugin.readers.sources import Source
from cadcon_plugin.workflows.planning.data import StartingData
from cadcon_plugin.workflows.planning.plan import BATCH_SIZE, Plan
from cadcon_plugin.workflows.planning.recipes import Method

SEEDS = [1, 2, 3]
_WIDTH = 120
_KEYWORDS = (
    "assert else error false for function if import importbin importstr in local null self super tailstrict then true"
)


def literal(value: Any) -> str:
    """A value as Jsonnet, on one line."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_key(key)}: {literal(item)}' for key, item in value.items())} }}" if value else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, str) and value.isprintable() and not {"'", "\\"}.intersection(value):
        return f"'{value}'"
    return json.dumps(value).replace("e-0", "e-") if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) and key not in _KEYWORDS.split() else literal(key)


def _comment(text: str, indent: int = 0) -> str:
    return " " * indent + "// " + "".join(character if character.isprintable() else " " for character in text)


def _entry(key: str | None, value: Any, indent: int = 2) -> Iterator[str]:
    """One line if it fits, and otherwise a line for each field."""
    start = " " * indent + ("" if key is None else f"{_key(key)}: ")
    if len(line := f"{start}{literal(value)},") <= _WIDTH or not isinstance(value, Mapping):
        yield line
        return
    yield start + "{"
    for name, item in value.items():
        yield from _entry(name, item, indent + 2)
    yield " " * indent + "},"


def config_text(heading: Sequence[str], data: StartingData, plan: Plan, method: Method, metric: str | None) -> str:
    lines = [*map(_comment, heading), "{", *_data_lines(data)]
    lines += ["", _comment(method.about, 2)]
    if method.augmenters:
        lines += _entry("augmenters", method.augmenters)
    lines.append(
        _comment(f"About {plan.share_that_fits:.0%} of the texts fit in max_length tokens. The rest are cut.", 2)
    )
    model = {"type": "classifier", "backbone": plan.backbone.name, "max_length": plan.max_length}
    lines += _entry("model", {**method.wrap, "model": model} if method.wrap else model)
    trainer: dict[str, Any] = {"epochs": plan.epochs, "batch_size": BATCH_SIZE}
    trainer["learning_rate"] = plan.backbone.learning_rate
    lines += ["", _comment("The epoch that does best on the validation data is kept.", 2)]
    if metric:
        lines.append(_comment("One label is far commoner than another, which would flatter plain accuracy.", 2))
        trainer["validation_metric"] = metric
    return "\n".join([*lines, *_entry("trainer", trainer), "}", ""])


def _data_lines(data: StartingData) -> Iterator[str]:
    def own_reader(source: Source, key: str) -> dict[str, Any]:
        return {} if source.reader == data.train.reader else {key: source.reader}

    if data.to_write:
        yield _comment(f"These files were drawn from {data.given.path} once, so that all methods get the same rows.", 2)
    yield from _entry("train_data_path", data.train.path)
    if data.train.reader:
        if None in data.train.reader.get("label_map", {}).values():
            yield _comment("label_map renames the labels, and drops the rows of those that it maps to null.", 2)
        yield from _entry("dataset_reader", data.train.reader)
    if data.validation is None:
        yield _comment("A tenth is held out for validation, unless you add a validation_data_path.", 2)
    else:
        yield from _entry("validation_data_path", data.validation.path)
        for key, reader in own_reader(data.validation, "validation_dataset_reader").items():
            yield from _entry(key, reader)
    tests = {
        name: {"path": source.path}
        | ({} if kind == "in_domain" else {"kind": kind})
        | own_reader(source, "dataset_reader")
        for name, (source, kind) in data.tests.items()
    }
    if tests:
        yield from _entry("test_sets", tests)
    else:
        yield _comment("test_sets: { test: { path: 'test.csv' } },", 2)


def sweep_text(heading: Sequence[str], config_name: str, methods: Sequence[Method]) -> str:
    """The last of `methods` is the config's own."""
    lines = [*map(_comment, heading), f"local config = import {literal(config_name)};", "", "{"]
    lines.append(_comment("Every method gets that config's data, classifier and trainer.", 2))
    classifier = "config.model.model" if methods[-1].wrap else "config.model"
    lines += [f"  base: config {{ augmenters: [], model: {classifier} }},", "  methods: ["]
    for method in methods:
        overrides: dict[str, Any] = {} if method.use_counterfactuals else {"use_counterfactuals": False}
        overrides |= {"augmenters": method.augmenters} if method.augmenters else {}
        entry = {"name": method.name, "wrap": method.wrap, "overrides": overrides, "grid": method.grid}
        lines += [_comment(method.about, 4), *_entry(None, {key: item for key, item in entry.items() if item}, 4)]
    lines += [
        "  ],",
        _comment("A grid runs on the first seed, and its best setting on validation data on the rest.", 2),
    ]
    return "\n".join([*lines, *_entry("seeds", SEEDS), "}", ""])
