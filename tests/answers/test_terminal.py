import os
import subprocess
import sys

import pytest

from cadcon_plugin.answers.people import agreement
from cadcon_plugin.answers.sample import rests_on
from cadcon_plugin.workflows.labelling.session import LabellingSession, open_log
from tests.answers.support import FOLDER, TAGS, answers, cells, go, history, numbered, press


def test_the_terminal_takes_one_key_a_text_with_skip_and_undo(cadcon):
    go(numbered(9), names={"positive": "happy"})
    result = cadcon("label", "out", stdin=b"2x1us1q")
    assert (cells(), result.out.startswith("2 of 4 texts")) == (["positive", "", "negative", ""], True)
    assert ("[2] happy" in result.err, '"x" is none of those keys' in result.err) == (True, True)
    assert rests_on(history()) == "2 answers of this batch, 1 skipped"
    cadcon("label", "out", stdin=b"1\n2un")
    assert cells() == ["positive", "(none)", "negative", "negative"]
    assert "--target" in cadcon("label", "elsewhere").err


def test_a_label_is_added_and_renamed_without_moving_any_key():
    go(numbered(4))
    press("2" + "+angrx\x7fy\n3" + "=positive\nglad\n2" + "=nothing\nelse\n1")
    assert cells() == ["glad", "angry", "glad", "negative"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_real_terminal_loses_no_key_that_is_typed_ahead_and_ignores_arrows():
    go(numbered(9))
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "cadcon_plugin", "label", "out"], stdin=theirs, stderr=subprocess.PIPE
    ) as program:
        next(line for line in program.stderr if b"undo" in line)
        os.write(ours, b"1")
        next(line for line in program.stderr if b"->" in line)
        os.write(ours, b"\x1b[1;2A2s1q")
        assert program.wait(60) == 0
    os.close(ours), os.close(theirs)
    assert cells() == ["negative", "positive", "", "negative"]


def test_each_key_is_saved_before_the_next_even_while_harden_adds_rows():
    go(numbered(9), count=2)

    def keys():
        yield "1"
        assert cells() == ["negative", ""]
        go(count=2)
        yield "2"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        press(keys())
    assert cells() == ["negative", "positive", ""]


@pytest.mark.parametrize(
    ("names", "keys", "label"),
    [
        ("01", "1", "1"),
        (range(1, 11), "5", "5"),
        (range(1, 11), "0", "10"),
        (range(77), "05", "5"),
        (range(100, 177), "12", "111"),
        (range(10, 40), "a", "20"),
    ],
)
def test_keys_suit_the_labels(names, keys, label):
    go(numbered(1), labels=list(map(str, names)))
    press(keys)
    assert cells() == [label]


def test_with_tags_keys_toggle_and_enter_saves():
    def keys():
        yield from "1232"
        assert cells()[0] == ""
        yield "\n"
        assert cells()[0] == "cast|story"
        # No tag; a skip; an answer that is undone; and a choice that is undone.
        yield from "\n" + "1s" + "3\nu" + "1u2\r" + "q"

    go(numbered(4), labels=TAGS)
    assert press(keys()).startswith("3 of 4")
    assert cells() == ["cast|story", "none", "", "ending"]
    assert press("1").startswith("3 of 4")


def test_two_people_get_different_texts_but_for_a_few_and_a_conflict_can_be_settled():
    go(numbered(60), count=60)
    ann, bob = (LabellingSession(open_log(FOLDER), name, "terminal") for name in ("Ann", "Bob"))
    for turn in range(20):
        hers, his = ann.next_text(), bob.next_text()
        assert (hers != his, ann.next_text()) == (True, hers)
        ann.answer(hers, ["positive"])
        bob.answer(his, ["negative" if turn == 19 else "positive"])
    found = agreement(history())
    assert (found["people"], found["shared"], found["agreement"]["value"]) == ({"Ann": 20, "Bob": 20}, 4, 0.75)
    assert found["conflicts"] == [{"text": his.text, "answers": {"Ann": "positive", "Bob": "negative"}, "label": None}]
    assert rests_on(history()) == "35 answers of this batch, 1 skipped"
    ann.settle(his, ["negative"])
    assert answers()[his.text] == "negative"
    assert agreement(history()) == found | {"conflicts": []}
