import json

import pytest
import torch

import cadcon_plugin
from cadcon_plugin import CadconError, Example, Model, Span
from cadcon_plugin.readers.spans import TASK_OFFSETS
from tests.span_support import marked, span_config, span_rows, write_lines
from tests.support import json_lines, write_csv


def started(backbone, examples, kind="span_pointer", **settings):
    model = Model.from_config({"type": kind, "backbone": backbone, **settings})
    model.initialize(examples)
    return model


@pytest.mark.parametrize(
    ("kind", "family", "settings"),
    [
        ("span_pointer", "roberta", {}),
        ("span_pointer", "bert", {"max_length": 10}),
        ("span_tagger", "bert", {"pos_tagger": "textblob"}),
    ],
)
def test_a_model_learns_saves_and_predicts(tiny, tmp_path, cadcon, kind, family, settings):
    config = span_config(tmp_path, tiny(family), kind, **settings)
    run = cadcon_plugin.train(config | {"test_sets": {"own": {"path": config["train_data_path"]}}}, "run")
    assert run.metrics["validation_metric"] == "f1"
    assert run.metrics["test"]["own"]["exact_match"] > 0.9
    printed = json_lines(cadcon("predict", "run", config["train_data_path"]).out)
    scored = {row["id"]: row["spans"] for row in json_lines(run.path / "predictions/own.jsonl")}
    assert {row["id"]: row["spans"] for row in printed if row["id"] in scored} == scored
    assert printed[2] == {
        "id": "3",
        "text": "I wish the film was good, she said.",
        "spans": {"antecedent": {"start": 2, "end": 24, "text": "wish the film was good"}, "consequent": None},
    }
    task_file = write_csv(tmp_path / "task.csv", [["sentence", *TASK_OFFSETS], [printed[2]["text"], 2, 23, -1, -1]])
    assert cadcon("evaluate", "run", task_file).json["exact_match"] == 1
    empty, blank, long = run.predict(["", " \n", "so " * 3000])
    assert empty.spans == blank.spans == {"antecedent": None, "consequent": None}
    assert long.spans["antecedent"] is not None


@pytest.mark.parametrize("kind", ["span_pointer", "span_tagger"])
@pytest.mark.parametrize("family", ["bert", "modernbert"])
def test_a_loss_is_its_own_texts_and_survives_bf16(tiny, kind, family):
    examples = [
        Example("the film was good " * 9, spans={"x": Span(4, 160)}),
        Example("good", spans={"x": Span(0, 4)}),
        Example("\u200b", spans={"x": None}),
    ]
    model = started(tiny(family), examples, kind, max_length=16).eval()
    alone = torch.cat([model([example]).losses for example in examples])
    assert model(examples).losses.tolist() == pytest.approx(alone.tolist(), abs=1e-4)
    with torch.autocast("cpu", torch.bfloat16):
        losses = model.train()(examples).losses
    losses.sum().backward()
    assert losses.dtype == torch.float32
    assert all(parameter.grad.isfinite().all() for parameter in model.head.parameters())


def test_awkward_gold_spans_are_counted_with_their_rule(tiny, capsys):
    examples = [
        Example("the film", id="in", spans={"a": Span(0, 6), "b": None}),
        Example("the film", id="over", spans={"a": Span(0, 8), "b": Span(4, 8)}),
        Example("the film " * 9, id="long", spans={"a": Span(0, 3), "b": None}),
    ]
    model = started(tiny("bert"), examples, "span_tagger", max_length=12)
    notes = capsys.readouterr().err
    assert "1 of 3 training texts with a span that starts or ends inside a word or on a space (id in)" in notes
    assert "overlap (id over). A shared word is tagged with the name that comes first" in notes
    assert "over 12 tokens (id long)" in notes
    assert (model.names, model.optional) == (["a", "b"], [False, True])


def test_data_that_a_span_model_cannot_use(tiny, tmp_path, config):
    with pytest.raises(CadconError, match=r'row 2 has no spans\. Use the reader "spans"'):
        cadcon_plugin.train(config | {"model": {"type": "span_pointer", "backbone": tiny("bert")}}, "a")
    with pytest.raises(CadconError, match="No training text has a span"):
        started(tiny("bert"), [Example("so", spans={"a": None})])
    run = cadcon_plugin.train(span_config(tmp_path, tiny("bert")), "b", {"trainer": {"epochs": 0}})
    with pytest.raises(CadconError, match=r'row 2: span "antecedant" .* Did you mean "antecedent"'):
        run.evaluate(write_lines(tmp_path / "x.jsonl", [span_rows()[0], marked("if so", antecedant="if")]))
    with pytest.raises(CadconError, match="reads one plain text"):
        run.predict([("one", "two")])
    (run.path / "model/spans.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(CadconError, match="Upgrade cadcon"):
        cadcon_plugin.load("b")
    (run.path / "model/head.safetensors").write_bytes(b"")
    with pytest.raises(CadconError, match=r"head\.safetensors is damaged"):
        cadcon_plugin.load("b")
