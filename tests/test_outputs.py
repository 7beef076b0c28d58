import errno
import html
import os
import sys
from pathlib import Path

import pytest

from cadcon_plugin import CadconError, Report
from cadcon_plugin.storage import files as storage
from cadcon_plugin.storage.files import read_json, write_json, write_text
from cadcon_plugin.tables.outputs import STDOUT, check_output
from tests.reports.made_up_runs import write_run


@pytest.fixture
def run():
    """A run that read files of the current folder, recorded as the first release did: with no working folder."""
    folder = write_run("runs/a", {"test": "1101"})
    for name in ("train.csv", "test.csv", "words.txt", "corpus/pos/1.txt", "runs/a/model/README.md"):
        write_text(Path(name), "mine")
    config = {
        "train_data_path": "train.csv",
        "validation_data_path": "corpus",
        "test_sets": {"test": {"path": "test.csv", "kind": "in_domain"}},
        "augmenters": [{"words": "words.txt"}],
    }
    write_json(folder / "config.json", config)
    write_json(folder / "run.json", {"format_version": 1, "files": ["model/README.md"]})
    return folder


@pytest.mark.parametrize("name", ["train.csv", "test.csv", "words.txt", "corpus/pos/1.txt", "runs/a/model/README.md"])
@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_report_never_replaces_what_its_runs_read_or_wrote(cadcon, run, monkeypatch, name, elsewhere):
    target, runs = Path(name).absolute(), run.parent.absolute()
    if elsewhere:
        monkeypatch.chdir("corpus")
    result = cadcon("report", runs, "--output", "fine.md", "--output", target)
    assert result.status == 2
    assert f"{target} is a" in result.err
    assert target.read_text() == "mine"
    assert not Path("fine.md").exists()


def test_a_report_may_be_written_again_inside_its_run(cadcon, run):
    assert [cadcon("report", run, "--output", run / "report.md").status for _ in range(2)] == [0, 0]


def test_a_report_shows_itself_in_a_notebook(run):
    report = Report(run)
    assert html.unescape(report._repr_html_().split('"')[1]) == report.render("html")


def test_a_run_knows_its_data_from_any_folder(run, tmp_path_factory, monkeypatch):
    data = Path("train.csv").absolute()
    write_json(run / "run.json", {"format_version": 1, "working_dir": os.getcwd()})
    moved = run.rename(tmp_path_factory.mktemp("far") / "a")
    monkeypatch.chdir(moved)
    with pytest.raises(CadconError, match="an input of the run"):
        check_output(data, [moved])


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_another_name_for_an_input_is_refused(run, link):
    link("train.csv", "other.csv")
    with pytest.raises(CadconError, match="one of this command's inputs"):
        check_output("other.csv", [None, "org/model", [{"text": "a"}], "train.csv"])


@pytest.mark.parametrize(("named", "read"), [("a_text.txt", "a_labels.txt"), ("set:train[:50%]", "set/state.json")])
def test_files_that_a_config_only_implies_are_inputs_too(run, named, read):
    for name in ("a_text.txt", read):
        write_text(Path(name), "mine")
    write_json(run / "config.json", {"train_data_path": named})
    with pytest.raises(CadconError, match="an input of the run"):
        check_output(read, [run])


def test_no_command_writes_over_a_file_of_any_run(run):
    with pytest.raises(CadconError, match="a part of the run"):
        check_output(run / "metrics.json")


@pytest.mark.parametrize("given", ["train.csv", "-", "runs/a"])
def test_stdout_may_not_be_appended_to_an_input(run, monkeypatch, given):
    with open("train.csv") as reading, open("train.csv", "a") as appending, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", reading)
        patch.setattr(sys, "stdout", appending)
        check_output(STDOUT, ["test.csv"])
        with pytest.raises(CadconError, match="that stdout goes to"):
            check_output(STDOUT, [given])


@pytest.mark.parametrize(("output", "cause"), [("out.md", "is a folder"), ("train.csv/a.md", "train.csv is a file")])
def test_an_output_that_cannot_be_a_file(cadcon, run, output, cause):
    Path("out.md").mkdir()
    result = cadcon("report", run, "--output", output)
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith(f"error: {output} ")
    assert cause in result.err


def test_a_full_disk_is_told_with_the_users_path_and_leaves_the_old_file(cadcon, run, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("out.md").write_text("before")
    monkeypatch.setattr(storage, "sync", full)
    assert "error: out.md could not be written: No space left" in cadcon("report", run, "--output", "out.md", "-f").err
    assert Path("out.md").read_text() == "before"
    assert not list(Path().glob(".partial*"))


@pytest.mark.parametrize("form", ["text", "markdown", "latex", "csv", "html"])
def test_a_report_says_that_an_exports_scores_are_from_before(cadcon, run, form):
    export = write_run("runs/int8", {"test": "1101"})
    write_json(export / "metrics.json", read_json(export / "metrics.json") | {"measured_before_export": True})
    result = cadcon("report", "runs", "--format", form)
    assert "int8 is an export, and its scores were measured before export" in result.out + result.err
