"""Our templates and verbalizers against the unchanged classes of OpenPrompt 1.0.1."""

import builtins
import sys
from functools import cache
from importlib import import_module
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError, Example
from cadcon_plugin.models.prompts import openprompt_import
from cadcon_plugin.models.prompts.files import read_label_words, read_template
from cadcon_plugin.models.prompts.openprompt_import import import_openprompt
from cadcon_plugin.models.prompts.syntax import parse_template
from tests.models.prompts.support import EXAMPLES, PAPER, prompt_model

TEXTS = [*EXAMPLES, Example("  Don't\tgo: 2/10 ", id="3", label="negative"), Example("a dull film " * 40, id="4")]
PAIRS = [Example(text.text, text_pair="it was good", id=text.id, label=text.label) for text in EXAMPLES]
MANY_WORDS = {"negative": ["bad", "unwatchable", "awful"], "positive": ["good", "<!>marvellous"]}
MIXED = (
    '{"soft": "It was", "soft_id": 1} {"mask"} {"soft": None, "duplicate": 2} {"placeholder": "text_a"}{"soft_id": 1}'
)


class OldTokenizer:
    """Adds the two methods of transformers 4 that OpenPrompt's tokenizer wrapper calls."""

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer

    def __getattr__(self, name):
        return getattr(self.tokenizer, name)

    def build_inputs_with_special_tokens(self, ids):
        return [self.cls_token_id, *ids, self.sep_token_id]

    def get_special_tokens_mask(self, ids):
        return [1, *[0] * len(ids), 1]


@cache
def their_wrapper_class():
    import_openprompt()
    openprompt_import._import_bare("openprompt.plms")
    # It imports two names that it never uses from a module that transformers has dropped.
    dropped = "transformers.data.processors.utils"
    sys.modules.setdefault(dropped, SimpleNamespace(InputExample=None, InputFeatures=None))
    try:
        return import_module("openprompt.plms.mlm").MLMTokenizerWrapper
    finally:
        del sys.modules[dropped]


def their_batch(model, template, texts, max_length=32):
    wrapper = their_wrapper_class()(max_length, OldTokenizer(model.encoder.tokenizer))
    examples = [import_openprompt().InputExample(text_a=text.text, text_b=text.text_pair or "") for text in texts]
    rows = [wrapper.tokenize_one_example(template.wrap_one_example(example), False) for example in examples]
    return {key: torch.tensor([row[key] for row in rows]) for key in rows[0]}


def their_logits(model, template, texts, max_length=32):
    """The whole vocabulary's logits at the mask, by the stock forward."""
    batch = template.process_batch(their_batch(model, template, texts, max_length))
    inputs = {key: batch.get(key) for key in ("input_ids", "inputs_embeds", "attention_mask")}
    return template.post_processing_outputs(model.network(**inputs)).logits[batch["loss_ids"] > 0]


def their_verbalizer(model, **settings):
    return import_openprompt().ManualVerbalizer(model.encoder.tokenizer, model.labels, **settings)


@pytest.mark.parametrize("type_name", ["manual", "openprompt"])
@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize(
    ("text", "texts"),
    [
        (PAPER, TEXTS),
        ('{"placeholder": "text_a"}  All in all,{"text": "it was"} {"mask"} ', TEXTS),
        ('{"placeholder": "text_a"} ? {"mask"}{"special": "<sep>"} {"placeholder": "text_b"}', PAIRS),
    ],
)
def test_same_token_ids_and_mask_position(tiny, family, type_name, text, texts):
    model = prompt_model(tiny(family), {"type": type_name, "text": text}, examples=texts[:2])
    theirs = their_batch(model, import_openprompt().ManualTemplate(model.encoder.tokenizer, text), texts)
    for row, tokens in enumerate(model.encode(texts)):
        assert tokens.ids == theirs["input_ids"][row][theirs["attention_mask"][row] > 0].tolist()
        assert tokens.read == theirs["loss_ids"][row].argmax()


