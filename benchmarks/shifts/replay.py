"""The quick half: the blend is fitted to stored members, as `harden` fits it after each round of answers."""

from dataclasses import replace
from functools import partial
from random import Random

import numpy as np

from benchmarks.shifts.members import POOL, TEST
from cadcon_plugin.answers.asking import RANDOM_ONE_IN
from cadcon_plugin.answers.batch import in_random_order
from cadcon_plugin.answers.evidence import weigh
from cadcon_plugin.answers.learner import doubts
from cadcon_plugin.answers.sample import Sample
from cadcon_plugin.blending.learner import Learner, Member, Priors
from cadcon_plugin.blending.lessons import Lessons
from cadcon_plugin.data.checks import text_key

ASK = 50


def scores(labels, texts, marks, probabilities=None):
    own = labels.scores(labels.marks(each.target for each in texts), marks)
    result = {"macro_f1": own["macro_f1"], "accuracy": own["accuracy"]}
    return result | ({} if probabilities is None else {"confidence": float((probabilities * marks).sum(1).mean())})


def baseline(stored, split=TEST):
    texts = stored.rows[split]
    return scores(stored.labels, texts, stored.opinion("baseline", texts).marks)


def without_target(stored, split=TEST):
    """With no target texts, the blend is the mean of its members."""
    texts, names = stored.rows[split], stored.facts["blended"]
    nothing = [replace(texts[0], target=None, weight=0)]
    layer = _learner(stored, stored.labels, names, nothing, Priors(spelling=0, self_training=0), vectors=False).fit([])
    probabilities = layer.probabilities(texts, [_opinion(stored, name, False, texts) for name in names])
    return scores(stored.labels, texts, layer.decide(probabilities), probabilities)


def _opinion(stored, name, vectors, texts):
    opinion = stored.opinion(name, texts)
    return opinion if vectors else opinion._replace(vectors=opinion.vectors[:, :0])


def _learner(stored, labels, names, target, priors, vectors=True):
    shares = stored.facts["members"]
    members = [Member(partial(_opinion, stored, name, vectors), 1.0, np.array(shares[name])) for name in names]
    return Learner(labels, np.array(stored.facts["shares"]), members, target, priors)


class Replay:
    """One task's target texts, with their published labels for the answers."""

    def __init__(self, stored, priors=Priors(), names=None):
        self.stored = stored
        self.priors = priors
        self.names = tuple(names or stored.facts["blended"])
        self.pool = stored.rows[POOL]
        self._target = [replace(each, target=None) for each in self.pool]
        self._learners = {}

    def learner(self, answers, model_answers=()):
        """As in `harden`, a member that adds nothing is dropped."""
        labels = Lessons((), answers, model_answers).labels(self.stored.labels, ())
        whole = self._learner(labels, self.names)
        idle = whole.idle_member(answers, model_answers)
        return whole if idle is None else self._learner(labels, self.names[:idle] + self.names[idle + 1 :])

    def _learner(self, labels, names):
        if (len(labels), names) not in self._learners:
            self._learners[len(labels), names] = _learner(self.stored, labels, names, self._target, self.priors)
        return self._learners[len(labels), names]

    def rounds(self, draw, counts):
        """For each count, the answers by then and those of them that were drawn at random."""
        order, rng = in_random_order(self.pool, draw), Random(draw)
        answers, by_lot = [], 0
        for count in counts:
            while len(answers) < min(count, len(order)):
                size = min(ASK, count - len(answers), len(order) - len(answers))
                doubt = doubts(self.learner(answers), Lessons((), answers)) if len(answers) >= ASK else None
                for _ in range(size):
                    asked = set(map(id, answers))
                    free = [each for each in order if id(each) not in asked]
                    is_random = doubt is None or rng.randrange(RANDOM_ONE_IN) == 0
                    answers.append(free[0] if is_random else max(free, key=lambda each: doubt[text_key(each)]))
            asked = set(map(id, answers))
            by_lot = next((place for place, each in enumerate(order) if id(each) not in asked), len(order))
            yield count, list(answers), order[:by_lot]

    def score(self, answers, model_answers=()):
        texts = self.stored.rows[TEST]
        learner = self.learner(answers, model_answers)
        guesses = learner.guess(texts, answers, model_answers)
        return scores(learner.labels, texts, guesses.marks, guesses.probabilities)

    def evidence(self, answers, sample):
        """What the report would say."""
        learner = self.learner(answers)
        own = _guesses(learner.labels, answers, learner.held_out(answers).marks)
        plain = _guesses(self.stored.labels, answers, self.stored.opinion("baseline", answers).marks)
        evidence = weigh(Sample(sample), own, plain, self.stored.labels)
        accuracy = evidence.figures["accuracy"]
        return {"low": accuracy["low"], "high": accuracy["high"], "use": evidence.is_shown}


def _guesses(labels, texts, marks):
    return {text_key(text): frozenset([label]) for text, label in zip(texts, labels.answers(marks), strict=True)}
