"""The README.md of a saved model, in the form that the Hugging Face Hub shows. It holds no path of this machine."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import cadcon_plugin
from cadcon_plugin.encoder.hub_files import model_file, pinned_revisions
from cadcon_plugin.evaluation.summary import score_rows
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.base import Model
from cadcon_plugin.storage.run_files import read_record
from cadcon_plugin.training.experiment import Experiment

_LICENCE_KEYS = ("license", "license_name", "license_link")
_ONNX_USE = """
Or, with no cadcon:

    tokenizer = transformers.AutoTokenizer.from_pretrained("path/to/the/run/model")
    session = onnxruntime.InferenceSession("path/to/the/run/model/model.onnx")
    [logits] = session.run(["logits"], dict(tokenizer(texts, padding=True, truncation=True, return_tensors="np")))
"""
_LATER_CHOICES = """
cadcon also applies what `cadcon threshold` and `cadcon calibrate` chose, from `decision.json`. A plain
`transformers.pipeline` does not, and never declines to answer.
"""


def model_card(experiment: Experiment, metrics: dict[str, Any]) -> str:
    config, model = experiment.to_config(), experiment.model.unwrapped()
    recipe = without_paths({key: config[key] for key in ("seed", "augmenters", "model", "trainer")})
    indented = "\n".join(f"    {line}" for line in json.dumps(recipe, indent=2, ensure_ascii=False).splitlines())
    use = _LATER_CHOICES * bool(model.labels) + _tag_use(getattr(model, "tag_thresholds", None))
    return f"{_card(model, _origin(getattr(model, 'backbone', '')), metrics, use)}\n## Recipe\n\n{indented}\n"


def export_card(run: Path, model: Model, metrics: dict[str, Any], adjustment: Adjustment, precision: str) -> str:
    use = f"{_ONNX_USE}\nThe graph is in {precision}, and the scores below are of the model before its export.\n"
    if adjustment.threshold is not None:
        use += (
            f'Answer "{_escape(adjustment.label or "")}" when its share of the softmax is at least '
            f"{adjustment.threshold!r}, and otherwise the likeliest other label.\n"
        )
    if adjustment.declining is not None:
        use += (
            f"cadcon declines some texts, for an accuracy of {100 * adjustment.declining.accuracy:g}% on the rest. "
            "Other runtimes, and a plain `pipeline`, answer every text, and that accuracy does not hold in them.\n"
        )
    use += _tag_use(adjustment.tag_thresholds)
    with pinned_revisions(read_record(run).get("revisions", {})):
        origin = _origin(getattr(model, "backbone", "")) | _origin(str(run / "model"))
    return _card(model, origin, metrics, use)


def _tag_use(thresholds: Mapping[str, float] | None) -> str:
    if not thresholds:
        return ""
    rows = "".join(f"| {_escape(tag)} | {threshold:.4g} |\n" for tag, threshold in thresholds.items())
    return (
        "\nA text has any number of tags: each whose sigmoid reaches its threshold. `pipeline(..., top_k=None)` gives "
        "the sigmoids, and `tag_thresholds` in `config.json` has the thresholds.\n\n"
        f"| Tag | Threshold |\n| --- | --- |\n{rows}"
    )


def without_paths(value: Any, key: str = "") -> Any:
    """Settings, with each file or folder by its last name alone. Only a model on the Hub keeps its whole name."""
    if isinstance(value, Mapping):
        return {name: without_paths(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [without_paths(item, key) for item in value]
    is_path = isinstance(value, str) and (
        os.path.exists(value)
        or (key in ("backbone", "runs") and not _is_on_hub(value))
        or value.startswith(("/", "~/"))
    )
    return Path(value).name or value if is_path else value


def _is_on_hub(name: str) -> bool:
    from huggingface_hub.utils import validate_repo_id

    with suppress(ValueError):
        validate_repo_id(name)
        return not os.path.exists(name)
    return False


def _origin(backbone: str) -> dict[str, Any]:
    """The base model and its licence, as far as the backbone's own card tells. A folder's card names its base."""
    from huggingface_hub import metadata_load

    stated: dict[str, Any] = {}
    # No fault of a stranger's card, or of the network, may cost a trained model.
    with suppress(Exception):
        if backbone and (card := model_file(backbone, "README.md")):
            stated = metadata_load(card) or {}
    base = backbone if _is_on_hub(backbone) else stated.get("base_model")
    origin = {"base_model": base} if isinstance(base, str) and _is_on_hub(base) else {}
    return origin | {key: stated[key] for key in _LICENCE_KEYS if stated.get(key)}


def _card(model: Model, origin: dict[str, Any], metrics: dict[str, Any], more_use: str = "") -> str:
    from huggingface_hub import ModelCardData

    task = "text-classification" if model.labels else "token-classification"
    header = ModelCardData(**origin, pipeline_tag=task, tags=["cadcon"]).to_yaml()
    rows = [[_escape(cell) for cell in row] for row in score_rows(metrics)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])
    counts = metrics["trained_on"]
    labels = f"Labels: {', '.join(map(_escape, model.labels))}.\n" if model.labels else ""
    base = origin.get("base_model") or Path(getattr(model, "backbone", "")).name
    licence = origin.get("license_name") or origin.get("license") or "not known here"
    basis = f"The base model is {_escape(base)}, whose licence is {_escape(str(licence))}.\n" if base else ""
    return f"""---
{header}
---

# A `{model.registered_name()}` model trained with cadcon {cadcon_plugin.__version__}

{labels}{basis}Trained on {counts["originals"]:,} originals, {counts["counterfactuals"]:,} counterfactuals and \
{counts["other_variants"]:,} other variants. Epoch {metrics["best_epoch"]} was chosen by \
`{metrics["validation_metric"]}` on validation data.

## Use

    import cadcon_plugin
    cadcon_plugin.load("path/to/the/run").predict(["A text."])
{more_use}
## Scores, in %

{table}

These come from one seed, and say nothing of text unlike the sets above. The terms of the training data and of the
base model apply to this model.
"""


def _escape(text: str) -> str:
    return "".join(f"\\{character}" if character in "\\`*[]<>|&" else character for character in text)
