"""Scoring a model on a set of examples, and on their rewrites if they have any."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example, as_example, gold_of
from cadcon_plugin.data.prediction import Prediction, spans_to_json

Predict = Callable[[Sequence[Example]], list[Prediction]]

CHUNK = 512


class Scorable(Protocol):
    """What scoring needs of a model."""

    def eval(self) -> object: ...

    def predict(self, texts: Sequence[Example]) -> list[Prediction]: ...

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, Any]
    examples: Sequence[Example]
    predictions: list[Prediction]
    rewrite_predictions: list[Prediction]

    def records(self) -> Iterator[dict[str, Any]]:
        """A prediction for each original, with its gold answer and the predictions for its rewrites."""
        rewrites = iter(self.rewrite_predictions)
        for example, prediction in zip(self.examples, self.predictions, strict=True):
            labelled = gold_of(example, isinstance(prediction.guess, list))
            gold = labelled if example.spans is None else spans_to_json(example.text, example.spans)
            record = prediction.to_json() | {"gold": gold}
            if example.counterfactuals:
                record["counterfactuals"] = [
                    next(rewrites).to_json() | {"gold": rewrite.label} for rewrite in example.counterfactuals
                ]
            yield record


def predict_all(predict: Predict, texts: Sequence[Example], name: str) -> list[Prediction]:
    predictions: list[Prediction] = []
    with messages.progress(name, len(texts)) as bar:
        for start in range(0, len(texts), CHUNK):
            predictions += predict(texts[start : start + CHUNK])
            bar.update(len(predictions) - start)
    return predictions


def evaluate(
    model: Scorable, examples: Sequence[Example], name: str = "evaluating", predict: Predict | None = None
) -> Evaluation:
    """`predict` stands in for the model's own, so that processes can share the work."""
    pairs = [(index, as_example(each)) for index, example in enumerate(examples) for each in example.counterfactuals]
    rewrites = [rewrite for _, rewrite in pairs]
    texts = [*examples, *rewrites]
    model.eval()
    predictions = predict_all(predict or model.predict, texts, name)
    own, of_rewrites = predictions[: len(examples)], predictions[len(examples) :]
    metrics = model.score(examples, own)
    if rewrites:
        # By position, less the texts that were declined.
        right = {at: each.answer == texts[at].label for at, each in enumerate(predictions) if not each.declined}
        sides = [(index, len(examples) + number) for number, (index, _) in enumerate(pairs)]
        both_right = [right[one] and right[other] for one, other in sides if one in right and other in right]
        metrics |= {
            "counterfactual": model.score(rewrites, of_rewrites),
            "pair_accuracy": sum(both_right) / max(1, len(both_right)),
            "combined_accuracy": sum(right.values()) / max(1, len(right)),
        }
    return Evaluation(metrics, examples, own, of_rewrites)
