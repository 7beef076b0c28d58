from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError
from cadcon_plugin.models.prompts.syntax import EXAMPLE, parse_template
from cadcon_plugin.models.prompts.template import Template

TEXT = '{"placeholder": "text_a"}'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("It was {mask}. " + TEXT, "In {mask}, braces hold only quoted names"),
        ("It was <mask>. " + TEXT, "and has 0"),
        ('{"mask"} {"mask"}' + TEXT, "and has 2"),
        ('It was {"mask"}.', "would ignore the text"),
        (TEXT + '{"mask"', "never closed"),
        (TEXT + '{"maks"}', 'Did you mean "mask"?'),
        (TEXT + '{"mask"} {}', "is needed"),
        (TEXT + '{"mask": None, "shortenable": True}', '"shortenable" does not go with "mask"'),
        ('{"mask"} {"placeholder": "text"}', 'Did you mean "text_'),
        ('{"mask"} {"meta": "title"}', '"meta" is not supported'),
        ('{"mask"} {"placeholder": "text_a", "shortenable": "False"}', "with no quotes"),
        ('{"mask"} {"placeholder": "text_a", "post_processing": lambda x: x}', "code is never run"),
        ('{"mask"} {"soft"}' + TEXT, "kind: 'mixed'"),
    ],
)
def test_a_mistake_is_named_beside_the_right_syntax(text, cause):
    with pytest.raises(CadconError) as error:
        Template.from_config({"text": text})
    assert cause in str(error.value)
    assert EXAMPLE in str(error.value)


@pytest.mark.parametrize("settings", [{}, {"type": "openprompt"}, {"type": "openprompt", "kind": "mixed"}])
def test_code_in_braces_is_not_run(tmp_path, settings):
    text = '{"mask"} {"text": str(open("ran", "w"))}' + TEXT
    with pytest.raises(CadconError, match="code is never run"):
        Template.from_config(settings | {"text": text})
    (tmp_path / "templates.txt").write_text(text)
    with pytest.raises(CadconError, match=r"templates\.txt, line 1: .*code is never run"):
        Template.from_config(settings | {"file_path": "templates.txt"}).read()
    assert not (tmp_path / "ran").exists()


_KEYS = st.sampled_from(["mask", "text", "placeholder", "special", "soft", "soft_id", "duplicate", "shortenable", 1])
_VALUES = st.sampled_from([None, "", "a", "text_b", "<sep>", 0, 2, True, [], {}, 1.5])


@given(st.dictionaries(_KEYS, _VALUES, max_size=3).map(repr) | st.text('{}"\\:, a\0'))
def test_any_text_parses_or_gets_our_error(part):
    with suppress(CadconError):
        parts = parse_template(TEXT + part + '{"mask"}', soft=True)
        assert parts[0]["placeholder"] == "text_a"
        assert "mask" in parts[-1]
