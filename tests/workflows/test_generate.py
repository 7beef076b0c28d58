"""`cadcon generate`, with the official client against a server on loopback."""

import csv
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from cadcon_plugin.readers.base import DatasetReader, read_examples
from cadcon_plugin.storage.files import cache_dir
from tests.llm.server import Answer, completion, failure, flip
from tests.support import ROOT, json_lines, review_rows, write_csv

REVIEWS = review_rows(8)
FLIPPED = [row[2] for row in REVIEWS[1:]]


@pytest.fixture
def arguments(server):
    write_csv("in.csv", [row[:2] for row in REVIEWS])
    return [
        "--output",
        "out.csv",
        "--backend",
        "openai",
        "--model",
        "chat",
        "--base-url",
        server.url,
        "--concurrency=1",
    ]


@pytest.fixture
def generate(cadcon, arguments):
    return lambda *flags, file="in.csv": cadcon("generate", file, *arguments, *flags)


def column(name="counterfactual", path="out.csv"):
    with open(path, newline="", encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


def read_back(path="out.csv", **settings):
    examples = read_examples(DatasetReader.from_config({"type": "counterfactual"} | settings), path)
    return [variant for example in examples for variant in example.variants]


def test_the_reader_takes_the_output_and_a_second_run_is_free(generate, server):
    result = generate("--concurrency=4")
    assert result.json["usage"] == {"requests": 8, "cached": 0, "prompt_tokens": 80, "completion_tokens": 32}
    assert f"Sending 8 prompts to chat at {server.url}." in result.err
    assert [(v.text, v.label) for v in read_back()] == list(zip(FLIPPED, ["positive", "negative"] * 4, strict=True))
    first = Path("out.csv").read_bytes()
    assert generate().json["usage"]["cached"] == 8
    assert (len(server.seen), Path("out.csv").read_bytes()) == (8, first)


@pytest.mark.parametrize(
    ("instruction", "prompt"),
    [
        ("1", "Please make it a negative sentence.\n\n{task} good"),
        (
            "2",
            "The following sentence is an upbeat sentence in sentiment analysis. Please make it a negative sentence."
            "\n\n{task} good",
        ),
        (
            "3",
            "The following sentence is an upbeat sentence in sentiment analysis. Just change a few words to make it a "
            "negative sentence while preserving the original text as much as possible.\n\n{task} good",
        ),
        ('Turn <{text}> {target}, not {"a": 1}.', 'Turn <{task} good> negative, not {"a": 1}.'),
    ],
)
def test_instructions(generate, server, instruction, prompt):
    write_csv("in.csv", [["text", "label"], ["{task} good", "1"], ["bad", "0"]])
    names = ["--label-names", "0=negative,1=upbeat", "--rewrite-labels", "1"]
    generate("--instruction", instruction, "--task", "sentiment analysis", *names)
    assert server.prompts == [prompt]
    assert column("counterfactual_label") == ["0", ""]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (completion("the film was gr", "length"), "truncated"),
        (completion("the film was great", "content_filter"), "content_filter"),
        (failure(400, "Blocked", "content_filter"), "content_filter"),
        (failure(400, "This model's maximum context length is 9 tokens"), "too_long"),
        (completion(None), "empty"),
        (Answer({"choices": []}), "no_choices"),
        (completion(None, refusal="No."), "refusal"),
        (completion("I'm sorry, but I can't assist with that."), "refusal"),
        (completion('"The film was awful."'), "copy"),
    ],
)
def test_a_bad_reply_is_a_logged_rejection_and_never_a_training_row(generate, server, answer, reason):
    server.script = [answer, 'Sure! Here is the revised sentence: "the film was bad"']
    assert generate().json["rejected"] == {reason: 1}
    assert column() == ["", *FLIPPED[1:]]
    assert len(read_back()) == 7
    [rejection] = json_lines(Path("out.csv.rejected.jsonl"))
    assert (rejection["place"], rejection["text"], rejection["reason"]) == ("in.csv, row 2", REVIEWS[1][0], reason)


def test_more_attempts_pay_only_for_the_rejected(generate, server):
    server.script = [""]
    generate()
    server.script = [""]
    assert generate("--attempts=4").json["usage"]["requests"] == 2
    assert (column(), Path("out.csv.rejected.jsonl").read_text()) == (FLIPPED, "")


def test_a_dry_run_sends_and_writes_nothing_and_a_limit_keeps_every_row(generate, server):
    preview = generate("--dry-run", "--instruction=1").out
    assert "Please make it a positive sentence.\n\nthe film was awful" in preview
    assert "8 requests" in preview
    assert not server.seen
    assert not Path("out.csv").exists()
    assert generate("--limit=3").json["not_asked"] == 5
    assert (column(), len(server.seen)) == (FLIPPED[:3] + [""] * 5, 3)
    assert "5 requests" in generate("--dry-run").out


