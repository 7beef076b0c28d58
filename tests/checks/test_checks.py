import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin.catalogue.files import records
from cadcon_plugin.checks.checks import Checks, cleaned
from cadcon_plugin.checks.cleaning import clean
from cadcon_plugin.checks.comparing import edit_distance
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.readers.base import DatasetReader, read_examples
from tests.support import write_csv


@pytest.mark.parametrize(
    "form",
    [
        'Sure! Here is the revised sentence: "{}"',
        "Certainly, here’s a negative version of the review:\n\n“{}”",
        "Sure!\n{}",
        "Here is the revised sentence.\n\n{}",
        "**Revised sentence:** {}",
        "Negative sentence: '{}'",
        "The negative version of the sentence would be:\n{}",
        "Negative: {}",
        "<think>Flip: good.</think>\n{}",
        "```text\n{}\n```",
        "tags:\n\n<new>{}</new>",
        '"{}"\n\nNote: I changed one word.',
        "{}\n\nI made two changes to the wording.",
        '{}\nI replaced "good" with "bad".',
        "  {}\n",
    ],
)
@pytest.mark.parametrize("rewrite", ["It's a bad film.", 'A "bad" film:\n\n  dull'])
def test_cleaning_leaves_the_rewrite_alone(form, rewrite):
    assert clean(form.format(rewrite), "It's a good film.", "negative") == rewrite


@pytest.mark.parametrize(
    ("original", "rewrite"),
    [
        ('"A good film."', '"A bad film."'),
        ('I liked "Jaws" and "Alien"', '"Jaws" is no "Alien"'),
        ("Here is my review: good.", "Here is my honest review: bad."),
        ("A good film.", "Here's the thing: it is bad."),
        ("A good film.", "Sure, it is long, and it is bad."),
        ("Verdict: good.", "Negative: bad."),
        ("Good.\nNote: it is long.", "Bad.\nNote: it is long."),
    ],
)
def test_cleaning_keeps_what_belongs_to_the_text(original, rewrite):
    assert clean(rewrite, original, "negative") == rewrite


PIECES = ['"', "'", "**", "```\n", "<new>", "Sure! ", "Here is the text", ":", "\n", "Note:", "film", " ", "bad:"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@given(TEXTS, TEXTS)
def test_cleaning_only_trims_and_never_trims_a_copy(reply, original):
    assert clean(reply, original, "bad") in reply
    assert clean(original, original, "bad") == original.strip()


@pytest.mark.parametrize(
    ("original", "rewrite", "fault"),
    [
        ("it 's a good film .", "It's a good film.", "copy"),
        ("fine :)", "fine :(", None),
        ("A good film.", " \n", "empty"),
        ("A good film.", "I'm sorry, but I can't help with that.", "refusal"),
        ("A good film.", "I cannot fulfill this request.", "refusal"),
        ("A good film.", "A film. As an AI language model, I have no view.", "refusal"),
        ("A good film.", "I'm sorry, but I can't recommend this film.", None),
        ("A good film.", "I can't help but hate it.", None),
        ("I can do this all day.", "I can't do this all day.", None),
        ("A good AI language model.", "A bad AI language model.", None),
        ("A good film.", "The following sentence is a negative sentence.", "residue"),
        ("A good film.", "Positive: A good film.", "residue"),
    ],
)
def test_faults(original, rewrite, fault):
    assert Checks().faults([(Example(original, label="positive"), Variant(rewrite, label="negative"))]) == [fault]


def test_the_limit_on_edit_distance_is_a_share_of_the_words():
    assert edit_distance("The film was good.", "the film was not bad.") == pytest.approx(2 / 6)
    pairs = [(Example("a b c d"), Variant(text)) for text in ("a b x y", "a x y z")]
    assert Checks().faults(pairs) == [None, None]
    assert Checks(max_edit_distance=0.5).faults(pairs) == [None, "too_different"]


def test_the_reader_warns_by_default_and_applies_checks_when_asked():
    rewrites = ['Here is the revised sentence: "bad"', "I cannot assist with that.", "Fine.", " dull  "]
    rows = zip(["good", "awful", "fine", "fun"], ["pos", "neg", "pos", "pos"], rewrites, strict=True)
    path = write_csv("pairs.csv", [["text", "label", "rewrite"], *rows])

    def read(reader):
        with messages.collect() as said:
            return [variant.text for ex in read_examples(reader, path) for variant in ex.variants], " ".join(said)

    texts, said = read(DatasetReader.from_config({}))
    assert texts == rewrites
    assert "2 rewrites (row 2, row 3)" in said
    checking = DatasetReader.from_config({"checks": {}})
    texts, said = read(checking)
    assert texts == ["bad", " dull  "]
    assert '"refusal": 1 rewrite (row 3)' in said
    assert '"copy": 1 rewrite (row 4)' in said
    assert read(checking.for_evaluation())[0] == rewrites
    assert read(DatasetReader.from_config(checking.to_config()))[0] == texts


def test_mixtrals_residue_is_removed_and_peoples_rewrites_are_spared(public_data):
    def rewrites(name, **settings):
        examples = read_examples(DatasetReader.from_config(settings), f"catalogue:{name}/train")
        return [variant.text for example in examples for variant in example.variants]

    def tainted(texts):
        return sum(text.startswith(("tags:", "tags.", "Negative:", "Positive:")) or "<new>" in text for text in texts)

    raw, checked = rewrites("imdb_mixtral"), rewrites("imdb_mixtral", checks={})
    assert (tainted(raw) > 20, tainted(checked)) == (True, 0)
    assert len(raw) - len(checked) < tainted(raw)
    assert len(rewrites("imdb_human", checks={})) == 1707 - 2


def test_chatgpts_refusals_are_told_from_its_apologetic_rewrites(public_data):
    texts = [row["chatgpt_text"] for row in records("cmsb_llm/paired_cads.csv", named=("original_id",))]
    original = Example("A post.", label="sexist")
    faults = Checks().faults([(original, cleaned(original, Variant(text))) for text in texts])
    refused = {text for text, fault in zip(texts, faults, strict=True) if fault == "refusal"}
    assert {text for text in texts if "language model" in text} < refused
    assert len(refused) < 15
    assert sum(text.startswith("I'm sorry") for text in set(texts) - refused) > 10
