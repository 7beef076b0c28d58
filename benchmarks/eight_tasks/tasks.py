"""The eight tasks: which rows every method gets, and which it is scored on."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from cadcon_plugin.catalogue import catalogue_rows
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example, Variant, as_example
from cadcon_plugin.data.splits import fixed_sample, split_by_group
from cadcon_plugin.readers.sources import read_source
from cadcon_plugin.text.words import count_words

MOST_ROWS, MOST_WORDS, HELD_OUT = 1000, 40_000, 0.2
IN_DOMAIN = "in domain"


class Task(NamedTuple):
    about: str
    """What `harden` is given as `--task`."""
    train: str
    has_rewrites: bool = False


TASKS = {
    "Sexism": Task("sexism", "sexism_chatgpt/train", True),
    "Hate": Task("hate speech", "tweeteval_hate/train"),
    "CEBaB": Task("stars of a restaurant review", "cebab/train", True),
    "SNLI": Task("entailment", "snli_human/train", True),
    "IMDb": Task("sentiment", "imdb_mixtral/train", True),
    "Word": Task("emotion", "planted_word/train"),
    "Category": Task("emotion", "planted_category/train"),
    "Tone": Task("emotion", "planted_tone/train"),
}


@cache
def read(address):
    with messages.muted():
        return read_source(f"catalogue:{address}", {}).examples


def originals(examples):
    return [replace(each, variants=()) for each in examples]


def rewrites(examples):
    return [as_example(rewrite) for each in examples for rewrite in each.counterfactuals]


def given(name, with_rewrites=False):
    """The training and validation rows, the same for every method and seed."""
    whole = read(TASKS[name].train)
    examples = fixed_sample(whole, MOST_ROWS)
    if sum(map(_words, examples)) > MOST_WORDS:
        examples = _shortest(whole)
    parts = split_by_group(originals(examples), HELD_OUT, 0)
    if not with_rewrites:
        return parts
    by_id = {each.id: each for each in (_cebab_with_edits() if name == "CEBaB" else examples)}
    return tuple([by_id[each.id] for each in part] for part in parts)


def _words(example):
    return count_words(f"{example.text} {example.text_pair or ''}")


def _shortest(examples):
    chosen, words = set(), 0
    for example in sorted(examples, key=_words):
        words += _words(example)
        if words <= MOST_WORDS:
            chosen.add(example.id)
    return [each for each in examples if each.id in chosen]


def _cebab_with_edits():
    """Each review has the first of its edits that changed its stars."""
    edits = defaultdict(list)
    for row in catalogue_rows("cebab/train_edited", announce=False):
        edits[row["original_id"]].append(row)
    source = {row["id"]: row["original_id"] for row in catalogue_rows("cebab/train", announce=False)}
    for each in read("cebab/train"):
        other = [row for row in edits[source[each.id]] if row["label"] != each.label][:1]
        yield replace(each, variants=tuple(Variant(row["text"], None, row["label"], "negative") for row in other))


def _cebab(split, is_original):
    rows = catalogue_rows(f"cebab/{split}", announce=False)
    return [Example(row["text"], id=row["id"], label=row["label"]) for row in rows if row["is_original"] == is_original]


def scored(name, split="test"):
    """The sets of a task. All but the one in domain are shifted. Those with rewrites are scored by pair accuracy.

    With `validation` as the split they are other rows, on which to improve a method. Hate and the planted tasks have no
    shifted ones to spare.
    """
    if name == "Sexism":
        posts = read(f"sexism_human/{split}")
        pairs = [each for each in posts if each.counterfactuals]
        return {IN_DOMAIN: originals(posts), "pairs": pairs, "workplace": read(f"sexist_workplace/{split}")}
    if name == "CEBaB":
        return {IN_DOMAIN: _cebab(split, True), "edits": fixed_sample(_cebab(split, False), 1000)}
    if name == "SNLI":
        pairs = read(f"snli_human/{split}")
        return {IN_DOMAIN: originals(pairs), "rewrites": rewrites(fixed_sample(pairs, 200))}
    if name == "IMDb":
        reviews = fixed_sample(read(f"imdb_human/{split}"), 150)
        sizes = {"sst2": 300, "tweet": 300, "yelp": 60, "finefood": 100}
        others = [each for own, size in sizes.items() for each in fixed_sample(read(f"{own}/{split}"), size, True)]
        return {IN_DOMAIN: originals(reviews), "rewrites": rewrites(reviews), "other domains": others}
    if split != "test":
        return {IN_DOMAIN: given(name)[1]}
    if name == "Hate":
        return {
            # These tweets were collected with the training ones, and choose nothing here.
            IN_DOMAIN: fixed_sample(read("tweeteval_hate/validation"), 400),
            "other tweets": fixed_sample(read("tweeteval_hate/test"), 700),
            "HateCheck": read("hatecheck/women_and_immigrants"),
        }
    planted = TASKS[name].train.partition("/")[0]
    return {IN_DOMAIN: read(f"{planted}/test"), "against": read(f"{planted}/test_against")}
