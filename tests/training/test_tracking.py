import posixpath
import re
from types import SimpleNamespace

from hypothesis import example, given
from hypothesis import strategies as st

from cadcon_plugin.training.run_folder import RunFolder
from cadcon_plugin.training.tracking import mlflow_name, tracking


def mlflow_takes(name):
    """The rule in mlflow.utils.validation, at its strictest, which is on Windows."""
    tidy = posixpath.normpath(name) == name and not name.startswith(("..", "/"))
    return bool(re.fullmatch(r"[/\w.\- ]*", name)) and tidy and len(name) <= 250


@given(st.text(), st.text())
@example("C++", "C##")
@example("a//b/../c/", "x" * 300)
def test_any_label_makes_a_name_of_its_own(first, second):
    names = [mlflow_name(f"per_label.{label}") for label in (first, second)]
    assert all(map(mlflow_takes, names))
    assert (names[0] == names[1]) == (first == second)


def test_mlflow_is_sent_only_names_that_it_takes(monkeypatch, tmp_path):
    from accelerate.tracking import LOGGER_TYPE_TO_CLASS

    sent = {}
    tracker = SimpleNamespace(name="mlflow", start=list, finish=list, store_init_configuration=sent.update)
    tracker.log = lambda values, step: sent.update(values)
    monkeypatch.setitem(LOGGER_TYPE_TO_CLASS, "mlflow", lambda **_: tracker)
    folder = RunFolder(tmp_path)
    folder.start({}, {}, [])
    with tracking(["mlflow"], folder, {"class_weights": {"Food & Drink": 2}}) as log:
        log({"step": 1, "per_label": {"Food & Drink": {"f1": 0.5}, "I/O": {"f1": 0.25}}})
    assert all(map(mlflow_takes, sent))
    assert list(sent.values()) == ["2", 0.5, 0.25]
    assert sent["per_label.I/O.f1"] == 0.25
