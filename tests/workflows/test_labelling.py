import os
from pathlib import Path

import pytest

import cadcon_plugin
from cadcon_plugin.answers.learner import FolderLearner
from cadcon_plugin.workflows.labelling.label import publish
from cadcon_plugin.workflows.labelling.progress import Progress
from cadcon_plugin.workflows.labelling.session import LabellingSession, open_log
from tests.planted import reviews, tagged
from tests.workflows.hardened import summary, table


def test_the_page_shows_the_figures_that_are_then_published_also_with_new_labels(quick):
    target = reviews(80, tagged, 0, seed=1)
    gold = {each.text: each.label for each in target}
    train = table("train.csv", reviews(60, tagged, agreement=1))
    cadcon_plugin.harden(train, "out", target=table("new.csv", target, ["text"]), ask=20, epochs=1, **quick)
    folder = Path("out").resolve()
    log = open_log(folder)
    learner = FolderLearner.open(folder, log.read())
    session = LabellingSession(log, "", "page", learner.doubts)
    session.add_label("mixed")
    for turn in range(36):
        text = session.next_text()
        session.answer(text, {0: [], 1: ["mixed"]}.get(turn % 9, [gold[text.text]]))
    shown = Progress(learner).measure(log.read())["figures"]
    session.rename("positive", "glad")
    assert Progress(learner).measure(log.read())["figures"] == shown
    session.rename("glad", "positive")

    os.chdir(folder / "baseline")
    publish(folder)

    published = summary(folder)["target"]
    assert (published["learnt_from"], 20 < published["answered"] == shown["answered"] < 36) == (36, True)
    for name in ("accuracy", "baseline_accuracy"):
        assert published[name]["value"] == pytest.approx(shown[name]["value"])
    assert sorted(cadcon_plugin.load(folder, "cpu").labels) == ["(none)", "mixed", "negative", "positive"]
    assert not learner.is_current
