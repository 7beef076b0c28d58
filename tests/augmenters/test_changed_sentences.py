from random import Random

from cadcon_plugin import Augmenter, Example, Variant


def pairs(text, rewrite, **settings):
    example = Example(text, label="good", variants=(Variant(rewrite, label="bad", role="negative"),))
    variants = Augmenter.from_config({"type": "changed_sentences", **settings}).augment(example, Random(0))
    return sorted((variant.label, variant.text) for variant in variants)


def test_only_sentences_whose_words_changed_are_paired():
    text = "I saw it on Monday. The cast is superb.<br /><br />It runs long, Dr. No aside. We loved the ending!"
    rewrite = "Zzz. I saw it on monday! The cast is feeble.<br />It runs long, Dr. No aside. We hated the ending!"
    assert pairs(text, rewrite, pairs=5) == [
        ("bad", "The cast is feeble."),
        ("bad", "We hated the ending!"),
        ("good", "The cast is superb."),
        ("good", "We loved the ending!"),
    ]
    assert [label for label, _ in pairs(text, rewrite, pairs=1)] == ["bad", "good"]


def test_one_sentence_or_an_unrelated_rewrite_gives_none():
    assert pairs("The cast is superb.", "The cast is feeble.") == []
    assert pairs("The cast is superb. Go.", "I cannot help with that request.") == []
