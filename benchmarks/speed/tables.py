"""The tables of docs/speed.md and README.md here, from a folder of results. A ratio is of two turns in one round."""

import json
from itertools import product
from pathlib import Path
from statistics import mean, median, stdev

from benchmarks.tables import markdown_table

KEPT = Path(__file__).with_name("results")
DATA = {"sexism": "Sexism", "imdb": "IMDb"}
BACKBONES = {"minilm": "MiniLM", "distilroberta": "distilroberta", "modernbert": "ModernBERT", "mpnet": "MPNet"}
WORKLOADS = list(product(("minilm", "distilroberta"), DATA))


def read(folder):
    results = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in folder.glob("*.json")}
    for path in folder.glob("*.jsonl"):
        results[path.stem] = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
    return results


def spread(values, form="{:.2f}", unit="×"):
    """The median, then the least and the most."""
    middle, low, high = (form.format(pick(values)) for pick in (median, min, max))
    return f"{middle}{unit} ({low}–{high})"


def ratios(result, slower, faster):
    return [one / other for one, other in zip(result["seconds"][slower], result["seconds"][faster], strict=True)]


def title(backbone, data):
    return f"{DATA[data]}, {BACKBONES[backbone]}"


def fast_row(result):
    return spread(ratios(result, "stock_bf16", "fast"))


def gains(seeds, kind):
    return [100 * (seed["fast"][kind] - seed["exact"][kind]) for seed in seeds]


def accuracy_row(*seeds):
    inside, outside = (gains(seeds, kind) for kind in ("in_domain", "out_of_domain"))
    return " and ".join(f"{mean(own):+.1f} ± {stdev(own):.1f}" for own in (inside, outside))


def family_row(result):
    own, difference = ratios(result, "stock", "exact"), result["logit_difference"]
    return f"{spread(own)}; logits within {difference:.0e}"


def cold_row(result):
    return spread(result["cold_seconds"]["int8"], unit=" s")


def memory_row(result):
    first, second, *_, last = result["peak_gib"]
    return f"{first:.1f}, {second:.1f} and {last:.1f} GiB after epochs 1, 2 and {len(result['peak_gib'])}"


def seed_names(backbone, data):
    return [f"accuracy-{data}-{backbone}-{seed}" for seed in (1, 2, 3)]


def overview(results):
    """A row for each measurement that the folder has."""
    yield "Work", "Measured"
    rows = []
    for backbone, data in WORKLOADS:
        work = f"`fast` epoch against stock in bf16: {title(backbone, data)}"
        rows.append((work, fast_row, [f"train-{data}-{backbone}"]))
    for each in WORKLOADS:
        work = f"`fast` less exact accuracy, in and out of domain: {title(*each)}"
        rows.append((work, accuracy_row, seed_names(*each)))
    for backbone in ("modernbert", "mpnet"):
        work = f"Exact epoch against stock: {title(backbone, 'sexism')}"
        rows.append((work, family_row, [f"train-sexism-{backbone}"]))
    rows.append(("`cadcon predict` on one line from a cold start, exported", cold_row, ["predict"]))
    rows.append(("Peak memory of eight-shot RoBERTa-base", memory_row, ["memory"]))
    for work, cell, names in rows:
        if all(name in results for name in names):
            yield work, cell(*(results[name] for name in names))


def training(results):
    pairs = [("stock", "exact"), ("stock", "fast"), ("stock_tuned", "fast"), ("fast", "stock_plain")]
    against = ("Exact against stock fp32", "`fast` against stock fp32", "`fast` against tuned stock")
    yield "Triplet epoch", "Batches", *against, "Time of `fast` over *plain* stock", "Peak GiB: exact, `fast`, stock"
    for suffix, (backbone, data) in product(("", "-avx2"), WORKLOADS):
        result = results.get(f"train-{data}-{backbone}{suffix}")
        if result and "stock" in result["seconds"]:
            cells = [spread(ratios(result, *pair)) if {*pair} <= {*result["seconds"]} else "" for pair in pairs]
            peaks = ", ".join(f"{result['peak_gib'][name]:.1f}" for name in ("exact", "fast", "stock"))
            yield title(backbone, data) + (suffix and ", AVX2"), str(result["options"]["batches"]), *cells, peaks


def accuracy(results):
    yield "Accuracy for seeds 1, 2 and 3", "", "Validation", "In domain", "Out of domain"
    for each, path in product(WORKLOADS, ("exact", "fast")):
        if seeds := [results[name][path] for name in seed_names(*each) if name in results]:
            cells = (", ".join(f"{100 * seed[kind]:.1f}" for seed in seeds) for kind in seeds[0])
            yield title(*each), path, *cells


def savings(results):
    yield "Rows", "Learning rate", "Seed", "Savings", "AUC", "Balanced accuracy"
    for run in results.get("fast-savings", ()):
        domains = [scores for scores in run.values() if isinstance(scores, dict)]
        cells = (f"{100 * mean(each[metric] for each in domains):.1f}" for metric in ("auc", "balanced_accuracy"))
        yield run["rows"], f"{run['rate']:g}", run["seed"], run["savings"] or "none", *cells


def prediction(results):
    yield "", "Best setting", "Faster than the loop", "Same label as the loop", "Accuracy"
    result = results.get("predict", {"seconds": {}})
    for name in sorted(result["seconds"], key=lambda name: name[-4:]):
        shares = (f"{result[kind][name]:.1%}" for kind in ("same_label", "accuracy"))
        faster = "" if name == "loop fp32" else spread(ratios(result, "loop fp32", name))
        yield name, result["settings"].get(name, ""), faster, *shares


def tables(results):
    """Each as Markdown, by name."""
    parts = {table.__name__: list(table(results)) for table in (overview, training, accuracy, savings, prediction)}
    return {name: markdown_table(header, rows) for name, (header, *rows) in parts.items()}
