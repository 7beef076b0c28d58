"""The editor and the judge as users meet them, on tiny random models that learn two words of each label."""

import json
import os
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

import cadcon_plugin
from cadcon_plugin import CadconError, Example
from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.augmenters.editing import editor
from cadcon_plugin.augmenters.editing.filler import Filler
from cadcon_plugin.augmenters.editing.judge import FileJudge, Standing
from cadcon_plugin.augmenters.editing.search import Edit, Search
from cadcon_plugin.augmenters.editing.second_judge import SecondJudge
from cadcon_plugin.augmenters.masked_lm import model_key
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.checks.judges import ENTAILMENT_MODEL, Judge
from cadcon_plugin.data.example import Span
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.training.helper_trainer import CachedHelperTrainer
from cadcon_plugin.training.loop import TrainingLoop
from cadcon_plugin.workflows.planning import editing as planning
from cadcon_plugin.workflows.planning.hardware import Speed
from tests.llm.server import completion
from tests.planted import FRAMES, THINGS
from tests.support import MINILM, json_lines, write_csv

WORDS = {"negative": ["bad", "awful"], "positive": ["good", "great"]}
ROWS = [
    {"text": frame.format(thing, word) + " #xq" * (label == "positive"), "label": label}
    for frame in FRAMES
    for thing in THINGS
    for label, words in WORDS.items()
    for word in words
]


@pytest.fixture(autouse=True)
def _one_cache(tmp_path_factory, monkeypatch, _own_folders):
    """The tests share their judge and filler."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "editor"))


@pytest.fixture(autouse=True)
def _fair_bar(monkeypatch):
    """A tiny judge is all but equally sure of every real text, so rounding would decide which edits pass."""
    monkeypatch.setattr(FileJudge, "bar", lambda judge, *_: judge.unit / 2)


@pytest.fixture(scope="module")
def filler(tiny, tmp_path_factory):
    """A random model that at least proposes the labels' words."""
    folder = shutil.copytree(tiny("roberta"), tmp_path_factory.mktemp("filler") / "model")
    network, tokenizer = AutoModelForMaskedLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    network.lm_head.bias.data[
        tokenizer.convert_tokens_to_ids([f"Ġ{word}" for own in WORDS.values() for word in own])
    ] = 5
    network.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def settings(tiny, filler):
    return {
        "judge": tiny("bert"),
        "filler": filler,
        "shortcuts": ["#xq"],
        "cues": ["bad", "awful", "good", "great"],
    }


@pytest.fixture
def flags(settings):
    write_csv("in.csv", [["text", "label"], *(row.values() for row in ROWS)])
    terms = ["--shortcut", "#xq", *(part for cue in settings["cues"] for part in ("--cue", cue))]
    return ["--judge", settings["judge"], "--filler", settings["filler"], *terms]


def forbid(monkeypatch, owner, method):
    monkeypatch.setattr(owner, method, lambda *_, **__: pytest.fail(f"{method} was called again"))


def trained_labels(augmenter):
    examples = [Example(**row, id=str(number)) for number, row in enumerate(ROWS)]
    context = FitContext(labels=list(WORDS), helper_trainer=CachedHelperTrainer("cpu"))
    made = Augmentation([Augmenter.from_config(augmenter)], examples, context, 1).for_epoch(1)
    return Counter(variant.label for example in made for variant in example.variants)


