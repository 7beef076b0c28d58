import json
from pathlib import Path

import pytest

from cadcon_plugin.answers.people import against_model
from cadcon_plugin.answers.sample import rests_on
from cadcon_plugin.answers.scheme import Scheme
from cadcon_plugin.llm.exchange import Reply
from cadcon_plugin.workflows.labelling.by_model import read_reply
from tests.answers.support import TAGS, cells, contents, go, history, numbered, press, texts


def test_its_cost_comes_first_and_its_answers_teach_and_never_score(cadcon, server):
    go(numbered(30), added={"mixed": "has both"})
    Path("out/settings.json").write_text(json.dumps({"descriptions": {"positive": "likes it"}}))
    press("112")
    server.respond = lambda prompt: "Who knows?" if prompt.endswith(texts()[3]) else "Negative."
    command = ["label", "out", "--backend", "openai", "--model", "chat", "--base-url", server.url, "--limit", 10]
    before = contents()
    preview = cadcon(*command, "--dry-run").out
    assert all(words in preview for words in ("10 requests", "- mixed: has both", "- positive: likes it", "(none)"))
    assert (server.seen, contents()) == ([], before)

    result = cadcon(*command)

    assert result.err.index("10 requests") < result.err.index("Sending")
    assert [result.json[key] for key in ("model_labelled", "unreadable", "shared")] == [9, 1, 3]
    assert result.json["agreement"]["value"] == 2 / 3
    go()
    assert (len(history().model_answers()), rests_on(history())) == (9, "3 answers of this batch")
    assert set(cells()[3:]) == {""}
    figures = against_model(history(), dict.fromkeys(texts(), frozenset(["positive"])))
    assert (figures["accuracy"]["value"], figures["baseline_accuracy"]["value"]) == (1 / 3, 2 / 3)
    events = history().events
    assert (cadcon(*command).json["usage"]["cached"], len(server.seen), history().events) == (10, 10, events)


@pytest.mark.parametrize("flags", ["--model chat", "--web --backend openai", "--port 1", "--backend edit", "--dry-run"])
def test_flags_that_do_not_go_together_are_refused(cadcon, flags):
    go(numbered(2))
    assert cadcon("label", "out", *flags.split()).status == 2


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("**Label:** `positive`", "positive"),
        ("<think>negative?</think>\nhappy\nsince it says so", "positive"),
        ("- negative: dislikes it", "negative"),
        ("The text is clearly negative.", "negative"),
        ("None.", "(none)"),
        ("It is not negative.", None),
        ("Either happy or negative", None),
        ("- negative: dislikes it\n- happy: likes it", None),
        ("I am so happy today.", None),
        ("s", None),
        ("", None),
    ],
)
def test_a_reply_is_read_only_where_it_is_clear(reply, answer):
    scheme = Scheme(["negative", "positive"], label_names={"positive": "happy"})
    assert read_reply(Reply(reply), scheme, "I am so happy today") == (answer and {answer})


def test_a_reply_may_have_several_tags_or_none():
    scheme = Scheme(TAGS, takes_tags=True)
    replies = [Reply("Tags: story, cast."), Reply("none"), Reply("cast", "refusal"), Reply("cast|music")]
    assert [read_reply(each, scheme) for each in replies] == [{"cast", "story"}, set(), None, None]
