import pytest

from tests.span_support import marked, write_lines
from tests.support import json_lines

ROWS = [
    marked("If I'd run, we'd\nwin.", antecedent="If I'd run", consequent="we'd\nwin") | {"id": "7"},
    marked("I wish so", antecedent="wish so", consequent=None) | {"id": "8"},
]


@pytest.fixture
def export(cadcon, tmp_path):
    def run(rows, form):
        result = cadcon(
            "spans", "export", write_lines(tmp_path / "in.jsonl", rows), "--format", form, "--output", "out"
        )
        return result, (tmp_path / "out").read_text() if (tmp_path / "out").exists() else None

    return run


def test_the_submission_has_inclusive_ends_and_scores_as_its_source(export, cadcon):
    assert export(ROWS, "semeval")[1].splitlines() == [
        "sentenceID,antecedent_startid,antecedent_endid,consequent_startid,consequent_endid",
        "7,0,9,12,19",
        "8,2,8,-1,-1",
    ]
    assert cadcon("spans", "score", "out", "in.jsonl").json["exact_match"] == 1
    assert "\n'=1+1," in export([ROWS[0] | {"id": "=1+1"}], "semeval")[1]


def test_conll(export):
    assert export(ROWS[1:], "conll")[1] == "I\tO\nwish\tB-antecedent\nso\tI-antecedent\n\n"
    result, written = export([marked("well-made film", a="made film", b="film")], "conll")
    assert written == "well-\tO\nmade\tB-a\nfilm\tI-a\n\n"
    assert "Spans overlap in 1 text" in result.err


def test_json_lines_quote_each_span(export):
    assert json_lines(export(ROWS, "jsonl")[1])[1]["spans"]["antecedent"] == {"start": 2, "end": 9, "text": "wish so"}


def test_a_refused_export_loses_nothing(export, cadcon):
    result, written = export([marked("rain", cause="rain")], "semeval")
    assert (result.status, written) == (2, None)
    assert "has no place for cause" in result.err
    assert "would be lost" in cadcon("spans", "export", "in.jsonl", "--format", "conll", "--output", "in.jsonl").err


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:1], "no prediction for 1 gold row (id 8)"),
        ([*ROWS, ROWS[0]], 'row 3: the id "7" is also that of'),
        ([ROWS[0], ROWS[1] | {"text": "I wish so!"}], 'no row with this text and the id "8"'),
    ],
)
def test_predictions_must_match_the_gold_rows(cadcon, tmp_path, rows, message):
    result = cadcon("spans", "score", write_lines(tmp_path / "a.jsonl", rows), write_lines(tmp_path / "b.jsonl", ROWS))
    assert result.status == 2
    assert message in result.err
