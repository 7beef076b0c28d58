"""Exporting a run to ONNX, as a run folder of its own that is checked against it before it is published."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, import_extra, not_one_of, setting_name
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.encoder.onnx_graph import GRAPH
from cadcon_plugin.encoder.tokens import Tokens
from cadcon_plugin.evaluation.reference import Reference
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.blend import Blend
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.models.hypotheses import beside_hypotheses
from cadcon_plugin.models.linear_probe import LinearProbe
from cadcon_plugin.models.saved_blend import MEMBERS, read_blend
from cadcon_plugin.models.settings_file import write_settings
from cadcon_plugin.models.zero_shot import ZeroShot
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import write_json, write_text, writing
from cadcon_plugin.storage.run_files import ADJUSTMENT, CARD, CONFIG, METRICS, RECORD, read_record
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.training.export_check import TOLERANCES, ExportCheck, NumberFormat, compare, texts_to_check
from cadcon_plugin.training.model_card import export_card, without_paths
from cadcon_plugin.training.onnx_writing import write_classifier
from cadcon_plugin.training.quantizing import Quantizer
from cadcon_plugin.training.run import Run

# They picked and checked the training rows, and say nothing of other files.
_TRAINING_READER_SETTINGS = ("where", "label_file", "checks")
_FLOAT_SHARES = (0, 1 / 8, 1 / 4, 1 / 2, 3 / 4)
_RANKING_TEXTS = 8

Graphs = dict[Path, Callable[[Sequence[Example]], list[Tokens]]]
"""The path of each graph that was written, with what turns texts into its input."""


def export(
    run: Run | str | os.PathLike[str],
    output: str | os.PathLike[str],
    precision: NumberFormat = "fp32",
    *,
    texts: Data = None,
) -> ExportCheck:
    """Write a run as ONNX into the new folder `output`, and give how the two compare.

    They are compared on `texts`, by default the run's own, and nothing is written if they differ too much. Only what
    prediction needs is written, with the scores, so the folder can be given to a stranger.
    """
    source = run.path if isinstance(run, Run) else Path(run)
    target = Path(output)
    _check_request(source, target, precision)
    run = Run(source, "cpu")
    model = run.model.unwrapped()
    _require_exportable(model, str(source))
    examples = texts_to_check(run, texts, precision)
    adjustment = Adjustment.of(source / "model", model)
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
    with writing(target), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch, "run")
        graphs = _write_run(run, adjustment, folder)
        check = _checked(run, folder, graphs, examples, precision)
        metrics = run.metrics | {"measured_before_export": True, "export_check": asdict(check)}
        write_json(folder / METRICS, metrics)
        write_text(folder / CARD, export_card(source, model, metrics, adjustment, check.in_words()))
        _seal(folder)
        if reference := Reference.of_run(source):
            reference.keep(folder)
        if target.exists():
            target.rmdir()
        folder.rename(target)
    _tell_of_thresholds(model, adjustment, target, precision)
    return check


def _check_request(source: Path, target: Path, precision: str) -> None:
    if precision not in TOLERANCES:
        raise CadconError(f"The precision {not_one_of(str(precision), TOLERANCES)}")
    for module in ("onnx", "onnxscript", "onnxruntime"):
        import_extra(module, "onnx")
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise CadconError(f"{target} already exists. Give a new or empty folder.")
    if target.resolve().is_relative_to((source / "model").resolve()):
        raise CadconError(f"{target} lies in the model that is exported. Give another folder.")


def _require_exportable(model: Model, holder: str) -> None:
    if isinstance(model, Blend):
        for member in model.members:
            _require_exportable(member.load().unwrapped(), f"the member {member.folder}")
    elif type(model.reader if isinstance(model, ZeroShot) else model) not in (Classifier, LinearProbe):
        raise CadconError(
            f'Only a "classifier", a "linear_probe", a "zero_shot" or a "blend" of those can be exported, and only '
            f"once. In {holder} is {model.title()}."
        )


def _write_run(run: Run, adjustment: Adjustment, folder: Path) -> Graphs:
    """A run that predicts, in fp32. A classifier's graph holds its temperature, for other runtimes."""
    model = run.model.unwrapped()
    source = run.path / "model"
    target = folder / "model"
    if isinstance(model, Classifier):
        with_vectors = bool(adjustment.declining and adjustment.declining.region)
        temperature = adjustment.temperature
        settings = write_classifier(model, source, target, temperature, with_vectors, adjustment.tag_thresholds)
        graphs: Graphs = {target / GRAPH: model.encode}
        adjustment = adjustment.folded()
    else:
        settings, graphs = _write_part(model, source, target)
    if (run.path / ADJUSTMENT).exists():
        write_json(folder / ADJUSTMENT, adjustment.to_json())
    write_json(folder / CONFIG, _config(run.config, settings))
    write_json(folder / METRICS, run.metrics)
    record = {key: value for key, value in read_record(run.path).items() if key in ("format_version", "versions")}
    write_json(folder / RECORD, record | {"plugins": []})
    _seal(folder)
    return graphs