@pytest.mark.parametrize("answer", [failure(429, code="insufficient_quota"), failure(401)])
def test_a_stop_keeps_the_finished_rows(generate, server, answer):
    server.script = [None, None, answer]
    assert generate().status == 2
    assert (column(), len(server.seen)) == (FLIPPED[:2] + [""] * 6, 3)
    assert generate().json["usage"]["requests"] == 6
    server.script = [answer]
    assert generate("--model=other").status == 2
    assert column() == FLIPPED


def test_ctrl_c_stops_without_waiting_for_a_slow_server_and_keeps_the_finished_rows(generate, arguments, server):
    all_stuck, done = threading.Barrier(3, timeout=120), threading.Event()

    def hang(prompt):
        all_stuck.wait()
        done.wait(120)
        return flip(prompt)

    server.script, server.respond = ["one", "two", "three"], hang
    with subprocess.Popen(
        [sys.executable, "-m", "cadcon_plugin", "generate", "in.csv", *arguments, "--concurrency=2"],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        # A shell's background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        all_stuck.wait()
        started = time.monotonic()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert time.monotonic() - started < 60
    done.set()
    assert sorted(column()) == [""] * 5 + ["one", "three", "two"]
    server.respond = flip
    assert generate().json["usage"]["requests"] == 5


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
def test_star_ratings_with_every_row_and_column_kept(generate, cadcon, extension):
    rows = [["=SUM(A1) good", "5", "007"], ["so-so", "3", "NA"], ["", "1", "x"], [' a "bad"\n\tone ', "1", ""]]
    write_csv("in.csv", [["Review", "Stars", "code"], *rows], delimiter=";")
    output, label_map = f"out.{extension}", {"1": "negative", "3": None, "5": "positive"}
    assert generate("--label-map", "1=negative,3=,5=positive", "--output", output).json["rewritten"] == 1
    assert [(v.text, v.label) for v in read_back(output, label_map=label_map)] == [("=SUM(A1) bad", "negative")]
    generate("--limit=0", "--output=again.csv", file=output)
    rows[0][0] = "'=SUM(A1) good"
    assert (
        list(map(list, zip(*(column(name, "again.csv") for name in ("Review", "Stars", "code")), strict=True))) == rows
    )


def test_a_label_map_that_swaps_labels_reads_back_right(generate):
    generate("--label-map", "positive=negative,negative=positive")
    rewrites = read_back(label_map={"positive": "negative", "negative": "positive"})
    assert [rewrite.label for rewrite in rewrites] == ["negative", "positive"] * 4


def test_rewrites_in_the_input_are_kept_and_the_gaps_filled(generate, server):
    write_csv("in.csv", [["text", "label", "Rewrite"], ["good", "positive", "my own"], ["bad", "negative", ""]])
    generate()
    assert (column("Rewrite"), len(server.seen)) == (["my own", "good"], 1)
    assert [rewrite.label for rewrite in read_back()] == ["negative", "positive"]


def test_pairs_and_targets(generate, server):
    labels = ["entailment", "contradiction", "neutral"]
    write_csv("in.csv", [["premise", "hypothesis", "label"], *([f"P {label}", "H", label] for label in labels)])
    server.script = ["First sentence: P entailment\nSecond sentence: New", "H"]
    result = generate("--targets", "entailment=contradiction")
    assert server.prompts[0].endswith("alone.\n\nFirst sentence: P entailment\nSecond sentence: H")
    assert 'second sentence to give the pair the label "contradiction"' in server.prompts[0]
    assert result.json["rejected"] == {"copy": 2}
    assert "contradiction, neutral gets one other label" in result.err
    assert [(v.text, v.text_pair, v.label) for v in read_back()] == [("P entailment", "New", "contradiction")]
    server.respond = lambda prompt: "New"
    generate("--edit=text")
    assert [(v.text, v.text_pair) for v in read_back()] == [("New", "H")] * 3


def test_a_file_of_one_label_needs_a_target(generate):
    write_csv("in.csv", [["text", "label"], ["bad", "rude"]])
    assert "another label" in generate().err
    generate("--targets", "rude=polite")
    assert [(v.text, v.label) for v in read_back()] == [("good", "polite")]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--output", "./in.csv"], "one of this command's inputs"),
        (["--rejections", "in.csv"], "one of this command's inputs"),
        (["--rejections", "out.csv"], "the same file"),
        (["--output", "out.doc"], "no format"),
        (["--instruction", "4"], "1, 2 or 3"),
        (["--instruction", "Make it {taget}"], 'Did you mean "target"'),
        (["--rewrite-labels", "postive"], 'Did you mean "positive"'),
        (["--targets", "positive=Positive"], "would keep its label"),
        (["--edit", "text_pair"], "no pairs"),
        (["--backend", "opnai"], 'Did you mean "openai"'),
        (["--backend", "transformers"], "error: --base-url is not a setting"),
        (["--temperature", "-1"], "error: --temperature is -1.0, but"),
        (["--max-edit-distance", "2"], "error: --max-edit-distance is 2.0, but"),
        (["--attempts", "0"], "error: --attempts is 0, but"),
        (["--api-key-env", "sk-x"], "error: --api-key-env is the name"),
        (["--flip-nli", "a", "--flip-classifier", "b"], "error: --flip-classifier and --flip-nli"),
        (["--label-names", "postive=x"], "--label-names: label"),
        (["--group", "label"], "already has rewrites"),
    ],
)
def test_mistakes_cost_nothing(generate, server, flags, words):
    before = Path("in.csv").read_bytes()
    result = generate(*flags)
    assert (result.status, words in result.err) == (2, True), result.err
    assert (server.seen, Path("in.csv").read_bytes(), os.listdir()) == ([], before, ["in.csv"])


