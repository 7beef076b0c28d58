"""The test texts that a method fixed and broke, compared with the baseline."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from cadcon_plugin.reports.bootstrap import answer_of
from cadcon_plugin.reports.columns import Column
from cadcon_plugin.reports.comparison import Comparison
from cadcon_plugin.reports.results import MethodResult

SHOWN = 6


class TestText(NamedTuple):
    id: str
    text: str
    text_pair: str | None
    gold: str


@dataclass(frozen=True)
class Change:
    column: str
    text: TestText
    mistake: str
    """The commonest answer of the side that is wrong."""
    gain: float
    """The method's share of runs that are right, less the baseline's."""


@dataclass(frozen=True)
class Changes:
    """A text is fixed if most of the method's runs get it right and most of the baseline's do not."""

    method: str
    compared: int
    fixed: list[Change]
    broken: list[Change]


def find_changes(comparison: Comparison) -> list[Changes]:
    """Columns that either side trained on are left out."""
    columns = [column for column in comparison.columns if not column.is_mean and column.scores[0].part != "pair"]
    before = {column: _answers(comparison.baseline, column) for column in columns}
    found = []
    for method in comparison.others:
        compared = 0
        changes = []
        for column in (column for column in columns if comparison.difference(method, column)):
            for text, ours in _answers(method, column).items():
                if (theirs := before[column].get(text)) is None:
                    continue
                compared += 1
                new, old = (answers[text.gold] / answers.total() for answers in (ours, theirs))
                if min(new, old) < 0.5 < max(new, old):
                    wrong = theirs if new > old else ours
                    mistake = next(label for label, _ in wrong.most_common() if label != text.gold)
                    changes.append(Change(column.title, text, mistake, new - old))
        if compared:
            fixed, broken = [each for each in changes if each.gain > 0], [each for each in changes if each.gain < 0]
            found.append(Changes(method.name, compared, fixed, broken))
    return found


def clearest(changes: Sequence[Change]) -> list[Change]:
    """A few from each column in turn, those on which the seeds agree most first."""
    by_column: defaultdict[str, list[Change]] = defaultdict(list)
    for change in sorted(changes, key=lambda change: -abs(change.gain)):
        by_column[change.column].append(change)
    return [change for turn in zip_longest(*by_column.values()) for change in turn if change][:SHOWN]


def _answers(method: MethodResult, column: Column) -> dict[TestText, Counter[str]]:
    score = column.scores[0]
    answers: defaultdict[TestText, Counter[str]] = defaultdict(Counter)
    for run in method.runs:
        for record in run.predictions(score.test_set) or ():
            for each in [record] if score.part == "original" else record.get("counterfactuals", ()):
                if (answer := answer_of(each)) is not None:
                    text = TestText(each["id"], each["text"], each.get("text_pair"), _shown(each["gold"]))
                    answers[text][_shown(answer)] += 1
    return dict(answers)


def _shown(answer: str | list[str]) -> str:
    return ", ".join(sorted(answer)) or "(no tag)" if isinstance(answer, list) else answer
