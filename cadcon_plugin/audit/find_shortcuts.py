"""The whole audit of some data and, if there is one, of a model."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cadcon_plugin.audit import display
from cadcon_plugin.audit.audit import ALPHA, Audit, in_order
from cadcon_plugin.audit.behaviour.checking import Behaviour, SuiteSpec, build_suites, run_suites
from cadcon_plugin.audit.corrections import read_corrections
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.detectors.style import compare_styles
from cadcon_plugin.audit.detectors.terms import TermDetector
from cadcon_plugin.audit.findings import JSON_KEYS, Finding, StyleFinding
from cadcon_plugin.audit.label_errors import rank_label_errors, sentence_vectors, write_label_errors
from cadcon_plugin.audit.meaning import NO_ENCODER
from cadcon_plugin.audit.reliance import ROWS, measure_reliance
from cadcon_plugin.audit.subjects import Subject, as_run, open_subject, with_labels
from cadcon_plugin.audit.tags import for_each_tag
from cadcon_plugin.audit.target_terms import find_new_terms
from cadcon_plugin.config.loading import ConfigSource, Overrides
from cadcon_plugin.config.nested import flatten
from cadcon_plugin.config.numbers import with_plain_numbers
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, how_to_set
from cadcon_plugin.data.coverage import reporting_coverage
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import count_originals, labels_of
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.evaluation.evaluate import predict_all
from cadcon_plugin.evaluation.shares import share_interval
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.readers.sources import refuse_free_text_labels, with_star_map
from cadcon_plugin.readers.target import read_target
from cadcon_plugin.storage.written import check_replaceable
from cadcon_plugin.tables.memory import Data, Named, name_of, path_of
from cadcon_plugin.tables.outputs import check_output, replacing
from cadcon_plugin.tables.showing import Section, Shown, sections_as_text
from cadcon_plugin.tables.writing import table_format

FORMAT_VERSION = 1
_TEXTS_SCORED = 200
_NESTED = ("other_domain", "target")


@dataclass(frozen=True, repr=False)
class AuditReport(Shown):
    """`shortcuts` are the suspects called "shortcut", and then those called "unsure". `to_json` has everything."""

    shortcuts: list[Finding]
    cues: list[Finding]
    facts: Mapping[str, Any]
    reliance: Mapping[tuple[str, str, str], Any] = field(default_factory=dict)
    """By term, field and label: what removing and planting it does to the model."""
    behaviour: Behaviour | None = None

    def to_json(self) -> dict[str, Any]:
        """What `cadcon audit --json` prints."""

        def record(suspect: Finding) -> dict[str, Any]:
            reliance = self.reliance.get((suspect.term, suspect.field, suspect.label))
            return suspect.to_json() | ({"reliance": reliance} if reliance else {})

        terms = {"shortcuts": list(map(record, self.shortcuts)), "cues": list(map(record, self.cues))}
        behaviour = {} if self.behaviour is None else {"behaviour": self.behaviour}
        return {"format_version": FORMAT_VERSION, **terms, **self.facts, **behaviour}

    def records(self) -> Iterator[dict[str, Any]]:
        whole = self.to_json()
        for record in (*whole["shortcuts"], *whole["cues"]):
            nested = {key: record.pop(key) for key in _NESTED} | record.pop("reliance", {})
            yield record | flatten({key: value for key, value in nested.items() if value})

    def to_pandas(self) -> Any:
        frame = super().to_pandas()
        return frame if len(frame) else frame.reindex(columns=[key for key in JSON_KEYS if key not in _NESTED])

    def sections(self) -> Iterator[Section]:
        yield from display.sections(self.to_json())
        yield from self.behaviour.sections() if self.behaviour else ()

    def __repr__(self) -> str:
        return sections_as_text(self.sections(), 120)


@with_plain_numbers
def find_shortcuts(
    data: Data,
    model: Any = None,
    *,
    task: str | None = None,
    label_names: Mapping[Any, str] | None = None,
    shortcuts: Iterable[str] = (),
    cues: Iterable[str] = (),
    verdicts: str | os.PathLike[str] | None = None,
    encoder: str | None = None,
    other_domain: Data = None,
    model_labels: Mapping[Any, Any] | None = None,
    suites: SuiteSpec | Sequence[SuiteSpec] | None = None,
    save: bool = False,
    keep_labels: bool = False,
    label_errors: str | os.PathLike[str] | None = None,
    force: bool = False,
    top: int = 20,
    alpha: float = ALPHA,
    survival: float | None = None,
    config: ConfigSource | None = None,
    overrides: Overrides = None,
    rows: int = ROWS,
    device: Device = "auto",
    **reader_settings: Any,
) -> AuditReport:
    """Audit labelled data: a path, a data frame, a Dataset or a list of dicts. Keywords are `cadcon audit`'s flags.

    With a `model`, also measure how much it relies on each suspect, and run the behaviour suites. That is a Run, the
    name or folder of a Hugging Face classifier, or anything with `predict_proba(texts)` and `classes_`.
    `label_errors` is a file to which every row is written, the likeliest to be mislabelled first.
    """
    errors_path = None if label_errors is None else Path(label_errors).expanduser()
    if errors_path:
        if encoder == NO_ENCODER:
            raise CadconError("--label-errors needs the texts' vectors. Leave out --encoder none.")
        table_format(errors_path)
        check_output(errors_path, [data, model, config, other_domain, verdicts])
        check_replaceable(errors_path, force)
    audit = Audit.load(config, overrides)
    for detector in audit.detectors:
        if isinstance(detector, TermDetector):
            detector.top = max(top, detector.top)
            detector.survival = detector.survival if survival is None else survival
    said, reasons = read_corrections(shortcuts, cues, None if verdicts is None else os.fspath(verdicts))
    names = {str(label): name for label, name in (label_names or {}).items()}
    hints = Hints(task=task, label_names=names, verdicts=said, reasons=reasons, encoder=encoder, device=device)
    chosen, run = build_suites(suites), as_run(model, device, required=save)
    with messages.collect() as warnings:
        if run is None or model_labels:
            reader_settings = reader_settings if keep_labels else with_star_map(data, reader_settings)
            examples = read_examples(AutoReader.from_config(reader_settings, "options"), data)
        else:
            examples = run.read(data, reader_settings)
        _require_two_labels(examples, data)
        labels = labels_of(examples)
        refuse_free_text_labels(labels, len(examples), name_of(data))
        target: list[Example] = []
        if other_domain is not None:
            named = other_domain if path_of(other_domain) else Named(other_domain, "the other domain")
            target = read_target(named, reader_settings, labels)
        subject, about_model = None, {}
        if model is not None:
            numbered = run is None and path_of(model) is not None
            subject = with_labels(open_subject(run or model, device), labels, model_labels or {}, numbered)
            about_model = {"model": _score(subject, examples)}
        suspects, evidence = audit.run(examples, hints, target, alpha)
        suspects = in_order(for_each_tag(suspects)) if labels.multi_label else suspects
        if errors_path and (embed := hints.for_data(examples).embed()):
            with replacing(errors_path, force):
                write_label_errors(errors_path, rank_label_errors(examples, sentence_vectors(examples, embed)))
            messages.note(f"{errors_path} lists the rows, the likeliest to be mislabelled first. No label was changed.")
        listed = [each for each in suspects if each.verdict != "cue"][:top]
        if not (rewrites := count_rewrites(examples)) and not target and listed and not labels.multi_label:
            messages.note("Rewrites, which `cadcon generate` writes, or --other-domain would make the verdicts surer.")
        reliance, behaviour = {}, None
        if subject is not None:
            terms = [each for each in listed if not isinstance(each, StyleFinding) and each.label in labels]
            measured = measure_reliance(subject, examples, terms, rows)
            reliance = {
                (one["term"], one["field"], one["label"]): {key: one[key] for key in ("removed", "planted")}
                for one in measured
            }
            behaviour = run_suites(subject, examples, chosen, rows)
            if save:
                behaviour.save(run, data)
    facts = {
        "style": compare_styles(evidence.examples, alpha, target),
        "rows": len(examples),
        "labels": dict(sorted(count_originals(examples).items())),
        "rewrites": rewrites,
        "other_domain_rows": evidence.other.total if evidence.other else 0,
        "target_rows": len(target),
        "new_terms": [each._asdict() for each in find_new_terms(evidence.examples, target, top)],
        "terms": len(evidence.terms),
        "usual_survival": evidence.usual_survival(),
        "warnings": warnings,
    }
    real = [each for each in suspects if each.verdict == "cue"][:top]
    return AuditReport(listed, real, facts | about_model, reliance, behaviour)


def _score(model: Subject, examples: Sequence[Example]) -> dict[str, Any]:
    """Reliance means little without it: a model that never changes its answer relies on nothing."""
    sample = fixed_sample(examples, _TEXTS_SCORED)
    with reporting_coverage():
        predictions = predict_all(model.predict, sample, "scoring the model")
    labels = Labels.of(model.labels)
    gold = labels.marks(example.target for example in sample)
    right = int(labels.right(gold, labels.marks(each.guess for each in predictions)).sum())
    interval = share_interval(right, len(sample))
    if interval and not labels.multi_label and interval[1] < 1 / len(labels_of(examples)):
        messages.warn(
            f"The model is right on only {right:,} of {len(sample):,} texts, which is worse than guessing. If its "
            "labels are matched wrongly to the data's, say which is which with --model-labels."
        )
    return {"n": len(sample), "accuracy": right / len(sample), "interval": interval}


def _require_two_labels(examples: Sequence[Example], data: Data) -> None:
    if len({example.label or example.target for example in examples}) < 2:
        raise CadconError(
            f"{name_of(data)}: the originals do not have two or more labels, so no term can go with one of them. "
            f"Check the label column and {how_to_set('label_map')}."
        )
