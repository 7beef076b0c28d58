"""Templates, which set a text into a sentence with one gap."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from cadcon_plugin.config.registry import Component
from cadcon_plugin.config.types import CountFromZero
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.models.prompts.cloze import Slot
from cadcon_plugin.models.prompts.files import read_template
from cadcon_plugin.models.prompts.syntax import EXAMPLE, Part, parse_template


class Template(Component, torch.nn.Module):
    """A subclass defines `read`. One with soft tokens also defines `build` and `soft_vectors`."""

    kind = "template"
    builtins = "cadcon_plugin.models.prompts"
    default_implementation = "manual"

    def read(self) -> str:
        """The template in OpenPrompt's syntax. A run keeps the result, so loading a run never calls this."""
        raise NotImplementedError

    def build(self, text: str, tokenizer: Any, network: Any) -> list[Slot]:
        """The slots of what `read` gave. Parameters made here are trained and saved with the model."""
        return [slot_of(part, tokenizer) for part in parse_template(text)]

    def soft_vectors(self) -> Tensor:
        """A vector for each soft token, in their order in the prompt: (tokens, embedding size)."""
        raise NotImplementedError


def slot_of(part: Part, tokenizer: Any) -> Slot:
    if "placeholder" in part:
        return Slot(part["placeholder"], space=part["add_prefix_space"], shortenable=part.get("shortenable", True))
    if "mask" in part:
        return Slot("mask", [tokenizer.mask_token_id])
    if "special" in part:
        token = getattr(tokenizer, f"{part['special'].strip('<>')}_token_id")
        if token is None:
            raise CadconError(f"The template has {part['special']}, and this backbone has no such token. Remove it.")
        return Slot("words", [token])
    ids = tokenizer.encode(part["add_prefix_space"] + part["text"], add_special_tokens=False)
    return Slot("words", ids, shortenable=part.get("shortenable", False))


@Template.register("manual")
class ManualTemplate(Template):
    """A template in OpenPrompt's syntax, such as: It was {"mask"}. {"placeholder": "text_a"}

    Give it as `text`, or as line number `choice`, from 0, of the file at `file_path`. Nothing in it is evaluated.
    """

    def __init__(self, text: str | None = None, file_path: str | Path | None = None, choice: CountFromZero = 0) -> None:
        super().__init__()
        if (text is None) == (file_path is None):
            raise ValueError(f"give either text or file_path. {EXAMPLE}")
        if text is not None:
            self.parse(text)
        self.text = text
        self.file_path = file_path
        self.choice = choice

    def parse(self, text: str) -> list[Part]:
        return parse_template(text)

    def read(self) -> str:
        if self.text is not None:
            return self.text
        text = read_template(str(self.file_path), self.choice)
        try:
            self.parse(text)
        except CadconError as error:
            raise CadconError(f"{self.file_path}, line {self.choice + 1}: {error}") from None
        return text
