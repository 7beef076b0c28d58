"""Data that reads well and would train badly."""

import json
import re
import shlex
from pathlib import Path

import pytest

from cadcon_plugin import CadconError, cli
from cadcon_plugin.audit.detectors.style import compare_styles
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import one_line
from cadcon_plugin.data.coverage import reporting_coverage
from cadcon_plugin.data.example import Example
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.readers.sources import read_source, with_star_map
from cadcon_plugin.text.sentences import find_sentences
from cadcon_plugin.text.words import delete_words, find_words
from cadcon_plugin.workflows.generation.sheet import Sheet
from tests.support import write_csv

SCORES = [f"0.{number:02}" for number in range(10, 90)]
ENTRIES = {
    "examples": lambda data: read_examples(AutoReader(), data),
    "source": lambda data: read_source(data, {}),
    "sheet": lambda data: Sheet(data, AutoReader()),
}


def table(labels):
    return {"text": [f"text {number}" for number in range(len(labels))], "label": labels}


def labels(given, known=(), **settings):
    return [example.label for example in read_examples(AutoReader(**settings), table(given), known)]


@pytest.mark.parametrize("entry", ENTRIES)
@pytest.mark.parametrize(
    ("given", "message"),
    [
        (SCORES, "look like scores.* 80 labels in 80 rows, from 0.1 to 0.89"),
        (SCORES * 20 + ["NA"], "look like scores"),
        (["0,13", "0,87", "0,42"], "look like scores"),
        (list(range(60)), "look like scores"),
        ([f"c{number % 10_000}" for number in range(10_001)], "10,000 labels .* over the limit of 2,000"),
        (["billing", "delivery", "billing#delivery"], "several labels a row, in 1 row: row 3 .*one_vs_rest"),
        (["billing", "delivery", "billing, delivery"], "several labels a row"),
    ],
)
def test_every_way_in_refuses(entry, given, message):
    with pytest.raises(CadconError, match=message):
        ENTRIES[entry](table(given))


@pytest.mark.parametrize("both", [["a", "b"], "['a' 'b']", '{"choices": ["a", "b"]}'])
def test_a_list_of_labels_is_refused_only_where_one_is_needed(both):
    assert [each.target for each in ENTRIES["examples"](table([both, "a"]))] == [{"a", "b"}, {"a"}]
    with pytest.raises(CadconError, match="several labels a row"):
        ENTRIES["sheet"](table([both, "a"]))
    with pytest.raises(CadconError, match="row 1 has a, b. The training data has one"):
        labels([both, "a"], known=["a", "b"])


@pytest.mark.parametrize(
    "given",
    [
        ["EU", "APAC", "NA"],
        ["racism", "sexism", "none"],
        ["C", "C#", "C++", "I/O", "[deleted]"],
        ["Yes", "Yes, often", "Food & Drink", "FOOD#PRICE"],
        ["1", "1.5", "2", "2.5", "3"],
        [str(number % 77) for number in range(300)],
    ],
)
def test_ordinary_labels_stay(given):
    assert labels(given) == given


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (SCORES, {"low": 40, "high": 40}),
        (["billing", "delivery", "billing#delivery", "delivery"], {"billing": 2, "not billing": 2}),
    ],
)
def test_the_flag_that_an_error_suggests_works(capsys, given, expected):
    write_csv("a.csv", [["text", "label"], *zip(*table(given).values(), strict=True)])
    assert cli.run(cli.cadcon, ["inspect", "a.csv"]) == 2
    flag = re.search(r"as with (--\S+ \S+)\. ", capsys.readouterr().err)[1]
    assert cli.run(cli.cadcon, ["inspect", "a.csv", *shlex.split(flag)]) == 0
    assert json.loads(capsys.readouterr().out)["labels"] == expected
    assert labels(given, exact_labels=True) == given


def test_where_there_is_no_flag_an_error_names_the_setting():
    with pytest.raises(CadconError, match="the reader's `label`") as raised:
        read_examples(AutoReader(), {"text": ["a"], "verdict": ["b"]})
    assert "--" not in str(raised.value)


def test_ranges_and_one_against_the_rest():
    assert labels([0, 0.4, 0.5, 0.6, 1], label_map={"0..0.4": "a", "0.4..0.6": None, "0.6..1": "b"}) == list("abb")
    assert labels([["a", "b"], [], ["b"], "c|A"], one_vs_rest="a") == ["a", "not a", "not a", "a"]
    with pytest.raises(CadconError, match='no row has the tag .* Did you mean "billing"'):
        labels(["billing", "delivery"], one_vs_rest="biling")


