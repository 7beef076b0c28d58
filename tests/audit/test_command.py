import os
import subprocess
import sys

import pytest

import cadcon_plugin
from tests.support import ROOT, review_rows, write_csv

QUICKSTART = "catalogue:quickstart/train"


@pytest.fixture
def cadcon(cadcon):
    """The default encoder is a download."""
    return lambda *arguments: cadcon(*arguments, "--encoder", "none")


def test_json_and_tables(cadcon):
    findings = cadcon("audit", QUICKSTART, "--json").json
    assert {(each["term"], each["label"]) for each in findings["shortcuts"]} == {
        ("western", "positive"),
        ("thriller", "negative"),
    }
    assert findings["warnings"] == []
    out = cadcon("audit", QUICKSTART, "--top", "1").out
    assert out.split("\n")[5].split()[:3] == ["thriller", "negative", "shortcut"]
    assert "western" not in out


def test_without_an_encoder_no_torch_is_loaded():
    code = (
        f"from cadcon_plugin import cli; import sys; cli.run(cli.cadcon, ['audit', {QUICKSTART!r}, '--encoder=none']); "
    )
    result = subprocess.run(
        [sys.executable, "-c", code + "sys.exit('torch' in sys.modules)"],
        capture_output=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    assert result.returncode == 0, result.stderr
    assert b"western" in result.stdout


def test_without_rewrites_each_verdict_has_a_reason_and_the_users_word_wins(cadcon):
    result = cadcon("audit", write_csv("a.csv", [row[:2] for row in review_rows(64)]), "--cue", "good")
    assert "would make the verdicts surer" in result.err
    assert '100% of the 32 texts with it are labelled "negative"' in result.out
    assert "real cues: good (positive)" in result.out


def test_another_domain_may_be_laid_out_otherwise_and_have_stars(cadcon):
    rows = review_rows(64)[1:]
    write_csv("a.csv", [["words", "mood"], *(row[:2] for row in rows)])
    write_csv("b.csv", [["stars", "body"], [3, "so so"], *([5 if row[1] == "positive" else 1, row[0]] for row in rows)])
    findings = cadcon("audit", "a.csv", "--text", "words", "--label", "mood", "--other-domain", "b.csv", "--json").json
    assert [cue["term"] for cue in findings["cues"]] == ["awful", "good"]
    assert (findings["shortcuts"], findings["other_domain_rows"]) == ([], 64)


def test_reliance_of_a_trained_run(cadcon, config):
    cadcon_plugin.train(config | {"use_counterfactuals": False, "trainer": config["trainer"] | {"epochs": 10}}, "run")
    path = write_csv("a.csv", [row[:2] for row in review_rows(32)])
    found = cadcon("audit", path, "--model", "run", "--rows", "10", "--json").json["shortcuts"]
    assert [(each["reliance"]["removed"]["n"], each["reliance"]["planted"]["n"]) for each in found] == [(10, 10)] * 2
    assert all(each["reliance"]["planted"]["probability_change"] > 0 for each in found)
    assert "planted: flips" in cadcon("audit", path, "--model", "run").out


def test_users_text_stays_text_on_the_terminal(cadcon):
    rows = [["[bold]x[/bold] \x1b[31m", "[red]\x1b[2J"], ["plain", "b"]] * 20
    result = cadcon("audit", write_csv("a.csv", [["text", "label"], *rows]))
    assert "[bold]x[/bold]" in result.out
    assert "\x1b" not in result.out


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        ([["a", "x"], ["b", "x"]], [], "two or more labels"),
        ([["a", number] for number in range(30)], [], "30 labels in 30 rows"),
        ([["a", "x"], ["b", "y"]], ["--other-domain", QUICKSTART], "is not one of x, y"),
        ([["a", "x"], ["b", "y"]], ["-o", "verdict_polcy.means=1"], 'Did you mean "verdict_policy"'),
        ([["a", "x"], ["b", "y"]], ["-o", "verdict_policy.strong=2"], "verdict_policy.strong is 2"),
        ([["a", "x"], ["b", "y"]], ["--config", "quickstart"], 'has neither "detectors" nor "verdict_policy"'),
    ],
)
def test_mistakes(cadcon, rows, arguments, message):
    result = cadcon("audit", write_csv("a.csv", [["text", "label"], *rows]), *arguments)
    assert result.status == 2
    assert message in result.err


def test_a_tiny_file_of_stars(cadcon):
    result = cadcon("audit", write_csv("a.csv", [["text", "label"], *(["fine", stars] for stars in range(1, 6))]))
    assert "No suspected shortcut" in result.out
    assert "--label-map 1=negative,2=negative,3=,4=positive,5=positive" in result.err


def test_a_column_of_stars_is_read_as_two_labels_unless_they_are_kept(cadcon):
    path = write_csv("a.csv", [["text", "rating"], *(["fine", stars] for stars in range(1, 6))])
    assert cadcon("audit", path, "--json").json["labels"] == {"negative": 2, "positive": 2}
    assert len(cadcon("audit", path, "--json", "--keep-labels").json["labels"]) == 5
