"""Twelve tasks, each with one domain to train on and another that the model then meets."""

import csv
import html
import json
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
# Model-written: each intent of both voice assistants, with its names in CLINC150 and in HWU64.
_ASSISTANT_INTENTS = {
    "weather": ("weather", "weather_query"),
    "alarm": ("alarm", "alarm_set"),
    "date_or_time": ("date time", "datetime_query"),
    "calendar_query": ("calendar", "calendar_query"),
    "calendar_change": ("calendar_update", "calendar_set calendar_remove"),
    "list_query": ("shopping_list todo_list", "lists_query"),
    "list_change": ("shopping_list_update todo_list_update", "lists_createoradd lists_remove"),
    "play_music": ("play_music", "play_music"),
    "what_song": ("what_song", "music_query"),
    "volume": ("change_volume", "audio_volume_up audio_volume_down"),
    "recipe": ("recipe", "cooking_recipe"),
    "joke": ("tell_joke", "general_joke"),
    "definition": ("definition", "qa_definition"),
    "arithmetic": ("calculator", "qa_maths"),
    "exchange_rate": ("exchange_rate", "qa_currency"),
    "traffic": ("traffic", "transport_traffic"),
    "taxi": ("uber", "transport_taxi"),
    "repeat": ("repeat", "general_repeat"),
}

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


def _lines(name: str, encoding: str = "utf-8") -> list[str]:
    return fetch(name).read_bytes().decode(encoding).removesuffix("\n").split("\n")


def _commands(language: str) -> Pairs:
    """Of the intents that enough Turkish texts have. The English originals of those texts are left out."""
    pages = "".join(fetch(f"xsid/tr.{part}.conll").read_text(encoding="utf-8") for part in ("valid", "test"))
    originals, texts, intents = (re.findall(rf"^# {key} = (.*)", pages, re.M) for key in ("text-en", "text", "intent"))
    counts = Counter(intents)
    if language == "en":
        texts = _lines("xsid/text.en")
        intents = [line.partition("\t")[2].replace("GetWeather", "weather/find") for line in _lines("xsid/label.en")]
    translated = set(map(_letters, originals)) if language == "en" else set()
    pairs = zip(texts, intents, strict=True)
    return [pair for pair in pairs if counts[pair[1]] >= _FEWEST_QUERIES and _letters(pair[0]) not in translated]


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


def _assistant_requests(source: str) -> Pairs:
    pairs: list[tuple[str, str]] = []
    if source == "clinc":
        splits = json.loads(fetch("assistant_intents/clinc/data_full.json").read_bytes())
        pairs = splits["train"] + splits["val"] + splits["test"]
    else:
        for split in ("train", "valid", "test"):
            texts, intents = (_lines(f"assistant_intents/hwu64/{split}/{name}") for name in ("seq.in", "label"))
            pairs += zip(texts, intents, strict=True)
    labels = {name: label for label, names in _ASSISTANT_INTENTS.items() for name in names[source != "clinc"].split()}
    return [(text, labels[intent]) for text, intent in pairs if intent in labels]


def _arabic_reviews(subject: str) -> Pairs:
    names = {"1": "positive", "0": "mixed", "-1": "negative"}
    return [(text, names[polarity]) for text, polarity in _cells(f"arabic_reviews/{subject}.csv")]


def _financial_news(source: str) -> Pairs:
    if source == "tweets":
        names = {"0": "negative", "1": "positive", "2": "neutral"}
        return [(text, names[number]) for text, number in _cells("finance_sentiment/sent_valid.csv")]
    lines = _lines("finance_sentiment/Sentences_75Agree.txt", "latin-1")
    return [(text, label.strip()) for text, _, label in (line.rpartition("@") for line in lines)]


def _german_posts(name: str) -> Pairs:
    """The later set writes every handle as @USER, so both do."""
    if name.endswith(".csv"):
        return [(row[1], "offensive" if row[2] == "1" else "other") for row in _cells(f"germeval/{name}")]
    rows = (line.split("\t") for line in _lines(f"germeval/{name}"))
    return [
        (re.sub(r"@\w+", "@USER", text).replace("|LBR|", " "), "offensive" if label == "OFFENSE" else "other")
        for text, label, _ in rows
    ]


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
TURKISH = Domains(_commands, ("en",), ("tr",))
ASSISTANT = Domains(_assistant_requests, ("clinc",), ("hwu64",))
ARABIC = Domains(_arabic_reviews, ("RES2",), ("PROD",))
FINANCE = Domains(_financial_news, ("phrases",), ("tweets",))
GERMAN = Domains(
    _german_posts,
    ("germeval2018.training.txt", "germeval2018.test.txt"),
    ("GermEval21_TrainData.csv", "GermEval21_TestData.csv"),
)
