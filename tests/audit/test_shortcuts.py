from dataclasses import replace
from random import Random

import pytest
from scipy import stats

from cadcon_plugin import Audit, Hints
from cadcon_plugin.audit.detectors.style import compare_styles
from cadcon_plugin.audit.evidence import gather_evidence
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples

FILLER = [f"w{number}" for number in range(30)]
CUE = {"positive": "great", "negative": "awful"}
OTHER = {"positive": "negative", "negative": "positive"}


def reviews(count=200, marker="western", rewrite_keeps=1.0, rewritten=True):
    """Every text has its label's cue. `marker` is in 80% of the positive ones and 10% of the negative ones."""
    rng = Random(0)
    examples = []
    for number in range(count):
        label = "positive" if number % 2 else "negative"
        words = [*rng.sample(FILLER, 6), *[marker] * (number // 2 % 10 < (8 if number % 2 else 1)), CUE[label]]
        rng.shuffle(words)
        kept = [word for word in words if word != CUE[label] and rng.random() < rewrite_keeps]
        rewrite = Variant(" ".join([*kept, CUE[OTHER[label]]]), label=OTHER[label], role="negative")
        examples.append(Example(" ".join(words), id=str(number), label=label, variants=(rewrite,) * rewritten))
    return examples


def find_shortcuts(examples, top=20, other_domain=(), alpha=0.05, verdicts=("shortcut", "unsure")):
    audit = Audit([{"type": "terms", "top": top}])
    found = audit.run(examples, Hints(encoder="none"), other_domain, alpha).findings
    return [each for each in found if each.verdict in verdicts]


def terms(shortcuts):
    return [shortcut.term for shortcut in shortcuts]


def test_counts_and_significance_match_scipy():
    examples = reviews()
    [found] = find_shortcuts(examples)
    assert (found.term, found.label, found.verdict) == ("western", "positive", "shortcut")
    assert (found.count, found.label_count, found.base_rate, found.rewrites, found.survival) == (90, 80, 0.5, 80, 1)
    table = [[80, 10], [20, 90]]
    g = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert found.z == pytest.approx(g**0.5)
    assert found.p_value == pytest.approx(stats.fisher_exact(table, alternative="greater").pvalue, rel=1e-6, abs=0)
    assert found.p_corrected / found.p_value == pytest.approx(2 * len(gather_evidence(examples).terms))
    assert all("western" in example["text"] and int(example["id"]) % 2 for example in found.examples)


def test_without_rewrites_cues_and_shortcuts_are_listed_alike():
    found = find_shortcuts(reviews(rewritten=False))
    assert terms(found) == ["awful", "great", "western"]
    assert {shortcut.verdict for shortcut in found} == {"unsure"}


def test_a_shortcut_is_found_in_rewrites_that_paraphrase_freely():
    examples = reviews(600, rewrite_keeps=0.6)
    shortcuts, cues = find_shortcuts(examples), find_shortcuts(examples, verdicts=["cue"])
    assert (terms(shortcuts), terms(cues)) == (["western"], ["awful", "great"])


def test_terms_that_rewrites_do_not_cover_come_last_as_unsure():
    examples = [example if example.label == "positive" else replace(example, variants=()) for example in reviews()]
    assert [(each.term, each.verdict) for each in find_shortcuts(examples)] == [
        ("western", "shortcut"),
        ("awful", "unsure"),
    ]


@pytest.mark.parametrize(("elsewhere", "verdict"), [("", "unsure"), (" western", "shortcut")])
def test_another_domain_clears_the_cues_that_hold_there(elsewhere, verdict):
    other = [replace(example, text=example.text + elsewhere) for example in reviews(marker="w0", rewritten=False)]
    [found] = find_shortcuts(reviews(rewritten=False), other_domain=other)
    assert (found.term, found.verdict) == ("western", verdict)


def test_a_phrase_of_common_words_is_found_and_its_extensions_are_not_repeated():
    found = find_shortcuts(reviews(2000, marker="w1 w2"), top=1)
    assert (found[0].term, found[0].kind) == ("w1 w2", "phrase")
    [western] = find_shortcuts(reviews(2000))
    assert western.related
    assert all("western" in term.split() for term in western.related)


def test_shuffled_labels_give_nothing_unless_alpha_is_one():
    examples = reviews(rewritten=False)
    labels = Random(1).sample([example.label for example in examples], len(examples))
    shuffled = [replace(example, label=label) for example, label in zip(examples, labels, strict=True)]
    assert find_shortcuts(shuffled) == []
    assert len(find_shortcuts(shuffled, top=7, alpha=1)) == 7


def test_three_labels_and_a_shortcut_in_the_second_text():
    examples = [
        Example("it is not raining", text_pair="it is not dry" if label == "c" else "it is dry", label=label)
        for label in "abc" * 20
    ]
    first = find_shortcuts(examples)[0]
    assert (first.term, first.label, first.field) == ("not", "c", "text_pair")


@pytest.mark.parametrize("texts", [["a", "b"], ["", ""], ["!!!", "!!!"]])
def test_data_with_no_common_term(texts):
    assert find_shortcuts([Example(text, label=label) for text, label in zip(texts, "xy", strict=True)]) == []


def test_style_finds_the_longer_label_and_sees_that_rewrites_keep_it():
    def example(words, label):
        return Example("x " * words, label=label, variants=(Variant("y " * words, label="other", role="negative"),))

    examples = [example(5 + number % 2, "long") for number in range(20)] + [example(5, "short")] * 20
    length, *_, capital = compare_styles(examples, 0.05)
    assert (length["label"], length["mean"], length["mean_of_others"]) == ("long", 5.5, 5)
    assert (length["auc"], length["auc_of_rewrites"], length["significant"]) == (0.75, 0.75, True)
    assert (capital["auc"], capital["significant"]) == (0.5, False)


def test_human_imdb_pairs_and_a_word_planted_in_them(public_data):
    examples = read_examples(AutoReader(), "catalogue:imdb_human/train")
    found = terms(find_shortcuts(examples))
    assert found[:2] == ["horror", "romantic"]
    assert not {"bad", "worst", "great"}.intersection(found)

    def planted(example):
        variants = tuple(replace(each, text=f"Tuesday {each.text}") for each in example.variants)
        return replace(example, text=f"Tuesday {example.text}", variants=variants)

    rng = Random(0)
    marked = [
        planted(each) if rng.random() < (0.2 if each.label == "positive" else 0.02) else each for each in examples
    ]
    assert "tuesday" in terms(find_shortcuts(marked, top=3))