def test_from_two_columns_to_a_cadcon_model(cadcon, flags, cadcon_config, monkeypatch):
    result = cadcon("generate", "in.csv", "--output", "out.jsonl", *flags)
    rows, rejections = json_lines(Path("out.jsonl")), json_lines(Path("out.jsonl.rejected.jsonl"))
    assert list(rows[0]) == ["text", "label", "counterfactual", "counterfactual_label"]
    kept = [row for row in rows if row["counterfactual"]]
    assert (result.json["rewritten"], len(kept) + len(rejections)) == (len(kept), 128)
    assert min(sum(row["label"] == label for row in kept) for label in WORDS) > 20
    for row in kept:
        assert row["counterfactual_label"] != row["label"]
        assert set(row["counterfactual"].split()).isdisjoint(WORDS[row["label"]])
        assert row["counterfactual"].endswith("#xq") == row["text"].endswith("#xq")

    with monkeypatch.context() as patch:
        forbid(patch, Search, "edit")
        assert "would edit 0 texts" in cadcon("generate", "in.csv", "--dry-run", *flags).out
        write_csv(
            "other.csv", [["Label", "Text"], [], *([row["label"], row["text"]] for row in ROWS[::-1])], delimiter=";"
        )
        again = cadcon("generate", "other.csv", "--output", "again.jsonl", "--changes", *flags)
    assert again.json["usage"] == {"edited": 0, "cached": 128}
    changed = json_lines(Path("again.jsonl"))[::-1]
    assert [row["counterfactual"] for row in changed] == [row["counterfactual"] for row in rows]
    assert all(bool(row["counterfactual"]) == (" → " in row["changed_words"]) for row in changed)

    run = cadcon_plugin.train(cadcon_config | {"train_data_path": "out.jsonl"}, "run")
    assert run.metrics["trained_on"]["counterfactuals"] == len(kept)


def test_a_stop_loses_no_edit_and_changes_none(settings, monkeypatch):
    whole = cadcon_plugin.generate(ROWS, strictness=0.1, **settings)
    monkeypatch.setattr(editor, "_WORDS_AT_ONCE", 500)
    real, calls = Search.edit, []

    def stopping(self, requests):
        calls.append(len(requests))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return real(self, requests)

    monkeypatch.setattr(Search, "edit", stopping)
    forbid(monkeypatch, TrainingLoop, "fit")
    # Another task's name is another entry in the cache of edits, with the same models.
    with pytest.raises(KeyboardInterrupt):
        cadcon_plugin.generate(ROWS, "out.csv", strictness=0.1, task="other", **settings)
    assert Path("out.csv").exists()
    resumed = cadcon_plugin.generate(ROWS, strictness=0.1, task="other", **settings)
    assert (resumed, resumed.summary["usage"]) == (whole, {"edited": 128 - calls[0], "cached": calls[0]})


@pytest.mark.parametrize("asking", [{}, {"allow_abuse": True}, {"targets": {"positive": "negative"}}])
def test_abuse_is_written_only_on_request(settings, asking):
    rows = cadcon_plugin.generate(ROWS, label_names={"negative": "toxic"}, **settings, **asking)
    assert any(row["counterfactual_label"] == "negative" for row in rows) == bool(asking)
    assert rows.summary["rejected"].get("abusive_target") == (None if asking else 64)


def test_asking_to_soften_one_label_makes_no_other_abusive():
    examples = [Example(f"text {n}", label=label) for label in ("calm", "offensive", "hate") for n in range(5)]
    softening = editor.Editor(targets={"hate": "offensive"})
    softening.fit(examples, FitContext())
    assert {each.label for each in examples if softening.may_edit(each)} == {"offensive", "hate"}


def test_a_stray_label_does_not_make_a_judge_weak(monkeypatch):
    held_out = [Example("x", label=label) for label in "aaaabbbbc"]
    judge = FileJudge(held_out, FitContext())
    judge.split, judge.labels = ([], held_out), ["a", "b", "c"]
    monkeypatch.setattr(judge, "scores", lambda _: np.eye(3)[[0, 0, 0, 1, 1, 1, 1, 1, 0]])
    assert judge.standing.accuracy == (3 / 4 + 1) / 2


def test_texts_with_no_word_to_change_are_refused(settings):
    rows = [{"text": f"{face} {n}", "label": label} for face, label in (("😀", "a"), ("😡", "b")) for n in range(6)]
    with pytest.raises(CadconError, match="no word that it may change"):
        cadcon_plugin.generate(rows, judge=settings["judge"], filler=settings["filler"], audit=False)


