"""`harden` beside other methods and packages, on eight tasks. It goes on where it stopped.

pip install -r benchmarks/peers.txt
python -m benchmarks.eight_tasks runs/peers   # run what the results lack, on one thread; start one for each core
python -m benchmarks.eight_tasks              # write the tables and the picture

To improve a method without meeting a test set, add --validation: it prints scores on other rows, and keeps none.
"""

import argparse
from pathlib import Path

import torch

from benchmarks.commit import current_commit
from benchmarks.eight_tasks.kept import SEEDS, WITH_REWRITES, Board, as_kept, keep, kept, scores_of
from benchmarks.eight_tasks.methods import METHODS
from benchmarks.eight_tasks.picture import draw
from benchmarks.eight_tasks.tables import PAGES, with_current_tables
from benchmarks.eight_tasks.tasks import TASKS, rewrites, scored
from benchmarks.harness import hardware
from benchmarks.jobs import free_jobs
from cadcon_plugin.console import messages
from cadcon_plugin.hardware.allocator import keep_freed_memory


def measure(job, method, split):
    commit = current_commit()
    predict, seconds, facts = METHODS[method](job)
    with messages.muted():
        sets = scored(job.task, split).items()
        answers = {name: as_kept(examples, predict([*examples, *rewrites(examples)])) for name, examples in sets}
    run = {"task": job.task, "method": method, "seed": job.seed, "commit": commit}
    run["seconds"] = seconds and round(seconds, 1)
    return run | facts | {"hardware": hardware(), "sets": answers}


def complete(job, methods, split):
    for method in methods:
        is_kept = split == "test" and (job.task, method, job.seed) in kept()
        if not is_kept and (method != WITH_REWRITES or TASKS[job.task].has_rewrites):
            run = measure(job, method, split)
            print(f"{job.task}, {method}, seed {job.seed}, {split}: {scores_of(run)}", flush=True)
            if split == "test":
                keep(run)


def publish(board):
    for page in PAGES:
        page.write_text(with_current_tables(page.read_text(encoding="utf-8"), board), encoding="utf-8")
    draw(board)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--validation", action="store_true")
    arguments = parser.parse_args()
    if arguments.folder is None:
        return publish(Board(kept()))
    keep_freed_memory()
    torch.set_num_threads(1)
    for job in free_jobs(arguments.folder, arguments.tasks, arguments.seeds):
        complete(job, arguments.methods, "validation" if arguments.validation else "test")


if __name__ == "__main__":
    main()
