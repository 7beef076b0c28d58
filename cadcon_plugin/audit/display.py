"""An audit's findings as tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cadcon_plugin.errors import counted

Record = Mapping[str, Any]
_EXAMPLES = 5


class Section(NamedTuple):
    title: str
    rows: Sequence[Sequence[str]] = ()
    text_columns: int = 1


def sections(findings: Record) -> Iterator[Section]:
    shortcuts = findings["shortcuts"]
    yield Section(
        f"{counted(findings['rows'], 'original')}, {counted(findings['rewrites'], 'rewrite')}, "
        f"{counted(findings['terms'], 'term')} tested."
    )
    judged = bool(findings["rewrites"] or findings["other_domain_rows"])
    if not shortcuts:
        yield Section("No suspected shortcut is significant after correction. To rank terms anyway, add --alpha 1.")
    else:
        title = "Suspected shortcuts" if judged else "Terms tied to a label: shortcuts and real cues alike"
        yield _terms(f"{title}, most suspect first", shortcuts, findings, judged)
        examples = [
            [_name(record), record["examples"][0]["id"], record["examples"][0]["text"]]
            for record in shortcuts[:_EXAMPLES]
        ]
        yield Section("Examples", [["term", "id", "text"], *examples], 3)
        if "reliance" in shortcuts[0]:
            yield _reliance(shortcuts)
    if cues := findings["cues"]:
        yield Section("Left out as real cues: " + ", ".join(f"{_name(cue)} ({cue['label']})" for cue in cues))
    yield _style(findings["style"])


def _name(record: Record) -> str:
    return str(record["term"]) + (" (second text)" if record["field"] == "text_pair" else "")


def _p(value: float) -> str:
    return "<1e-99" if value < 1e-99 else f"{value:.0e}" if value < 0.001 else f"{value:.3f}"


def _terms(title: str, records: Sequence[Record], findings: Record, judged: bool) -> Section:
    def cells(record: Record) -> dict[str, str]:
        row = {"term": _name(record), "label": record["label"]} | ({"verdict": record["verdict"]} if judged else {})
        row |= {
            "texts": f"{record['count']:,}",
            "with label": f"{record['label_share']:.0%}",
            "base rate": f"{record['base_rate']:.0%}",
            "z": f"{record['z']:.1f}",
            "corrected p": _p(record["p_corrected"]),
        }
        if findings["rewrites"]:
            row["survives"] = f"{record['survival']:.0%} of {record['rewrites']:,}" if record["rewrites"] else "-"
        if other := record["other_domain"]:
            row["z elsewhere"] = f"{other['z']:.1f} in {other['count']:,}" if other["count"] else "-"
        return row

    rows = list(map(cells, records))
    return Section(title, [list(rows[0]), *(list(row.values()) for row in rows)], 3 if judged else 2)


def _reliance(records: Sequence[Record]) -> Section:
    def cells(edit: Record) -> list[str]:
        if not edit["n"]:
            return ["-", "-"]
        return [f"{edit['flip_rate']:.0%} of {edit['n']:,}", f"{edit['probability_change']:+.2f}"]

    rows = [
        [_name(record), record["label"], *cells(record["reliance"]["removed"]), *cells(record["reliance"]["planted"])]
        for record in records
    ]
    header = ["term", "label", "removed: flips", "probability", "planted: flips", "probability"]
    return Section("How much the model relies on each", [header, *rows], 2)


def _style(records: Sequence[Record]) -> Section:
    rows = [
        [
            record["feature"].replace("_", " "),
            record["label"] if record["significant"] else "no label",
            f"{record['mean']:.1f} against {record['mean_of_others']:.1f}",
            f"{record['auc']:.2f}",
            _p(record["p_corrected"]),
            "-" if record["auc_of_rewrites"] is None else f"{record['auc_of_rewrites']:.2f}",
        ]
        for record in records
    ]
    header = ["feature", "higher in", "mean", "AUC", "corrected p", "AUC of rewrites"]
    width = len(header) - all(record["auc_of_rewrites"] is None for record in records)
    return Section("Length and punctuation (an AUC of 0.5 is chance)", [row[:width] for row in (header, *rows)], 2)
