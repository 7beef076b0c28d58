import json
import sys
from pathlib import Path

import datasets
import pandas
import polars
import pytest

import cadcon_plugin
from cadcon_plugin import cli
from cadcon_plugin.tables.reading import open_table
from tests.support import json_lines, review_rows, write_csv
from tests.trained import trained_run

ROWS = [
    ["code", "text", "label", "note"],
    ["007", "the film was good", "x", "=SUM(A1)"],
    ["008", "", "y", "NA"],
    ["1.50", "the film was awful", "z", "a\nb"],
]
COLUMNS = {"text": ["the film was good", None, "the film was awful"], "stars": [5, 3, 1]}


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".json", ".parquet", ".xlsx"])
def test_the_users_table_comes_back_whole(cadcon, tiny, suffix):
    trained_run(tiny)
    result = cadcon("predict", "run", write_csv("in.csv", ROWS), "--explain", "--output", f"out{suffix}")

    assert (result.status, result.out) == (0, "")
    assert "no prediction, in 1 row: 3" in result.err
    with open_table(f"out{suffix}") as table:
        rows = [row.cells for row in table.rows]
    assert [[row.get(name) or "" for name in ROWS[0]] for row in rows] == ROWS[1:]
    assert [row.get("predicted_label") or None for row in rows] == ["positive", None, "negative"]
    assert float(rows[0]["probabilities"]["positive"] if "json" in suffix else rows[0]["probability_positive"]) > 0.5
    assert "good" in str(rows[0]["explanation"])


def test_keep_adds_columns_to_the_usual_record(cadcon, tiny):
    trained_run(tiny)
    write_csv("in.csv", ROWS)
    plain = json_lines(cadcon("predict", "run", "in.csv").out)
    kept = json_lines(cadcon("predict", "run", "in.csv", "--keep", "code", "Note").out)
    assert kept[0] == {"code": "007", "note": "=SUM(A1)"} | plain[0]
    assert [(line["code"], line["label"]) for line in kept] == [
        ("007", "positive"),
        ("008", None),
        ("1.50", "negative"),
    ]
    assert 'Did you mean "code"?' in cadcon("predict", "run", "in.csv", "--keep", "codes").err


def test_output_is_written_while_the_input_is_read(cadcon, tiny, monkeypatch):
    from cadcon_plugin.workflows import prediction

    trained_run(tiny)
    write_csv("in.csv", [["text"], *[["good"]] * 1100])
    written, real = [], prediction.predict_filled

    def noting(*arguments):
        written.append(sum(path.stat().st_size for path in Path().glob(".partial-*")))
        return real(*arguments)

    monkeypatch.setattr(prediction, "predict_filled", noting)
    assert cadcon("predict", "run", "in.csv", "--output", "out.csv").status == 0
    assert written[0] < written[1] < written[2]


def test_predict_never_feeds_on_its_own_output(cadcon, tiny, monkeypatch, capsys):
    trained_run(tiny)
    Path("f.txt").write_text("good\n")
    assert "would be lost" in cadcon("predict", "run", write_csv("in.csv", ROWS), "--output", "in.csv").err
    with open("f.txt", "a") as appended, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", appended)
        assert cli.run(cli.cadcon, ["predict", "run", "f.txt"]) == 2
    assert "stdout" in capsys.readouterr().err
    assert Path("f.txt").read_text() == "good\n"


@pytest.mark.parametrize(
    "make",
    [dict, pandas.DataFrame, polars.DataFrame, datasets.Dataset.from_dict, lambda c: polars.DataFrame(c).to_dicts()],
)
def test_a_table_in_memory_gets_one_prediction_a_row(tiny, make):
    predictions = trained_run(tiny).predict(make(COLUMNS))
    assert [each.label for each in predictions] == ["positive", None, "negative"]
    assert list(predictions.to_pandas()) == ["id", "text", "label", "probability_negative", "probability_positive"]


