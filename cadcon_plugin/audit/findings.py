"""The whole audit of a file, as the JSON that `cadcon audit --json` prints."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cadcon_plugin import messages
from cadcon_plugin.audit.evidence import SURVIVAL, gather_evidence
from cadcon_plugin.audit.reliance import ROWS, measure_reliance
from cadcon_plugin.audit.shortcuts import ALPHA, rank_terms
from cadcon_plugin.audit.style import measure_style
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.errors import CadconError, counted
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.readers.sources import read_similar, refuse_free_text_labels, with_star_map

if TYPE_CHECKING:
    from cadcon_plugin.training.run import Run

FORMAT_VERSION = 1


def audit_file(
    path: str,
    reader_settings: Mapping[str, Any] = {},
    *,
    other_domain: str | None = None,
    run: "Run | None" = None,
    keep_labels: bool = False,
    top: int = 20,
    alpha: float = ALPHA,
    survival: float = SURVIVAL,
    rows: int = ROWS,
) -> dict[str, Any]:
    with messages.collect() as warnings:
        if run is None:
            reader_settings = reader_settings if keep_labels else with_star_map(path, reader_settings)
            examples = read_examples(AutoReader.from_config(reader_settings, "options"), path)
        else:
            examples = run.read(path, reader_settings)
        _require_two_labels(examples, path)
        refuse_free_text_labels(labels_of(examples), len(examples), path)
        others = read_similar(other_domain, reader_settings, labels_of(examples)).examples if other_domain else []
        if other_domain:
            _require_two_labels(others, other_domain)
        evidence = gather_evidence(examples, others)
        shortcuts, cues = rank_terms(evidence, examples, top, alpha, survival)
        rewrites = count_rewrites(examples)
        unknown = sum(shortcut.verdict == "unsure" for shortcut in shortcuts)
        if not rewrites and not others:
            messages.warn(
                f"{path} has no rewrites, so the audit cannot tell shortcuts from real cues, and lists both. Write "
                "rewrites with `cadcon generate`, or name a labelled file from another domain with --other-domain."
            )
        elif rewrites and unknown:
            messages.warn(
                f'The verdict on {counted(unknown, "term")} is "unsure": too few of the texts with each have '
                "a rewrite to tell a shortcut from a real cue. More rewrites would settle it."
            )
        records = [shortcut.to_json() for shortcut in shortcuts]
        if run is not None:
            for record, measured in zip(records, measure_reliance(run.model, examples, shortcuts, rows), strict=True):
                record["reliance"] = {edit: measured[edit] for edit in ("removed", "planted")}
    return {
        "format_version": FORMAT_VERSION,
        "shortcuts": records,
        "cues": [cue.to_json() for cue in cues],
        "style": measure_style(examples, alpha),
        "rows": len(examples),
        "labels": dict(sorted(Counter(example.label for example in examples).items())),
        "rewrites": rewrites,
        "other_domain_rows": len(others),
        "terms": len(evidence.terms),
        "usual_survival": evidence.usual_survival(),
        "warnings": warnings,
    }


def _require_two_labels(examples: Sequence[Example], path: str) -> None:
    if len({example.label for example in examples}) < 2:
        raise CadconError(
            f"{path}: the originals do not have two or more labels, so no term can go with one of them. "
            "Check the label column and --label-map."
        )
