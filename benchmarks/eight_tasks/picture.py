"""The picture in the benchmark's page: each task's score in domain and shifted, by method."""

from math import nan
from statistics import fmean

from matplotlib.figure import Figure

from benchmarks.eight_tasks.tables import ROOT

PICTURE = ROOT / "docs" / "images" / "peers.png"
TITLES = {
    "Sexism": "Sexism: rewrites, workplace",
    "Hate": "Hate: other tweets, HateCheck",
    "IMDb": "IMDb: rewrites, other domains",
    "CEBaB": "CEBaB: edited reviews",
    "SNLI": "SNLI: rewritten pairs",
    "Word": "Emotion: a planted word",
    "Category": "Emotion: planted place names",
    "Tone": "Emotion: a planted tone",
}
PEERS = {
    "TF-IDF": ("TF-IDF", "s"),
    "model2vec": ("model2vec", "^"),
    "SetFit": ("SetFit", "D"),
    "experts": ("product of experts", "x"),
}
HARDENED, PLAIN, PEER = "#0077bb", "#4a5463", "#ee7733"


def draw(board):
    figure = Figure(figsize=(9.6, 4.4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
    rows = range(len(TITLES))
    below = [row + 0.24 for row in rows]
    for axes, title, sets in zip(panels, ("Shifted", "In domain"), (board.shifted, board.in_domain), strict=True):
        means = {
            method: [fmean(board.values(method, sets(task)) or [nan]) for task in TITLES]
            for method in (*PEERS, "plain", "harden")
        }
        for method, (label, marker) in PEERS.items():
            axes.plot(means[method], below, marker, color=PEER, markerfacecolor="none", markersize=5.5, label=label)
        axes.hlines(rows, means["plain"], means["harden"], color=HARDENED, linewidth=3, alpha=0.3)
        axes.plot(means["plain"], rows, "|", color=PLAIN, markersize=13, markeredgewidth=2, label="plain fine-tuning")
        axes.plot(means["harden"], rows, "o", color=HARDENED, markersize=7, label="cadcon harden")
        axes.hlines([row + 0.6 for row in rows], 0, 1, transform=axes.get_yaxis_transform(), color="#eceff3")
        axes.set_title(f"{title} score, in %", loc="left", fontsize=11)
        axes.grid(axis="x", color="#eceff3")
        axes.set_axisbelow(True)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
    panels[0].set_yticks(rows, TITLES.values())
    panels[0].set_ylim(len(TITLES) - 0.39, -0.5)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles[::-1], labels[::-1], loc="outside lower center", ncols=len(labels), frameon=False)
    figure.savefig(PICTURE, dpi=110)
