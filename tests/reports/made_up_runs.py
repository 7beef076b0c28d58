"""Run folders with chosen answers, scored by the product's own metrics, and with no model behind them."""

from pathlib import Path

from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.evaluate import evaluate
from cadcon_plugin.evaluation.metrics import classification_metrics
from cadcon_plugin.storage.files import write_json, write_json_lines


class Answers:
    """A model that is right where it is told to be."""

    def __init__(self, right, labels):
        self.right, self.labels = iter(right), labels

    def eval(self):
        pass

    def predict(self, texts):
        labels = [self.labels[self.labels.index(text.label) - (next(self.right) == "0")] for text in texts]
        return [
            Prediction(id=text.id, text=text.text, label=label, probabilities={label: 0.9})
            for text, label in zip(texts, labels, strict=True)
        ]

    def score(self, examples, predictions):
        return classification_metrics(examples, predictions, self.labels)


def write_run(folder, sets, seed=1, seen={}, text="text", labels=("bad", "good")):
    """`sets` has a 1 for each right answer: "1101", or "1101/0111" with the rewrites. `ood` sets are out of domain."""
    folder, scores = Path(folder), {}
    for name, answers in sets.items():
        examples = []
        for row in range(len(answers.split("/")[0])):
            label, other = (labels[(row + shift) % len(labels)] for shift in (0, 1))
            rewrite = Variant(f"{text} {row} flipped", label=other, role="negative", id=f"{row}/1")
            examples.append(Example(f"{text} {row}", id=str(row), label=label, variants=(rewrite,) * ("/" in answers)))
        evaluation = evaluate(Answers(answers.replace("/", ""), labels), examples)
        write_json_lines(folder / "predictions" / f"{name}.jsonl", evaluation.records())
        scores[name] = evaluation.metrics | {"seen_in_training": seen.get(name, 0)}
    kinds = {name: {"kind": "out_of_domain" if name.startswith("ood") else "in_domain"} for name in sets}
    write_json(folder / "config.json", {"seed": seed, "model": str(folder.parent), "test_sets": kinds})
    validation = {"accuracy": 0.5}
    metrics = {"best_epoch": 1, "train_seconds": 1, "validation_metric": "accuracy", "validation": validation}
    epochs = [{"epoch": 1, "step": 3, "validation": validation}]
    write_json(folder / "metrics.json", metrics | {"test": scores, "epochs": epochs})
    write_json_lines(folder / "log.jsonl", [{"step": step, "epoch": 1, "loss": 1 / step} for step in (1, 2, 3)])
    return folder


def write_method(name, *runs, **options):
    for seed, sets in enumerate(runs, 1):
        write_run(f"runs/{name}/seed-{seed}", sets, seed, **options)


def write_manifest(methods, seeds=(1,), folder="runs"):
    """`methods` gives the folders of each method's settings."""
    entries = [
        {"name": name, "chosen": None, "settings": [{"folder": each, "values": {"at": each}} for each in folders]}
        for name, folders in methods.items()
    ]
    manifest = {"format_version": 1, "seeds": list(seeds), "baseline": next(iter(methods)), "methods": entries}
    write_json(Path(folder, "sweep.json"), manifest)
