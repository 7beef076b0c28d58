import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import cadcon_plugin
from tests.support import json_lines, review_rows, write_csv


@pytest.fixture
def run(config):
    """A run trained on columns with unusual names, and on star ratings."""
    rows = [["words", "verdict"], *([text, 5 if label == "positive" else 1] for text, label, _ in review_rows(32)[1:])]
    reader = {"type": "table", "text": "words", "label": "verdict", "label_map": {"1": "negative", "5": "positive"}}
    changes = {"train_data_path": write_csv("stars.csv", rows), "validation_data_path": None, "test_sets": {}}
    return cadcon_plugin.train(config | changes | {"dataset_reader": reader}, "run", "trainer.epochs=1").path


def test_help_and_importing_the_package_load_no_torch():
    code = """
import sys
from cadcon_plugin import Augmenter, DatasetReader, Example, Variant, cli
assert "torch" not in sys.modules
for name in cli.cadcon.list_commands(None):
    for subcommand in getattr(cli.cadcon.get_command(None, name), "commands", [""]):
        assert cli.run(cli.cadcon, [name, *subcommand.split(), "--help-all" if name == "harden" else "--help"]) == 0
assert not {"torch", "transformers", "sklearn", "nltk", "openai"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    # `label` loads no component.
    assert result.stdout.count("--include-package") == result.stdout.count("Usage:") - 1 > 10


def test_every_public_name_exists():
    assert all(getattr(cadcon_plugin, name).__name__ == name for name in cadcon_plugin.__all__)


def test_a_dry_run_prints_the_resolved_config_and_writes_nothing(cadcon):
    result = cadcon("train", "quickstart", "--dry-run", "-o", "trainer.epochs=1", "-o", "{seed: 4}", "-s", "out")
    assert (result.json["trainer"]["epochs"], result.json["seed"]) == (1, 4)
    assert "train: 240 originals, 240 counterfactuals" in result.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "arguments",
    [
        ("train", "quickstart", "-o", "trainer.epocs=1"),
        ("train", "quickstart", "--recover"),
        ("train", "quickstart", "--include-package", "no_such_plugin"),
        ("predict", "no-run", "-"),
        ("inspect", "missing.csv"),
        ("inspect", "."),
        ("list", "tnii"),
        ("data", "--output", "x"),
        ("nonsense",),
    ],
)
def test_a_mistake_exits_2_with_a_message(cadcon, arguments):
    status, out, err = cadcon(*arguments)
    assert (status, out) == (2, "")
    assert "rror: " in err


@pytest.mark.parametrize(
    "content",
    [
        "text\ngood, really\nbad\n",
        'words,other\n"good, really",1\nbad,2\n',
        '{"text": "good, really"}\n{"text": "bad"}\n',
        "good, really\n\nbad",
    ],
)
def test_predict_needs_only_text(cadcon, run, content):
    Path("texts.txt").write_text(content)
    expected = [each.to_json() for each in cadcon_plugin.load(run).predict(["good, really", "bad"])]
    assert list(expected[0]) == ["id", "text", "label", "probabilities"]
    for result in (cadcon("predict", run, "texts.txt"), cadcon("predict", run, "-", stdin=content.encode())):
        for line, record in zip(json_lines(result.out), expected, strict=True):
            assert line == record | {"probabilities": pytest.approx(record["probabilities"], abs=1e-5)}


def test_predict_answers_before_its_input_ends(run):
    command = [sys.executable, "-m", "cadcon_plugin", "predict", run, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for number in range(3):
            print(json.dumps({"text": "good", "id": f"t{number}"}), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["id"] == f"t{number}"
    assert process.returncode == 0


def test_evaluate_reads_the_training_layout_and_the_usual_one(cadcon, run):
    like_training = cadcon("evaluate", run, "stars.csv").json
    usual = cadcon("evaluate", run, "train.csv").json
    assert like_training["n"] == usual["counterfactual"]["n"] == 32
    assert like_training["accuracy"] == usual["accuracy"]
    write_csv("odd.csv", [["a", "b"], ["good", "neutral"]])
    assert (
        'row 2: label "neutral" is not one of' in cadcon("evaluate", run, "odd.csv", "--text", "a", "--label", "b").err
    )


def test_evaluate_does_not_answer_a_typo_by_scoring_another_column(cadcon, run):
    write_csv("typo.csv", [["words", "verdict", "text", "sentiment"], ["good", "postive", "good", "negative"]])
    assert cadcon("evaluate", run, "typo.csv").status == 2


def test_a_run_from_a_later_format_is_refused(cadcon, run):
    (run / "run.json").write_text('{"format_version": 99}')
    assert "Upgrade" in cadcon("predict", run, "train.csv").err


def test_inspect(cadcon):
    Path("data.csv").write_text("Review;Stars;Rewrite\ngood;5;bad\nmeh;3;\n;1;\npoor;1;\nfine;4;\nawful;1;\n")
    summary = cadcon("inspect", "data.csv", "--label-map", "1=neg,3=,4=pos,5=pos").json
    assert (summary["rows"], summary["labels"], summary["counterfactuals"]) == (4, {"neg": 2, "pos": 2}, 1)
    assert summary["columns"] == {"text": "Review", "label": "Stars", "counterfactual": "Rewrite"}
    assert summary["warnings"] == [
        "data.csv: skipped 1 row with an empty text: row 4.",
        "data.csv: dropped 1 row by label.",
    ]


def test_augment(cadcon, cadcon_config, monkeypatch):
    Path("config.json").write_text(json.dumps(cadcon_config))
    assert cadcon("augment", "config.json", "--output", "out.jsonl").status == 0
    assert json_lines(Path("out.jsonl"))[:2] == [
        {
            "id": "1/1",
            "text": "the film was great",
            "label": "positive",
            "role": "negative",
            "masked": [],
            "parent": "1",
        },
        {
            "id": "1/2",
            "text": "the film was awful",
            "label": "negative",
            "role": "positive",
            "masked": [[0, 3]],
            "parent": "1",
        },
    ]
    monkeypatch.setenv("HOME", os.getcwd())
    assert cadcon("augment", "config.json", "-o", "train_data_path=~/train.csv", "--output", "train.csv").status == 2
    assert "would be lost" in cadcon("augment", "config.json", "--output", "train.csv", "--force").err


def test_list_shows_settings(cadcon):
    assert all(word in cadcon("list").out for word in ("counterfactual", "tni", "textblob", "epochs", "quickstart"))
    assert 'distance: "euclidean" | "cosine" = "euclidean"' in cadcon("list", "triplet").out


PLUGIN = """
from cadcon_plugin import Model, ModelWrapper

@Model.register("shrink")
class Shrink(ModelWrapper):
    def term(self, batch, vectors):
        return vectors.square().mean()
"""


def test_installed_plugins_are_found_and_a_broken_one_stops_nothing(cadcon, config):
    site = Path("site").resolve()
    (site / "plugins-1.dist-info").mkdir(parents=True)
    (site / "plugins-1.dist-info/METADATA").write_text("Name: plugins\nVersion: 1\n")
    (site / "plugins-1.dist-info/entry_points.txt").write_text("[cadcon.plugins]\nbad = bad\nshrinker = shrinker\n")
    (site / "shrinker.py").write_text(PLUGIN)
    (site / "bad.py").write_text("import a_missing_dependency")
    config["model"] = {"type": "shrink", "weight": 0.1, "model": config["model"]}
    Path("config.json").write_text(json.dumps(config))

    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "cadcon_plugin", "train", "config.json", "-s", "run"]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    assert "\"bad\" failed to import: ModuleNotFoundError: No module named 'a_missing_dependency'" in result.stderr
    assert "shrink" in json_lines(Path("run/log.jsonl"))[0]
    without = cadcon("predict", "run", "test.csv")
    assert without.status == 2
    assert "The run used the plugin shrinker" in without.err
