import pickle
from pathlib import Path

import numpy as np
import pandas
import pytest
import torch
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

import cadcon_plugin
from cadcon_plugin import CadconError, Example, RobustClassifier
from cadcon_plugin.storage.files import cache_dir
from tests.support import review_rows
from tests.tagged import TAGS, tagged

TEXTS, NAMES, REWRITES = map(list, zip(*review_rows(64)[1:], strict=True))
NUMBERS = [10 if name == "positive" else 2 for name in NAMES]


@pytest.fixture
def model(tiny):
    return RobustClassifier(tiny("bert"), epochs=8, learning_rate=3e-3, batch_size=8, device="cpu")


def test_it_learns_pickles_and_saves_an_ordinary_run(model, capsys):
    with pytest.raises(NotFittedError):
        model.predict(TEXTS)
    model.fit(TEXTS, NUMBERS)

    assert (list(Path().iterdir()), cache_dir().exists(), capsys.readouterr().out) == ([], False, "")
    # As text, 10 sorts before 2.
    assert model.classes_.tolist() == [2, 10]
    assert model.predict(TEXTS).tolist() == NUMBERS
    probes = [*TEXTS[:2], "[SEP] typed", ""]
    chances = model.predict_proba(probes)
    assert chances[1, 1] > 0.5 > chances[0, 1]
    assert model.predict_proba([]).shape == (0, 2)

    pickled = pickle.dumps(model)
    assert TEXTS[0].encode() not in pickled
    copy = pickle.loads(pickled)
    np.testing.assert_array_equal(copy.predict_proba(probes), chances)
    assert copy.save("copy").predict(TEXTS[:1])[0].label == "2"

    run = model.save("run")
    assert [each.probabilities["10"] for each in run.predict(probes)] == pytest.approx(chances[:, 1])
    assert run.calibrate()["validation"]["n"] == 12
    again = cadcon_plugin.train("run/config.json", "again")
    assert [each.probabilities["10"] for each in again.predict(probes)] == pytest.approx(chances[:, 1])
    with pytest.raises(CadconError, match="already holds a run"):
        model.save("run")
    assert model.save("run", force=True).metrics == run.metrics


@pytest.mark.parametrize(
    "labels",
    [NAMES, np.array(NUMBERS) > 5, np.array(NUMBERS, float), pandas.Series(NAMES, dtype="category"), tuple(NUMBERS)],
)
def test_labels_come_back_in_their_own_type(model, labels):
    predicted = model.set_params(epochs=0).fit(pandas.DataFrame({"says": TEXTS}), labels).predict(TEXTS[:3])
    assert predicted.dtype == np.asarray(labels).dtype
    assert model.classes_.tolist() == np.unique(np.asarray(labels)).tolist()


def test_it_works_in_a_pipeline_a_search_and_cross_validation(model):
    assert clone(model).get_params() == model.get_params()
    pipeline = make_pipeline(FunctionTransformer(lambda texts: [text.lower() for text in texts]), model)
    search = GridSearchCV(pipeline, {"robustclassifier__epochs": [0, 8]}, cv=2, scoring="neg_log_loss", refit=False)
    assert search.fit(TEXTS, NAMES).best_params_ == {"robustclassifier__epochs": 8}

    def rewrites_seen(fitted, texts, labels):
        return fitted.metrics_["trained_on"]["counterfactuals"]

    model.set_params(epochs=0)
    seen = cross_val_score(model, TEXTS, NAMES, cv=2, scoring=rewrites_seen, params={"counterfactuals": REWRITES})
    assert seen.tolist() == [26, 26]


def test_counterfactuals_bring_the_recommended_recipe(model):
    rewrites = [None, [REWRITES[1], "bad"], float("nan"), *REWRITES[3:]]
    model.set_params(epochs=1, class_weight={2: 3}).fit(TEXTS, NUMBERS, counterfactuals=rewrites)
    assert (model.config_["model"]["type"], model.config_["augmenters"][0]["type"]) == ("pair_cfr", "changed_sentences")
    assert model.metrics_["trained_on"]["counterfactuals"] + model.metrics_["validation"]["counterfactual"]["n"] == 63


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (TEXTS, NAMES[1:], "differ in length"),
        (TEXTS, ["a"] * 64, 'label "a"'),
        (TEXTS, np.linspace(0, 1, 64), "scores"),
        (np.ones((64, 3)), NAMES, "Item 1"),
        (TEXTS, [*NAMES[1:], np.nan], "NaN.* row 64"),
        ("train.csv", NAMES, "one string"),
        (TEXTS, [["a", "b"]] * 63 + [None], "None in row 64"),
        (TEXTS, np.full((64, 2), 2), "more than 0 and 1"),
    ],
)
def test_bad_input_is_named(model, texts, labels, message):
    with pytest.raises(CadconError, match=message):
        model.fit(texts, labels)


