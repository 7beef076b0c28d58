import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from cadcon_plugin import CadconError, Example, find_shortcuts
from cadcon_plugin.audit.subjects import Estimated, with_labels
from tests.support import ROOT, review_rows, write_csv
from tests.trained import trained_run

FRAME = pandas.read_csv(ROOT / "cadcon_plugin/catalogue/samples/quickstart_train.csv")
GENRES = {"western": "positive", "thriller": "negative"}


class Keyword:
    classes_ = np.array([0.0, 1.0])

    def predict_proba(self, texts):
        return [[0.2, 0.8] if "western" in text.lower() else [0.7, 0.3] for text in texts]


def test_a_tf_idf_pipeline_is_audited_in_one_call():
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(FRAME.text, FRAME.label)
    found = find_shortcuts(FRAME, model=pipeline, encoder="none")

    first = {(each.term, each.label, each.verdict) for each in found.shortcuts[:2]}
    assert first == {("western", "positive", "shortcut"), ("thriller", "negative", "shortcut")}
    table = found.to_pandas().set_index("term")
    assert table.loc["western", "planted.probability_change"] > 0.1
    assert "western" in found._repr_html_()
    assert "Behaviour tests" in repr(found)
    assert json.loads(json.dumps(found.to_json()))["model"]["accuracy"] > 0.9


def test_reliance_of_a_known_rule_with_labels_mapped():
    with pytest.raises(CadconError, match="--model-labels 0=negative,1=positive"):
        find_shortcuts(FRAME, Keyword(), encoder="none")
    found = find_shortcuts(FRAME, Keyword(), encoder="none", model_labels={0: "negative", 1: "Positive"}, suites=())
    western, thriller = (found.reliance[term, "text", label] for term, label in GENRES.items())
    assert (western["removed"]["flip_rate"], western["planted"]["probability_change"]) == (1, pytest.approx(0.5))
    assert thriller["removed"]["flips"] == thriller["planted"]["flips"] == 0
    swapped = find_shortcuts(FRAME, Keyword(), encoder="none", model_labels={1: "negative", 0: "positive"}, suites=())
    assert "worse than guessing" in "".join(swapped.to_json()["warnings"])


def test_labels_with_one_name_pool_their_probability_and_keep_the_models_answer():
    class Stars:
        classes_ = (1, 4, 5)

        def predict_proba(self, texts):
            return [[0.4, 0.3, 0.3]]

    model = with_labels(Estimated(Stars()), ["bad", "good"], {1: "bad", 4: "good", 5: "good"}, numbered=False)
    [prediction] = model.predict([Example("a")])
    assert (prediction.label, prediction.probabilities) == ("bad", {"bad": 0.4, "good": 0.6})


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(TfidfVectorizer(), LogisticRegression()), "Fit it first"),
        (LogisticRegression().fit([[0], [1]], ["negative", "positive"]), "Give the whole pipeline"),
        (len, "no predict_proba"),
    ],
)
def test_what_is_no_text_classifier_is_named(model, message):
    with pytest.raises(CadconError, match=message):
        find_shortcuts(FRAME, model, encoder="none")


def test_a_hugging_face_folder_has_its_labels_mapped_or_asks(cadcon, tiny):
    trained_run(tiny)
    rows = [row[:2] for row in review_rows(32)]
    write_csv("named.csv", rows)
    write_csv("numbered.csv", [rows[0], *([text, int(label == "positive")] for text, label in rows[1:])])

    def audit(file, *flags, model="run/model"):
        return cadcon("audit", file, "--model", model, "--encoder", "none", "--rows", "8", "--json", *flags)

    named = audit("named.csv").json
    assert (named["model"]["accuracy"], len(named["behaviour"])) == (1, 7)
    assert audit("named.csv", "--save", model="run").json == named
    assert Path("run/behaviour.json").exists()
    numbered = audit("numbered.csv")
    assert (numbered.json["model"]["accuracy"], "negative=0,positive=1" in numbered.err) == (1, True)

    config = json.loads(Path("run/model/config.json").read_text())
    Path("run/model/config.json").write_text(json.dumps({k: v for k, v in config.items() if "label" not in k}))
    assert "--model-labels LABEL_0=negative,LABEL_1=positive" in audit("named.csv").err
    assert audit("named.csv", "--model-labels", "LABEL_0=negative,LABEL_1=positive").json == named
    assert "need a --model" in cadcon("audit", "named.csv", "--fail-above", "0.1").err


def test_lists_need_neither_pandas_nor_torch():
    code = """
import sys
class NoPandas:
    def find_spec(name, *rest):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoPandas)
from cadcon_plugin import find_shortcuts
found = find_shortcuts([{"text": "a b", "label": 1}, {"text": "a c", "label": 0}] * 20, encoder="none")
assert found._repr_html_() and "torch" not in sys.modules
found.to_pandas()
"""
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert "pip install pandas" in result.stderr.splitlines()[-1]
