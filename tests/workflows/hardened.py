import csv
import json
from pathlib import Path

from tests.support import write_csv


def table(path, examples, header=("text", "label")):
    return write_csv(path, [header, *((each.text, each.label)[: len(header)] for each in examples)])


def summary(folder="out"):
    return json.loads(Path(folder, "harden.json").read_text())


def weights(folder):
    return [path.read_bytes() for path in sorted(Path(folder, "model").rglob("*.safetensors"))]


def sheet(path="out/to_label.csv"):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
