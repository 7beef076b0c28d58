"""Train the SemEval-2020 Task 5 configs, and print each one's scores as a Markdown table.

    python benchmarks/semeval.py runs/semeval --seeds 13 14 15

Run it again to go on after an interruption. To choose a setting, pass -o 'test_sets={}': the table then has
validation scores only.
"""

import argparse
from pathlib import Path
from statistics import fmean, stdev

import cadcon_plugin

MEMBERS = ("detect_roberta", "detect_bert")
CONFIGS = (
    *MEMBERS,
    *("detect_ensemble", "detect_frozen", "detect_cleaned", "detect_weighted"),
    *("extract_pointer", "extract_tagger", "extract_tagger_pos"),
)
METRICS = ("f1", "precision", "recall", "exact_match")


def train(name: str, seed: int, folder: Path, overrides: list[str]) -> cadcon_plugin.Run:
    settings: list[str | dict[str, object]] = [*overrides, {"seed": seed}]
    if name == "detect_ensemble":
        runs = [str(train(member, seed, folder, overrides).path) for member in MEMBERS]
        of_data = [each for each in overrides if not each.startswith(("model.", "trainer."))]
        settings = [*of_data, {"seed": seed, "model.runs": runs}]
    return cadcon_plugin.train(f"semeval/{name}", folder / f"{name}-{seed}", settings, recover=True)


def cell(values: list[float]) -> str:
    if not values:
        return ""
    return f"{100 * fmean(values):.1f}" + (f" ± {100 * stdev(values):.1f}" if len(values) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--configs", nargs="+", default=CONFIGS, choices=[*CONFIGS, "detect_back_translation"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[13])
    parser.add_argument("-o", "--overrides", action="append", default=[], metavar="dotted.key=value")
    arguments = parser.parse_args()
    print(f"| config | set | {' | '.join(METRICS)} | f1 by seed |\n{'|---' * (len(METRICS) + 3)}|")
    for name in arguments.configs:
        runs = [train(name, seed, arguments.folder, arguments.overrides).metrics for seed in arguments.seeds]
        sets = [{"validation": run["validation"], **run["test"]} for run in runs]
        for part in sets[0]:
            cells = [cell([own[part][metric] for own in sets if metric in own[part]]) for metric in METRICS]
            by_seed = ", ".join(cell([own[part]["f1"]]) for own in sets)
            print(f"| {name} | {part} | {' | '.join(cells)} | {by_seed} |", flush=True)


if __name__ == "__main__":
    main()
