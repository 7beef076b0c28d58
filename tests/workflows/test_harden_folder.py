import os
import shutil
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

import cadcon_plugin
from cadcon_plugin.storage import publishing
from tests.formats.hardened import HARDEN, write_harden_folder
from tests.planted import reviews, tagged
from tests.workflows.hardened import sheet, summary, table, weights


class Killed(BaseException):
    pass


@contextmanager
def dying_at_move(fatal, monkeypatch):
    """Move 0 is the rename that decides, and each later one puts a file in its place."""
    moves, replace = count(), Path.replace

    def move(path, target):
        if ".publishing" in (*path.parts, Path(target).name) and next(moves) == fatal:
            raise Killed
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", move)
        patch.setattr(Path, "rename", move)
        yield


def top_files(folder="out"):
    cadcon_plugin.Run(folder)
    paths = [*Path(folder).glob("[!.]*.*"), *Path(folder).glob("model/**/*.*")]
    # The settings are kept before the work starts.
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.name != "settings.json"}


def test_the_users_notes_stay_and_a_kill_while_publishing_leaves_one_whole_folder(command, monkeypatch):
    assert command(table("a.csv", reviews(200, tagged, 1)), "--epochs", "4").status == 0
    assert summary()["chosen"] != "baseline"
    header, *lines = Path("out/shortcuts.csv").read_text().replace(",shortcut,", ",cue,").splitlines()
    Path("out/shortcuts.csv").write_text("\n".join([f"{header},notes", *(f"{line},mine" for line in lines)]))
    old = top_files()
    shutil.copytree("out", "before")
    outcomes = []
    for fatal in (0, 1, 3, 8):
        shutil.rmtree("out")
        shutil.copytree("before", "out")
        with dying_at_move(fatal, monkeypatch), pytest.raises(Killed):
            command("a.csv", "--epochs", "4", "--verdicts", "out/shortcuts.csv")
        assert {row["notes"] for row in sheet("out/shortcuts.csv") if row["verdict"] == "cue"} == {"mine"}
        cadcon_plugin.Run("out")
        is_whole = weights("out/baseline")[0] in weights("out") and weights("out/previous") == weights("before")
        outcomes.append("old" if top_files() == old else (summary()["dealt"], is_whole))
    assert outcomes == ["old", *[([], True)] * 3]
    assert Path(cadcon_plugin.load("out").config["model"]["runs"][0]).name == "baseline"


def test_a_stranger_s_unfinished_publishing_reaches_no_other_file():
    Path("run/.publishing").mkdir(parents=True)
    Path("mine.txt").write_text("mine")
    Path("run/.publishing/.removed.json").write_text('["../mine.txt"]')
    publishing.finish_publishing(Path("run"))
    assert (Path("mine.txt").read_text(), os.listdir("run")) == ("mine", [])


def test_a_finished_folder_of_an_earlier_release_keeps_its_model_and_its_scores(cadcon):
    write_harden_folder()
    model, before = weights("hardened"), summary("hardened")
    again = [word for word in HARDEN if word not in ("--test", "test.csv")]
    shutil.rmtree("hardened/candidates")
    result = cadcon(*["./train.csv" if word == "train.csv" else word for word in again], "--recover")
    assert (result.status, "Training on" in result.err, summary("hardened")) == (0, False, before), result.err
    result = cadcon(*again, "--recover", "--test", shutil.copy("test.csv", "later.csv"))
    after = summary("hardened")
    assert (list(after["tests"]), after["tests"]["test"]) == (["test", "later"], before["tests"]["test"]), result.err
    assert (weights("hardened"), after["chosen"]) == (model, before["chosen"])
    assert Path("hardened/model/decision.json").exists()


def test_earlier_tests_are_scored_again_for_a_new_model_and_deleted_candidates_are_no_obstacle(command):
    table("b.csv", reviews(40, tagged, 0, seed=1))
    assert command(table("a.csv", reviews(100, tagged)), "--epochs", "1", "--test", "b.csv").status == 0
    shutil.rmtree("out/candidates")
    result = command("./a.csv", "--epochs", "1", "--recover", "--shortcut", "film")
    assert (result.status, list(summary()["tests"]), "film" in summary()["dealt"]) == (0, ["b"], True), result.err
    shutil.rmtree("out/candidates")
    assert command("a.csv", "--epochs", "1", "--force").status == 0


def test_a_report_that_the_user_has_changed_is_not_replaced(command):
    assert command(table("a.csv", reviews(60, tagged)), "--epochs", "1").status == 0
    Path("out/report.html").write_text("my own words")
    result = command("a.csv", "--epochs", "1", "--force")
    assert (result.status, "report.html" in result.err, Path("out/report.html").read_text()) == (
        2,
        True,
        "my own words",
    )


def test_only_the_columns_used_are_stored_and_force_removes_earlier_copies(quick):
    def frame(seed):
        return [
            {"text": f"{each.text} v{seed}", "label": each.label, "email": "a@b.example"}
            for each in reviews(60, tagged)
        ]

    for seed in (1, 2):
        target = [{"text": f"new film {number} v{seed}", "salary": 987654} for number in range(5)]
        cadcon_plugin.harden(frame(seed), "out", target=target, epochs=1, force=True, **quick)
    stored = b"".join(path.read_bytes() for path in Path("out").rglob("*") if path.is_file())
    assert (b"a@b.example" in stored, b"salary" in stored) == (False, False)
    copies = b"".join(path.read_bytes() for path in Path("out/candidates/data").iterdir())
    assert (b" v1" in copies, b" v2" in copies) == (False, True)
