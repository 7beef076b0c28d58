"""Small span and detection data that a tiny model can learn."""

import json
from itertools import product

from tests.support import write_csv

THINGS = ["film", "story", "cast", "score", "script", "ending"]
TRAINER = {"epochs": 8, "batch_size": 8, "learning_rate": 5e-3, "device": "cpu", "checkpoint_epochs": 100}


def marked(text, **parts):
    spans = {
        name: part and {"start": text.index(part), "end": text.index(part) + len(part)} for name, part in parts.items()
    }
    return {"text": text, "spans": spans}


def span_rows():
    rows = []
    for thing, word in product(THINGS, ["good", "great", "bad"]):
        condition, result, wish = (
            f"If the {thing} had been {word}",
            "we would have left",
            f"wish the {thing} was {word}",
        )
        rows += [
            marked(f"{condition}, {result}.", antecedent=condition, consequent=result),
            marked(f"Well, {result} {condition.lower()}.", antecedent=condition.lower(), consequent=result),
            marked(f"I {wish}, she said.", antecedent=wish, consequent=None),
        ]
    return rows


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return str(path)


def span_config(folder, backbone, kind="span_pointer", **settings):
    return {
        "dataset_reader": {"type": "spans"},
        "train_data_path": write_lines(folder / "spans.jsonl", span_rows()),
        "model": {"type": kind, "backbone": backbone, "dropout": 0, **settings},
        "trainer": TRAINER,
    }


def detection_config(folder, backbone, **settings):
    plain = [f"{start} {thing} is {word}." for start in ("The", "Our") for thing in THINGS for word in ("good", "bad")]
    rows = [["text", "label"], *([row["text"], "counterfactual"] for row in span_rows())]
    rows += [[text, "other"] for text in plain]
    model = {"type": "classifier", "backbone": backbone, "max_length": 32, "positive_label": "counterfactual"}
    return {
        "train_data_path": write_csv(folder / "detect.csv", rows),
        "validation_fraction": 0.2,
        "model": model | settings,
        "trainer": TRAINER | {"epochs": 3},
    }
