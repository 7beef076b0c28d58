import sys

import pytest

from cadcon_plugin import Augmenter, CadconError, DatasetReader
from cadcon_plugin.training.experiment import Experiment

MODEL = {"type": "classifier", "backbone": "never/downloaded"}


def errors(**config):
    with pytest.raises(CadconError) as caught:
        Experiment.load({"train_data_path": "train.csv", "model": MODEL} | config)
    return str(caught.value).splitlines()


def test_every_error_comes_at_once_with_its_path_and_a_suggestion():
    lines = errors(
        model={"type": "triplett", "weight": 9, "distance": "cosin", "model": {"type": "classifier"}},
        trainer={"epocs": 1, "batch_size": "many"},
        augmenters=[{"type": "tni", "non_causal_tags": ["DET", "NUON"], "refresh": "epochs"}],
        test_sets={"a": "test.csv", "../b": {"path": "test.csv"}},
    )
    expected = [
        ("model.type", 'Did you mean "triplet"?'),
        ("model.weight is 9", "less than or equal to 1."),
        ("model.distance", 'Did you mean "cosine"?'),
        ("model.model.backbone is missing", ""),
        ("trainer.epocs is not a setting of the trainer.", 'Did you mean "epochs"?'),
        ("trainer.batch_size is 'many'", ""),
        ("augmenters.0.non_causal_tags.1", 'Did you mean "NOUN"?'),
        ("augmenters.0.refresh", 'Did you mean "epoch"?'),
        ("test_sets.a must be an object", ""),
        ("test_sets.../b", ""),
    ]
    assert len(lines) == len(expected)
    for line, (start, end) in zip(lines, expected, strict=True):
        assert line.startswith(f"config: {start}")
        assert line.endswith(end)


def test_errors_that_constructors_find():
    assert "dataset_reader: delimiter must be one character" in errors(dataset_reader={"delimiter": "ab"})[0]
    assert 'Did you mean "macro_f1"' in errors(trainer={"validation_metric": "macro-f1"})[0]


def test_a_dotted_type_imports_nothing():
    assert "--include-package" in errors(model={"type": "antigravity.Fly"})[0]
    assert "antigravity" not in sys.modules


def test_a_resolved_config_has_its_defaults_and_builds_itself_again(cadcon_config):
    resolved = Experiment.load(cadcon_config).to_config()
    assert resolved["seed"] == 13
    assert resolved["augmenters"][0]["refresh"] == "epoch"
    assert resolved["augmenters"][0]["tagger"] == {"type": "textblob"}
    assert Experiment.load(resolved).to_config() == resolved


def test_a_subclass_inherits_settings_and_secrets_are_hidden():
    @DatasetReader.register("test_private")
    class Private(DatasetReader.by_name("table")):
        def __init__(self, api_key: str, **settings):
            super().__init__(**settings)

    config = DatasetReader.from_config({"type": "test_private", "api_key": "sesame", "text": "body"}).to_config()
    assert (config["api_key"], config["text"]) == ("<hidden>", "body")


def test_a_component_built_in_python_is_recorded_too():
    assert Augmenter.by_name("tni")(3).to_config()["k"] == 3
