"""The data, and the methods. Each gives, by name, the tags of each test text as a 0/1 matrix."""

import math

import numpy as np

import cadcon_plugin
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.splits import fixed_sample, split_by_group
from cadcon_plugin.evaluation.tags import tag_thresholds
from cadcon_plugin.readers.sources import read_source
from cadcon_plugin.workflows.planning.budget import validation_fraction
from cadcon_plugin.workflows.planning.data import rows

BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
EPOCHS, BATCH_SIZE, LEARNING_RATE = 2, 16, 1e-4
MOST_STEPS = 100


def sample(split, size):
    return fixed_sample(read_source(f"catalogue:goemotions/{split}", {}).examples, size)


def gold(examples, tags):
    return Labels.of(tags).marks(each.target for each in examples)


def _texts(examples):
    return [each.text for each in examples]


def harden(given, test, seed, folder):
    """The baseline is plain fine-tuning, so it is scored with its tuned thresholds and at 0.5."""
    tags = labels_of(given)
    run = cadcon_plugin.harden(rows(given, as_tags=True), folder, epochs=EPOCHS, seed=seed, force=True)
    members = (cadcon_plugin.load(folder / name) for name in ("baseline", "candidates/probe"))
    chosen, plain, probe = (each.predict(_texts(test)) for each in (run, *members))
    return {
        "plain at 0.5": Labels.of(tags).chances(plain) >= 0.5,
        "plain, tuned thresholds": Labels.of(tags).marks(each.labels for each in plain),
        "probe": Labels.of(tags).marks(each.labels for each in probe),
        "harden": Labels.of(tags).marks(each.labels for each in chosen),
    }


def setfit(given, test, seed, folder):
    """It reads as many texts as the epochs of fine-tuning do, in up to `MOST_STEPS`. Its default would take hours."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    tags, (train, validation) = labels_of(given), split_by_group(given, validation_fraction(len(given)), seed)
    model = SetFitModel.from_pretrained(BACKBONE, device="cpu", multi_target_strategy="one-vs-rest")
    arguments = TrainingArguments(
        output_dir=str(folder),
        batch_size=BATCH_SIZE,
        max_steps=min(MOST_STEPS, math.ceil(EPOCHS * len(train) / (2 * BATCH_SIZE))),
        body_learning_rate=LEARNING_RATE,
        seed=seed,
        save_strategy="no",
        report_to="none",
        show_progress_bar=False,
    )
    table = Dataset.from_dict({"text": _texts(train), "label": gold(train, tags).astype(int).tolist()})
    Trainer(model, arguments, table).train()
    held_out, chances = (np.asarray(model.predict_proba(_texts(each), as_numpy=True)) for each in (validation, test))
    return {
        "SetFit": chances > 0.5,
        "SetFit, tuned thresholds": chances >= tag_thresholds(gold(validation, tags), held_out),
    }


METHODS = {"setfit": setfit, "harden": harden}
