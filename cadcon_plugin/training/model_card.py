"""The README.md of a saved model, in the form that the Hugging Face Hub shows."""

import json
from typing import Any

import cadcon_plugin
from cadcon_plugin.evaluation.summary import score_rows
from cadcon_plugin.training.experiment import Experiment


def model_card(experiment: Experiment, metrics: dict[str, Any]) -> str:
    config = experiment.to_config()
    model = experiment.model.unwrapped()
    rows = [[_escape(cell) for cell in row] for row in score_rows(metrics)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])
    counts = metrics["trained_on"]
    recipe = {key: config[key] for key in ("seed", "train_data_path", "augmenters", "model", "trainer")}
    indented = "\n".join(f"    {line}" for line in json.dumps(recipe, indent=2, ensure_ascii=False).splitlines())
    labels = f"Labels: {', '.join(map(_escape, model.labels))}.\n" if model.labels else ""
    return f"""---
tags:
- cadcon
---

# A `{model.registered_name()}` model trained with cadcon {cadcon_plugin.__version__}

{labels}Trained on {counts["originals"]:,} originals, {counts["counterfactuals"]:,} counterfactuals and \
{counts["other_variants"]:,} other variants. Epoch {metrics["best_epoch"]} was chosen by \
`{metrics["validation_metric"]}` on validation data.

## Use

    import cadcon_plugin
    cadcon_plugin.load("path/to/the/run").predict(["A text."])

## Scores, in %

{table}

These come from one seed, and say nothing of text unlike the sets above. The terms of the training data and of the
backbone apply to this model.

## Recipe

{indented}
"""


def _escape(text: str) -> str:
    return "".join(f"\\{character}" if character in "\\`*[]<>|&" else character for character in text)
