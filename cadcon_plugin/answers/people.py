"""How far people agree with each other, and a language model with them."""

from typing import Any

from cadcon_plugin.answers.evidence import Guesses, weigh
from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.sample import Sample, sample_of
from cadcon_plugin.console.errors import shorten
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.evaluation.shares import share_interval

UNNAMED = "unnamed"


def conflicts(history: History) -> list[str]:
    """The keys of the texts that have different answers which all stand."""
    return [key for key, replies in history.replies.items() if len(replies) > 1 and _is_disputed(history, key)]


def _is_disputed(history: History, key: str) -> bool:
    return len(set(history.votes(key).values())) > 1


def agreement(history: History) -> dict[str, Any]:
    """For harden.json.

    `people` has how many texts each person answered in the terminal or on the page. Two or more answered the `shared`
    texts, and `agreement` is the share of those on which all first agreed, however they were settled. A conflict has
    the `answers` that stand, and the `label` that most gave, or None. `model` has the same for a language model
    against people's answers, or is None.
    """
    scheme = history.scheme
    people: dict[str, int] = {}
    agreed = []
    for opinions in history.opinions.values():
        for who in opinions:
            people[who or UNNAMED] = people.get(who or UNNAMED, 0) + 1
        if len(opinions) > 1:
            agreed.append(len(set(map(scheme.updated, opinions.values()))) == 1)
    disputed = [
        {
            "text": shorten(history.texts[key].text, 420),
            "answers": {who or UNNAMED: scheme.write(answer) for who, answer in history.votes(key).items()},
            "label": None if (answer := history.answer_of(key)) is None else scheme.write(answer),
        }
        for key in conflicts(history)
    ]
    return {"people": people, **_share(agreed), "conflicts": disputed, "model": _of_model(history)}


def _of_model(history: History) -> dict[str, Any] | None:
    if not history.by_model:
        return None
    pairs = ((history.scheme.updated(answer), history.answer_of(key)) for key, answer in history.by_model.items())
    agreed = [own == theirs for own, theirs in pairs if theirs is not None]
    return {"name": history.model_name, "answers": len(history.by_model), **_share(agreed)}


def against_model(history: History, guesses: Guesses) -> dict[str, Any] | None:
    """The figures of held-out `guesses` with a language model as the baseline, on the texts that it answered."""
    theirs = {key: history.scheme.updated(answer) for key, answer in history.by_model.items()}
    whole = sample_of(history)
    sample = Sample(*([each for each in part if text_key(each) in theirs] for part in (whole.answered, whole.skipped)))
    return weigh(sample, guesses, theirs, history.scheme.labels).figures if sample.answered else None


def _share(agreed: list[bool]) -> dict[str, Any]:
    interval = share_interval(sum(agreed), len(agreed))
    share = {"value": sum(agreed) / len(agreed), "low": interval[0], "high": interval[1]} if interval else None
    return {"shared": len(agreed), "agreement": share}
