import pytest

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Span
from cadcon_plugin.readers.spans import TASK_OFFSETS, SemevalSpanReader, SpanReader
from tests.span_support import write_lines
from tests.support import write_csv

HEADER = ["sentenceID", "sentence", "antecedent", "consequent", *TASK_OFFSETS]
TEXT = "If so, if only, if I had left"


def test_the_tasks_inclusive_ends_become_exclusive(tmp_path, capsys):
    rows = [["Spans"], HEADER, [7, TEXT, "if I had left", "If so", 16, "28.0", 0, 4], [8, " ", "", "", 0, 0, 0, 0]]
    rows.append([9, TEXT, " if\xa0only", "{}", 7, 13, -1, -1])
    first, second = SemevalSpanReader().read(write_csv(tmp_path / "a.csv", rows, delimiter=";"))
    assert (first.id, first.spans) == ("7", {"antecedent": Span(16, 29), "consequent": Span(0, 5)})
    assert second.spans == {"antecedent": Span(7, 14), "consequent": None}
    assert "skipped 1 row with an empty text: row 4" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["if only", "{}", 7, 14, -1, -1], r'mark "if only,".*inclusive. Did you mean 7, 13\?'),
        (["If", "{}", 0, 2, -1, -1], r"Did you mean 0, 1\?"),
        (["if only", "If so", 7, 13, -1, -1], "offsets are -1, -1"),
        (["if only", "{}", 7, 13, 0, 4], 'consequent is "", but'),
        (["if only", "{}", 7, 99, -1, -1], "mark no words within its text of 29"),
        (["if only", "{}", 7, "x", -1, -1], "antecedent_endid is 'x'"),
        (["if only", "{}", 7, 13, "", ""], "consequent_startid is empty"),
    ],
)
def test_a_bad_row_of_the_tasks_csv_is_named(tmp_path, cells, message):
    with pytest.raises(CadconError, match=f"a.csv, row 2: .*{message}"):
        SemevalSpanReader().read(write_csv(tmp_path / "a.csv", [HEADER, [1, TEXT, *cells]]))


def test_json_spans_come_as_an_object_or_a_list(tmp_path):
    rows = [
        {"text": "😀 rain", "spans": {"cause": {"start": 2, "end": 6, "text": "rain"}, "effect": None}},
        {"text": "wet", "spans": [{"label": "effect", "start": 0, "end": 3}]},
        {"text": "dry", "spans": {}},
    ]
    assert [example.spans for example in SpanReader().read(write_lines(tmp_path / "a.jsonl", rows))] == [
        {"cause": Span(2, 6), "effect": None},
        {"cause": None, "effect": Span(0, 3)},
        {"cause": None, "effect": None},
    ]


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ({"a": {"start": 7, "end": 8, "text": "if"}}, r"exclusive. Did you mean 7, 9\?"),
        ({"a": {"start": 3, "end": 3}}, "mark no words"),
        ({"a": {"start": 2, "end": 3}}, "mark no words"),
        ({"a": {"start": -2, "end": 29}}, "mark no words"),
        ({"a": {"start": 0.5, "end": 3}}, "a.start is 0.5"),
        ({"a": {"start": 0}}, "a.end is empty"),
        ({"a": "if"}, "Write it as"),
        ([{"label": "a", "start": 0, "end": 2}] * 2, 'two spans are named "a"'),
        ([1], "Write it as"),
        ("{", "is not JSON"),
        (None, "is missing"),
    ],
)
def test_a_bad_json_row_is_named(tmp_path, spans, message):
    with pytest.raises(CadconError, match=f"a.jsonl, row 1: .*{message}"):
        SpanReader().read(write_lines(tmp_path / "a.jsonl", [{"text": TEXT, "spans": spans}]))


def test_the_wrong_reader_names_the_right_one(tmp_path):
    with pytest.raises(CadconError, match='Use the reader "semeval_spans"'):
        SpanReader().read(write_csv(tmp_path / "a.csv", [HEADER, [1, TEXT, "If", "{}", 0, 1, -1, -1]]))
