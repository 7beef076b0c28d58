"""The peers. Each gets the answers that `harden` gets, and returns a function from examples to labels."""

import math
from functools import cache, partial

import numpy as np

import cadcon_plugin
from benchmarks.seven_shifts.tasks import ANSWERS, EPOCHS, MAX_LENGTH, read

MINILM, E5 = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
LEARNING_RATE, BATCH_SIZE = 1e-4, 16
# An answer counts as this many training rows.
WEIGHT = 5


def _rows(examples):
    return [{"text": each.text, "label": each.label} for each in examples]


def _texts(examples):
    return [each.text for each in examples]


def plain(job):
    """The settings of `harden`'s baseline."""
    train, validation = job.split()
    config = {
        "seed": job.seed,
        "model": {"type": "classifier", "backbone": MINILM, "max_length": MAX_LENGTH},
        "trainer": {"epochs": EPOCHS, "batch_size": BATCH_SIZE, "learning_rate": LEARNING_RATE, "fit_head": True},
    }
    data = {"train_data": _rows(train + WEIGHT * job.answers()), "validation_data": _rows(validation)}
    run = cadcon_plugin.train(config, job.folder / "plain", recover=True, quiet=True, **data)
    return lambda examples: [each.label for each in run.predict(_texts(examples))]


def setfit(job):
    """It reads as many texts as the fine-tuning does. Its default, every pair of rows, would take hours."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    train = read(job.task, "train") + WEIGHT * job.answers()
    model = SetFitModel.from_pretrained(MINILM, device="cpu")
    model.model_body.max_seq_length = MAX_LENGTH
    arguments = TrainingArguments(
        output_dir=str(job.folder / "setfit"),
        batch_size=BATCH_SIZE,
        max_steps=math.ceil(EPOCHS * (len(job.split()[0]) + WEIGHT * len(job.answers())) / (2 * BATCH_SIZE)),
        body_learning_rate=LEARNING_RATE,
        seed=job.seed,
        save_strategy="no",
        report_to="none",
        show_progress_bar=False,
    )
    Trainer(model, arguments, Dataset.from_list(_rows(train))).train()
    return lambda examples: list(map(str, model.predict(_texts(examples))))


@cache
def _e5():
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(E5, device="cpu")
    model.max_seq_length = MAX_LENGTH
    return model, {}


def _embed(examples):
    model, known = _e5()
    new = [text for text in _texts(examples) if text not in known]
    known.update(zip(new, model.encode([f"query: {text}" for text in new], batch_size=16), strict=True))
    return np.array([known[text] for text in _texts(examples)])


def frozen(job, count=ANSWERS):
    """e5-small under a logistic regression with balanced classes. Validation chooses C, and is then fitted on too."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score

    (train, validation), answers = job.split(), job.answers(count)

    def fitted(rows, strength):
        model = LogisticRegression(C=strength, class_weight="balanced", max_iter=1000)
        weights = [1] * len(rows) + [WEIGHT] * len(answers)
        return model.fit(_embed(rows + answers), [each.label for each in rows + answers], weights)

    def score(strength):
        guessed = fitted(train, strength).predict(_embed(validation))
        return f1_score([each.label for each in validation], guessed, average="macro")

    model = fitted(train + validation, max((1, 3, 10, 30, 100), key=score))
    return lambda examples: model.predict(_embed(examples)).tolist()


PEERS = {"plain": plain, "SetFit": setfit, "frozen": frozen, "frozen, no answers": partial(frozen, count=0)}
