"""The blend on made-up members, whose true probabilities are known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from cadcon_plugin import Example
from cadcon_plugin.blending.characters import count_runs, rarities, spelling_vectors
from cadcon_plugin.blending.layer import Layer
from cadcon_plugin.blending.learner import Learner, Member, Priors
from cadcon_plugin.blending.lessons import Lessons
from cadcon_plugin.blending.opinions import Opinion, StoredOpinions
from cadcon_plugin.data.label_space import Labels

LABELS = Labels(["a", "b"])
EVEN = np.array([0.5, 0.5])


class World:
    """Each label is a cloud of vectors. Text n is "n", and its label is b with the probability `share`."""

    def __init__(self, share=0.5, size=1200, seed=0, width=8):
        self.rng = np.random.default_rng(seed)
        self.is_b = self.rng.random(size) < share
        self.vectors = self.rng.normal(size=(size, width)).astype(np.float32)
        self.vectors[:, 0] += np.where(self.is_b, 1, -1)
        self.texts = [Example(str(row), label="ab"[int(each)]) for row, each in enumerate(self.is_b)]
        self.target = [replace(each, target=None) for each in self.texts[:400]]

    def member(self, sign=1.0, bias=0.0, shares=EVEN, vectors=True):
        """With `sign` 1 and no bias it is calibrated for even shares."""
        logits = np.c_[-sign * self.vectors[:, 0], sign * self.vectors[:, 0] + bias]
        probabilities = LABELS.probabilities(logits)
        opinion = Opinion(probabilities, LABELS.decide(probabilities), self.vectors[:, : None if vectors else 0])
        return Member(lambda texts: opinion.at([int(each.text) for each in texts]), 1.0, shares)

    def learner(self, members, shares=EVEN, labels=LABELS, **priors):
        return Learner(labels, shares, members, self.target, Priors(spelling=0, **priors))

    def accuracy(self, learner, answers=(), model_answers=()):
        test = self.texts[400:]
        marks = learner.guess(test, answers, model_answers).marks
        return learner.labels.right(learner.labels.marks(each.target for each in test), marks).mean()


def test_with_no_answers_it_is_the_mean_of_the_members_with_the_training_shares():
    """The second member learnt odds of 4 to 1, which are taken out. Training had odds of 1 to 3."""
    world = World()
    members = [world.member(), world.member(3, np.log(4), np.array([0.2, 0.8]))]
    learner = world.learner(members, np.array([0.75, 0.25]), self_training=0)
    probabilities = learner.guess(world.texts[:5], []).probabilities
    assert np.log(probabilities[:, 1] / probabilities[:, 0]) == pytest.approx(
        4 * world.vectors[:5, 0] - np.log(3), abs=1e-4
    )


def test_answers_shift_the_weight_to_the_member_that_is_right():
    world = World()
    learner = world.learner([world.member(vectors=False), world.member(-1, vectors=False)])
    right, backwards = learner.fit(world.texts[:50]).member_weights
    assert right - backwards > 0.6
    assert world.accuracy(learner, world.texts[:50]) > 0.8


@pytest.mark.parametrize(("training_share", "answers"), [(0.07, 0), (0.5, 200)])
def test_the_probabilities_of_a_rare_label_mean_what_they_say(training_share, answers):
    """A member that counts both labels alike is 70% sure where it is 15% right."""
    world = World(0.07, 6000)
    learner = world.learner([world.member()], np.array([1 - training_share, training_share]))
    said = learner.guess(world.texts[400:], world.texts[:answers]).probabilities[:, 1]
    assert said.mean() == pytest.approx(0.07, abs=0.03)
    assert world.is_b[400:][said > 0.5].mean() == pytest.approx(said[said > 0.5].mean(), abs=0.15)


def test_unlabelled_texts_do_not_push_lopsided_labels_to_equal_shares():
    world, shares = World(0.07, 4000), np.array([0.93, 0.07])
    taught, plain = (
        world.learner([world.member()], shares, self_training=weight) for weight in (Priors.self_training, 0)
    )
    assert world.accuracy(taught) > world.accuracy(plain) - 0.01


def test_a_held_out_guess_has_not_learnt_its_answer():
    world = World()
    noise = [replace(each, target={"ab"[world.rng.integers(2)]}) for each in world.texts[:30]]
    learner = world.learner([world.member()], correction=30)
    flipped = [replace(noise[0], target={"a", "b"} - noise[0].target), *noise[1:]]
    before, after = (learner.held_out(each).probabilities for each in (noise, flipped))
    assert before[0] == pytest.approx(after[0], abs=1e-9)
    assert abs(before[1:] - after[1:]).max() > 0.01


def test_it_learns_a_label_that_no_member_knows():
    world = World()
    world.texts = [
        replace(each, target={"(none)"}) if world.vectors[row, 1] > 0.3 else each
        for row, each in enumerate(world.texts)
    ]
    learner = world.learner([world.member()], labels=Lessons((), world.texts).labels(LABELS, ()))
    assert (learner.labels, world.accuracy(learner) < 0.55) == (["a", "b", "(none)"], True)
    assert world.accuracy(learner, world.texts[:100]) > 0.75


@pytest.mark.parametrize(("right", "least_gain"), [(0.85, 0.01), (0.5, -0.02), (0, -0.02)])
def test_a_language_model_helps_if_it_is_right_and_costs_little_if_it_is_wrong(right, least_gain):
    gains = []
    for seed in range(4):
        world = World(seed=seed, width=40)
        learner = world.learner([world.member(0)])
        is_right = world.rng.random(400) < right
        hearsay = [
            each if own else replace(each, target={"a", "b"} - each.target)
            for each, own in zip(world.texts, is_right, strict=False)
        ]
        gains.append(world.accuracy(learner, world.texts[:50], hearsay) - world.accuracy(learner, world.texts[:50]))
    assert np.mean(gains) > least_gain


def test_a_member_that_says_nothing_is_idle_and_one_that_matters_is_not():
    world = World()
    assert world.learner([world.member(), world.member(0, vectors=False)]).idle_member([]) == 1
    other = World(seed=1).member(vectors=False)
    assert world.learner([world.member(), other]).idle_member([]) is None


def test_the_saved_layer_answers_as_the_learner_does():
    world = World(0.3)
    members = [world.member(), world.member(2, 1, np.array([0.3, 0.7]))]
    learner, answers, test = Learner(LABELS, EVEN, members, world.target), world.texts[:40], world.texts[400:500]
    learner.fit(answers).save(Path())
    layer, expected = Layer.load(Path(), LABELS), learner.guess(test, answers)
    probabilities = layer.probabilities(test, [each.opinion(test) for each in members])
    assert probabilities == pytest.approx(expected.probabilities, abs=1e-4)
    assert (layer.decide(probabilities) == expected.marks).all()


def test_the_spelling_vectors_have_the_cosines_of_scikit_learn_s_tf_idf():
    texts = ["the film was good", "The film was awful", "زيت الزيتون", "", "good good films"]
    counts = count_runs(list(map(Example, texts)))
    ours = spelling_vectors(counts, rarities(counts))
    theirs = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True).fit_transform(texts)
    assert ours @ ours.T == pytest.approx((theirs @ theirs.T).toarray(), abs=0.06)


@settings(max_examples=20)
@given(st.lists(st.lists(st.text("ab \ud800", max_size=3), min_size=1, max_size=4), max_size=4))
def test_stored_opinions_come_back_in_order_and_no_text_is_read_twice(tmp_path_factory, calls):
    folder, read = tmp_path_factory.mktemp("opinions"), []

    def opinion(texts):
        read.extend(each.text for each in texts)
        rows = np.array([[len(each.text), sum(map(ord, each.text[:1]))] for each in texts], dtype=np.float32)
        return Opinion(rows, rows > 1, rows[:, :0])

    for texts in calls:
        stored = StoredOpinions(folder, "key", opinion)(list(map(Example, texts)))
        assert stored.probabilities.tolist() == [[len(text), sum(map(ord, text[:1]))] for text in texts]
    assert sorted(read) == sorted({text for texts in calls for text in texts})