def test_a_column_a_path_and_an_explanation(tiny):
    run = trained_run(tiny)
    frame = pandas.DataFrame({"says": ["the film was good", "the film was awful"]})
    assert run.predict(frame.says) == run.predict(frame, {"text": "says"}) == run.predict(frame.to_numpy())
    assert len(run.predict(Path(write_csv("in.csv", ROWS)))) == 3
    words = {each.explanation[0].text for each in run.predict(frame.says, explain=True) if each.explanation}
    assert words == {"good", "awful"}
    assert "accuracy" in run._repr_html_()
    assert run.to_pandas().set.tolist() == ["validation", "test"]


def test_an_output_is_replaced_only_if_it_is_ours_and_unchanged(cadcon, tiny):
    trained_run(tiny)
    predict = ("predict", "run", write_csv("in.csv", ROWS), "--output", "out.csv")
    Path("out.csv").write_text("mine")
    assert ("exists already" in cadcon(*predict).err, Path("out.csv").read_text()) == (True, "mine")
    assert [cadcon(*predict, "--force").status, cadcon(*predict).status] == [0, 0]
    assert ",'=SUM(A1)," in Path("out.csv").read_text()

    Path("out.csv").write_text(corrected := Path("out.csv").read_text().replace(",negative,", ",positive,"))
    assert ("has been changed" in cadcon(*predict).err, Path("out.csv").read_text()) == (True, corrected)


@pytest.mark.parametrize("command", [["augment", "c.json"], ["spans", "export", "s.jsonl", "--format", "jsonl"]])
def test_other_commands_guard_their_outputs_too(cadcon, config, command):
    Path("c.json").write_text(json.dumps(config))
    Path("s.jsonl").write_text('{"text": "a", "spans": {}}')
    Path("out").write_text("mine")
    assert (cadcon(*command, "--output", "out").status, Path("out").read_text()) == (2, "mine")
    assert [cadcon(*command, "--output", "out", *more).status for more in (["--force"], [])] == [0, 0]


def test_a_blank_id_stays_blank(cadcon, tiny):
    trained_run(tiny)
    write_csv("in.csv", [["id", "text"], *([each, "good"] for each in ("2", "", "3", "1"))])
    assert [line["id"] for line in json_lines(cadcon("predict", "run", "in.csv").out)] == ["2", "", "3", "1"]


def pair_run(config):
    rows = [["premise", "hypothesis", "label"], *([text, "it is", label] for text, label, _ in review_rows(24)[1:])]
    settings = {"model": config["model"], "trainer": {"epochs": 0}, "train_data_path": write_csv("pairs.csv", rows)}
    return cadcon_plugin.train(settings, "run")


def test_a_model_of_pairs_refuses_single_texts(cadcon, config):
    pair_run(config)
    Path("one.txt").write_text("good\n")
    for file in ("one.txt", write_csv("one.csv", [["premise", "other"], ["good", "it is"]])):
        result = cadcon("predict", "run", file)
        assert (result.status, result.out) == (2, "")
        assert 'no column "hypothesis"' in result.err
    assert json_lines(cadcon("predict", "run", "one.csv", "--text-pair", "other").out)[0]["text_pair"] == "it is"


@pytest.mark.parametrize("index", [[7, 3, 5], [1, 1, 0], pandas.Index(list("cab"), name="id")])
def test_each_row_of_a_frame_gets_its_own_prediction(tiny, index):
    run = trained_run(tiny)
    frame = pandas.DataFrame({"text": ["the film was good"] + ["the film was awful"] * 2}, index=index)
    for given in (frame, frame.text):
        guessed = frame.assign(guess=run.predict(given).to_pandas()["label"])
        assert guessed.guess.tolist() == ["positive", "negative", "negative"]


def test_a_run_knows_that_it_reads_pairs_without_its_training_file(config):
    pair_run(config)
    Path("pairs.csv").unlink()
    run, single = cadcon_plugin.load("run"), {"text": ["good"], "label": ["positive"]}
    for use in (lambda: run.predict(["good"]), lambda: run.predict(single), lambda: run.evaluate(single)):
        with pytest.raises(cadcon_plugin.CadconError, match="the model reads pairs"):
            use()
    assert run.predict([("good", "it is")])[0].label
