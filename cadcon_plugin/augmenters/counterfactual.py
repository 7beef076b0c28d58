"""Label-flipping rewrites by a language model: the first step of CADCon."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from cadcon_plugin import messages
from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.augmenters.instructions import PLACEHOLDERS, check_instruction, fill, wording
from cadcon_plugin.augmenters.rewriter import RewriteJob, Rewriter
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import label_finder
from cadcon_plugin.errors import CadconError, listing
from cadcon_plugin.llm.base import LanguageModel
from cadcon_plugin.storage import seed_from


@Augmenter.register("counterfactual")
class CounterfactualAugmenter(Rewriter):
    """CADCon's negatives: a language model rewrites each text so that its label flips.

    `instruction` is 1, 2 or 3 for the paper's, or your own with the placeholders {label}, {target}, {task} and {text}.
    `labels` picks the labels to rewrite, `label_names` says what prompts call them, and `targets` gives the label that
    each becomes. Of a pair, the second text is rewritten unless `edit` is "text". A rejected reply is asked for again
    until `attempts` are used up.
    """

    makes = ("negative",)
    placeholders: ClassVar[Sequence[str]] = PLACEHOLDERS

    def __init__(
        self,
        llm: LanguageModel,
        task: str = "text classification",
        instruction: int | str = 3,
        targets: Mapping[str, str] = {},
        **settings: Any,
    ) -> None:
        super().__init__(llm, **settings)
        self.task = task
        self.instruction = check_instruction(instruction, self.placeholders)
        self.targets = targets
        self._choices: dict[str | None, list[str]] = {}

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        super().fit(examples, context)
        if len(self.names) < 2:
            raise CadconError(
                f"A counterfactual needs another label to flip to, and the data has {listing(self.names) or 'none'}. "
                "Check the label column, or name the other label in targets."
            )
        find = label_finder(list(self.names))
        self._choices = {label: [other for other in self.names if other != label] for label in self.names}
        for old, new in self.targets.items():
            if find(old, "targets") == find(new, "targets"):
                raise CadconError(f'targets: "{old}" would keep its label. Give it another.')
            self._choices[find(old, "targets")] = [find(new, "targets")]
        wanted = sorted({example.label or "" for example in examples if self.wants(example)})
        if drawn := [label for label in wanted if len(self._choices[label]) > 1]:
            messages.note(
                f"Each text labelled {listing(drawn)} gets one other label, by chance. To choose, set targets."
            )
        if numbers := [name for name in self.names.values() if not any(map(str.isalpha, name))]:
            messages.warn(
                f"The labels {listing(numbers)} mean nothing to a language model. "
                "Name them with label_names, or rename them with label_map."
            )

    def plan(self, examples: Sequence[Example]) -> list[RewriteJob]:
        return [self.job(example, wording(self.instruction, example.text_pair is not None)) for example in examples]

    def target(self, example: Example) -> str:
        # Drawn by the text and not by the seed, so that every seed of a sweep finds its prompts in the cache.
        choices = self._choices[example.label]
        return choices[seed_from(example.text, example.text_pair) % len(choices)]

    def job(self, example: Example, template: str, **more_values: str) -> RewriteJob:
        target = self.target(example)
        values = {
            "label": self.names[example.label or ""],
            "target": self.names[target],
            "task": self.task,
            "side": "second" if self.edits_pair(example) else "first",
            "text": example.text,
            "text_pair": example.text_pair or "",
        }
        return RewriteJob(example, fill(template, values | more_values), target)
