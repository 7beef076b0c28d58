"""Zero-shot answers from any model of entailment (Yin et al. 2019). Importing this loads no torch."""

from collections.abc import Mapping, Sequence

import numpy as np

from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.models.answers import Answering


def entailment_column(labels: Sequence[str], name: str) -> int:
    for column, label in enumerate(labels):
        if label_key(label).startswith("entail"):
            return column
    raise CadconError(f'"{name}" has the labels {listing(labels)}, and none is entailment. Use an NLI model.')


def beside_hypotheses(texts: Sequence[Text], hypotheses: Mapping[str, str]) -> list[Example]:
    wholes = (" ".join(filter(None, [each.text, each.text_pair])) for each in texts)
    return [Example(whole, text_pair=hypothesis) for whole in wholes for hypothesis in hypotheses.values()]


def zero_shot_predictions(
    reader: Answering, name: str, hypotheses: Mapping[str, str], texts: Sequence[Text]
) -> list[Prediction]:
    """`reader` is the model of entailment called `name`, and `hypotheses` has a sentence for each label."""
    labels = Labels(hypotheses)
    pairs = beside_hypotheses(texts, hypotheses)
    chances = np.asarray(reader.read(reader.encode(pairs))[0])
    entailed = chances[:, entailment_column(reader.labels, name)].reshape(len(texts), len(labels))
    log_odds = Labels(labels, multi_label=True).logits(entailed)
    return labels.predictions(texts, labels.probabilities(log_odds))
