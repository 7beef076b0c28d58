"""How often `cadcon drift` raises an alarm on twelve natural shifts, beside a classifier two-sample test.

python -m benchmarks.drift [--keep]
"""

import argparse
import json
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from benchmarks.commit import current_commit
from benchmarks.tables import markdown_table
from cadcon_plugin.console import messages
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.evaluation.reference import Reference
from cadcon_plugin.readers.sources import read_source
from cadcon_plugin.workflows.drift import compare

RESULTS = Path(__file__).with_name("results.jsonl")
TASKS = (
    *("disasters", "shop_intents", "software_sentiment", "youtube_spam", "stance", "politeness", "amazon_reviews"),
    *("turkish_intents", "assistant_intents", "arabic_reviews", "finance_sentiment", "german_offence"),
)
DRAWS, TEXTS = 10, 300
TRAFFIC = {"same": 0.0, "half shifted": 0.5, "shifted": 1.0}
METHODS = ("cadcon", "classifier")


def fitted(train):
    """The labels and the `predict` of a logistic regression on TF-IDF, which stands in for the user's model."""
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10, max_iter=300))
    model.fit([each.text for each in train], [each.label for each in train])
    labels = Labels(model.classes_.tolist())
    return labels, lambda texts: labels.predictions(texts, model.predict_proba([each.text for each in texts]))


def accuracy(predict, examples):
    return fmean(given.answer == each.label for given, each in zip(predict(examples), examples, strict=True))


def classifier_alarm(old, new, seed):
    """Whether a classifier tells held-out texts of the two samples apart better than chance, at the 5% level."""
    texts = [each.text for each in (*old, *new)]
    is_new = np.arange(len(texts)) >= len(old)
    fit_on, held_out, fit_marks, marks = train_test_split(texts, is_new, test_size=0.5, random_state=seed)
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), SGDClassifier(loss="modified_huber", random_state=seed))
    scores = model.fit(fit_on, fit_marks).decision_function(held_out)
    return bool(stats.mannwhitneyu(scores[marks], scores[~marks], alternative="greater").pvalue < 0.05)


def measure(task, draw, source, target):
    """Half of the source's rows train, a fifth are the validation texts, and the rest are fresh traffic."""
    random = Random(draw)
    source = random.sample(source, len(source))
    train = source[: len(source) // 2]
    validation = source[len(train) : len(source) * 7 // 10]
    fresh = source[len(train) + len(validation) :]
    labels, predict = fitted(train)
    reference = Reference.measure(predict, labels, validation, "validation", alike=train)
    cost = accuracy(predict, validation + fresh) - accuracy(predict, target)
    for traffic, share in TRAFFIC.items():
        size = min(TEXTS, len(target) if share == 1 else len(fresh))
        texts = random.sample(target, round(share * size)) + fresh[: size - round(share * size)]
        yield {"task": task, "draw": draw, "traffic": traffic, "n": size, "cost": round(share * cost, 4)} | {
            "cadcon": compare(reference, texts, predict(texts)).changed,
            "classifier": classifier_alarm(train + validation, texts, draw),
        }


def table(records):
    costly = [each for each in records if each["cost"] >= 0.05]
    groups = {
        "The same traffic": [each for each in records if each["traffic"] == "same"],
        "Shifted, at a cost of 5 points or more": [each for each in costly if each["traffic"] == "shifted"],
        "Half shifted, at such a cost": [each for each in costly if each["traffic"] == "half shifted"],
        "Either, at a lower cost": [each for each in records if each["traffic"] != "same" and each["cost"] < 0.05],
    }
    rows = [
        [name, len(own), *(f"{fmean(each[method] for each in own):.0%}" for method in METHODS)]
        for name, own in groups.items()
    ]
    header = ["New texts", "Samples", "`cadcon drift`", "Classifier test"]
    return markdown_table(header, rows, right=header[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", action="store_true", help=f"Write the results to {RESULTS.name}.")
    arguments = parser.parse_args()
    commit = current_commit()
    records = []
    for task in TASKS:
        with messages.muted():
            parts = [read_source(f"catalogue:{task}/{split}", {}).examples for split in ("train", "target_labelled")]
        records += [{"commit": commit} | each for draw in range(DRAWS) for each in measure(task, draw, *parts)]
    if arguments.keep:
        RESULTS.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    print(table(records))


if __name__ == "__main__":
    main()
