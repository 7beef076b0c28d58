"""An audit's findings as tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cadcon_plugin.console.errors import counted, shorten
from cadcon_plugin.evaluation.shares import show_share
from cadcon_plugin.tables.showing import Section

Record = Mapping[str, Any]
_EXAMPLES = 5
_LONGEST_TERM = 40


def sections(findings: Record) -> Iterator[Section]:
    shortcuts = findings["shortcuts"]
    yield Section(
        f"{counted(findings['rows'], 'original')}, {counted(findings['rewrites'], 'rewrite')}, "
        f"{counted(findings['terms'], 'term')} tested."
    )
    if model := findings.get("model"):
        share = show_share(model["accuracy"], model["interval"])
        yield Section(f"The model's accuracy on {model['n']:,} of them, in % [95% interval]: {share}")
    if not shortcuts:
        yield Section("No suspected shortcut is significant after correction. To rank terms anyway, add --alpha 1.")
    else:
        yield _terms("Suspected shortcuts, most suspect first", shortcuts, findings)
        yield Section("Why", [["term", "reason"], *([_name(record), record["reason"]] for record in shortcuts)], 2)
        examples = [
            [_name(record), record["examples"][0]["id"], record["examples"][0]["text"]]
            for record in shortcuts[:_EXAMPLES]
            if record["examples"]
        ]
        if examples:
            yield Section("Examples", [["term", "id", "text"], *examples], 3)
        if measured := [record for record in shortcuts if "reliance" in record]:
            yield _reliance(measured)
    if cues := findings["cues"]:
        yield Section("Left out as real cues: " + ", ".join(f"{_name(cue)} ({cue['label']})" for cue in cues))
    if findings["target_rows"]:
        yield from _target(findings)
    if findings["style"]:
        yield _style(findings["style"])


def _name(record: Record) -> str:
    return shorten(record["term"], _LONGEST_TERM) + (" (second text)" if record["field"] == "text_pair" else "")


def _p(value: float) -> str:
    return "<1e-99" if value < 1e-99 else f"{value:.0e}" if value < 0.001 else f"{value:.3f}"


def _terms(title: str, records: Sequence[Record], findings: Record) -> Section:
    def cells(record: Record) -> dict[str, str]:
        row = {"term": _name(record), "label": record["label"], "verdict": record["verdict"]}
        row |= {
            "texts": f"{record['count']:,}",
            "with label": "-" if record["label_share"] is None else f"{record['label_share']:.0%}",
            "base rate": f"{record['base_rate']:.0%}",
            "z": f"{record['z']:.1f}",
            "corrected p": _p(record["p_corrected"]),
        }
        if findings["rewrites"]:
            row["survives"] = f"{record['survival']:.0%} of {record['rewrites']:,}" if record["rewrites"] else "-"
        if findings["other_domain_rows"]:
            other = record["other_domain"]
            row["z elsewhere"] = f"{other['z']:.1f} in {other['count']:,}" if other and other["count"] else "-"
        return row

    rows = list(map(cells, records))
    return Section(title, [list(rows[0]), *(list(row.values()) for row in rows)], 3)


def _target(findings: Record) -> Iterator[Section]:
    rows = [
        [
            _name(record),
            record["verdict"],
            shift["change"] or "-",
            f"{shift['training_share']:.1%}",
            f"{shift['share']:.1%}",
        ]
        for record in (*findings["shortcuts"], *findings["cues"])
        if (shift := record["target"])
    ]
    if rows:
        header = ["term", "verdict", "change", "training", "other domain"]
        yield Section(
            f"The share of texts with each term, here and in the {findings['target_rows']:,} others", [header, *rows], 3
        )
    new = [
        [shorten(each["term"], _LONGEST_TERM), each["example"], f"{each['texts']:,}", f"{each['training_texts']:,}"]
        for each in findings["new_terms"]
    ]
    header = ["term", "example", "texts", "in training"]
    yield (
        Section("New in the other domain", [header, *new], 2)
        if new
        else Section("No common term is new in the other domain.")
    )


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
    def cells(record: Record) -> dict[str, str]:
        row = {
            "feature": record["feature"].replace("_", " "),
            "higher in": record["label"] if record["significant"] else "no label",
            "mean": f"{record['mean']:.2f} against {record['mean_of_others']:.2f}",
            "AUC": f"{record['auc']:.2f}",
            "corrected p": _p(record["p_corrected"]),
        }
        if any(each["auc_of_rewrites"] is not None for each in records):
            row["AUC of rewrites"] = "-" if record["auc_of_rewrites"] is None else f"{record['auc_of_rewrites']:.2f}"
        if shift := record["target"]:
            change = ("higher: " if shift["auc"] > 0.5 else "lower: ") if shift["significant"] else ""
            row["other domain"] = f"{change}{shift['mean']:.2f}"
        return row

    rows = list(map(cells, records))
    return Section("Style (an AUC of 0.5 is chance)", [list(rows[0]), *(list(row.values()) for row in rows)], 2)