def test_na_among_numbers_is_no_label():
    with messages.collect() as said:
        assert labels(["0", "NA", "1", "NA", "0", "1", "NA"]) == list("0101")
    assert len(said) == 1
    assert "skipped 3 rows as unlabelled, with NA for a label: row 2, 4, 7" in said[0]
    assert labels(["true", "false", "nan"]) == ["true", "false"]
    assert labels(["0", "NA"], known=["0", "1", "NA"]) == ["0", "NA"]
    stars = {"text": list("abcd"), "stars": ["1", "N/A", "2", "5"]}
    assert len(read_source(stars, with_star_map(stars, {})).examples) == 3
    with messages.collect() as said:
        labels(["good", "bad", "nan"] * 2)
    assert "nan is read as a label, of 2 rows" in said[0]


@pytest.mark.parametrize("entry", ENTRIES)
def test_one_text_with_two_labels_is_counted(entry):
    with messages.collect() as said:
        ENTRIES[entry]({"text": ["Fine", "b", "fine ", "b"], "label": list("xyyy")})
    assert 'the data: 1 text with two labels or more. In the first, row 1 is "x", row 3 is "y".' in said


def test_a_validation_set_with_one_label():
    from cadcon_plugin.training.datasets import Datasets

    with messages.collect() as said:
        Datasets.checked([Example("a", label="x"), Example("b", label="y")], [Example("c", label="x")] * 3)
    assert len(said) == 1
    assert 'validation has only one label, "x", in its 3 rows' in said[0]


def test_texts_that_a_run_trained_on_are_counted(tmp_path):
    from cadcon_plugin.training.trained_texts import warn_if_trained_on, write_trained_texts

    write_trained_texts(tmp_path, [Example("A  film"), Example("b")])
    with messages.collect() as said:
        warn_if_trained_on(tmp_path, [Example("a film"), Example("c"), Example("b")], "test.csv")
    assert said == ["test.csv shares 2 texts with the training data, which flatters its scores."]
    assert "film" not in Path(tmp_path, "trained_on.txt").read_text()


def test_a_run_that_kept_no_hashes_has_its_training_file_read_again(config):
    from cadcon_plugin import train
    from cadcon_plugin.training.trained_texts import TRAINED_TEXTS, warn_if_trained_on

    run = train(config, "run").path
    (run / TRAINED_TEXTS).unlink(missing_ok=True)
    examples = read_examples(AutoReader(), config["train_data_path"])
    with messages.collect() as said:
        warn_if_trained_on(run, [Example(examples[0].text), Example("unseen")], "test.csv")
        Path(config["train_data_path"]).unlink()
        warn_if_trained_on(run, examples, "test.csv")
    assert said[0].startswith("test.csv shares 1 text")
    assert "has moved or changed" in said[1]


def test_a_group_meant_as_slices_points_to_by():
    data = table(list("xxxxyyyy")) | {"topic": list("aaaabbbb")}
    with messages.collect() as said:
        read_examples(AutoReader(group="topic"), data)
    assert "leaves 2 originals of 8 rows" in said[0]
    assert "--by" in said[0]
    assert said[1].endswith("6 rewrites with the original's label: row 1, row 5.")


def test_unknown_and_cut_tokens_are_counted_in_training_and_prediction(tiny):
    from cadcon_plugin.models.classifier import Classifier

    model = Classifier(str(tiny()), max_length=8)
    with messages.collect() as said:
        model.initialize([Example("😀 หนังดี 😡", label="x"), Example("good", label="y")])
    assert len(said) == 1
    assert said[0].startswith("75% of the 4 tokens")
    assert "xlm-roberta-base" in said[0]
    with messages.collect() as said, reporting_coverage():
        for text in ("good " * 9, "😀 😀"):
            model.predict([Example(text)])
    assert said[0] == "1 of 2 texts are cut to max_length, 8."
    assert said[1].startswith("25% of the 8 tokens")


def test_words_and_punctuation_in_other_scripts():
    hindi = "यह फिल्म बहुत अच्छी है।"
    assert [word.text for word in find_words(hindi)] == ["यह", "फिल्म", "बहुत", "अच्छी", "है", "।"]
    assert [word.text for word in find_words("好看ok。#电影")] == ["好", "看", "ok", "。", "#电影"]
    assert delete_words("很不好", find_words("很不好")[1:2]) == "很好"
    assert [(span.start, span.end) for span in find_sentences("很好。不好！")] == [(0, 3), (3, 6)]
    for text, words in ((hindi, 5), ("电影很好。", 4)):
        assert compare_styles([Example(text, label="a"), Example(text, label="b")], 0.05)[0]["mean"] == words


@pytest.mark.parametrize(
    ("text", "shown"),
    [("\x07", r"\x07"), ("\u200b", r"\u200b"), ("\t", r"\t"), ("a\x1b[0m\nb", r"a\x1b[0m b"), ("می\u200cرود",) * 2],
)
def test_a_control_character_is_shown_escaped(text, shown):
    assert one_line(text) == shown
