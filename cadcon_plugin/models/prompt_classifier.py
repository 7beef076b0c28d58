"""The `prompt_classifier` model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import save_file
from torch import Tensor

from cadcon_plugin.config.types import Count, Rate
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.encoder.forward import length_batches
from cadcon_plugin.encoder.pretrained import (
    check_max_length,
    load_network,
    load_tokenizer,
    load_weights,
    save_pretrained,
    set_dropout,
)
from cadcon_plugin.encoder.tokens import TextEncoder, Tokens
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Output
from cadcon_plugin.models.decision import ClassWeights, Decision, Threshold, label_weights
from cadcon_plugin.models.prompts.cloze import Cloze
from cadcon_plugin.models.prompts.head import score_at_mask
from cadcon_plugin.models.prompts.template import Template
from cadcon_plugin.models.prompts.verbalizer import Verbalizer, words_in_order
from cadcon_plugin.models.settings_file import read_settings, write_settings
from cadcon_plugin.models.text_classifier import TextClassifier
from cadcon_plugin.storage.files import digest

CALIBRATION_TEXTS = 200
_AUTO_CLASS = "AutoModelForMaskedLM"


@Model.register("prompt_classifier")
class PromptClassifier(TextClassifier):
    """A masked language model fills the gap in a template. A text's logits and vector come from that gap.

    `backbone`, `max_length` (which counts the template), `dropout`, `positive_label`, `threshold` and
    `class_weights` are as in `classifier`. `freeze_encoder` trains only the template's soft tokens. With
    trainer.epochs 0 the model is scored zero-shot.

    BERT, RoBERTa, XLM-R, CamemBERT, DistilBERT, ModernBERT and ELECTRA generators score only the label words. Any
    other backbone computes the whole vocabulary at every position, which is slower.
    """

    network: Any
    fingerprint: Tensor

    def __init__(
        self,
        backbone: str,
        template: Template,
        verbalizer: Verbalizer,
        max_length: Count | None = None,
        dropout: Rate | None = None,
        freeze_encoder: bool = False,
        positive_label: str | None = None,
        threshold: Threshold | None = None,
        class_weights: ClassWeights | None = None,
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.template = template
        self.verbalizer = verbalizer
        self.max_length = max_length
        self.dropout = dropout
        self.freeze_encoder = freeze_encoder
        self.decision = Decision(positive_label, threshold)
        self.class_weights = class_weights

    @property
    def labels(self) -> list[str]:
        return list(self.label_words)

    def initialize(self, examples: Sequence[Example]) -> None:
        labels = self.training_labels(examples)
        self.template_text = self.template.read()
        self.label_words = words_in_order(self.verbalizer.read(labels), labels)
        self.decision.start(self.labels)
        self.label_weights = label_weights(self.class_weights, examples, self.labels)
        try:
            self.network = load_network(_AUTO_CLASS, self.backbone)
        except CadconError as error:
            raise CadconError(
                f"{error}\nPrompts need a backbone with a trained masked-language-model head, such as "
                'distilbert/distilroberta-base. Sentence encoders such as MiniLM have none: use them in a "classifier".'
            ) from error
        set_dropout(self.network, self.dropout)
        max_length = check_max_length(self.network, self.max_length, self.backbone)
        tokenizer = load_tokenizer(self.backbone, model_max_length=max_length, split_special_tokens=False)
        if tokenizer.mask_token_id is None:
            raise CadconError(f'The tokenizer of "{self.backbone}" has no mask token. Use another backbone.')
        self.verbalizer.check(self.label_words, tokenizer)
        self._assemble(tokenizer)
        self.network.requires_grad_(not self.freeze_encoder)
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise CadconError("freeze_encoder leaves nothing to train. Turn it off, or give the template soft tokens.")
        self.warn_of_truncation(examples, max_length)
        self._measure_prior(examples)

    def _assemble(self, tokenizer: Any) -> None:
        self.encoder = TextEncoder(tokenizer, tokenizer.model_max_length)
        self.cloze = Cloze(self.template.build(self.template_text, tokenizer, self.network), self.encoder)
        self.verbalizer.build(self.label_words, tokenizer)
        # Checkpoints hold this, because a config does not show that a file it names has changed.
        fingerprint = bytes.fromhex(digest(self.template_text, self.label_words))
        self.register_buffer("fingerprint", torch.tensor(list(fingerprint), dtype=torch.uint8))

    @torch.no_grad()
    def _measure_prior(self, examples: Sequence[Example]) -> None:
        if self.verbalizer.calibration == "none":
            return
        empty = [Example("", text_pair="")]
        texts = empty if self.verbalizer.calibration == "empty" else fixed_sample(examples, CALIBRATION_TEXTS)
        tokens = self.encode(texts)
        self.eval()
        logits = [self._score([tokens[row] for row in rows])[0] for rows in length_batches(tokens, self.device)]
        self.verbalizer.prior.copy_(torch.cat(logits).mean(0))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.freeze_encoder and hasattr(self, "network"):
            self.network.eval()
        return self

    def encode(self, texts: Sequence[Text]) -> list[Tokens]:
        return self.cloze.encode(texts)

    def classify(self, tokens: Sequence[Tokens], word_vectors: Tensor | None = None) -> Output:
        logits, vectors = self._score(tokens, word_vectors)
        return Output(self.verbalizer(logits), vectors)

    def _score(self, tokens: Sequence[Tokens], word_vectors: Tensor | None = None) -> tuple[Tensor, Tensor]:
        if self.cloze.soft_count:
            ids = torch.tensor([token for text in tokens for token in text.ids], device=self.device)
            vectors = self.network.get_input_embeddings()(ids) if word_vectors is None else word_vectors
            is_soft = ids == self.encoder.tokenizer.pad_token_id
            word_vectors = vectors.index_put((is_soft,), self.template.soft_vectors().repeat(len(tokens), 1))
        return score_at_mask(self.network, tokens, self.verbalizer.token_ids, word_vectors)

    def save(self, folder: Path) -> None:
        save_pretrained(folder, self.network, self.encoder.tokenizer)
        prompt = {"template": self.template_text, "label_words": self.label_words, "labels": self.labels}
        write_settings(folder / "prompt.json", **prompt, threshold=self.decision.threshold)
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self._prompt_modules().state_dict().items()}
        save_file(tensors, folder / "prompt.safetensors")

    def load(self, folder: Path) -> None:
        path = folder / "prompt.json"
        match read_settings(path, "template", "label_words", "labels"):
            case [str(text), dict(words), list(labels)]:
                self.template_text, self.label_words = text, words_in_order(words, labels)
            case _:
                raise CadconError(f"{path} lacks the template or the label words. Restore it, or train again.")
        # Files from before prompts had thresholds lack the key.
        tuned = read_settings(path, "threshold")[0] if self.decision.setting == "tuned" else None
        self.decision.start(self.labels, tuned)
        self.network = load_network(_AUTO_CLASS, folder, use_safetensors=True)
        self._assemble(load_tokenizer(folder))
        load_weights(self._prompt_modules(), folder / "prompt.safetensors")

    def _prompt_modules(self) -> torch.nn.Module:
        return torch.nn.ModuleDict({"template": self.template, "verbalizer": self.verbalizer})

    def _load_from_state_dict(self, state: Mapping[str, Tensor], prefix: str, *rest: Any) -> None:
        if not torch.equal(state.get(f"{prefix}fingerprint", self.fingerprint).cpu(), self.fingerprint.cpu()):
            raise CadconError(
                "The run cannot be recovered: the template or the label words changed in their file. "
                "Undo that, or start afresh with --force."
            )
        super()._load_from_state_dict(state, prefix, *rest)
