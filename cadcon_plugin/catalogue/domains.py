"""Seven tasks, each with one domain to train on and another that the model then meets."""

import csv
import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from statistics import quantiles
from typing import NamedTuple

from cadcon_plugin.catalogue.files import Record, fetch
from cadcon_plugin.catalogue.shifted import tweeteval
from cadcon_plugin.storage.files import digest

SPLITS = ("train", "test", "target", "target_labelled", "target_test")
_MOST = {"train": 1000, "test": 500, "target_labelled": 2000, "target_test": 1000}
_STANCE_TARGETS = {
    "atheism": "Atheism",
    "climate": "Climate change is a real concern",
    "feminist": "The feminist movement",
    "abortion": "Legal abortion",
    "hillary": "Hillary Clinton",
}
_FEWEST_QUERIES = 9

Pairs = Iterable[tuple[str, str]]
"""Texts with their labels."""


class Domains(NamedTuple):
    read: Callable[[str], Pairs]
    first: tuple[str, ...]
    second: tuple[str, ...]

    def rows(self, split: str) -> list[Record]:
        """`target` is `target_labelled` without its labels. No text is in two of the other splits."""
        if split == "target":
            return [{"id": row["id"], "text": row["text"]} for row in self.rows("target_labelled")]
        taken: set[str] = set()
        first, second = (self._distinct(parts, taken) for parts in (self.first, self.second))
        if split in ("train", "test"):
            size = min(_MOST["train"], round(2 / 3 * len(first)))
            first = _labels_spread(first)
            rows = first[:size] if split == "train" else first[size:]
        else:
            rows = sorted(second, key=lambda row: row["label"])[split == "target_test" :: 2]
        return sorted(rows, key=lambda row: row["id"])[: _MOST[split]]

    def _distinct(self, parts: Iterable[str], taken: set[str]) -> list[Record]:
        """In the order of a hash of the text, which is also its id."""
        rows = []
        for raw, label in (pair for part in parts for pair in self.read(part)):
            text = " ".join(html.unescape(raw).replace("\ufeff", "").split())
            if text and text.casefold() not in taken:
                taken.add(text.casefold())
                rows.append({"id": f"t{digest(text)[:10]}", "text": text, "label": label})
        return sorted(rows, key=lambda row: row["id"])


def _labels_spread(rows: list[Record]) -> list[Record]:
    """So that any first part has every label, each in its proportion."""
    sizes, earlier = Counter(row["label"] for row in rows), Counter[str]()

    def position(row: Record) -> float:
        earlier[row["label"]] += 1
        return (earlier[row["label"]] - 1) / sizes[row["label"]]

    return sorted(rows, key=position)


def _cells(name: str) -> list[list[str]]:
    """Below the header. Some of these files have broken bytes, or rows that differ in width."""
    with fetch(name).open(encoding="utf-8", errors="replace", newline="") as file:
        return list(csv.reader(file))[1:]


def _disaster_tweets(event: str) -> Pairs:
    names = {"on-topic": "disaster", "off-topic": "other"}
    return [(text, names[label]) for _, text, label in _cells(f"crisislex/{event}-ontopic_offtopic.csv")]


def _queries(split: str) -> Pairs:
    """Real queries that fit no intent are left out, and so are the intents that real users hardly had."""
    real = Counter(label for _, label in _cells("hint3/curekart_test.csv") if label != "NO_NODES_DETECTED")
    return [(text, label) for text, label in _cells(f"hint3/curekart_{split}.csv") if real[label] >= _FEWEST_QUERIES]


def _developers_posts(site: str) -> Pairs:
    return [(text, label) for text, label in _cells(f"software_sentiment/{site}-test-sd.csv")]


def _comments(video: str) -> Pairs:
    return [(row[3], "spam" if row[4] == "1" else "not spam") for row in _cells(f"youtube_spam/Youtube{video}.csv")]


def _stances(target: str) -> Iterator[tuple[str, str]]:
    for split in ("train", "validation", "test"):
        for row in tweeteval(f"stance/{target}", split):
            yield f"{_STANCE_TARGETS[target]}: {row['text']}", row["label"]


def _product_reviews(product: str) -> Iterator[tuple[str, str]]:
    for label in ("positive", "negative"):
        page = fetch(f"amazon_reviews/{product}/{label}.review").read_text(encoding="utf-8", errors="replace")
        yield from ((text, label) for text in re.findall(r"<review_text>(.*?)</review_text>", page, re.DOTALL))


def _requests(site: str) -> Pairs:
    """The top and bottom quarters by score. One site's file is in lower case, so both are."""
    scored = [(row[2].lower(), float(row[-1])) for row in _cells(f"politeness/{site}.annotated.csv")]
    low, _, high = quantiles(score for _, score in scored)
    return [(text, "polite" if score >= high else "impolite") for text, score in scored if not low < score < high]


DISASTERS = Domains(
    _disaster_tweets,
    ("2012_Sandy_Hurricane", "2013_Alberta_Floods", "2013_Queensland_Floods"),
    ("2013_Boston_Bombings", "2013_West_Texas_Explosion"),
)
INTENTS = Domains(_queries, ("train",), ("test",))
SOFTWARE = Domains(_developers_posts, ("gh",), ("so", "api"))
SPAM = Domains(_comments, ("01-Psy", "02-KatyPerry"), ("03-LMFAO", "04-Eminem", "05-Shakira"))
STANCE = Domains(_stances, ("atheism", "climate", "feminist"), ("abortion", "hillary"))
PRODUCTS = Domains(_product_reviews, ("books", "dvd"), ("electronics", "kitchen"))
POLITENESS = Domains(_requests, ("wikipedia",), ("stack-exchange",))
