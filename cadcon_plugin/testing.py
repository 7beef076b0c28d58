"""Checks for an augmenter's own tests. Each raises an AssertionError that says what went wrong, and on which text.

`check_augmenter` runs them all. Each takes the augmenter or its config, and fits it on `examples` (by default a few
short reviews) with `context`.
"""

import pickle
import random
import sys
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.console.errors import shorten
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.training.helper_trainer import CachedHelperTrainer

__all__ = ["ODD_TEXTS", "check_augmenter", "check_leaves_input_alone", "check_odd_texts", "check_repeatable"]

ODD_TEXTS = (
    "",
    " ",
    "Great",
    "!!!",
    "a  good film",
    "U.S. adults don't",
    "a\n\tb",
    " a good film \r\n",
    "I do not know",
    "[MASK] <mask> [UNK] </s> {text} %s \\1",
    "Naïve café, İstanbul, 很好, שלום 👩‍👩‍👧 e\u0301\u200b\x00\x85",
    "so good " * 25_000,
)

_REVIEWS = tuple(
    Example(text, id=str(number), label="positive" if number % 2 else "negative")
    for number, text in enumerate(
        [
            "The story was good, and the cast made the most of every scene in it.",
            "The story was awful, and I left before the end of the second act.",
            "It has a great score, which my friends still hum on the way to work.",
            "It has a bad ending that wastes two hours of careful and patient work.",
            "We found the acting warm and the jokes quick, so we stayed for the credits.",
            "We found the pacing slow and the jokes old, so we asked for our money back.",
        ],
        1,
    )
)

Subject = Augmenter | Mapping[str, Any] | str


def check_augmenter(
    augmenter: Subject, examples: Sequence[Example] = _REVIEWS, context: FitContext | None = None
) -> None:
    """Run every check."""
    for check in (check_repeatable, check_odd_texts, check_leaves_input_alone):
        check(augmenter, examples, context)


def check_repeatable(
    augmenter: Subject, examples: Sequence[Example] = _REVIEWS, context: FitContext | None = None
) -> None:
    """An example's variants depend on its `rng` alone: not on earlier calls, the order, or a global generator."""
    fitted = _fit(augmenter, examples, context)
    first = _run(fitted, examples)
    # The first call may import libraries, some of which draw from a global generator as they load.
    before = _global_generators()
    second = _run(fitted, examples[::-1])[::-1]
    after = _global_generators()
    for name in before:
        _require(before[name] == after[name], fitted, f"used the global generator of {name}. Use the rng it is given.")
    _require(any(first), fitted, "made no variant, so nothing was checked. Pass examples that it applies to.")
    for example, once, again in zip(examples, first, second, strict=True):
        _require(
            once == again, fitted, f"is not repeatable: with one seed, {_show(example)} gave {once}, then {again}."
        )


def check_odd_texts(
    augmenter: Subject, examples: Sequence[Example] = _REVIEWS, context: FitContext | None = None
) -> None:
    """No text of `ODD_TEXTS`, and no pair of texts, raises an error or gets an empty variant. Making none is fine."""
    fitted = _fit(augmenter, examples, context)
    label = examples[0].label
    odd = [Example(text, id=f"odd{number}", label=label) for number, text in enumerate(ODD_TEXTS)]
    for example in [*odd, Example(examples[0].text, id="pair", text_pair="Is it  good?", label=label)]:
        try:
            _run(fitted, [example])
        except AssertionError:
            raise
        except Exception as error:
            raise AssertionError(f"{fitted.title()} raised {error!r} on {_show(example)}.") from error


def check_leaves_input_alone(
    augmenter: Subject, examples: Sequence[Example] = _REVIEWS, context: FitContext | None = None
) -> None:
    """Neither `fit` nor augmenting changes the examples or the list that holds them."""
    given = deepcopy(list(examples))
    fitted = _fit(augmenter, given, context, copy=False)
    _require(given == list(examples), fitted, "changed its examples in fit. Work on copies.")
    fitted.augment_batch(given, _generators(given))
    _require(given == list(examples), fitted, "changed its examples while augmenting. Yield new Variants instead.")


def _fit(subject: Subject, examples: Sequence[Example], context: FitContext | None, copy: bool = True) -> Augmenter:
    augmenter = Augmenter.from_config(subject, "augmenter")
    context = context or FitContext(labels=labels_of(examples), helper_trainer=CachedHelperTrainer("cpu"))
    augmenter.fit(deepcopy(list(examples)) if copy else examples, context)
    return augmenter


def _generators(examples: Sequence[Example]) -> list[random.Random]:
    return [random.Random(example.id or example.text) for example in examples]


def _run(augmenter: Augmenter, examples: Sequence[Example]) -> list[list[Variant]]:
    made = augmenter.augment_batch(deepcopy(list(examples)), _generators(examples))
    _require(len(made) == len(examples), augmenter, "must return one list of variants for each example.")
    for example, variants in zip(examples, made, strict=True):
        for variant in variants:
            place = f"on {_show(example)}"
            _require(
                isinstance(variant, Variant), augmenter, f"gave a {type(variant).__name__} {place}, not a Variant."
            )
            _require(bool(variant.text.strip()), augmenter, f"gave an empty variant {place}. Yield none instead.")
            _require(variant.role in augmenter.makes, augmenter, f"gave a role that `makes` lacks, {variant.role}.")
    return made


def _global_generators() -> dict[str, bytes]:
    states = {"random": pickle.dumps(random.getstate())}
    if numpy := sys.modules.get("numpy"):
        states["numpy"] = pickle.dumps(numpy.random.get_state())
    if torch := sys.modules.get("torch"):
        states["torch"] = bytes(torch.get_rng_state().tolist())
    return states


def _require(holds: bool, augmenter: Augmenter, problem: str) -> None:
    if not holds:
        raise AssertionError(f"{augmenter.title()} {problem}")


def _show(example: Example) -> str:
    return repr(shorten(example.text))