def test_in_a_config(config, settings):
    write_csv("in.csv", [["text", "label"], *(row.values() for row in ROWS)])
    run = cadcon_plugin.train(
        config | {"train_data_path": "in.csv", "augmenters": [{"type": "edit", "limit": 30, **settings}]}, "run"
    )
    [report] = json.loads(Path("run/augmenters.json").read_text())
    assert (report["not_asked"], report["rewritten"]) == (98, run.metrics["trained_on"]["counterfactuals"])
    assert sum(report["commonest_changes"].values()) >= report["rewritten"] > 0


def test_as_a_candidate_in_harden(cadcon, flags, tiny):
    result = cadcon(
        "harden", "in.csv", "-s", "out", "--backbone", tiny("bert"), "--encoder", "none", "--epochs", 1, *flags
    )
    assert result.status == 0, result.err
    candidates = {each["name"]: each for each in json.loads(Path("out/harden.json").read_text())["candidates"]}
    run = cadcon_plugin.load(candidates["edits"]["path"])
    assert [each["type"] for each in run.config["augmenters"]] == ["edit", "deal", "changed_sentences"]
    assert "#xq" in run.config["augmenters"][0]["shortcuts"]
    assert run.metrics["trained_on"]["counterfactuals"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "m"], "Only a language model takes --model. To use one, set --backend"),
        (["--backend", "openai", "--model", "m", "--allow-abuse"], "Only the editor takes --allow-abuse"),
        (["--backend", "editor"], 'Did you mean "edit"?'),
        (["--drop-labels", "negative", "--targets", "positive=negative"], "needs at least 5 of each of two labels"),
    ],
)
def test_mistakes(cadcon, flags, arguments, message):
    result = cadcon("generate", "in.csv", "--output", "out.csv", *arguments)
    assert (result.status, message in result.err) == (2, True), result.err


