"""Every kind of component keeps the conventions of `registrable`."""

import subprocess
import sys

import pytest
from registrable import Registrable
from registrable.exceptions import RegistrationError

from cadcon_plugin import CadconError, Model, ModelWrapper
from cadcon_plugin.workflows.reference import component_kinds

FIRST_QUESTIONS = """
import sys, warnings
from registrable.exceptions import RegistrationError
from cadcon_plugin import Augmenter, DatasetReader, LanguageModel, Model

assert DatasetReader.list_available()[0] == "auto"
assert LanguageModel.is_registered("openai")
assert "triplet" in dict(Model.iter_registered())

class Mine(Augmenter):
    pass

try:
    Augmenter.register("tni")(Mine)
    sys.exit("a name of ours was taken without override")
except RegistrationError:
    assert "tni" in Augmenter.list_available()
with warnings.catch_warnings(record=True):
    Augmenter.register("tni", override=True)(Mine)
assert Augmenter.by_name("tni") is Mine
"""


def test_a_new_process_finds_our_members_whatever_it_asks_first():
    result = subprocess.run([sys.executable, "-c", FIRST_QUESTIONS], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_each_kind_and_each_of_its_members_give_the_same_answers():
    for kind in component_kinds().values():
        names = kind.list_available()
        assert names[0] == (kind.default_implementation or min(names))
        for asked in (kind, kind.by_name(names[-1])):
            assert asked.list_available() == names
            assert dict(asked.iter_registered()) == {name: asked.by_name(name) for name in names}
            assert all(map(asked.is_registered, names))
            assert not asked.is_registered("os.system")
            with pytest.raises(RegistrationError) as caught:
                asked.by_name("os.system")
            assert isinstance(caught.value, CadconError)
            with pytest.raises(RegistrationError, match="must be a subclass"):
                asked.register("stranger")(dict)


def test_a_hook_sees_a_member_that_is_registered_through_another(monkeypatch):
    monkeypatch.setitem(Registrable._registry, Model, Model.available())
    monkeypatch.setattr(Model, "_hooks", None)
    seen = []
    ModelWrapper.hook(lambda member, name: seen.append(("kind", name)))

    @ModelWrapper.register("mine", hooks=[lambda member, name: seen.append(("own", name))])
    class Mine(ModelWrapper):
        pass

    assert seen == [("kind", "mine"), ("own", "mine")]
    assert Model.by_name("mine") is Mine
