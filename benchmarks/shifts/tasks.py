"""The twelve tasks: which rows every method gets, and what `harden` is told of the labels."""

from functools import cache
from typing import NamedTuple

from cadcon_plugin.answers.batch import in_random_order
from cadcon_plugin.catalogue import catalogue_rows
from cadcon_plugin.console import messages
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.readers.sources import read_source


class Task(NamedTuple):
    name: str
    about: str
    """What `harden` is given as `--task`."""
    descriptions: dict = {}  # noqa: RUF012
    """Model-written, for `--describe`. Intents have only their names."""


_SENTIMENT = {"positive": "shows approval", "negative": "shows disapproval"}
TASKS = {
    "disasters": Task(
        "Disasters", "whether a tweet is about a disaster", {"disaster": "about a disaster", "other": "everyday talk"}
    ),
    "shop_intents": Task("Shop", "a customer's intent"),
    "software_sentiment": Task("Software", "sentiment", _SENTIMENT | {"neutral": "shows no feeling"}),
    "youtube_spam": Task("Spam", "spam", {"spam": "advertises something", "not spam": "talks about the video"}),
    "stance": Task("Stance", "stance", {"favor": "supports it", "against": "opposes it", "none": "takes no side"}),
    "amazon_reviews": Task("Reviews", "sentiment", _SENTIMENT),
    "politeness": Task("Politeness", "politeness", {"polite": "a courteous request", "impolite": "a blunt request"}),
    "turkish_intents": Task("Turkish", "a user's intent"),
    "assistant_intents": Task("Assistant", "a user's intent"),
    "arabic_reviews": Task("Arabic", "sentiment", _SENTIMENT | {"mixed": "is partly good and partly bad"}),
    "finance_sentiment": Task(
        "Finance", "financial sentiment", {"positive": "good news", "negative": "bad news", "neutral": "neither"}
    ),
    "german_offence": Task("German", "offence", {"offensive": "insults someone", "other": "is civil"}),
}
# Its two domains were labelled for different things, so it shows only whether a method does harm.
APART = "german_offence"
SEEDS = (1, 2, 3)
# Not one of the twelve: the shop's real queries again, with all intents and with those that fit none.
TRAFFIC = "hint3"
ABOUT = TASKS | {TRAFFIC: TASKS["shop_intents"]}


@cache
def read(task, split):
    with messages.muted():
        if task == TRAFFIC and split.startswith("target"):
            return _traffic()[split == "target_test" :: 2]
        return read_source(f"catalogue:{task}/{split}", {}).examples


def _traffic():
    """Sorted by label, so that taking every other one halves each label."""
    rows = [*catalogue_rows("hint3/test"), *catalogue_rows("hint3/out_of_scope")]
    texts = [Example(row["text"], label=row.get("label", NONE)) for row in rows if row["text"].strip()]
    trained = set(map(text_key, read(TRAFFIC, "train")))
    distinct = {key: each for each in texts if (key := text_key(each)) not in trained}
    return sorted(in_random_order(distinct.values(), 0), key=lambda each: each.label)
