"""The versioned JSON file in which a model keeps what it needs besides its weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.storage.files import read_versioned, write_json
from cadcon_plugin.storage.upgrades.run import upgraded
from cadcon_plugin.text.cleaning import Cleaning

FORMAT_VERSION = 1
CLASSIFIER_RULES = "classifier.json"


class ClassifierRules(NamedTuple):
    """What a classifier's predictions need beyond what transformers saves. The file exists only if any is set."""

    positive_label: str | None = None
    threshold: float | None = None
    clean: Sequence[Cleaning] = ()
    keeps_end: bool = False


def read_rules(folder: Path, required: bool) -> ClassifierRules:
    path = folder / CLASSIFIER_RULES
    if not (required or path.exists()):
        return ClassifierRules()
    return ClassifierRules(*read_settings(path, *ClassifierRules._fields))


def write_rules(folder: Path, rules: ClassifierRules) -> None:
    if rules.threshold is not None or rules.clean or rules.keeps_end:
        write_settings(folder / CLASSIFIER_RULES, **rules._asdict())


def write_settings(path: Path, **values: Any) -> None:
    write_json(path, {"format_version": FORMAT_VERSION, **values})


def read_settings(path: Path, *keys: str) -> list[Any]:
    record = upgraded(path.name, read_versioned(path, FORMAT_VERSION, "Restore it, or train again."))
    if missing := [key for key in keys if key not in record]:
        raise CadconError(f"{path} is damaged: it has no {listing(missing)}. Restore it, or train again.")
    return [record[key] for key in keys]
