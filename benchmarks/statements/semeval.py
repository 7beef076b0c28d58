"""Train the SemEval-2020 Task 5 configs, keep their metrics in results/, and print the tables of all kept runs.

    python -m benchmarks.statements.semeval runs/semeval --seeds 13 14 15
    python -m benchmarks.statements.semeval runs/semeval --seeds 13 14 15 --minilm   # the ablations, for a CPU
    python -m benchmarks.statements.semeval                                          # only print

Run it again to go on after an interruption. Runs with -o are printed and not kept. To choose a setting, pass
-o 'test_sets={}': the table then has validation scores only.
"""

import argparse
from pathlib import Path

import cadcon_plugin
from benchmarks.commit import current_commit
from benchmarks.tables import markdown_table, spread
from cadcon_plugin.hardware.allocator import keep_freed_memory
from cadcon_plugin.storage.files import read_json, write_json

KEPT = Path(__file__).parent / "results"
MEMBERS = ("detect_roberta", "detect_bert")
CONFIGS = (
    *MEMBERS,
    *("detect_ensemble", "detect_large", "detect_frozen", "detect_cleaned", "detect_weighted"),
    *("extract_pointer", "extract_tagger", "extract_tagger_pos"),
)
KNOWN = (*CONFIGS, "detect_back_translation")
ABLATIONS = ("detect_roberta", "detect_frozen", "detect_weighted", "extract_tagger", "extract_tagger_pos")
METRICS = {"F1": "f1", "Precision": "precision", "Recall": "recall", "Exact match": "exact_match"}


def at_minilm_size(name: str) -> dict[str, object]:
    settings: dict[str, object] = {"model.backbone": "sentence-transformers/all-MiniLM-L6-v2"}
    if name != "detect_frozen":
        settings |= {"trainer.learning_rate": 1.5e-4, "trainer.epochs": 2}
    return settings | ({"train_sample": 4000} if name.startswith("detect") else {})


def train(name: str, seed: int, folder: Path, overrides: list[str], minilm: bool = False) -> cadcon_plugin.Run:
    settings: list[str | dict[str, object]] = [at_minilm_size(name) if minilm else {}, *overrides, {"seed": seed}]
    if name == "detect_ensemble":
        runs = [str(train(member, seed, folder, overrides, minilm).path) for member in MEMBERS]
        of_data = [each for each in overrides if not each.startswith(("model.", "trainer."))]
        settings = [*of_data, {"seed": seed, "model.runs": runs}]
    return cadcon_plugin.train(f"semeval/{name}", folder / f"{name}-{seed}", settings, recover=True)


def keep(path: Path, metrics: dict, commit: str) -> None:
    """A run that was kept before keeps its commit."""
    if not (path.exists() and metrics.items() <= read_json(path).items()):
        write_json(path, {"commit": commit} | metrics)


def cell(values: list[float]) -> str:
    return spread([100 * value for value in values]) if values else ""


def table(runs_by_config: dict[str, list[dict]]) -> str:
    rows = []
    for name, runs in runs_by_config.items():
        tests = [run["test"].get("test", {}) for run in runs]
        cells = [cell([test[metric] for test in tests if metric in test]) for metric in METRICS.values()]
        validation = cell([run["validation"]["f1"] for run in runs])
        rows.append([f"`{name}`", len(runs), validation, *cells])
    return markdown_table(["Config", "Runs", "Validation F1", *METRICS], rows, tight=True)


def kept_tables() -> list[str]:
    def kept(folder: Path) -> dict[str, list[dict]]:
        found = {name: sorted(folder.glob(f"{name}-*.json")) for name in KNOWN}
        return {name: list(map(read_json, files)) for name, files in found.items() if files}

    return [table(kept(KEPT)), table(kept(KEPT / "minilm"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--configs", nargs="+", choices=KNOWN)
    parser.add_argument("--seeds", nargs="+", type=int, default=[13])
    parser.add_argument("--minilm", action="store_true")
    parser.add_argument("-o", "--overrides", action="append", default=[], metavar="dotted.key=value")
    arguments = parser.parse_args()
    keep_freed_memory()
    part, trained = "minilm" if arguments.minilm else "", {}
    for seed in arguments.seeds if arguments.folder else ():
        for name in arguments.configs or (ABLATIONS if arguments.minilm else CONFIGS):
            commit = current_commit()
            metrics = train(name, seed, arguments.folder / part, arguments.overrides, arguments.minilm).metrics
            trained.setdefault(name, []).append(metrics)
            if not arguments.overrides:
                keep(KEPT / part / f"{name}-{seed}.json", metrics, commit)
    print(table(trained) if arguments.overrides else "\n\n".join(kept_tables()))


if __name__ == "__main__":
    main()