def _write_part(model: Model, source: Path, target: Path) -> tuple[dict[str, Any], Graphs]:
    """A blend, or a member of one with its vectors. Gives the config that opens it."""
    if isinstance(model, Classifier):
        return write_classifier(model, source, target, with_vectors=True), {target / GRAPH: model.encode}
    if isinstance(model, ZeroShot):
        reader = model.reader
        write_classifier(reader, source, target)
        hypotheses = model.hypotheses
        settings = without_paths(model.to_config()) | {"hypotheses": hypotheses}
        return settings, {target / GRAPH: lambda texts: reader.encode(beside_hypotheses(texts, hypotheses))}
    assert isinstance(model, Blend)
    records = []
    graphs: Graphs = {}
    for member in model.members:
        name = member.folder.name
        settings, own = _write_part(member.load().unwrapped(), member.folder, target / name)
        records.append(member.to_json(name) | {"model": settings, "key": f"{member.key}-onnx"})
        graphs |= own
    model.layer.save(target)
    write_settings(target / MEMBERS, **read_blend(source) | {"members": records})
    rule = {name: model.to_config()[name] for name in ("type", "positive_label", "threshold", "tag_threshold")}
    return rule | {"runs": [record["folder"] for record in records]}, graphs


def _seal(folder: Path) -> None:
    files = [path.relative_to(folder).as_posix() for path in (folder / "model").rglob("*") if path.is_file()]
    ownership.seal(folder, CONFIG, METRICS, *files)


def _config(config: dict[str, Any], model: dict[str, Any]) -> dict[str, Any]:
    """What predict, evaluate and report read."""
    reader = {key: value for key, value in config["dataset_reader"].items() if key not in _TRAINING_READER_SETTINGS}
    return {
        "model": model,
        "seed": config["seed"],
        "dataset_reader": reader,
        "test_sets": {name: {"kind": test["kind"]} for name, test in config["test_sets"].items()},
    }


def _checked(
    run: Run, folder: Path, graphs: Graphs, examples: Sequence[Example], precision: NumberFormat
) -> ExportCheck:
    """For int8, the graphs are quantized with ever more layers left in fp32, until they pass."""
    expected = run.model.predict(examples)

    def check_folder() -> ExportCheck:
        given = Run(folder, "cpu").predictor()(examples)
        return compare(precision, Labels.of(run.labels), expected, given)

    if precision == "fp32":
        if (check := check_folder()).passes:
            return check
        raise CadconError(
            f"The graph that PyTorch made moves a probability of {run.path} by {check.largest_change:.2g}, so nothing "
            "was written. Use the run as it is."
        )
    quantizers = [
        Quantizer(path, folder.parent / f"graph-{number}", encode(examples[:_RANKING_TEXTS])[:_RANKING_TEXTS])
        for number, (path, encode) in enumerate(graphs.items())
    ]
    layers = sum(len(each.layers) for each in quantizers)
    for share in _FLOAT_SHARES:
        kept = sum(each.write(share) for each in quantizers)
        check = replace(check_folder(), float_layers=kept, layers=layers)
        if check.passes:
            return check
        messages.say(f"With {kept} of {layers} layers in fp32, a probability moves by {check.largest_change:.2g}.")
    raise CadconError(
        f"int8 moves a probability of {run.path} by more than {TOLERANCES['int8']}, even with most layers left in "
        f"fp32, so nothing was written. Set {setting_name('precision')} to fp32."
    )


def _tell_of_thresholds(model: Model, adjustment: Adjustment, target: Path, precision: NumberFormat) -> None:
    if adjustment.threshold is not None and isinstance(model, Classifier):
        messages.note(
            f'The graph gives logits. As the model card says, answer "{adjustment.label}" when its share of the '
            f"softmax is at least {adjustment.threshold!r}. cadcon does so itself."
        )
    if precision == "int8" and (adjustment.threshold is not None or adjustment.declining):
        messages.warn(
            "int8 moves the probabilities under the threshold. Choose it again for the export, with "
            f"`cadcon threshold {target} --validation FILE` and your --precision, --recall or --accuracy."
        )
