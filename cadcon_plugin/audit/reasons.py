"""Verdicts, and the reasons for them."""

from enum import StrEnum
from typing import Any, Literal, NamedTuple

Verdict = Literal["shortcut", "unsure", "cue"]


class Rule(StrEnum):
    """What decided a verdict. Each value is its sentence."""

    SURVIVES = "{:.0%} of {:,} rewrites that flip the label keep it, so the label does not rest on it."
    GOES = "{:.0%} of {:,} rewrites that flip the label keep it, so the label does rest on it."
    NOT_ELSEWHERE = "In the other domain that tie does not hold."
    ELSEWHERE_TOO = "In the other domain that tie holds too."

    OF_A_CLASS = "It is a {}, which shows who wrote a text or where, and may go with any label later."
    TOPIC = "It names what they are about, and is not enough: {:.0%} have another label."
    MEANS_BY_TEXTS = "It means that: texts that lack it, and are like it in meaning, have that label too."
    MEANS_BY_NAME = "It means that: it is close to the name of the label."
    MEANS_NOTHING = "Its meaning has nothing to do with that label: alone, it does not point there."
    NEAR_CUE = 'It is close in meaning to the cue "{}".'
    BOILERPLATE = "It is boilerplate, repeated word for word."
    NAME = "It is a name."
    UNSAMPLED = "It is not in the sample of texts that was judged."
    GRAMMAR = "What it means depends on the words around it."
    FITTING_BOILERPLATE = "It is repeated word for word, but its meaning suits the label."
    NOT_JUDGED = "Its meaning was not judged."
    LEANS = "Its meaning leans that way, but not clearly."
    WEAK = "Its meaning does not explain that, but it is too rare or weak a sign to edit texts for."
    BOUND = "It comes with certain other words, so it may be a part of what those texts say."
    FEW = "There are too few texts to tell whether it is a part of what they say."
    NEEDED = "Little else in those texts shows the label, so it may be what the label rests on."
    TOPIC_GONE = "It names what the training texts are about, and the model must do without it."
    WEAK_BUT_SPREAD = "Its meaning does not explain its tie to the label, which would mislead a model often."
    HOLDS_A_CUE = 'It holds "{}", which is a cue for "{}".'
    UNJUDGED_TAG = 'It goes still more with "{}", for which it was not judged.'

    ANY_MEMBER = "Another {} would not change what a text means."
    ORDINARY_MEMBERS = "Most are ordinary words, which may carry the meaning."
    FITTING_MEMBERS = "Many of them suit their label in meaning."
    WEAK_CLASS = "That is too weak a sign to edit texts for."
    WEAK_STYLE = "That is too weak a sign to act on."
    MINOR_STYLE = "The words take away {:.0%}, so the form may merely follow from what is said."
    ANY_STYLE = "The same thing can be said in another style."


class Reason(NamedTuple):
    """A `Rule`, or a plugin's own sentence, and the values for its gaps."""

    rule: Rule | str
    values: tuple[Any, ...] = ()

    def __str__(self) -> str:
        return self.rule.format(*self.values) if self.values else str(self.rule)


class Ruling(NamedTuple):
    """What a policy makes of a finding."""

    verdict: Verdict
    reason: Reason
    entangled: bool = False
    """Of a shortcut or a topic: the rest of a text shows that it is there, so taking it out would leave its trace."""
