"""Swap some labels, and see how well `audit --label-errors` and cleanlab rank those rows, from the same vectors.

python -m benchmarks.label_errors [--side develop] [--keep]
"""

import argparse
import json
from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

from benchmarks.commit import current_commit
from benchmarks.tables import markdown_table, spread
from benchmarks.verdicts.cases import base_set
from cadcon_plugin.audit.label_errors import rank_label_errors, sentence_vectors
from cadcon_plugin.audit.meaning import ENGLISH, Embed

SETS = {
    "develop": ("banking77:0", "sst2", "goemotions:0", "software_sentiment"),
    "report": ("shop_intents", "disasters", "tweeteval_emotion"),
}
SHARES, SEEDS = (0.05, 0.15), (1, 2, 3)
RESULTS = Path(__file__).with_name("results.jsonl")


def swapped(examples, share, seed):
    """Each chosen row gets any other label with the same chance."""
    rng, labels = Random(seed), sorted({each.label for each in examples})
    rows = set(rng.sample(range(len(examples)), round(share * len(examples))))
    return [
        replace(each, label=rng.choice([label for label in labels if label != each.label])) if row in rows else each
        for row, each in enumerate(examples)
    ]


def ours(examples, vectors):
    scores = {error.example.id: error.score for error in rank_label_errors(examples, vectors)}
    return [scores[each.id] for each in examples]


def cleanlab(examples, vectors, regression):
    from cleanlab.rank import get_label_quality_scores

    targets = np.unique([each.label for each in examples], return_inverse=True)[1]
    probabilities = cross_val_predict(regression, vectors, targets, cv=5, method="predict_proba")
    return -get_label_quality_scores(targets, probabilities)


METHODS = {
    "cadcon": ours,
    "cleanlab": lambda *data: cleanlab(*data, LogisticRegression(max_iter=400)),
    "cleanlab, C tuned": lambda *data: cleanlab(
        *data, LogisticRegressionCV(Cs=[1, 3, 10, 30], cv=3, scoring="neg_log_loss", max_iter=400)
    ),
}


def table(records):
    rows = []
    for name, share in dict.fromkeys((each["set"], each["share"]) for each in records):
        own = [each for each in records if (each["set"], each["share"]) == (name, share)]
        rows.append([name, f"{share:.0%}", *(spread([100 * each[method] for each in own]) for method in METHODS)])
    return markdown_table(["Set", "Swapped", *METHODS], rows, right=["Swapped", *METHODS])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--side", choices=list(SETS), default="report", help="Change the ranking by `develop` alone.")
    parser.add_argument("--keep", action="store_true", help=f"Write the results to {RESULTS.name}.")
    arguments = parser.parse_args()
    commit, embed, records = current_commit(), Embed(ENGLISH, "cpu", store=True), []
    for name, share, seed in product(SETS[arguments.side], SHARES, SEEDS):
        clean = base_set(name)
        noisy, vectors = swapped(clean, share, seed), sentence_vectors(clean, embed)
        wrong = [old.label != new.label for old, new in zip(clean, noisy, strict=True)]
        scores = {method: average_precision_score(wrong, rank(noisy, vectors)) for method, rank in METHODS.items()}
        records.append({"commit": commit, "set": name, "share": share, "seed": seed} | scores)
    if arguments.keep:
        RESULTS.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    print(table(records))


if __name__ == "__main__":
    main()
