"""The editor on validation texts that it was not tuned on, judged by models that it never uses. It is resumable.

python -m benchmarks.rewrites.editor runs/editor [TASK:DESIGN ...]   # measure what the results lack
python -m benchmarks.rewrites.editor runs/editor --time              # `generate` on 1,000 sentences, with no cache
python -m benchmarks.rewrites.editor                                 # print the table

It is tuned on a set's training originals (1,000 of SST-2, 2,000 of emotion), and in sexism edits only the sexist
posts. The judge is a DistilBERT trained on SST-2 for sentiment, one trained with people's rewrites for sexism, and
bart-large-mnli for the rest.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from benchmarks.commit import current_commit
from benchmarks.tables import markdown_table
from cadcon_plugin.checks.comparing import changed_part, changed_words, edit_distance
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.hardware.allocator import keep_freed_memory
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.storage.files import read_json, write_json, write_json_lines

RESULTS = Path(__file__).with_name("results") / "editor.json"
SENTIMENT = {"flip_classifier": "distilbert/distilbert-base-uncased-finetuned-sst-2-english"}
BART = "facebook/bart-large-mnli"
# The set, how many of its training and validation originals, the editor's settings, and the independent judge.
TASKS = {
    "sst2": ("sst2", 1000, None, {}, SENTIMENT),
    "sexism": ("sexism_human", None, None, {"task": "sexism detection", "labels": ["sexist"]}, None),
    "imdb": ("imdb_human", None, 100, {}, SENTIMENT),
    "emotion": ("tweeteval_emotion", 2000, 200, {}, {"flip_nli": BART, "flip_hypothesis": "This expresses {label}."}),
    "snli": ("snli_human", None, None, {}, {"flip_classifier": BART}),
}
DESIGNS = {
    "default": {},
    "no second judge": {"second_judge": "none"},
}


def originals(name, split, size):
    examples = [replace(each, variants=()) for each in read_examples(AutoReader(), f"catalogue:{name}/{split}")]
    return fixed_sample(examples, size, balanced=split == "train")


def sexism_judge(folder):
    """Another backbone than the editor's judge, and trained with people's rewrites, which the editor never sees."""
    from cadcon_plugin import train

    data = {f"{split}_data_path": f"catalogue:sexism_human/{split}" for split in ("train", "validation")}
    model = {"type": "classifier", "backbone": "distilbert/distilbert-base-uncased"}
    trainer = {"epochs": 1, "batch_size": 16, "learning_rate": 5e-5}
    if not (folder / "metrics.json").exists():
        train(data | {"model": model, "trainer": trainer}, folder, force=True)
    return {"flip_classifier": str(folder)}


def measure(root, task, design):
    from cadcon_plugin.augmenters.base import FitContext
    from cadcon_plugin.augmenters.editing.editor import Editor
    from cadcon_plugin.checks.checks import Checks
    from cadcon_plugin.training.helper_trainer import CachedHelperTrainer

    commit, (name, train_size, size, settings, checks) = current_commit(), TASKS[task]
    train = originals(name, "train", train_size)
    editor = Editor(max_words=None, **settings, **DESIGNS[design])
    editor.fit(train, FitContext(labels=labels_of(train), helper_trainer=CachedHelperTrainer()))
    outcomes = editor.rewrite(editor.plan(list(filter(editor.wants, originals(name, "validation", size)))))
    pairs = [(each.job.example, each.rewrite) for each in outcomes if each.rewrite]
    before, after = [], []
    if pairs:
        judge = Checks(**checks or sexism_judge(root / "sexism_judge")).judge(editor.names)
        before, after = (
            [said == text.label for said, text in zip(judge.labels_of(side), side, strict=True)]
            for side in map(list, zip(*pairs, strict=True))
        )
    write_json_lines(
        root / f"{task}, {design}.jsonl",
        [
            {"text": old.text, "text_pair": old.text_pair, "label": old.label, "target": new.label}
            | {"rewrite": changed_part(old, new)[1], "changes": changed_words(old, new), "flipped": flipped}
            for (old, new), flipped in zip(pairs, after, strict=True)
        ],
    )
    return {
        "commit": commit,
        "texts": len(outcomes),
        "kept": len(pairs),
        "rejected": dict(Counter(each.reason for each in outcomes if each.reason)),
        "overlap": 1 - fmean(edit_distance(*changed_part(*pair)) for pair in pairs) if pairs else None,
        "flipped": sum(after),
        "originals_right": sum(before),
        "both_right": sum(map(min, before, after)),
        "own_judge": editor.file_judge.standing.accuracy,
    }


def time_generate(root):
    from cadcon_plugin.tables.table import Row, Table
    from cadcon_plugin.tables.writing import write_table

    rows = (Row(at, {"text": one.text, "label": one.label}) for at, one in enumerate(originals("sst2", "train", 1000)))
    write_table(root / "sentences.csv", Table("sst2", ["text", "label"], rows))
    command = [Path(sys.executable).with_name("cadcon"), "generate", root / "sentences.csv"]
    with tempfile.TemporaryDirectory() as cache:
        from huggingface_hub.constants import HF_HOME

        environment = os.environ | {"XDG_CACHE_HOME": cache, "HF_HOME": HF_HOME}
        estimate = subprocess.check_output([*command, "--dry-run"], env=environment, text=True)
        started = time.perf_counter()
        subprocess.run([*command, "--output", root / "pairs.csv"], env=environment, check=True)
    return {"seconds": time.perf_counter() - started, "cores": os.cpu_count(), "dry_run": estimate.splitlines()[-1]}


def results():
    return read_json(RESULTS) if RESULTS.exists() else {}


def shares(run):
    """In %. Where the editor kept nothing, there is nothing to judge."""
    if not run["kept"]:
        return ["0", "", "", "", ""]
    judged = (run[key] / run["kept"] for key in ("flipped", "originals_right", "both_right"))
    return [f"{100 * share:.0f}" for share in (run["kept"] / run["texts"], run["overlap"], *judged)]


def table():
    numbers = ["Texts", "Kept", "Words unchanged", "Flipped", "Originals right", "Both right"]
    runs = ((task, design, results().get(f"{task}:{design}")) for task in TASKS for design in DESIGNS)
    rows = [[task, design, run["texts"], *shares(run)] for task, design, run in runs if run]
    return markdown_table(["Task", "Design", *numbers], rows, right=numbers)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--time", action="store_true")
    args = parser.parse_args()
    keep_freed_memory()
    every = [f"{task}:{design}" for task in TASKS for design in DESIGNS]
    if args.time:
        timed = {"commit": current_commit()} | time_generate(args.folder)
        write_json(RESULTS, results() | {"time": timed})
    elif args.folder:
        for job in args.jobs or every:
            if job not in results():
                measured = measure(args.folder, *job.split(":"))
                write_json(RESULTS, results() | {job: measured})
    print(table(), results().get("time", ""), sep="\n")


if __name__ == "__main__":
    main()
