"""Spoil the tags of one row in ten, and see how well `audit --label-errors` and cleanlab rank those rows.

python -m benchmarks.label_errors.tags
"""

from dataclasses import replace
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

from benchmarks.label_errors.__main__ import SEEDS, ours
from benchmarks.tables import markdown_table, spread
from cadcon_plugin import Example
from cadcon_plugin.audit.label_errors import sentence_vectors
from cadcon_plugin.audit.meaning import ENGLISH, Embed
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.readers.sources import read_source


def goemotions():
    return fixed_sample(read_source("catalogue:goemotions/test", {}).examples, 1000)


def joined_intents():
    """Every other text is two of Banking77's queries, and has both their intents."""
    examples = read_source("catalogue:banking77/train", {}).examples
    intents = labels_of(examples)[3::6]
    queries = iter(Random(0).sample([each for each in examples if each.label in intents], 1050))
    parts = [[next(queries) for _ in range(1 + row % 2)] for row in range(700)]
    return [
        Example(" ".join(each.text for each in own), id=str(row), target={each.label for each in own})
        for row, own in enumerate(parts)
    ]


def spoilt(examples, seed):
    """In turn, a row loses a tag, gains one, or both. A tag is gained as often as it occurs."""
    rng, noisy = Random(seed), list(examples)
    every = [tag for each in examples for tag in sorted(each.target)]
    for turn, row in enumerate(rng.sample(range(len(examples)), len(examples) // 10)):
        own = examples[row].target
        lost = {rng.choice(sorted(own))} if turn % 3 != 1 else set()
        gained = {rng.choice([tag for tag in every if tag not in own])} if turn % 3 != 0 else set()
        noisy[row] = replace(examples[row], target=own - lost | gained)
    return noisy


def cleanlab(examples, vectors, inverse_penalty):
    from cleanlab.multilabel_classification import get_label_quality_scores

    marks = labels_of(examples).marks(each.target for each in examples)
    regression = OneVsRestClassifier(LogisticRegression(C=inverse_penalty, max_iter=400))
    probabilities = cross_val_predict(regression, vectors, marks, cv=KFold(5), method="predict_proba")
    return -get_label_quality_scores([np.flatnonzero(row).tolist() for row in marks], probabilities)


METHODS = {
    "cadcon": ours,
    "cleanlab": lambda *data: cleanlab(*data, 1),
    "cleanlab, C of 10": lambda *data: cleanlab(*data, 10),
}

if __name__ == "__main__":
    rows = []
    for read in (goemotions, joined_intents):
        clean = read()
        vectors = sentence_vectors(clean, Embed(ENGLISH, "cpu", store=True))
        scores = {method: [] for method in METHODS}
        for seed in SEEDS:
            noisy = spoilt(clean, seed)
            wrong = [old.target != new.target for old, new in zip(clean, noisy, strict=True)]
            for method, rank in METHODS.items():
                scores[method].append(100 * average_precision_score(wrong, rank(noisy, vectors)))
        rows.append([read.__name__, *map(spread, scores.values())])
    print(markdown_table(["Set", *METHODS], rows, right=list(METHODS)))
