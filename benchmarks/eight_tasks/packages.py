"""Other packages' classifiers. Each trains on examples, and returns a function from examples to labels."""

import math

from benchmarks.harness import BACKBONES

BACKBONE = BACKBONES["minilm"]
BATCH_SIZE = 16


def _texts(examples):
    """None of them reads a pair as two texts."""
    return [f"{each.text} [SEP] {each.text_pair}" if each.text_pair else each.text for each in examples]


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
    import torch
    from model2vec.train import StaticModelForClassification

    torch.manual_seed(seed)
    model = StaticModelForClassification.from_pretrained(vectors)
    held_out = {"X_val": _texts(validation), "y_val": _labels(validation)}
    model.fit(_texts(train), _labels(train), **held_out, device="cpu", random_seed=seed)
    return lambda examples: model.predict(_texts(examples))


def setfit(train, seed, folder, epochs, learning_rate):
    """It reads as many texts as `epochs` of fine-tuning do. Its default, every pair of rows, would take hours."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(BACKBONE, device="cpu")
    arguments = TrainingArguments(
        output_dir=str(folder),
        batch_size=BATCH_SIZE,
        max_steps=math.ceil(epochs * len(train) / (2 * BATCH_SIZE)),
        body_learning_rate=learning_rate,
        seed=seed,
        save_strategy="no",
        report_to="none",
        show_progress_bar=False,
    )
    Trainer(model, arguments, Dataset.from_dict({"text": _texts(train), "label": _labels(train)})).train()
    return lambda examples: model.predict(_texts(examples))