@pytest.mark.parametrize("type_name", ["manual", "openprompt"])
@pytest.mark.parametrize("handler", ["first", "mean", "max"])
@pytest.mark.parametrize("calibration", ["none", "empty", "training_texts"])
def test_same_probabilities(tiny, type_name, handler, calibration):
    settings = {"label_words": MANY_WORDS, "multi_token_handler": handler}
    model = prompt_model(tiny("roberta"), verbalizer={"type": type_name, "calibration": calibration} | settings)
    template = import_openprompt().ManualTemplate(model.encoder.tokenizer, PAPER)
    verbalizer = their_verbalizer(model, **settings)
    with torch.no_grad():
        if calibration != "none":
            support = [Example("")] if calibration == "empty" else EXAMPLES
            verbalizer.register_calibrate_logits(their_logits(model, template, support).mean(0))
        expected = verbalizer.process_logits(their_logits(model, template, TEXTS)).softmax(-1)
    probabilities = model(TEXTS).logits.softmax(-1)
    torch.testing.assert_close(probabilities, expected, atol=1e-6, rtol=0)
    probabilities[0, 0].backward()
    assert model.network.get_output_embeddings().bias.grad.abs().sum() > 0


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("kind", ["mixed", "soft"])
def test_soft_tokens_give_the_same_probabilities_and_gradients(tiny, family, kind):
    settings = {"text": MIXED} if kind == "mixed" else {"text": PAPER, "num_tokens": 3}
    model = prompt_model(tiny(family), {"type": "openprompt", "kind": kind} | settings)
    assert all(parameter.requires_grad for parameter in model.network.parameters())
    template = getattr(import_openprompt(), f"{kind.title()}Template")(
        model.network, model.encoder.tokenizer, **settings
    )
    [(name, ours)] = model.template.inner.named_parameters()
    template.get_parameter(name).data.copy_(ours)
    # Their max_seq_length leaves out a soft prefix.
    logits = their_logits(model, template, TEXTS, 32 - settings.get("num_tokens", 0))
    expected = their_verbalizer(model, label_words=model.label_words).process_logits(logits).softmax(-1)
    probabilities = model(TEXTS).logits.softmax(-1)
    torch.testing.assert_close(probabilities, expected, atol=1e-6, rtol=0)
    (probabilities + expected)[:, 0].sum().backward()
    assert ours.grad.abs().sum() > 0
    torch.testing.assert_close(ours.grad, template.get_parameter(name).grad)


@pytest.mark.hub
def test_same_probabilities_with_a_pretrained_roberta():
    words = {"negative": ["nonsexism"], "positive": ["sexism", "very good"]}
    model = prompt_model("distilbert/distilroberta-base", verbalizer={"label_words": words})
    with torch.no_grad():
        logits = their_logits(model, import_openprompt().ManualTemplate(model.encoder.tokenizer, PAPER), TEXTS)
        expected = their_verbalizer(model, label_words=words).process_logits(logits).softmax(-1)
        torch.testing.assert_close(model(TEXTS).logits.softmax(-1), expected, atol=1e-5, rtol=0)


_FILLERS = st.sampled_from([" ", "  ", "It was", ".", "\t", "}", "é", '{"text": " a "}', '{"special": "<sep>"}'])


@given(st.lists(_FILLERS).flatmap(lambda some: st.permutations([*some, '{"mask"}', '{"placeholder":"text_a"}'])))
def test_same_parse(pieces):
    text = "".join(pieces)
    assert parse_template(text) == import_openprompt().ManualTemplate(None, text).text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.txt", "bad\ngood\n\n\nawful,very bad\ngreat\n"),
        ("words.json", '[{"negative": ["a"], "positive": ["b"]}, {"negative": ["awful"], "positive": ["great", "c"]}]'),
    ],
)
def test_same_reading_of_files(tiny, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    (tmp_path / "templates.txt").write_text(f'{{"mask"}} {{"placeholder": "text_a"}}\n{PAPER} \n')
    model = prompt_model(tiny(), verbalizer={"file_path": name, "choice": 1, "prefix": ""})
    assert list(model.label_words.values()) == their_verbalizer(model, prefix="").from_file(name, 1).label_words
    assert read_label_words(name, 0) != read_label_words(name, 1)
    theirs = import_openprompt().ManualTemplate(None).from_file("templates.txt", 1)
    assert parse_template(read_template("templates.txt", 1)) == theirs.text


@pytest.mark.parametrize("kind", ["manual", "mixed", "soft"])
def test_their_eval_is_never_called(tiny, monkeypatch, kind):
    import_openprompt()
    calls = []
    for module in ("openprompt.prompt_base", "openprompt.prompts.mixed_template"):
        spy = lambda source: calls.append(source) or builtins.eval(source)  # noqa: E731
        monkeypatch.setattr(sys.modules[module], "eval", spy, raising=False)
    model = prompt_model(tiny(), {"type": "openprompt", "kind": kind, "text": PAPER})
    assert not calls
    import_openprompt().ManualTemplate(model.encoder.tokenizer, PAPER)
    assert calls


@pytest.mark.parametrize("part", ["template", "verbalizer"])
def test_without_openprompt_the_error_gives_the_command(monkeypatch, part):
    monkeypatch.setitem(sys.modules, "openprompt", None)
    import_openprompt.cache_clear()
    settings = {"type": "openprompt"} | ({"text": PAPER} if part == "template" else {})
    with pytest.raises(CadconError, match=r"pip install --no-deps openprompt==1\.0\.1 && pip install yacs"):
        prompt_model("never-loaded", **{part: settings})


def test_soft_settings_are_refused_for_other_kinds():
    with pytest.raises(CadconError, match='need kind "soft"'):
        prompt_model("never-loaded", {"type": "openprompt", "text": PAPER, "num_tokens": 4})
