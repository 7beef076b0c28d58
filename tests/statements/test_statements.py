import pytest

import cadcon_plugin
from cadcon_plugin import CadconError, Span
from cadcon_plugin.statements.finding import Statement, find_statements
from cadcon_plugin.statements.highlight import highlighted
from tests.span_support import detection_config, span_config
from tests.support import json_lines

DOCUMENT = (
    "The film is good. If the cast had\r\n   been good,  we would have left.\r\n\r\n"
    "Our story is bad. I wish the film was good, she said.\r\n"
)


@pytest.fixture(scope="module")
def runs(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("statements")
    detector = cadcon_plugin.train(detection_config(folder, tiny("bert")), folder / "detector")
    return detector, cadcon_plugin.train(span_config(folder, tiny("roberta")), folder / "extractor")


def flags(runs):
    return "--detector", runs[0].path, "--extractor", runs[1].path


def test_offsets_index_the_document_as_given(runs):
    first, second = find_statements(DOCUMENT, *runs)
    assert DOCUMENT[first.start : first.end] == first.text == "If the cast had\r\n   been good,  we would have left."
    quoted = [DOCUMENT[span.start : span.end] for span in first.spans.values()]
    assert quoted == ["If the cast had\r\n   been good", "we would have left"]
    start = DOCUMENT.index("wish")
    assert second.spans == {"antecedent": Span(start, start + 22), "consequent": None}
    assert find_statements(" ", *runs) == []
    assert [each.text for each in find_statements(DOCUMENT, *runs, label="Other")] == [
        "The film is good.",
        "Our story is bad.",
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_command_gives_the_same_as_json_lines(runs, cadcon, tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes(DOCUMENT.encode(encoding))
    rows = json_lines(cadcon("statements", "a.txt", "-", *flags(runs), stdin=DOCUMENT.encode()).out)
    expected = find_statements(DOCUMENT, *runs)
    assert rows == [{"file": file} | each.to_json() for file in ("a.txt", "-") for each in expected]
    assert all(DOCUMENT[span["start"] : span["end"]] == span["text"] for span in rows[0]["spans"].values())


def test_highlighting(runs, cadcon):
    lines = cadcon("statements", "-", *flags(runs), "--format", "highlight", stdin=DOCUMENT.encode()).out.splitlines()
    assert len(lines) == 2
    assert lines[0].endswith("[antecedent: If the cast had been good], [consequent: we would have left].")
    nested = Statement(
        start=5, end=15, text="a\x1b[red] bc", probability=0.5, spans={"x": Span(13, 15), "y": Span(5, 15)}
    )
    assert highlighted(nested).plain == r"5-15 (50%) [y: a\x1b[red] [x: bc]]"


def test_a_sentence_too_long_for_the_detector_is_reported(runs, capsys):
    find_statements("The film is good. The film" + " is good" * 40, *runs)
    assert "saw only the start of 1 sentence (at character 18)" in capsys.readouterr().err


def test_mistakes(runs, cadcon, config):
    detector, extractor = runs
    plain = cadcon_plugin.train(config, "plain", {"trainer": {"epochs": 0}})
    for arguments, message in [
        (("a", extractor, detector), "swapped"),
        (("a", detector, detector), "is a classifier"),
        (("a", plain, extractor), "Say which of negative, positive"),
        ((["a"], detector, extractor), "The document is a list"),
    ]:
        with pytest.raises(CadconError, match=message):
            find_statements(*arguments)
    result = cadcon("statements", "-", *flags(runs), stdin=b"%PDF-1.7")
    assert (result.status, "is not plain text" in result.err) == (2, True)
