"""Other packages' classifiers. Each trains on examples, and returns a function from examples to labels."""

import math
from functools import cache, partial

import numpy as np
import torch

from benchmarks.harness import BACKBONES
from cadcon_plugin.hardware.devices import pick_precision

BACKBONE = BACKBONES["minilm"]
# The backbones of `harden`'s candidates.
E5, NLI = "intfloat/e5-small-v2", "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
BATCH_SIZE, MAX_LENGTH = 16, 256


def _texts(examples, backbone=BACKBONE):
    """None of them reads a pair as two texts."""
    prefix = "query: " * (backbone == E5)
    return [prefix + " [SEP] ".join(filter(None, (each.text, each.text_pair))) for each in examples]


def _labels(examples):
    return [each.label for each in examples]


def tf_idf(train, validation):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    models = [
        make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=strength, max_iter=1000)
        ).fit(_texts(train), _labels(train))
        for strength in (1, 10, 100)
    ]
    best = max(models, key=lambda model: model.score(_texts(validation), _labels(validation)))
    return lambda examples: best.predict(_texts(examples))


def distilled(folder):
    """model2vec's word vectors for the backbone, made once for all tasks."""
    from model2vec.distill import distill

    if not folder.exists():
        distill(BACKBONE, device="cpu").save_pretrained(folder)
    return folder


def model2vec(train, validation, seed, vectors):
    from model2vec.train import StaticModelForClassification

    torch.manual_seed(seed)
    model = StaticModelForClassification.from_pretrained(vectors)
    held_out = {"X_val": _texts(validation), "y_val": _labels(validation)}
    model.fit(_texts(train), _labels(train), **held_out, device="cpu", random_seed=seed)
    return lambda examples: model.predict(_texts(examples))


def _precision(backbone):
    """The backbones of `harden`'s candidates run in bf16 where it runs them so."""
    return torch.autocast("cpu", torch.bfloat16, backbone != BACKBONE and pick_precision("fastest", "cpu") == "bf16")


def setfit(train, seed, folder, texts, learning_rate, backbone=BACKBONE, max_length=MAX_LENGTH):
    """It reads so many `texts` in training. Its default, every pair of rows, would take hours."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(backbone, device="cpu")
    model.model_body.float().max_seq_length = max_length
    arguments = TrainingArguments(
        output_dir=str(folder),
        batch_size=BATCH_SIZE,
        max_steps=math.ceil(texts / (2 * BATCH_SIZE)),
        body_learning_rate=learning_rate,
        seed=seed,
        save_strategy="no",
        report_to="none",
        show_progress_bar=False,
    )
    model.model_body.forward = _precision(backbone)(model.model_body.forward)
    Trainer(model, arguments, Dataset.from_dict({"text": _texts(train, backbone), "label": _labels(train)})).train()
    return lambda examples: list(map(str, model.predict(_texts(examples, backbone))))


@cache
def _encoder(backbone, max_length):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(backbone, device="cpu").float()
    model.max_seq_length = max_length
    return model, {}


def _embed(examples, backbone, max_length):
    model, known = _encoder(backbone, max_length)
    texts = _texts(examples, backbone)
    new = [text for text in texts if text not in known]
    with _precision(backbone):
        vectors = model.encode(new, batch_size=BATCH_SIZE, normalize_embeddings=True)
    known.update(zip(new, vectors, strict=True))
    return np.array([known[text] for text in texts])


def frozen(train, validation, backbone, max_length=MAX_LENGTH, answers=(), answer_weight=1):
    """The mean of the last states under a logistic regression with balanced classes.

    Validation chooses C, and is then fitted on too.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score

    embed = partial(_embed, backbone=backbone, max_length=max_length)

    def fitted(rows, strength):
        model = LogisticRegression(C=strength, class_weight="balanced", max_iter=1000)
        weights = [1] * len(rows) + [answer_weight] * len(answers)
        return model.fit(embed([*rows, *answers]), _labels([*rows, *answers]), weights)

    def score(strength):
        return f1_score(_labels(validation), fitted(train, strength).predict(embed(validation)), average="macro")

    model = fitted([*train, *validation], max((1, 3, 10, 30, 100), key=score))
    return lambda examples: model.predict(embed(examples)).tolist()
