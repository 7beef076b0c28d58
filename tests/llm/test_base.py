import pytest

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.llm.base import LanguageModel, TemporaryError


@pytest.fixture
def echo():
    @LanguageModel.register("echo")
    class Echo(LanguageModel):
        def __init__(self, suffix: str = "!") -> None:
            self.suffix = suffix
            self.calls = 0

        def answer(self, request):
            self.calls += 1
            if request.prompt == "flaky" and self.calls == 1:
                raise TemporaryError("Busy.", wait=0.01)
            return request.prompt + self.suffix

    yield Echo
    del LanguageModel._registry[LanguageModel]["echo"]


def test_a_plugin_that_defines_answer_gets_the_cache_and_retries(echo):
    first, same, other = echo(), LanguageModel.from_config("echo"), echo("?")
    assert [reply.text for reply in first.complete(["flaky", "b"])] == ["flaky!", "b!"]
    assert [reply.text for reply in same.complete(["b"]) + other.complete(["b"])] == ["b!", "b?"]
    assert (first.calls, same.calls, other.calls) == (3, 0, 1)
    assert first.complete([]) == []


@pytest.mark.parametrize("name", ["openai", "transformers"])
def test_the_model_is_a_required_setting(name):
    with pytest.raises(CadconError, match="model is missing"):
        LanguageModel.from_config({"type": name})
