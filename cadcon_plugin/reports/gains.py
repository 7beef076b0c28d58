"""What a chosen model gains over a baseline on the same texts: in all, and label by label."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cadcon_plugin.console.errors import shorten
from cadcon_plugin.data.example import Example, gold_of
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.reports.paired import gain, macro_f1, micro_f1, row_draws

Records = list[dict[str, Any]]

_EXAMPLES = 4


def compare(baseline: Records, chosen: Records, of_rewrites: bool = False) -> dict[str, Any]:
    """Macro F1 on the same rows and, of tags, the same for `micro_f1`."""

    def scores(before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
        return {"baseline": float(before[0]), "chosen": float(after[0]), "gain": gain(after, before)._asdict()}

    draws = row_draws(len(chosen), 0)
    rows = sum(len(each.get("counterfactuals", ())) for each in chosen) if of_rewrites else len(chosen)
    result = {"n": rows} | scores(macro_f1(baseline, draws, of_rewrites), macro_f1(chosen, draws, of_rewrites))
    if "labels" in chosen[0]:
        return result | {"micro_f1": scores(micro_f1(baseline, draws), micro_f1(chosen, draws))}
    return result


def compare_tests(baseline: Path, chosen: Path, names: Iterable[str]) -> dict[str, Any]:
    """From the predictions in two run folders: each test, and its rewrites if it has any."""
    tests = {}
    for name in names:
        files = (run / "predictions" / f"{name}.jsonl" for run in (baseline, chosen))
        before, after = (list(map(json.loads, file.read_bytes().splitlines())) for file in files)
        tests[name] = compare(before, after)
        if any(each.get("counterfactuals") for each in after):
            tests[f"the rewrites of {name}"] = compare(before, after, of_rewrites=True)
    return tests


def by_label(
    texts: Sequence[Example], baseline: Sequence[Any], chosen: Sequence[Any], labels: Labels
) -> dict[str, Any]:
    """`fixed` and `broken` are texts that only one model gets right. `confusion` has a row for each true label.

    In its place, `tags` has each tag's texts, and how many of them each model found and how many it gave that tag.
    """
    truth = labels.marks(each.target for each in texts)
    first, second = labels.marks(baseline), labels.marks(chosen)
    was_right, is_right = labels.right(truth, first), labels.right(truth, second)
    shown = {}
    for kind, rows, mistakes in (("fixed", is_right & ~was_right, baseline), ("broken", was_right & ~is_right, chosen)):
        examples = [_mistake(texts[row], mistakes[row], labels) for row in np.flatnonzero(rows)[:_EXAMPLES]]
        shown[kind] = {"n": int(rows.sum()), "examples": examples}
    if not labels.multi_label:
        confusion = (truth.T.astype(int) @ second).tolist()
        return {
            "labels": list(labels),
            "confusion": confusion,
            "baseline_right": (truth & first).sum(0).tolist(),
            **shown,
        }
    columns = {"n": truth, "found": truth & second, "given": second}
    columns |= {"baseline_found": truth & first, "baseline_given": first}
    tags = [
        {"tag": tag} | {name: int(own[:, at].sum()) for name, own in columns.items()} for at, tag in enumerate(labels)
    ]
    return {"labels": list(labels), "tags": tags, **shown}


def _mistake(text: Example, said: Any, labels: Labels) -> dict[str, Any]:
    whole = " / ".join(filter(None, [text.text, text.text_pair]))
    return {"text": shorten(whole, 420), "label": gold_of(text, labels.multi_label), "mistake": said}
