"""AugGPT's paraphrases."""

from collections.abc import Sequence
from typing import Any

from cadcon_plugin.augmenters.base import Augmenter
from cadcon_plugin.augmenters.instructions import check_instruction, fill
from cadcon_plugin.augmenters.prompting import PromptedRewriter
from cadcon_plugin.augmenters.rewriter import RewriteJob
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.llm.base import LanguageModel


@Augmenter.register("auggpt")
class AugGPT(PromptedRewriter):
    """AugGPT (Dai et al. 2023): one paraphrase of each text by a language model, with the same label.

    The default `instruction` is the one that the CADCon paper used; your own may place {text} and {label}. The other
    settings are those of "counterfactual".
    """

    makes = ("extra",)

    def __init__(
        self, llm: LanguageModel, instruction: str = "Please rephrase the following sentence.", **settings: Any
    ) -> None:
        super().__init__(llm, **settings)
        if not any(map(str.isalpha, instruction)):
            raise CadconError("instruction is the words of the prompt: auggpt has no numbered ones.")
        check_instruction(instruction, ("text", "label"))
        self.instruction = instruction

    def plan(self, examples: Sequence[Example]) -> list[RewriteJob]:
        def prompt(example: Example) -> str:
            label = self.names.get(example.label or "", "")
            return fill(self.instruction, {"text": self.edited_text(example), "label": label})

        return [RewriteJob(example, prompt(example), example.label) for example in examples]
