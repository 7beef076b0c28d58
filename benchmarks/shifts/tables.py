"""The tables and the picture, from the kept runs."""

import re
from operator import itemgetter
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.seven_shifts.hardened import NO_TARGET, REFERENCE, ROUNDS, after
from benchmarks.seven_shifts.tasks import ANSWERS, SEEDS, TASKS
from matplotlib.figure import Figure
from sklearn.metrics import accuracy_score, f1_score

from benchmarks.tables import markdown_table, spread

ROOT = Path(__file__).parents[2]
PAGES = (ROOT / "README.md", ROOT / "docs" / "results.md")
PICTURE = ROOT / "docs" / "images" / "answers.png"
PEERS = {"plain": "Plain fine-tuning", "SetFit": "SetFit", "frozen": "Frozen e5-small, logistic regression"}
WITHOUT_TARGET = {
    REFERENCE: "Plain fine-tuning (the reference)",
    "SetFit, no answers": "SetFit",
    "SetFit e5, no answers": "SetFit on e5-small",
    "frozen, no answers": PEERS["frozen"],
    "frozen NLI, no answers": "Frozen entailment model, logistic regression",
    NO_TARGET: "`harden`, no target texts",
}
ROWS = {
    **{name: (title, "none") for name, title in WITHOUT_TARGET.items()},
    after(0): ("`harden --target`", "none"),
    **{name: (title, ANSWERS) for name, title in PEERS.items()},
    **{after(count): ("`harden --target --answers`", count) for count in ROUNDS[1:]},
}
HARDENED, PLAIN, PEER = "#0077bb", "#4a5463", "#ee7733"


def macro_f1(run):
    return 100 * f1_score(list(run["gold"]), list(run["guessed"]), average="macro")


def accuracy(run):
    return accuracy_score(list(run["gold"]), list(run["guessed"]))


def seeds(runs, method, task):
    return [seed for seed in SEEDS if (task, method, seed) in runs]


def scores(runs, method, task):
    return [macro_f1(runs[task, method, seed]) for seed in seeds(runs, method, task)]


def shared(runs, methods):
    """The runs of the seeds that all of these methods have, so that means are over the same draws."""
    return {key: run for key, run in runs.items() if all((key[0], each, key[2]) in runs for each in methods)}


def mean(runs, method, tasks=TASKS, of=fmean):
    return fmean(of(scores(runs, method, task)) for task in tasks)


def against_reference(runs, method):
    """Two cells: the mean gain, and the number of tasks that are over a point below."""
    gains = [mean(runs, method, [task]) - mean(runs, REFERENCE, [task]) for task in TASKS]
    return ["", ""] if method == REFERENCE else [f"{fmean(gains):+.1f}", sum(each < -1 for each in gains)]


def headline(runs):
    header = ["Macro F1 on the new domain, in %", "Answers", "Mean", "Over the reference", "Tasks over a point below"]
    methods = [REFERENCE, NO_TARGET, after(0), *PEERS, after(ANSWERS)]
    runs = shared(runs, methods)
    rows = [[*ROWS[method], f"{mean(runs, method):.1f}", *against_reference(runs, method)] for method in methods]
    return markdown_table(header, rows, right=header[1:])


def without_target(runs):
    """Each row is set against the reference's runs of the same seeds."""

    def row(method):
        own = shared(runs, [method, REFERENCE])
        at_home = fmean(at_home_f1(own, method, task) - at_home_f1(own, REFERENCE, task) for task in TASKS)
        count = min(len(seeds(own, method, task)) for task in TASKS)
        deviation = f"{max(stdev(scores(own, method, task)) for task in TASKS):.1f}" if count > 1 else ""
        cells = [*against_reference(own, method), "" if method == REFERENCE else f"{at_home:+.1f}"]
        return [WITHOUT_TARGET[method], count, f"{mean(own, method):.1f}", *cells, deviation]

    def at_home_f1(own, method, task):
        return 100 * fmean(own[task, method, seed]["in_domain"]["macro_f1"] for seed in seeds(own, method, task))

    header = ["Macro F1 in %, with no target texts", "Seeds", "New domain", "Over the reference"]
    header += ["Tasks over a point below", "In domain, over the reference", "Largest deviation"]
    return markdown_table(header, map(row, WITHOUT_TARGET), right=header[1:])


