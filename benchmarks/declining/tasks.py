"""The rows of each task. The rule was developed on `development=True`, which shares no scored row with the rest."""

from random import Random
from typing import NamedTuple

from cadcon_plugin.catalogue import catalogue_rows

MODELS = {
    "classifier": {
        "model": {"type": "classifier", "backbone": "sentence-transformers/all-MiniLM-L6-v2", "max_length": 48},
        "trainer": {"epochs": 3, "learning_rate": 1e-4, "fit_head": True},
    },
    "linear_probe": {
        "model": {"type": "linear_probe", "backbone": "intfloat/e5-small-v2", "max_length": 48},
        "trainer": {"epochs": 0},
    },
}
_DEVELOPMENT_INTENTS = 30


class Task(NamedTuple):
    train: list
    validation: list
    fresh: list
    """Like the validation rows."""
    other: list
    """Texts that fit no intent of the training rows."""


def banking77(seed, development=False):
    """Each seed draws 15 intents to learn, with 40 training and 10 validation rows each, and 15 others."""
    train, test = catalogue_rows("banking77/train"), catalogue_rows("banking77/test")
    intents = Random(0).sample(sorted({row["label"] for row in train}), 77)
    random = Random(seed)
    drawn = random.sample(intents[:_DEVELOPMENT_INTENTS] if development else intents[_DEVELOPMENT_INTENTS:], 30)
    # The published test rows are spread evenly over the intents, so the validation rows must be too.
    shuffled = random.sample(train, len(train))
    own = [[row for row in shuffled if row["label"] == intent] for intent in drawn[:15]]
    return Task(
        [row for rows in own for row in rows[10:50]],
        [row for rows in own for row in rows[:10]],
        [row for row in test if row["label"] in drawn[:15]],
        [row for row in test if row["label"] in drawn[15:]],
    )


def hint3(seed, development=False):
    """Its training rows were written by the bot's makers, so the validation rows are a third of the real queries."""

    def part(split):
        return [row for at, row in enumerate(catalogue_rows(f"hint3/{split}")) if (at % 4 == 0) == development]

    real = part("test")
    Random(seed).shuffle(real)
    return Task(catalogue_rows("hint3/train"), real[: len(real) // 3], real[len(real) // 3 :], part("out_of_scope"))


TASKS = {"banking77": banking77, "hint3": hint3}