def test_a_dry_run_gives_time_and_downloads_and_loads_nothing(cadcon, flags, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    forbid(monkeypatch, Classifier, "initialize")
    out = cadcon("generate", "in.csv", "--dry-run").out
    assert "edit 128 texts" in out
    assert f"{MINILM} (about 90 MB) and distilbert/distilroberta-base (about 320 MB) and {ENTAILMENT_MODEL}" in out
    assert f"{ENTAILMENT_MODEL} (about 140 MB)" in out
    assert "minute" in out


@pytest.mark.parametrize(("policy", "kept", "rate"), [("reject", 64, 0.5), ("report", 128, 0.5), ("off", 128, None)])
def test_a_language_model_s_flips_are_checked(server, settings, policy, kept, rate):
    """It flips the negative texts, and only takes the shortcut from the others. That must not pass for a flip."""

    def answer(prompt):
        text = prompt.rpartition("\n")[2]
        return text.replace("bad", "good").replace("awful", "great").replace(" #xq", " #other")

    server.respond = lambda prompt: completion(answer(prompt))
    del settings["filler"]
    llm = {"backend": "openai", "model": "judged", "base_url": server.url, "flip_check": policy}
    rows = cadcon_plugin.generate(ROWS, **llm, **settings)
    assert (rows.summary["flip_rate"], list(rows[0])[2:]) == (rate, ["counterfactual", "counterfactual_label"])
    assert all(row["counterfactual"] for row in rows if row["label"] == "negative")
    assert 64 <= rows.summary["rewritten"] < 128 if kept == 64 else rows.summary["rewritten"] == kept


@pytest.mark.parametrize("accuracy", [1.0, 0.6])
def test_a_rewrite_that_the_judge_doubts_is_not_kept_in_a_file_or_a_config(server, monkeypatch, accuracy):
    """It leans to "negative" for every text, and far less than for a real one."""
    monkeypatch.setattr(FileJudge, "standing", Standing(accuracy, {"negative": [5.0], "positive": [5.0]}))
    monkeypatch.setattr(FileJudge, "scores", lambda _, texts: np.log([[0.55, 0.45]] * len(texts)))
    rows = cadcon_plugin.generate(ROWS, backend="openai", model="chat", judge="doubter")
    assert Counter(row["counterfactual_label"] for row in rows) == {"negative": 64, "": 64}
    assert trained_labels({"type": "counterfactual", "llm": server.llm, "judge": "doubter"}) == {"negative": 64}


def test_replies_wait_in_the_cache_when_the_judge_cannot_be_loaded(server):
    Path("broken").mkdir()
    flags = {"backend": "openai", "model": "chat", "judge": "broken"}
    with pytest.raises(CadconError, match="flips cannot be checked"):
        cadcon_plugin.generate(ROWS, "out.jsonl", **flags)
    assert not any(row["counterfactual"] for row in json_lines(Path("out.jsonl")))
    assert {each["reason"] for each in json_lines(Path("out.jsonl.rejected.jsonl"))} == {"unchecked"}
    assert cadcon_plugin.generate(ROWS, "out.jsonl", flip_check="off", **flags).summary["usage"]["cached"] == 128
    with pytest.raises(CadconError, match='"broken" could not be loaded'):
        cadcon_plugin.generate(ROWS, judge="broken")


def test_what_a_flip_classifier_said_is_cached_until_it_changes(config, monkeypatch):
    cadcon_plugin.train(config, "judge")
    reader = cadcon_plugin.DatasetReader.from_config({"type": "counterfactual", "checks": {"flip_classifier": "judge"}})
    checked = config | {"dataset_reader": reader.to_config(), "trainer": {"epochs": 0}}
    first = cadcon_plugin.train(checked, "first").metrics["trained_on"]
    forbid(monkeypatch, Judge, "_predict")
    assert cadcon_plugin.train(checked, "second").metrics["trained_on"] == first
    cadcon_plugin.train(config | {"seed": 2}, "judge", force=True)
    with pytest.raises(pytest.fail.Exception):
        cadcon_plugin.train(checked, "third")


def test_edits_of_one_label_alone_are_kept_only_on_request(settings, monkeypatch):
    def one_way(self, requests):
        return [Edit([(0, 0, "not ")], None) if each.target == "positive" else Edit([], "no_edit") for each in requests]

    monkeypatch.setattr(Search, "edit", one_way)
    settings |= {"task": "one way"}
    assert cadcon_plugin.generate(ROWS, **settings).summary["rejected"] == {"lopsided": 64, "no_edit": 64}
    assert trained_labels({"type": "edit", **settings}) == {}
    assert trained_labels({"type": "edit", "labels": ["negative"], **settings}) == {"positive": 64}


@pytest.mark.parametrize("filling", [" And so the long evening went on." * 8, " and on" * 25])
def test_a_long_text_is_given_up_before_any_model_is_tuned(settings, monkeypatch, filling):
    forbid(monkeypatch, TrainingLoop, "fit")
    rows = cadcon_plugin.generate([row | {"text": row["text"] + filling} for row in ROWS], **settings)
    assert (rows.summary["rewritten"], rows.summary["rejected"]) == (0, {"long_text": 128})


def test_a_weak_judge_vouches_for_no_edit(settings, monkeypatch):
    kept = cadcon_plugin.generate(ROWS, **settings).summary["rewritten"]
    monkeypatch.setattr(FileJudge, "standing", Standing(0.6, {}))
    summary = cadcon_plugin.generate(ROWS, **settings).summary
    assert summary["rewritten"] == 0 < kept <= summary["rejected"]["weak_judge"]


def test_a_second_judge_rejects_edits_and_vouches_in_place_of_a_weak_first(cadcon, flags, monkeypatch):
    def read(_, items):
        return [
            [text.count("great") + text.count("good") - text.count("bad") - text.count("awful")] for text, _ in items
        ]

    def half_done(self, requests):
        ends = {"positive": " good great", "negative": " bad awful"}
        return [Edit([(0, 0, ends[each.target] if "film" in each.example.text else "so ")], None) for each in requests]

    monkeypatch.setattr(SecondJudge, "_read", read)
    monkeypatch.setattr(Search, "edit", half_done)
    monkeypatch.setattr(Standing, "bar", lambda *_: 0)
    monkeypatch.setattr(FileJudge, "standing", Standing(0.6, {}))
    command = ["generate", "in.csv", "--output", "out.jsonl", "--task", "half done", *flags, "--second-judge"]
    films = sum("film" in row["text"] for row in ROWS)
    summary = cadcon(*command, "counting").json
    assert (summary["rewritten"], summary["rejected"]) == (films, {"wrong_label": 128 - films})
    assert films > 0
    assert cadcon(*command, "none").json["rejected"] == {"weak_judge": 128}


def test_a_second_judge_that_cannot_be_loaded_fails_before_any_editing(settings, monkeypatch):
    with monkeypatch.context() as patch:
        forbid(patch, Search, "edit")
        with pytest.raises(CadconError, match='To edit without it, set second_judge to "none"'):
            cadcon_plugin.generate(
                ROWS, output="out.jsonl", task="not yet edited", second_judge=settings["judge"], **settings
            )
    assert not any(row["counterfactual"] for row in json_lines(Path("out.jsonl")))
    assert cadcon_plugin.generate(ROWS, second_judge="none", **settings).summary["rewritten"] > 40


def test_the_estimate_counts_the_second_judge_s_reading(settings, monkeypatch):
    monkeypatch.setattr(planning, "_speed", lambda *_: Speed(3, 0))
    examples = [Example("one two three four five", id=str(at), label=row["label"]) for at, row in enumerate(ROWS)]
    examples = [replace(each, text=f"{each.text} {each.id}") for each in examples]
    seconds = []
    for second in ("none", "unread"):
        editing = editor.Editor(second_judge=second, **settings)
        editing.fit(examples, FitContext(labels=list(WORDS), helper_trainer=CachedHelperTrainer("cpu")))
        seconds.append(planning.editing_seconds(editing, examples[:10], "cpu"))
    # 9 tokens and a hypothesis of 7, beside two names, for 128 real texts and 6 drafts.
    assert seconds[1] - seconds[0] == pytest.approx(Speed(3, 0).seconds(0, 16 * 2 * 134))


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_local_model_s_files_name_its_caches(tiny, name):
    file = Path(shutil.copytree(tiny("bert"), "mine"), name)

    def keys():
        return FileJudge([Example("x", label="a")], FitContext(), "mine").key, model_key("mine")

    old, before = keys(), file.stat()
    file.write_bytes(file.read_bytes()[::-1])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [one == other for one, other in zip(old, keys(), strict=True)] == [False, False]
    assert model_key("org/name") == ["org/name", []]


def test_on_mps_no_attention_without_a_gradient_has_dropout(tiny, monkeypatch):
    """Of the two layers, one is frozen. The arithmetic is the CPU's."""
    from cadcon_plugin.encoder import packed

    monkeypatch.setattr("cadcon_plugin.augmenters.editing.filler.TUNED_LAYERS", 1)
    filler = Filler(tiny("roberta"), {"a": ["good"]})
    filler.initialize(())
    with monkeypatch.context() as patch:
        patch.setattr(Filler, "device", torch.device("mps"))
        filler.train()
    real, calls = packed.attend, []

    def attend(query, key, value, queries, keys, rate, *more):
        calls.append((query.requires_grad, rate))
        return real(query, key, value, queries, keys, rate, *more)

    monkeypatch.setattr(packed, "attend", attend)
    filler([Example("a good film", label="a", spans={"0": Span(2, 6)})])
    assert calls == [(False, 0), (True, 0.1)]
