"""The README.md of a saved model, in the form that the Hugging Face Hub shows. It holds no path of this machine."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cadcon_plugin
from cadcon_plugin.console.errors import counted
from cadcon_plugin.encoder.hub_files import loaded_models, pinned_revisions
from cadcon_plugin.encoder.model_terms import Terms, is_on_hub
from cadcon_plugin.evaluation.summary import score_rows
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.storage.run_files import read_config, read_record
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.lineage import CARD_KEY, Lineage

_ONNX_USE = """
Or, with no cadcon:

    tokenizer = transformers.AutoTokenizer.from_pretrained("path/to/the/run/model")
    session = onnxruntime.InferenceSession("path/to/the/run/model/model.onnx")
    [logits] = session.run(["logits"], dict(tokenizer(texts, padding=True, truncation=True, return_tensors="np")))
"""
_TAGS_ELSEWHERE = (
    " `pipeline(..., top_k=None)` gives the sigmoids, and `tag_thresholds` in `config.json` has the thresholds."
)
_CADCON_ONLY = """
The graphs give only a part of the answer, so this model needs cadcon, which runs it without PyTorch.
"""
_LATER_CHOICES = """
cadcon also applies what `cadcon threshold` and `cadcon calibrate` chose, from `decision.json`. A plain
`transformers.pipeline` does not, and never declines to answer.
"""


def model_card(experiment: Experiment, metrics: dict[str, Any], run: Path | None = None) -> str:
    """Inside `pinned_revisions`, the card also lists the models that were loaded there.

    A card that replaces the one in `run` keeps that one's list of models.
    """
    config = experiment.to_config()
    model = experiment.model.unwrapped()
    recipe = without_paths({key: config[key] for key in ("seed", "augmenters", "model", "trainer")})
    indented = "\n".join(f"    {line}" for line in json.dumps(recipe, indent=2, ensure_ascii=False).splitlines())
    use = _LATER_CHOICES * isinstance(model, Classifier) + _tag_use(model, getattr(model, "tag_thresholds", None))
    library = "transformers" if isinstance(model, Classifier) else "cadcon"
    lineage = (run and Lineage.in_card(str(run / "model"))) or Lineage.of_config(config, loaded_models())
    card = _card(model, lineage, library, metrics, use)
    return f"{card}\n## Recipe\n\n{indented}\n"


def export_card(run: Path, model: Model, metrics: dict[str, Any], adjustment: Adjustment, check: str) -> str:
    """`check` says in words how the export compares with `run`."""
    use = _ONNX_USE if isinstance(model, Classifier) else _CADCON_ONLY
    use += f"\n{check} The scores below are of the model before its export.\n"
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
    use += _tag_use(model, adjustment.tag_thresholds)
    with pinned_revisions(read_record(run)["revisions"]) as loaded:
        lineage = Lineage.in_card(str(run / "model")) or Lineage.of_config(read_config(run), list(loaded))
    return _card(model, lineage, "onnx" if isinstance(model, Classifier) else "cadcon", metrics, use)


def _tag_use(model: Model, thresholds: Mapping[str, float] | None) -> str:
    if not thresholds:
        return ""
    elsewhere = _TAGS_ELSEWHERE * isinstance(model, Classifier)
    rows = "".join(f"| {_escape(tag)} | {threshold:.4g} |\n" for tag, threshold in thresholds.items())
    return (
        f"\nA text has any number of tags: each whose sigmoid reaches its threshold.{elsewhere}\n\n"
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
        or (key in ("backbone", "runs", "lessons", "opinions") and not is_on_hub(value))
        or value.startswith(("/", "~/"))
    )
    return Path(value).name or value if is_path else value


def _header(model: Model, lineage: Lineage, library: str) -> str:
    """The Hub shows one licence, so models with different ones give "other"."""
    from huggingface_hub import ModelCardData

    bases: list[str] = []
    for terms in lineage.started_from:
        bases += terms.made_from if terms.is_folder else [terms.name]
    licences = {terms.licence for terms in lineage.started_from}
    own: dict[str, Any] = {CARD_KEY: lineage.for_card()}
    header: str = ModelCardData(
        base_model=bases[0] if len(bases) == 1 else bases or None,
        license=next(iter(licences), None) if len(licences) <= 1 else "other",
        library_name=library,
        pipeline_tag="text-classification" if model.labels else "token-classification",
        tags=["cadcon"],
        **own,
    ).to_yaml()
    return header


def _origins(lineage: Lineage) -> str:
    def row(terms: Terms, role: str) -> list[str]:
        made_from = f" (made from {', '.join(terms.made_from)})" if terms.made_from else ""
        limits = terms.limits or ("None stated" if terms.licence else "Not known")
        return [terms.name + made_from, role, terms.licence or "Not known", limits]

    rows = [["Model", "This one", "Licence", "Limits that its author states"]]
    rows += [row(terms, "started from it") for terms in lineage.started_from]
    rows += [row(terms, "learnt from it") for terms in lineage.learnt_from]
    sets = (
        f"\nThe card of {_escape(terms.name)} lists these training sets: {_escape(', '.join(terms.datasets))}.\n"
        for terms in lineage.everything
        if terms.datasets
    )
    return f"{_table(rows)}\n{''.join(sets)}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = [list(map(_escape, row)) for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def _card(model: Model, lineage: Lineage, library: str, metrics: dict[str, Any], more_use: str) -> str:
    counts = metrics["trained_on"]
    labels = f"Labels: {', '.join(map(_escape, model.labels))}.\n" if model.labels else ""
    answers = counts.get("answers") or len(metrics.get("held_out_answers", ()))
    answered = f" It also learnt from {counted(answers, 'answer')} about target texts." if answers else ""
    epoch = metrics["best_epoch"]
    chosen = f" Epoch {epoch} was chosen by `{metrics['validation_metric']}` on validation data." if epoch else ""
    return f"""---
{_header(model, lineage, library)}
---

# A `{model.registered_name()}` model trained with cadcon {cadcon_plugin.__version__}

{labels}Trained on {counts["originals"]:,} originals, {counts["counterfactuals"]:,} counterfactuals and \
{counts["other_variants"]:,} other variants.{answered}{chosen}

## What it is made from

{_origins(lineage)}
A training set can have terms of its own that a model's author does not mention. The terms of this model's own
training data apply too.

## Use

    import cadcon_plugin
    cadcon_plugin.load("path/to/the/run").predict(["A text."])
{more_use}
## Scores, in %

{_table(score_rows(metrics))}

These come from one seed, and say nothing of text unlike the sets above.
"""


def _escape(text: str) -> str:
    return "".join(f"\\{character}" if character in "\\`*[]<>|&" else character for character in text)