def test_there_is_no_default_back_end(cadcon, server):
    assert "--backend" in cadcon("generate", "in.csv", "--output", "out.csv", "--model", "chat").err


def test_the_function_takes_a_frame_and_the_flags_and_writes_nothing(server, capsys):
    import pandas

    import cadcon_plugin

    frame = pandas.DataFrame({"says": ["the film was good", "the film was awful", "a film"], "label": [1, 0, 0]})
    flags = {"backend": "openai", "model": "chat", "base_url": server.url, "text": "says"}
    flags |= {"label_names": {0: "sour", 1: "sweet"}, "max_edit_distance": 0.5}
    assert cadcon_plugin.generate(frame, dry_run=True, **flags) == frame.to_dict("records")
    assert ("sweet" in capsys.readouterr().out, server.seen) == (True, [])

    pairs = cadcon_plugin.generate(frame, **flags)

    assert pairs.to_pandas().counterfactual.tolist() == ["the film was bad", "the film was great", ""]
    assert (pairs.summary["rows"], len(pairs.rejections), list(Path().iterdir())) == (3, 1, [])
    assert [variant.label for variant in read_back(pairs, text="says")] == ["0", "1"]
    with pytest.raises(cadcon_plugin.CadconError, match="The editor learns from the texts, and needs at least 5"):
        cadcon_plugin.generate(frame, text="says")
    with pytest.raises(cadcon_plugin.CadconError, match='Did you mean "temperature"'):
        cadcon_plugin.generate(frame, temprature=1, **flags)


def test_an_error_from_one_of_several_threads_names_the_flag(generate, server):
    server.respond = lambda _: failure(404)
    assert "its settings, and --base-url" in generate("--concurrency=4").err


@pytest.mark.parametrize("name", ["out.csv", "out.csv.rejected.jsonl"])
@pytest.mark.parametrize("ours", [False, True])
def test_a_file_of_the_user_s_is_replaced_only_by_force(generate, server, name, ours):
    if ours:
        generate("--limit=2")
    with open(name, "a") as file:
        file.write("mine\n")
    before, asked = Path(name).read_bytes(), len(server.seen)
    result = generate()
    assert (result.status, f"{name} " in result.err, "--force" in result.err) == (2, True, True)
    assert (Path(name).read_bytes(), len(server.seen)) == (before, asked)
    assert generate("--force").json["rewritten"] == 8


def test_a_file_that_is_corrected_during_the_work_stays(generate, server):
    generate("--limit=2")
    server.respond = lambda prompt: (Path("out.csv").write_text("mine"), flip(prompt))[1]
    assert (generate().status, Path("out.csv").read_text()) == (2, "mine")


@pytest.mark.parametrize("change", ["", "the film was bad"])
def test_a_file_with_no_record_is_known_by_the_cache(generate, server, change):
    server.script = [""]
    generate("--limit=3")
    shutil.rmtree(cache_dir() / "written")
    Path("out.csv").write_text(Path("out.csv").read_text().replace(change, ""))
    assert generate().status == (2 if change else 0)
    assert column() == (["", "", FLIPPED[2]] + [""] * 5 if change else ["", *FLIPPED[1:]])


def test_the_function_spares_a_file_named_for_rejections_alone(server):
    import cadcon_plugin

    Path("notes.txt").write_text("mine")
    path = write_csv("in.csv", [row[:2] for row in REVIEWS])
    with pytest.raises(cadcon_plugin.CadconError, match="exists already"):
        cadcon_plugin.generate(path, rejections="notes.txt", backend="openai", model="chat")
