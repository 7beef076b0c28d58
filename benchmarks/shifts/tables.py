"""The tables and the picture, from the kept runs."""

import re
from pathlib import Path
from statistics import fmean, stdev

from matplotlib.figure import Figure

from benchmarks.commit import ROOT
from benchmarks.shifts.measures import COUNTS, LABELLERS, TRAFFIC_ANSWERS
from benchmarks.shifts.replay import ASK
from benchmarks.shifts.tasks import APART, SEEDS, TASKS, TRAFFIC
from benchmarks.tables import markdown_table

PAGES = (ROOT / "README.md", ROOT / "docs" / "results.md", Path(__file__).with_name("README.md"))
PICTURE = ROOT / "docs" / "images" / "answers.png"
MEANT = [task for task in TASKS if task != APART]
PLAIN = ("plain", 0)
TITLES = {
    "plain": "Plain fine-tuning",
    "frozen": "Frozen encoder",
    "small-text": "small-text",
    "mean": "`harden`, members' mean alone",
    "harden": "`harden --target`",
    "unrestricted": "`harden --unrestricted`",
    "no file": "`harden`, no training file",
    "answers alone": "Frozen encoder, answers alone",
} | {name: f"`harden` and a {name}" for name in LABELLERS}
HEADLINE = [("frozen", ASK), ("small-text", ASK), ("harden", 0), *(("harden", count) for count in COUNTS)]
VARIANTS = [("mean", 0), ("frozen", 0), ("unrestricted", 0), ("unrestricted", ASK), ("frozen", COUNTS[-1])]
MEASURES = ("macro_f1", "accuracy")
BLUE, GREY, ORANGE = "#0077bb", "#4a5463", "#ee7733"


def by_seed(runs, task, row):
    return [runs[task, seed, *row] for seed in SEEDS if (task, seed, *row) in runs]


def score(runs, task, row, measure="macro_f1", draws=None):
    """In %, over the seeds and the first `draws` draws of answers."""
    return 100 * fmean(fmean(run[measure][:draws]) for run in by_seed(runs, task, row))


def having(runs, row, tasks=MEANT):
    return [task for task in tasks if by_seed(runs, task, row)]


def gains(runs, row, other=PLAIN, measure="macro_f1", draws=None):
    return [
        score(runs, task, row, measure, draws) - score(runs, task, other, measure, draws) for task in having(runs, row)
    ]


def _over_plain(runs, rows):
    def cells(row):
        both = [gains(runs, row, measure=measure) for measure in MEASURES]
        below = sum(min(own) < -1 for own in zip(*both, strict=True))
        return [TITLES[row[0]], row[1], *(f"{fmean(own):+.1f}" for own in both), below]

    header = ["Over plain fine-tuning", "Answers", "Macro F1", "Accuracy", "Tasks worse"]
    return markdown_table(header, map(cells, rows), right=header[1:])


def by_task(runs):
    def cell(task, row):
        if not by_seed(runs, task, row):
            return ""
        draws = [100 * each for run in by_seed(runs, task, row) for each in run["macro_f1"]]
        spread = f" ± {stdev(draws):.1f}" if len(draws) > 1 else ""
        return f"{fmean(draws):.1f}{spread} / {score(runs, task, row, 'accuracy'):.1f}"

    rows = [PLAIN, *VARIANTS[:2], *HEADLINE, *VARIANTS[2:], ("no file", 0), ("no file", ASK), ("answers alone", ASK)]
    tasks = having(runs, PLAIN, TASKS)
    header = ["Macro F1 / accuracy", "Answers", *(TASKS[task].name for task in tasks)]
    cells = [[TITLES[row[0]], row[1], *(cell(task, row) for task in tasks)] for row in rows]
    return markdown_table(header, cells, right=header[1:])


def other_starts(runs):
    """Each row is set against the one that it would replace."""
    harden = ("harden", ASK)
    pairs = [(("no file", ASK), ("answers alone", ASK)), (("unrestricted", ASK), harden)]
    pairs += [((name, ASK), harden) for name in LABELLERS]

    def cells(row, other):
        draws = len(by_seed(runs, having(runs, row)[0], row)[0]["macro_f1"])
        both = (fmean(gains(runs, row, other, measure, draws)) for measure in MEASURES)
        return [TITLES[row[0]], TITLES[other[0]], len(having(runs, row)), *(f"{each:+.1f}" for each in both)]

    header = [f"With {ASK} answers", "Against", "Tasks", "Macro F1", "Accuracy"]
    return markdown_table(header, [cells(*pair) for pair in pairs if having(runs, pair[0])], right=header[2:])


def reports(runs):
    """What the report said, against the test half."""

    def cells(count):
        said = [
            (
                low <= accuracy <= high,
                use,
                accuracy < runs[task, run["seed"], *PLAIN]["accuracy"][0],
                abs(sure - accuracy),
            )
            for task in TASKS
            for run in by_seed(runs, task, ("harden", count))
            for low, high, use, accuracy, sure in zip(
                *map(run.get, ("low", "high", "use", "accuracy", "confidence")), strict=True
            )
        ]
        holds, use, _, gap = (fmean(column) for column in zip(*said, strict=True))
        wrong = sum(bool(use and is_worse) for _, use, is_worse, _ in said)
        return [count, len(said), f"{holds:.0%}", f"{use:.0%}", wrong, f"{100 * gap:.1f}"]

    header = ["Answers", "Runs", "The interval held", "`use`", "`use`, but worse", "Confidence against accuracy"]
    return markdown_table(header, map(cells, COUNTS), right=header)


