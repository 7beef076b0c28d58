"""What harden does with the answers, and what a user does with the sheet."""

import csv
from pathlib import Path

from cadcon_plugin import Example
from cadcon_plugin.answers.asking import ask
from cadcon_plugin.answers.intake import read_intake
from cadcon_plugin.answers.log import AnswerLog
from cadcon_plugin.readers.sources import Source
from cadcon_plugin.workflows.labelling.terminal import label_in_terminal

FOLDER = Path("out")
SHEET = FOLDER / "to_label.csv"
LABELS = ("negative", "positive")
TAGS = ("cast", "ending", "story")


def training(labels=LABELS, **reader):
    if labels is TAGS:
        return Source("train.csv", reader, [Example("all", target=set(TAGS)), Example("nothing", target=set())])
    return Source("train.csv", reader, [Example(f"trained as {label}", label=label) for label in labels])


def numbered(count, word="text"):
    return [{"id": str(number), "text": f"{word} number {number}"} for number in range(count)]


def go(target=None, *files, count=4, labels=LABELS, reader={}, doubt={}, folder=FOLDER, **keywords):
    """One round of harden. Gives each answered text's cell."""
    log = read_intake(folder, target, files, training(labels, **reader), **keywords).commit()
    ask(log, count)
    ask(log, count, doubt)
    return answers(folder)


def history(folder=FOLDER):
    return AnswerLog(folder).read()


def answers(folder=FOLDER):
    now = history(folder)
    return {each.text: now.scheme.write(each.target) for each in now.answers()}


def press(keys, who="", folder=FOLDER):
    return label_in_terminal(folder, who, iter(keys), lambda text, nl=True: None)


def rows(path=SHEET):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def cells():
    return [row["label"] for row in rows()]


def texts():
    return [row["text"] for row in rows()]


def save(saved, typed={}, path=SHEET):
    """Write rows of the sheet, with `typed` in the rows of these positions."""
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(saved[0]))
        writer.writeheader()
        writer.writerows(row | {"label": typed.get(at, row["label"])} for at, row in enumerate(saved))
    return str(path)


def fill(typed):
    save(rows(), typed if isinstance(typed, dict) else dict(enumerate(typed)))


def contents(folder=FOLDER):
    return {path: path.read_bytes() for path in folder.rglob("*")}
