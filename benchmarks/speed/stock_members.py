"""A blend's members one after another in stock transformers, on batches sorted by length. It imports no cadcon.

python benchmarks/speed/stock_members.py RUN FILE.csv
"""

import csv
import sys
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

BATCH_SIZE = 16


@torch.inference_mode()
def logits(folder, texts):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    lengths = list(map(len, tokenizer(texts, truncation=True)["input_ids"]))
    order = torch.tensor(lengths).argsort()
    parts = []
    for rows in order.split(BATCH_SIZE):
        batch = tokenizer([texts[row] for row in rows], padding=True, truncation=True, return_tensors="pt")
        parts.append(network(**batch).logits)
    return torch.cat(parts)[order.argsort()]


def main():
    run, file = map(Path, sys.argv[1:])
    with file.open(encoding="utf-8", newline="") as rows:
        texts = [row["text"] for row in csv.DictReader(rows)]
    print(sum(logits(folder, texts) for folder in run.glob("model/member-*")).argmax(1).tolist())


if __name__ == "__main__":
    main()