def seed_deviation(runs, row):
    """The largest over the tasks of the standard deviation of macro F1 over the seeds, and that task."""
    seeds = {task: [100 * fmean(run["macro_f1"]) for run in by_seed(runs, task, row)] for task in MEANT}
    return max(((stdev(own), TASKS[task].name) for task, own in seeds.items() if len(own) > 1), default=None)


def targets(runs):
    harden = ("harden", ASK)

    def gain(title, value, least):
        return [title, f"{value:+.1f}", f"{least:+}", round(value, 1) >= least]

    def changes(tasks):
        return [
            [score(runs, task, harden, each) - score(runs, task, PLAIN, each) for each in MEASURES] for task in tasks
        ]

    rows = [
        gain(f"Macro F1 over plain fine-tuning, {count} answers", fmean(gains(runs, ("harden", count))), least)
        for count, least in ((0, 10), (ASK, 13.5), (100, 15.5))
    ]
    over_peers = min(fmean(gains(runs, harden, (peer, ASK))) for peer in ("frozen", "small-text"))
    rows.append(gain(f"Over the best peer, {ASK} answers", over_peers, 3))
    worse = sum(min(own) < -1 for own in changes(having(runs, harden)))
    rows.append([f"Tasks over a point below plain fine-tuning, {ASK} answers", worse, 0, not worse])
    [german] = changes([APART])
    rows.append(gain(f"German, the lower gain of macro F1 and accuracy, {ASK} answers", min(german), -1))
    for count in (0, ASK):
        if found := seed_deviation(runs, ("harden", count)):
            rows.append(
                [f"Largest deviation over seeds, {count} answers", "{:.1f} ({})".format(*found), 3, found[0] <= 3]
            )
    cells = [[*own, "met" if is_met else "**missed**"] for *own, is_met in rows]
    return markdown_table(["`harden --target`", "Measured", "Target", ""], cells, right=["Measured", "Target"])


def in_domain(runs):
    tasks = having(runs, PLAIN, TASKS)
    header = ["Macro F1 in the training domain", *(TASKS[task].name for task in tasks), "Mean"]
    rows = []
    for method in ("plain", "mean"):
        own = [score(runs, task, (f"{method}, in domain", 0)) for task in tasks]
        rows.append([TITLES[method], *(f"{each:.1f}" for each in (*own, fmean(own)))])
    return markdown_table(header, rows, right=header[1:])


def traffic(runs):
    rows = [PLAIN, ("frozen", TRAFFIC_ANSWERS), ("harden", TRAFFIC_ANSWERS)]
    cells = [[TITLES[row[0]], row[1], *(f"{score(runs, TRAFFIC, row, each):.1f}" for each in MEASURES)] for row in rows]
    header = ["HINT3 with `(none)`", "Answers", "Macro F1", "Accuracy"]
    return markdown_table(header, cells, right=header[1:])


TABLES = {
    "shifts headline": lambda runs: _over_plain(runs, HEADLINE),
    "shifts targets": targets,
    "shifts variants": lambda runs: _over_plain(runs, VARIANTS),
    "shifts by task": by_task,
    "shifts other starts": other_starts,
    "shifts reports": reports,
    "shifts in domain": in_domain,
    "shifts traffic": traffic,
}


def with_current_tables(page, runs):
    marked = re.compile(rf"<!-- ({'|'.join(TABLES)}) -->\n.*?<!-- end -->", re.DOTALL)
    return marked.sub(lambda found: f"<!-- {found[1]} -->\n{TABLES[found[1]](runs)}\n<!-- end -->", page)


def draw(runs):
    figure = Figure(figsize=(9.6, 6.4), layout="constrained")
    counts = (0, *COUNTS)
    for axes, task in zip(figure.subplots(3, 4, sharex=True).flat, having(runs, PLAIN, TASKS), strict=False):
        for method, colour in (("harden", BLUE), ("frozen", ORANGE)):
            own = [score(runs, task, (method, count)) for count in counts]
            axes.plot(counts, own, "o-", color=colour, markersize=4, label=TITLES[method].strip("`"))
        axes.plot(
            ASK, score(runs, task, ("small-text", ASK)), "s", color=GREY, markerfacecolor="none", label="small-text"
        )
        axes.axhline(score(runs, task, PLAIN), color=GREY, linestyle="--", linewidth=1, label=TITLES["plain"])
        axes.set_title(TASKS[task].name, loc="left", fontsize=11)
        axes.set_xticks(counts)
        axes.grid(color="#eceff3")
        axes.set_axisbelow(True)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
    figure.supxlabel("Answers", fontsize=10)
    figure.supylabel("Macro F1 on the new domain, in %", fontsize=10)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(PICTURE, dpi=110)


def publish(runs):
    for page in PAGES:
        page.write_text(with_current_tables(page.read_text(encoding="utf-8"), runs), encoding="utf-8")
    draw(runs)
