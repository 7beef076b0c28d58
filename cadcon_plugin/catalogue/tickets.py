"""The public sets with many labels: intents, queries that fit none, and comments with several emotions."""

from cadcon_plugin.catalogue.files import Record, fetch, records
from cadcon_plugin.tables.reading import Layout

_GOEMOTIONS_FILES = {"train": "train", "validation": "dev", "test": "test"}


def banking77(split: str) -> list[Record]:
    return [{"text": row["text"].strip(), "label": row["category"]} for row in records(f"banking77/{split}.csv")]


def hint3(split: str) -> list[Record]:
    """`out_of_scope` has the real queries that fit no intent, with no label."""
    rows = records(f"hint3/curekart_{'train' if split == 'train' else 'test'}.csv")
    if split == "out_of_scope":
        return [{"text": row["sentence"]} for row in rows if row["label"] == "NO_NODES_DETECTED"]
    return [{"text": row["sentence"], "label": row["label"]} for row in rows if row["label"] != "NO_NODES_DETECTED"]


def goemotions(split: str) -> list[Record]:
    names = fetch("goemotions/labels.txt").read_text(encoding="utf-8").split()
    layout = Layout(("text", "numbers", "id"), "\t", quoting=False)
    return [
        {"id": row["id"], "text": row["text"], "label": [names[int(each)] for each in row["numbers"].split(",")]}
        for row in records(f"goemotions/{_GOEMOTIONS_FILES[split]}.tsv", layout)
    ]
