"""The peers. Each gets the answers that `harden` gets, and returns a function from examples to labels."""

from functools import partial

from benchmarks.seven_shifts.tasks import ANSWERS, EPOCHS, MAX_LENGTH, read

import cadcon_plugin
from benchmarks import packages

LEARNING_RATE, BATCH_SIZE = 1e-4, 16
# An answer counts as this many training rows.
WEIGHT = 5


def _rows(examples):
    return [{"text": each.text, "label": each.label} for each in examples]


def plain(job):
    """The settings of `harden`'s baseline."""
    train, validation = job.split()
    config = {
        "seed": job.seed,
        "model": {"type": "classifier", "backbone": packages.BACKBONE, "max_length": MAX_LENGTH},
        "trainer": {"epochs": EPOCHS, "batch_size": BATCH_SIZE, "learning_rate": LEARNING_RATE, "fit_head": True},
    }
    data = {"train_data": _rows(train + WEIGHT * job.answers()), "validation_data": _rows(validation)}
    run = cadcon_plugin.train(config, job.folder / "plain", recover=True, quiet=True, **data)
    return lambda examples: [each.label for each in run.predict([example.text for example in examples])]


def setfit(job, count=ANSWERS, backbone=packages.BACKBONE):
    """It reads as many texts as the fine-tuning does."""
    answers = WEIGHT * job.answers(count)
    train, texts = read(job.task, "train") + answers, EPOCHS * (len(job.split()[0]) + len(answers))
    return packages.setfit(train, job.seed, job.folder / "setfit", texts, LEARNING_RATE, backbone, MAX_LENGTH)


def frozen(job, count=ANSWERS, backbone=packages.E5):
    return packages.frozen(*job.split(), backbone, MAX_LENGTH, job.answers(count), WEIGHT)


WITH_ANSWERS = {"plain": plain, "SetFit": setfit, "frozen": frozen}
WITHOUT_ANSWERS = {
    "SetFit, no answers": partial(setfit, count=0),
    "SetFit e5, no answers": partial(setfit, count=0, backbone=packages.E5),
    "frozen, no answers": partial(frozen, count=0),
    "frozen NLI, no answers": partial(frozen, count=0, backbone=packages.NLI),
}
PEERS = WITH_ANSWERS | WITHOUT_ANSWERS
