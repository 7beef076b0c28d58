"""Label-flipping rewrites by a language model: the first step of CADCon."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.augmenters.editing.judge import FileJudge
from cadcon_plugin.augmenters.flip_check import FlipCheck, FlipPolicy
from cadcon_plugin.augmenters.instructions import PLACEHOLDERS, check_instruction, fill, wording
from cadcon_plugin.augmenters.prompting import PromptedRewriter
from cadcon_plugin.augmenters.rewriter import RewriteJob, RewriteOutcome
from cadcon_plugin.augmenters.targets import draw_target, target_choices
from cadcon_plugin.checks.judges import Judge
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import listing, setting_name
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.hub_files import record_use
from cadcon_plugin.llm.base import LanguageModel


@Augmenter.register("counterfactual")
class CounterfactualAugmenter(PromptedRewriter):
    """CADCon's negatives: a language model rewrites each text so that its label flips.

    `instruction` is 1, 2 or 3 for the paper's, or your own with the placeholders {label}, {target}, {task} and {text}.
    `labels` picks the labels to rewrite, `label_names` says what prompts call them, and `targets` gives the label that
    each becomes. Of a pair, the second text is rewritten unless `edit` is "text". A rejected reply is asked for again
    until `attempts` are used up.

    Unless `checks` names a model, the judge of the augmenter "edit" checks the flips, with the same `judge`,
    `shortcuts` and `cues`. `flip_check` says whether it is to "reject" each rewrite to which it does not give the
    target label, only to "report" them, as for the paper's experiments, or is "off".

    Every seed and epoch gets the same rewrite. The prompts' wording for pairs is our own, not the paper's.
    """

    makes = ("negative",)
    placeholders: ClassVar[Sequence[str]] = PLACEHOLDERS

    def __init__(
        self,
        llm: LanguageModel,
        task: str = "text classification",
        instruction: int | str = 3,
        targets: Mapping[str, str] = {},
        flip_check: FlipPolicy = "reject",
        judge: str | None = None,
        shortcuts: Sequence[str] = (),
        cues: Sequence[str] = (),
        **settings: Any,
    ) -> None:
        super().__init__(llm, **settings)
        self.task = task
        self.instruction = check_instruction(instruction, self.placeholders)
        self.targets = targets
        self.flip_check = flip_check
        self.judge = judge
        self.shortcuts = shortcuts
        self.cues = cues
        self._choices: dict[str | None, list[str]] = {}

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        super().fit(examples, context)
        self._choices = target_choices(list(self.names), self.targets)
        self._flips = FlipCheck(FileJudge(examples, context, self.judge, self.shortcuts, self.cues), self.flip_check)
        if judge := self.file_judge():
            record_use(judge.backbone)
        wanted = sorted({example.label or "" for example in examples if self.wants(example)})
        if drawn := [label for label in wanted if len(self._choices[label]) > 1]:
            messages.note(
                f"Each text labelled {listing(drawn)} gets one other label, by chance. "
                f"To choose, set {setting_name('targets')}."
            )
        if numbers := [name for name in self.names.values() if not any(map(str.isalpha, name))]:
            messages.warn(
                f"The labels {listing(numbers)} mean nothing to a language model. "
                f"Name them with {setting_name('label_names')}, or rename them with {setting_name('label_map')}."
            )

    def plan(self, examples: Sequence[Example]) -> list[RewriteJob]:
        return [self.job(example, wording(self.instruction, example.text_pair is not None)) for example in examples]

    def target(self, example: Example) -> str:
        return draw_target(example, self._choices[example.label])

    def file_judge(self) -> FileJudge | None:
        """The judge that will be trained to check the flips, if one will."""
        is_used = self.flip_check != "off" and not (self.checks.flip_classifier or self.checks.flip_nli)
        return self._flips.judge if is_used and self._flips.has_enough_texts else None

    def check(self, outcomes: Sequence[RewriteOutcome], judge: Judge | None) -> None:
        super().check(outcomes, judge)
        if judge is None:
            self._flips.apply(outcomes)

    def so_far(self, jobs: Sequence[RewriteJob]) -> list[RewriteOutcome]:
        self._flips.may_train = False
        try:
            return super().so_far(jobs)
        finally:
            self._flips.may_train = True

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
