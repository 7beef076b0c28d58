"""The benchmark's tables, each between `<!-- peers NAME -->` and `<!-- end -->` in a page."""

import re
from pathlib import Path
from statistics import fmean

from benchmarks.eight_tasks.kept import WITH_REWRITES
from benchmarks.eight_tasks.methods import METHODS
from benchmarks.eight_tasks.tasks import TASKS
from benchmarks.tables import markdown_table, spread

ROOT = Path(__file__).parents[2]
PAGES = (ROOT / "docs" / "results.md", Path(__file__).with_name("README.md"))
BLOCK = re.compile(r"(<!-- peers (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
PLANTED = ("Word", "Category", "Tone")
NATURAL = tuple(task for task in TASKS if task not in PLANTED)
IN_HEADLINE = {
    "TF-IDF": "TF-IDF, logistic regression",
    "model2vec": "model2vec",
    "SetFit": "SetFit",
    "SetFit e5": "SetFit on e5-small",
    "frozen e5": "Frozen e5-small, logistic regression",
    "frozen NLI": "Frozen entailment model, logistic regression",
    "plain": "Plain fine-tuning, from a fitted head",
    "experts": "Product of experts, on the terms that `harden` finds",
    "harden": "`cadcon harden`",
}


def _score(board, method, scores):
    return spread(values) if (values := board.values(method, scores)) else ""


def _mean(board, method, scores):
    return f"{fmean(values):.1f}" if (values := board.values(method, scores)) else "not run"


def _difference(board, method, other, scores):
    if method == other or not board.values(method, scores):
        return ""
    return "{:+.1f} [{:+.1f}, {:+.1f}]".format(*board.difference(method, other, scores))


def _minutes(board, method, *tasks):
    minutes = board.minutes(method, *tasks)
    return "" if minutes is None else "<0.1" if minutes < 0.05 else f"{minutes:.1f}"


def _on_all_tasks(board):
    return [method for method in METHODS if board.values(method, board.shifted(*TASKS))]


def summary(board):
    header = ["Mean of the tasks", "Seeds", "In domain", "Shifted", "Δ plain", "Δ plain, not planted", "Minutes"]
    rows = [
        [
            method,
            len(board.values(method, board.shifted(*TASKS))),
            *(_score(board, method, scores) for scores in (board.in_domain(*TASKS), board.shifted(*TASKS))),
            *(_difference(board, method, "plain", board.shifted(*tasks)) for tasks in (TASKS, NATURAL)),
            _minutes(board, method, *TASKS),
        ]
        for method in _on_all_tasks(board)
    ]
    return markdown_table(header, rows)


def standing(board, task):
    """The best row that is not `harden`'s own, and how `harden` stands to it."""
    scores = board.shifted(task)
    others = [
        each for each in METHODS if each not in ("harden", "editor", WITH_REWRITES) and board.values(each, scores)
    ]
    best = max(others, key=lambda method: fmean(board.values(method, scores)))
    _, low, high = board.difference("harden", best, scores)
    return best, "best" if low > 0 else "**loses**" if high < 0 else "tied"


def verdicts(board):
    rows = []
    for task in (task for task in TASKS if board.values("harden", board.shifted(task))):
        (best, outcome), scores = standing(board, task), board.shifted(task)
        to_plain, to_best = (_difference(board, "harden", other, scores) for other in ("plain", best))
        rows.append([task, len(board.values("harden", scores)), to_plain, best, to_best, outcome])
    return markdown_table(["Task", "Seeds of `harden`", "Δ plain", "Best other row", "Δ that row", "Outcome"], rows)


def everything(board):
    methods = [method for method in METHODS if any(key[1] == method for key in board.runs)]
    rows = []
    for task in TASKS:
        for at, (name, score) in enumerate(board.sets[task].items()):
            rows.append(["" if at else f"**{task}**", name, *(_score(board, method, [score]) for method in methods)])
        rows.append(["", "*minutes*", *(_minutes(board, method, task) for method in methods)])
    return markdown_table(["Task", "Set", *methods], rows)


def headline(board):
    columns = (board.in_domain(*TASKS), board.shifted(*NATURAL), board.shifted(*PLANTED))
    rows = [
        [title, *(_mean(board, method, own) for own in columns), _minutes(board, method, *TASKS)]
        for method, title in IN_HEADLINE.items()
    ]
    return markdown_table(["Mean score in %", "In domain", "5 real shifts", "3 planted shortcuts", "CPU minutes"], rows)


TABLES = {table.__name__: table for table in (summary, verdicts, everything, headline)}


def with_current_tables(page, board):
    return BLOCK.sub(lambda block: f"{block[1]}{TABLES[block[2]](board)}\n{block[3]}", page)
