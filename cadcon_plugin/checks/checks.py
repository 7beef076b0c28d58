"""Deciding whether a rewrite may be trained on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cadcon_plugin.checks.cleaning import clean
from cadcon_plugin.checks.comparing import changed_part, edit_distance, is_copy, is_new
from cadcon_plugin.checks.judges import HYPOTHESIS, ClassifierJudge, EntailmentJudge, Judge
from cadcon_plugin.checks.refusals import is_refusal
from cadcon_plugin.config.configurable import Configurable
from cadcon_plugin.config.types import Fraction
from cadcon_plugin.console.errors import CadconError, setting_name
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.hardware.devices import Device

_FLAGS = re.IGNORECASE | re.VERBOSE
_TALK_OF_THE_TASK = re.compile(
    r"""
    \b(?: (?:following|original|revised|rewritten|rephrased|modified|given)\ sentence | original\ text[:}]
        | (?:the|this)\ sentence\ is\ an?\ [\w-]+\ sentence
        | (?:first|second)\ sentence: | preserving\ the\ original | sentiment\ analysis )
    | \((?:[\w-]+\ version\)|modified\ to\b|[\w\ ]{0,20}changes\ made) | "\ transformed\ to\b
    | </?(?:new|think)> | ```
    """,
    _FLAGS,
)
Pair = tuple[Example, Variant]


class Checks(Configurable):
    """Empty rewrites, refusals, copies and talk of the task are always rejected. The rest is off by default.

    `max_edit_distance` is a share of the words. `flip_classifier` is a cadcon run or a Hugging Face classifier with the
    data's labels; `flip_nli` is an NLI model, which picks the label whose `flip_hypothesis` the rewrite entails most.

    A copy is the original apart from case, spacing, quotes, commas and full stops.
    """

    def __init__(
        self,
        max_edit_distance: Fraction | None = None,
        flip_classifier: str | None = None,
        flip_nli: str | None = None,
        flip_hypothesis: str = HYPOTHESIS,
        device: Device = "auto",
    ) -> None:
        if flip_classifier and flip_nli:
            raise CadconError(
                f"{setting_name('flip_classifier')} and {setting_name('flip_nli')} do the same job. Give one of them."
            )
        if "{label}" not in flip_hypothesis:
            raise CadconError(
                f'{setting_name("flip_hypothesis")} needs the placeholder {{label}}, as in "{HYPOTHESIS}"'
            )
        self.max_edit_distance = max_edit_distance
        self.flip_classifier = flip_classifier
        self.flip_nli = flip_nli
        self.flip_hypothesis = flip_hypothesis
        self.device = device

    def judge(self, label_names: Mapping[str, str]) -> Judge | None:
        """Load the model that tells whether a label flipped, if one is set. The keys are the data's labels."""
        if self.flip_classifier:
            return ClassifierJudge(self.flip_classifier, label_names, self.device)
        if self.flip_nli:
            return EntailmentJudge(self.flip_nli, label_names, self.flip_hypothesis, self.device)
        return None

    def faults(self, pairs: Sequence[Pair], judge: Judge | None = None) -> list[str | None]:
        """Why each rewrite is rejected, or None."""
        faults = [self._fault(*pair) for pair in pairs]
        if judge is not None:
            passed = [index for index, fault in enumerate(faults) if fault is None]
            for index, label in zip(passed, judge.labels_of([pairs[index][1] for index in passed]), strict=True):
                if label != pairs[index][1].label:
                    faults[index] = "wrong_label"
        return faults

    def _fault(self, example: Example, rewrite: Variant) -> str | None:
        before, after = changed_part(example, rewrite)
        if not after.strip():
            return "empty"
        if is_copy(before, after):
            return "copy"
        if is_refusal(before, after):
            return "refusal"
        opens_with_old_label = after.lower().startswith(f"{example.label}:".lower()) and ":" not in before[:30]
        if opens_with_old_label or is_new(_TALK_OF_THE_TASK, before, after):
            return "residue"
        if self.max_edit_distance is not None and edit_distance(before, after) > self.max_edit_distance:
            return "too_different"
        return None


def cleaned(example: Example, rewrite: Variant) -> Variant:
    """A rewrite that a user brought, without the talk around it."""

    def side(text: str, original: str) -> str:
        shorter = clean(text, original, rewrite.label)
        return text if shorter == text.strip() else shorter

    pair = rewrite.text_pair and side(rewrite.text_pair, example.text_pair or "")
    return replace(rewrite, text=side(rewrite.text, example.text), text_pair=pair)
