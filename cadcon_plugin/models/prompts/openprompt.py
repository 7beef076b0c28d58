"""The `openprompt` template and verbalizer, which run OpenPrompt's own classes."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from cadcon_plugin.config.types import Count, Positive
from cadcon_plugin.models.prompts.cloze import Slot
from cadcon_plugin.models.prompts.openprompt_import import import_openprompt
from cadcon_plugin.models.prompts.syntax import Part, parse_template
from cadcon_plugin.models.prompts.template import ManualTemplate, Template, slot_of
from cadcon_plugin.models.prompts.verbalizer import ManualVerbalizer, Verbalizer, Words

_SOFT_DEFAULTS = (20, True, 0.5)


@Template.register("openprompt")
class OpenPromptTemplate(ManualTemplate):
    """OpenPrompt's ManualTemplate, MixedTemplate or SoftTemplate, as `kind` says.

    A `mixed` template has trainable tokens in its text: {"soft"}, or {"soft": "It was"} to start from those words.
    A `soft` one puts `num_tokens` of them before the whole prompt. They start as the first words of the vocabulary or,
    without `initialize_from_vocab`, at random within ±`random_range`.

    In a `mixed` one, {"soft": None, "duplicate": 5} is five tokens, and parts with one "soft_id" share theirs.
    """

    inner: Any
    soft_ids: Tensor

    def __init__(
        self,
        kind: Literal["manual", "mixed", "soft"] = "manual",
        num_tokens: Count = 20,
        initialize_from_vocab: bool = True,
        random_range: Positive = 0.5,
        **source: Any,
    ) -> None:
        if kind != "soft" and (num_tokens, initialize_from_vocab, random_range) != _SOFT_DEFAULTS:
            raise ValueError(f'num_tokens, initialize_from_vocab and random_range need kind "soft", not "{kind}".')
        self.style = kind
        super().__init__(**source)
        self.num_tokens = num_tokens
        self.initialize_from_vocab = initialize_from_vocab
        self.random_range = random_range

    def parse(self, text: str) -> list[Part]:
        return parse_template(text, soft=self.style == "mixed")

    def read(self) -> str:
        import_openprompt()
        return super().read()

    def build(self, text: str, tokenizer: Any, network: Any) -> list[Slot]:
        self.inner = self._construct_inner(text, tokenizer, network)
        pieces, _ = self.inner.wrap_one_example(import_openprompt().InputExample(text_a="", text_b=""))
        held = [tokenizer.pad_token_id]
        slots = [
            Slot("soft", held) if piece.get("soft_token_ids") else slot_of(part, tokenizer)
            for part, piece in zip(self.inner.text, pieces, strict=True)
        ]
        if self.style == "soft":
            return [Slot("prefix", held * len(self.inner.soft_embeds)), *slots]
        soft_ids = [piece["soft_token_ids"] for piece in pieces if piece.get("soft_token_ids")]
        self.register_buffer("soft_ids", torch.tensor(soft_ids, dtype=torch.long), persistent=False)
        self.inner.requires_grad_(bool(soft_ids))
        return slots

    def _construct_inner(self, text: str, tokenizer: Any, network: Any) -> Any:
        theirs = getattr(import_openprompt(), f"{self.style.title()}Template")
        # Their parser calls eval. Ours takes its place, so no text of a config or a run can reach that.
        checked = type(theirs.__name__, (theirs,), {"parse_text": staticmethod(self.parse)})
        if self.style == "manual":
            return checked(tokenizer, text)
        if self.style == "mixed":
            inner = checked(network, tokenizer, text)
        else:
            inner = checked(
                network,
                tokenizer,
                text,
                num_tokens=self.num_tokens,
                initialize_from_vocab=self.initialize_from_vocab,
                random_range=self.random_range,
            )
        # SoftTemplate freezes the backbone's embeddings, and both kinds would save a second copy of them.
        inner.raw_embedding.requires_grad_(True)
        del inner.raw_embedding
        return inner

    def soft_vectors(self) -> Tensor:
        vectors: Tensor = self.inner.soft_embeds if self.style == "soft" else self.inner.soft_embedding(self.soft_ids)
        return vectors


@Verbalizer.register("openprompt")
class OpenPromptVerbalizer(ManualVerbalizer):
    """OpenPrompt's ManualVerbalizer, with the settings of `manual`."""

    inner: Any

    def read(self, labels: Sequence[str]) -> Words:
        import_openprompt()
        return super().read(labels)

    def build(self, words: Words, tokenizer: Any) -> None:
        theirs = import_openprompt().ManualVerbalizer

        def calibrate(inner: Any, label_words_probs: Tensor) -> Any:
            # Theirs divides in place, which would break the backward pass.
            return theirs.calibrate(inner, label_words_probs.clone())

        self.inner = type(theirs.__name__, (theirs,), {"calibrate": calibrate})(
            tokenizer,
            classes=list(words),
            label_words=[list(each) for each in words.values()],
            prefix=self.prefix,
            multi_token_handler=self.multi_token_handler,
        )
        # It is given the logits of its own words alone, so it must look them up by column and not by token id.
        self.inner.label_words_ids.data = self.score_only(self.inner.label_words_ids.data)

    def forward(self, logits: Tensor) -> Tensor:
        if self.calibration != "none":
            self.inner.register_calibrate_logits(self.prior)
        label_logits: Tensor = self.inner.process_logits(logits)
        return label_logits
