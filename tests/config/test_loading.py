from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError
from cadcon_plugin.config import loading
from cadcon_plugin.config.loading import load_config

BASE = {"seed": 1, "trainer": {"epochs": 3, "batch_size": 8}, "augmenters": [{"type": "tni"}]}


def load(code, overrides=None):
    Path("config.jsonnet").write_text(code, encoding="utf-8-sig")
    return load_config("config.jsonnet", overrides)


def test_environment_variables_and_imports(monkeypatch):
    monkeypatch.setenv("SIZE", "é7")
    Path("mine.libsonnet").write_text("{ n: 2 }")
    code = """local cadcon = import 'cadcon.libsonnet';
    (import 'mine.libsonnet') + { a: std.extVar('SIZE'), b: cadcon.env('SIZE', 1), c: cadcon.env('UNSET_HERE', 1) }"""
    assert load(code) == {"n": 2, "a": "é7", "b": "é7", "c": 1}


@pytest.mark.parametrize(
    ("override", "changed"),
    [
        ("{trainer: {epochs: 1}}", {"trainer": {"epochs": 1, "batch_size": 8}}),
        ("trainer.epochs=1", {"trainer": {"epochs": 1, "batch_size": 8}}),
        ({"trainer.epochs": 1}, {"trainer": {"epochs": 1, "batch_size": 8}}),
        ("trainer={epochs: 1}", {"trainer": {"epochs": 1}}),
        ("augmenters.0.k=4", {"augmenters": [{"type": "tni", "k": 4}]}),
        ("model.backbone=org/name=1", {"model": {"backbone": "org/name=1"}}),
        (["seed=2", {"seed": 3}], {"seed": 3}),
    ],
)
def test_overrides(override, changed):
    assert load_config(BASE, override) == BASE | changed
    assert BASE == {"seed": 1, "trainer": {"epochs": 3, "batch_size": 8}, "augmenters": [{"type": "tni"}]}


def test_settings_merge_into_a_reader_given_by_name():
    merged = load_config({"dataset_reader": "table"}, {"dataset_reader": {"text": "body"}})
    assert merged == {"dataset_reader": {"type": "table", "text": "body"}}


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=4), st.integers() | st.booleans())
def test_a_dotted_override_equals_the_nested_one(path, value):
    nested = value
    for key in reversed(path):
        nested = {key: nested}
    assert load_config(BASE, f"{'.'.join(path)}={str(value).lower()}") == load_config(BASE, nested)


@pytest.mark.parametrize(
    ("code", "override", "message"),
    [
        ("{a: 1,\n b: }", None, "config.jsonnet:2:"),
        ("{a: std.extVar('UNSET_HERE')}", None, "environment variable UNSET_HERE, which is not set"),
        ("[1]", None, "must give an object"),
        ("local f(x) = f(x) + 1; {a: f(1)}", None, "stack"),
        ("{}", "runs/a", "The output folder is set with -s"),
        ("{a: [1]}", "a.3=1", "is a list of 1"),
        ("{a: 1}", "a.b=1", "has no keys"),
    ],
)
def test_mistakes(code, override, message):
    with pytest.raises(CadconError, match=message):
        load(code, override)


def test_endless_evaluation_is_stopped(monkeypatch):
    monkeypatch.setattr(loading, "MAX_SECONDS", 0.5)
    with pytest.raises(CadconError, match="took over 0.5 seconds"):
        load("local f(n) = if n == 0 then 1 else f(n - 1) + f(n - 1); {a: f(60)}")


def test_a_shipped_config_by_name():
    assert load_config("quickstart")["model"]["type"] == "triplet"
    with pytest.raises(CadconError, match='Did you mean "quickstart"'):
        load_config("quikstart")
