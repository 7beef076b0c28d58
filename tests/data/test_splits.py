from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError, Example, Variant
from cadcon_plugin.data.splits import few_shot, fixed_sample, split_by_group
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment
from tests.support import review_rows, write_csv

SKEWED = [Example(f"text {number}", id=str(number), label="rare" if number < 20 else "usual") for number in range(100)]


def label_counts(examples):
    return Counter(example.label for example in examples)


def test_the_split_is_stratified_and_follows_the_seed():
    train, held_out = split_by_group(SKEWED, 0.1, seed=1)
    assert (label_counts(train), label_counts(held_out)) == ({"rare": 18, "usual": 72}, {"rare": 2, "usual": 8})
    assert held_out == split_by_group(SKEWED, 0.1, seed=1)[1] != split_by_group(SKEWED, 0.1, seed=2)[1]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40), st.none() | st.sampled_from("abcde"))), st.integers())
def test_no_group_or_text_is_on_both_sides(rows, seed):
    examples = [
        Example(str(text), id=f"x{number}", label="usual", group=group, variants=(Variant(str(rewrite)),))
        for number, (text, rewrite, group) in enumerate(rows)
    ] + SKEWED[15:25]
    parts = split_by_group(examples, 0.3, seed)
    assert sum(map(len, parts)) == len(examples)
    assert not set.intersection(*({text.text for example in part for text in example.texts} for part in parts))
    assert set.intersection(*({example.group for example in part} for part in parts)) <= {None}


def test_samples():
    assert label_counts(fixed_sample(SKEWED, 30, balanced=True)) == {"rare": 15, "usual": 15}
    assert label_counts(fixed_sample(SKEWED, None, balanced=True)) == {"rare": 20, "usual": 20}
    assert set(fixed_sample(SKEWED, 10)) < set(fixed_sample(SKEWED[::-1], 20))
    assert few_shot(SKEWED, 8, 1, "training") != few_shot(SKEWED, 8, 2, "training")
    with pytest.raises(CadconError, match='only 20 examples of the label "rare"'):
        few_shot(SKEWED, 21, 1, "training")


def test_few_shot_draws_keep_rewrites_and_size_the_validation_set(config):
    data = load_datasets(Experiment.load(config, {"shots": 3, "validation_data_path": None}))
    assert label_counts(data.train) == label_counts(data.validation) == {"negative": 3, "positive": 3}
    assert all(len(example.counterfactuals) == 1 for example in data.train)
    assert not set(data.train) & set(data.validation)


def test_a_test_label_is_spelt_as_in_training_or_refused(config):
    write_csv("test.csv", [["text", "label"], ["new", "POSITIVE"]])
    assert load_datasets(Experiment.load(config)).tests["test"][0].label == "positive"
    write_csv("test.csv", [["text", "label"], ["new", "postive"]])
    message = 'test.csv, row 2: label "postive" is not one of negative, positive. Did you mean "positive"?'
    with pytest.raises(CadconError, match=message):
        load_datasets(Experiment.load(config))


def test_rewrites_in_a_test_file_of_one_label_get_the_other_training_label(config):
    write_csv("test.csv", [["text", "label", "counterfactual"], ["fine", "Positive", "dull"]])
    [example] = load_datasets(Experiment.load(config)).tests["test"]
    assert [text.label for text in example.texts] == ["positive", "negative"]


def test_a_single_label_is_refused(config):
    write_csv("train.csv", [["text", "label"], ["a", "positive"], ["b", "Positive"]])
    with pytest.raises(CadconError, match='every example has the label "positive"'):
        load_datasets(Experiment.load(config))


def test_texts_shared_with_training_are_counted(config, capsys):
    write_csv("test.csv", [row[:2] for row in review_rows(3)])
    load_datasets(Experiment.load(config))
    assert "test.test shares 3 texts with the training data" in capsys.readouterr().err