def test_tags_as_sets_or_as_a_matrix_give_one_model_and_a_matrix(model):
    texts, lists = map(list, zip(*tagged(56), strict=True))
    matrix = MultiLabelBinarizer().fit_transform(lists)
    model.set_params(epochs=0).fit(texts, pandas.Series(map(set, lists)))
    chances, guessed = model.predict_proba(texts), model.predict(texts)
    assert (model.classes_.tolist(), chances.shape, (guessed == matrix).mean() > 0.8) == (TAGS, (56, 3), True)
    assert model.score(texts, lists) == model.score(texts, matrix) == (guessed == matrix).all(1).mean()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(texts), guessed)
    run = model.save("run")
    assert [each.labels for each in run.predict(texts)] == [model.classes_[row > 0].tolist() for row in guessed]
    assert cadcon_plugin.train("run/config.json", "again").predict(texts[:2]) == run.predict(texts[:2])

    # A fold may have no text of a tag.
    model.fit(texts, sparse.csr_array(np.c_[matrix, [0] * 56]))
    assert model.classes_.tolist() == [0, 1, 2, 3]
    np.testing.assert_allclose(model.predict_proba(texts), np.c_[chances, [0] * 56], atol=1e-5)
    model.fit(texts, pandas.DataFrame(matrix > 0, columns=["z", "none", "a"]), sample_weight=[2] * 56)
    assert (model.classes_.tolist(), model.predict(texts).dtype, len(model.model_.labels)) == (
        ["z", "none", "a"],
        bool,
        3,
    )


def test_columns_are_known_by_name(model):
    frame = pandas.DataFrame({"subject": TEXTS, "body": TEXTS[::-1]}).rename_axis("row")
    chances = model.set_params(epochs=0).fit(frame, NAMES).predict_proba(frame)
    assert (model.feature_names_in_.tolist(), model.n_features_in_) == (["subject", "body"], 2)
    for same in (frame[["body", "subject"]], {"body": TEXTS[::-1], "subject": TEXTS}, frame.to_numpy()):
        np.testing.assert_array_equal(model.predict_proba(same), chances)
    for other in (frame[["body"]], frame.rename(columns={"body": "text"})):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(other)
    with pytest.raises(ValueError, match="expecting 2 features"):
        model.predict(frame.body)

    # An index is no second text.
    assert model.fit(frame[["body"]], NAMES).n_features_in_ == 1
    assert not hasattr(model.fit(TEXTS, NAMES), "feature_names_in_")
    for missing in (None, np.nan, pandas.NA):
        for texts in (["good", missing], pandas.DataFrame({"a": ["good", missing]}), ["good", Example(missing)]):
            with pytest.raises(CadconError, match="Item 2|row 2"):
                model.predict(texts)


def test_sample_weight_settles_a_conflict_and_is_saved(model):
    for weight, share in ((9, 0.9), (1 / 9, 0.1)):
        model.set_params(epochs=1).fit(TEXTS * 2, ["a"] * 64 + ["b"] * 64, sample_weight=[weight] * 64 + [1] * 64)
        assert model.predict_proba(TEXTS)[:, 0].mean() == pytest.approx(share, abs=0.1)
    run = model.save("run")
    again = cadcon_plugin.train("run/config.json", "again")
    assert again.predict(TEXTS[:2]) == run.predict(TEXTS[:2])
    assert run.calibrate()["validation"]["n"] == run.metrics["validation"]["n"]


def test_numpy_settings_the_global_seed_and_a_pickle_from_a_gpu(model, monkeypatch):
    model.set_params(seed=np.int64(1), epochs=np.int32(1), max_length=np.int64(16), learning_rate=np.float32(0.5))
    torch.manual_seed(7)
    state = torch.get_rng_state()
    model.set_params(class_weight={"positive": np.float32(2)}).fit(TEXTS, NAMES)
    assert model.save("run").config["seed"] == 1
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    copy = pickle.loads(pickle.dumps(model.set_params(device="cuda")))
    assert torch.equal(torch.get_rng_state(), state)
    np.testing.assert_allclose(copy.predict_proba(TEXTS), model.predict_proba(TEXTS), atol=1e-5)
    assert copy.save("copy").predict(TEXTS[:1])[0].label == model.predict(TEXTS[:1])[0]