def by_task(runs):
    def cell(values):
        return spread(values) + f" ({len(values)})" * (len(values) > 1)

    header = ["Method", "Answers", *(name for name, _ in TASKS.values())]
    rows = [[*names, *(cell(scores(runs, method, task)) for task in TASKS)] for method, names in ROWS.items()]
    return markdown_table(header, rows, right=header[1:])


def in_domain(runs):
    def row(title, method, value, style):
        own = ([runs[task, method, seed]["in_domain"] for seed in seeds(runs, method, task)] for task in TASKS)
        means = [100 * fmean(map(value, each)) for each in own]
        return [title, *(format(each, style) for each in (*means, fmean(means)))]

    header = ["In domain, no target texts", *(name for name, _ in TASKS.values()), "Mean"]
    rows = [
        row("Macro F1, the reference", REFERENCE, itemgetter("macro_f1"), ".1f"),
        row("Macro F1, `harden`", NO_TARGET, itemgetter("macro_f1"), ".1f"),
        row("Its confidence less its accuracy", NO_TARGET, lambda own: own["confidence"] - own["accuracy"], "+.1f"),
    ]
    return markdown_table(header, rows, right=header[1:])


def reports(runs):
    """What the report said, against the test half."""
    header = ["Answers", "Interval holds: model", "Interval holds: baseline", "`use`", "`untested`", "`keep_baseline`"]
    header += ["Over a point less accurate than the baseline"]
    rows = []
    for count in ROUNDS[1:]:
        pairs = [
            (runs[task, after(count), seed], runs[task, REFERENCE, seed])
            for task in TASKS
            for seed in seeds(runs, after(count), task)
        ]
        holds = [
            sum(run[key]["low"] <= accuracy(pair[side]) <= run[key]["high"] for pair in pairs for run in pair[:1])
            for side, key in enumerate(("accuracy", "baseline_accuracy"))
        ]
        advice = [sum(run["advice"] == name for run, _ in pairs) for name in ("use", "untested", "keep_baseline")]
        worse = [run["advice"] for run, plain in pairs if accuracy(run) < accuracy(plain) - 0.01]
        cell = f"{len(worse)}, of which {worse.count('use')} `use`"
        rows.append([count, *(f"{each} of {len(pairs)}" for each in holds), *advice, cell])
    return markdown_table(header, rows, right=header)


TABLES = {
    "shifts headline": headline,
    "shifts without target": without_target,
    "shifts by task": by_task,
    "shifts reports": reports,
    "shifts in domain": in_domain,
}


def with_current_tables(page, runs):
    marked = re.compile(rf"<!-- ({'|'.join(TABLES)}) -->\n.*?<!-- end -->", re.DOTALL)
    return marked.sub(lambda found: f"<!-- {found[1]} -->\n{TABLES[found[1]](runs)}\n<!-- end -->", page)


def draw(runs):
    runs = shared(runs, list(map(after, ROUNDS)))
    figure = Figure(figsize=(9.6, 5), layout="constrained")
    panels = [("Mean of the seven", TASKS), *((name, [task]) for task, (name, _) in TASKS.items())]
    places = range(len(ROUNDS))
    for axes, (title, tasks) in zip(figure.subplots(2, 4, sharex=True).flat, panels, strict=True):
        low, own, high = ([mean(runs, after(count), tasks, of) for count in ROUNDS] for of in (min, fmean, max))
        axes.plot(places, own, "o-", color=HARDENED, markersize=4, label="cadcon harden")
        axes.fill_between(places, low, high, color=HARDENED, alpha=0.15, linewidth=0)
        reference = mean(runs, REFERENCE, tasks)
        axes.axhline(reference, color=PLAIN, linestyle="--", linewidth=1, label="Plain, no answers")
        for (method, label), marker in zip(PEERS.items(), "s^D", strict=True):
            axes.plot(
                ROUNDS.index(ANSWERS),
                mean(runs, method, tasks),
                marker,
                color=PEER,
                markerfacecolor="none",
                label=label,
            )
        axes.set_title(title, loc="left", fontsize=11, fontweight="bold" if len(tasks) > 1 else "normal")
        axes.set_xticks(places, ROUNDS)
        axes.grid(color="#eceff3")
        axes.set_axisbelow(True)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
    figure.supxlabel("Answers", fontsize=10)
    figure.supylabel("Macro F1 on the new domain, in %", fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False, fontsize=9)
    figure.savefig(PICTURE, dpi=110)


def publish(runs):
    for page in PAGES:
        page.write_text(with_current_tables(page.read_text(encoding="utf-8"), runs), encoding="utf-8")
    draw(runs)
