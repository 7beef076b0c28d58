"""How the texts that a model will meet differ from those that it is trained on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from cadcon_plugin.audit.association import Counts
from cadcon_plugin.audit.corpus import excerpt
from cadcon_plugin.audit.findings import Shift
from cadcon_plugin.audit.term_index import index_terms
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, how_to_set
from cadcon_plugin.data.example import Example
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.sources import first_readable, read_similar
from cadcon_plugin.tables.columns import MissingColumn, column_key, find_column
from cadcon_plugin.tables.memory import Data, name_of, path_of
from cadcon_plugin.tables.table import is_blank
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.terms import kind_of

_CLEAR_P = 0.05
_VANISHED_RATE, _SPREAD_ODDS = 1 / 3, 2.0
_NEW_RATE, _FEWEST_TEXTS = 10, 3


class NewTerm(NamedTuple):
    term: str
    texts: int
    """How many target texts have it."""
    share: float
    training_texts: int
    example: str


def measure_shift(in_training: np.ndarray, in_target: np.ndarray, length_ratio: float = 1.0) -> Shift:
    """From which texts have a term. Exact tests ask if its rate fell below a third, or its odds more than doubled.

    Target texts that are `length_ratio` times as long have fewer or more of every term, which counts for neither.
    """
    old, new, old_texts, new_texts = int(in_training.sum()), int(in_target.sum()), len(in_training), len(in_target)
    exposure = _VANISHED_RATE * min(1, length_ratio) * new_texts
    fell = stats.binom.cdf(new, old + new, exposure / (exposure + old_texts))
    odds = _SPREAD_ODDS * max(1, length_ratio)
    rose = stats.nchypergeom_fisher.sf(new - 1, old_texts + new_texts, new_texts, old + new, odds) if new else 1
    change: Any = "vanished" if fell < _CLEAR_P else "spread" if rose < _CLEAR_P else None
    return Shift(old / old_texts, new / new_texts, new, change)


def find_new_terms(training: Sequence[Example], target: Sequence[Example], top: int = 20) -> list[NewTerm]:
    """Words and phrases that are common in the target texts, the commonest first.

    Each is at most a tenth as common in training, and significantly rarer there after correction.
    """
    if not target:
        return []
    texts = [f"{each.text} {each.text_pair or ''}".strip() for each in (*target, *training)]
    table = index_terms(texts, _FEWEST_TEXTS, len(target))
    new, old = table.holds[: len(target)].sum(axis=0), table.holds[len(target) :].sum(axis=0)
    counts = Counts(new, new + old, np.full(len(new), len(target)), len(texts))
    rare = np.flatnonzero(_NEW_RATE * old * len(target) <= new * len(training)).tolist()
    found: list[NewTerm] = []
    listed: set[str] = set()
    # Of a word and a phrase in the same texts, the phrase says more.
    for at in sorted(rare, key=lambda at: (-new[at], -table.terms[at].count(" "), table.terms[at])):
        term, words = table.terms[at], table.terms[at].split(" ")
        is_content = kind_of(term) != "punctuation" and not is_grammar(words[0]) and not is_grammar(words[-1])
        if len(found) < top and is_content and listed.isdisjoint(words) and counts.p_value(at) * len(new) <= _CLEAR_P:
            example = excerpt(texts[table.holds[:, [at]].indices.min()], term)
            found.append(NewTerm(term, int(new[at]), int(new[at]) / len(target), int(old[at]), example))
            listed.update(words)
    return found


def read_target(data: Data, settings: Mapping[str, Any], labels: Sequence[str]) -> list[Example]:
    """Every text of a second file, with its label if it has one. `settings` and `labels` are those of training."""
    if path_of(data) == "-":
        raise CadconError("Only the first file can come from stdin. Save the second one, and give its path.")
    labelled: list[Example] = []
    try:
        # Rows with no label would be told as skipped. What else there is to tell comes with the texts.
        with messages.muted():
            _, own, labelled = read_similar(data, settings, labels)
        attempts, failure = [own], None
    except CadconError as error:
        attempts, failure = [dict(settings), {}], error

    def read(own: Mapping[str, Any]) -> list[Example]:
        reader = AutoReader.from_config(own, "options")
        with messages.muted(), reader.text_rows(data) as (table, rows):
            named = [name for name in table.columns if column_key(name) == column_key(settings.get("label") or "")]
            column = named[0] if named else find_column(table, "label", None)
            if failure and column and any(not is_blank(row.cells.get(column)) for row, _ in rows):
                raise CadconError(f'{failure}\nTo use its texts alone, remove or rename the column "{column}".')
        return list(reader.read_texts(data))

    texts = first_readable(read, attempts, MissingColumn)[0]
    if not texts:
        raise CadconError(f"{name_of(data)} has no text. Give a file with a text in each row.")
    said = f"{name_of(data)}: {counted(len(texts), 'text')}, "
    if not labelled:
        messages.note(f"{said}with no labels.")
        return texts
    mapped = f", read with {how_to_set('label_map', own['label_map'])}" if own.get("label_map") else ""
    messages.note(f'{said}in "{own["text"]}". {len(labelled):,} have a label in "{own["label"]}"{mapped}.')
    by_place = {each.place: each for each in labelled}
    return [by_place.get(each.place, each) for each in texts]
