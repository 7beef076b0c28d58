"""The public sets whose test files part a shortcut from the label."""

import csv
import json
import zipfile

from cadcon_plugin.catalogue.files import Record, fetch, records

_TWEETEVAL_FILES = {"train": "train", "validation": "val", "test": "test"}
_PLANTED_FILES = {"train": "train", "validation": "dev", "test": "test", "test_against": "test_anti-shortcut"}
_CEBAB_FILES = {"train": "train_observational", "train_edited": "train_inclusive", "validation": "dev", "test": "test"}
_EMOTIONS = {"0": "neutral", "1": "amusement", "2": "joy", "3": "excitement"}
_COVERED_BY_TWEETEVAL = ("women", "immigrants")


def tweeteval(task: str, split: str) -> list[Record]:
    def lines(name: str) -> list[str]:
        return fetch(f"tweeteval/{name}.txt").read_bytes().decode().removesuffix("\n").split("\n")

    names = dict(line.split("\t") for line in lines(f"{task.partition('/')[0]}/mapping"))
    texts, labels = (lines(f"{task}/{_TWEETEVAL_FILES[split]}_{part}") for part in ("text", "labels"))
    return [
        {"id": number, "text": text.strip(), "label": names[label]}
        for number, (text, label) in enumerate(zip(texts, labels, strict=True), 1)
        if text.strip()
    ]


def hatecheck(split: str) -> list[Record]:
    """With TweetEval's labels, so that a model trained there can be scored."""
    return [
        {
            "id": row["case_id"],
            "text": row["test_case"].strip(),
            "label": "hate" if row["label_gold"] == "hateful" else "not-hate",
            "functionality": row["functionality"],
            "target_ident": row["target_ident"],
        }
        for row in records("hatecheck/test_suite_cases.csv", named=("test_case", "label_gold"))
        if split == "test" or row["target_ident"] in _COVERED_BY_TWEETEVAL
    ]


def cebab(split: str) -> list[Record]:
    with zipfile.ZipFile(fetch("cebab/CEBaB-v1.1.zip")) as archive:
        rows = json.loads(archive.read(f"CEBaB-v1.1/{_CEBAB_FILES[split]}.json"))
    return [
        {"id": row["id"], "text": row["description"], "label": row["review_majority"]}
        | {key: row[key] for key in ("original_id", "is_original", "edit_type")}
        for row in rows
        if row["review_majority"] != "no majority"
    ]


def planted_emotions(shortcut: str, split: str) -> list[Record]:
    """One published file has broken bytes, which become U+FFFD, and two of its texts spill into further cells."""
    path = fetch(f"planted_emotions/{shortcut}/{_PLANTED_FILES[split]}.csv")
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = list(csv.DictReader(file))
    return [{"text": row["text"], "label": _EMOTIONS[row["label"]]} for row in rows]
