"""A masked language model that is told a label, and fills gaps with words that suit it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import regex
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from cadcon_plugin.augmenters.editing.precision import quick_arithmetic
from cadcon_plugin.augmenters.masked_lm import MaskedLm, Query
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.encoder.forward import token_states
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Batch, Loss, Output
from cadcon_plugin.storage.files import read_json, write_json

ENGLISH, MULTILINGUAL = "distilbert/distilroberta-base", "FacebookAI/xlm-roberta-base"
TUNED_LAYERS = 2
_PROPOSALS = 150
_WHOLE_WORD = regex.compile(r"[\p{Ll}\p{Lo}\p{M}]{2,}|a")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+")


class Gap(NamedTuple):
    label: str
    left: str
    old: str
    right: str


class Proposals(NamedTuple):
    words: list[str]
    fluency: list[float]
    """Log-probabilities."""
    likeness: list[float]
    """Each word's cosine to the old one. Opposites are alike in this sense."""


class Filler(Model):
    """A label is told by its `signatures`, a few words before the text. A training text's spans are its gaps."""

    def __init__(self, name: str, signatures: Mapping[str, Sequence[str]] = {}) -> None:
        super().__init__()
        self.name = name
        self.signatures = signatures

    def initialize(self, examples: Sequence[Example]) -> None:
        self.lm = MaskedLm(self.name, torch.device("cpu"), "filler")
        self.network = self.lm.network.requires_grad_(False)
        depth = self.network.config.num_hidden_layers
        stacks = (each for each in self.network.modules() if isinstance(each, nn.ModuleList) and len(each) == depth)
        layers = next(stacks, nn.ModuleList([self.network.base_model]))
        layers[-TUNED_LAYERS:].requires_grad_(True)
        self._frozen_layers = list(layers[:-TUNED_LAYERS])

    def train(self, mode: bool = True) -> Self:
        """Where no gradient flows, MPS takes an attention kernel that refuses dropout."""
        super().train(mode)
        for layer in self._frozen_layers if self.device.type == "mps" else ():
            layer.eval()
        return self

    def forward(self, texts: Sequence[Text]) -> Output:
        tokens, rows, answers, owners = [], [], [], []
        first = 0
        for owner, text in enumerate(texts):
            spans = [span for span in (text.spans or {}).values() if span]
            cuts = [0, *(cut for span in spans for cut in (span.start, span.end)), len(text.text)]
            stretches = [text.text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
            ids, gaps = self._ids(text.label or "", stretches)
            tokens.append(self.lm.encoder.frame([ids[: self.lm.room]]))
            for span, gap in zip(spans, gaps, strict=True):
                if gap < self.lm.room:
                    rows.append(first + self.lm.opening + gap)
                    answers.append(self._pieces(text.text[span.start : span.end].lower())[0])
                    owners.append(owner)
            first += len(tokens[-1].ids)
        with quick_arithmetic(self.device):
            logits = self.lm.head(token_states(self.network.base_model, tokens)[rows]).float()
        targets, owned = (torch.tensor(each, dtype=torch.long, device=self.device) for each in (answers, owners))
        losses = functional.cross_entropy(logits, targets, reduction="none")
        return Output(losses=losses.new_zeros(len(texts)).index_add(0, owned, losses))

    def loss(self, batch: Batch, output: Output) -> Loss:
        assert output.losses is not None
        return Loss(output.losses.mean(), {})

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return [Prediction(id=text.id, text=text.text) for text in texts]

    @torch.no_grad()
    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Any]:
        losses = self(examples).losses
        return {"loss": float(losses.mean())}

    def metric_names(self) -> Sequence[str]:
        return ("loss",)

    def save(self, folder: Path) -> None:
        tuned = {name: each.detach().cpu() for name, each in self.network.named_parameters() if each.requires_grad}
        save_file(tuned, folder / "tuned.safetensors")
        write_json(folder / "signatures.json", self.signatures)

    def load(self, folder: Path) -> None:
        self.initialize(())
        self.network.load_state_dict(load_file(folder / "tuned.safetensors"), strict=False)
        self.signatures = read_json(folder / "signatures.json")

    @torch.no_grad()
    def propose(self, gaps: Sequence[Gap]) -> dict[int, Proposals]:
        """By each gap's index, the likeliest whole words for it."""
        self.lm.device = self.device
        queries = []
        for gap in gaps:
            ids, [mask] = self._ids(gap.label, [gap.left, gap.right])
            start = max(0, min(mask - self.lm.room // 2, len(ids) - self.lm.room))
            queries.append(Query(ids[start : start + self.lm.room], [mask - start], []))
        with quick_arithmetic(self.device):
            found = self.lm.logits(queries, same_spacing=False)
            return {index: self._best(logits[0], gaps[index].old) for index, logits in found}

    def _best(self, logits: Tensor, old: str) -> Proposals:
        vectors, words, centre = self.network.get_input_embeddings().weight, self._words, self._centre
        best = logits.log_softmax(0)[words].topk(min(_PROPOSALS, len(words)))
        pieces, old_vector = words[best.indices], vectors[self._pieces(old.lower())].mean(0)
        likeness = functional.cosine_similarity(vectors[pieces] - centre, old_vector[None] - centre)
        spelt = [self.lm.spelling[piece] for piece in pieces.tolist()]
        return Proposals(spelt, best.values.tolist(), likeness.tolist())

    @cached_property
    def _words(self) -> Tensor:
        """The pieces that can stand as words, and are no names."""
        whole = [
            piece
            for piece, text in self.lm.spelling.items()
            if (self.lm.spaced[piece] and _WHOLE_WORD.fullmatch(text)) or _UNSPACED.fullmatch(text)
        ]
        return torch.tensor(whole, dtype=torch.long, device=self.device)

    @cached_property
    def _centre(self) -> Tensor:
        centre: Tensor = self.network.get_input_embeddings().weight[self._words].mean(0)
        return centre

    def _ids(self, label: str, stretches: Sequence[str]) -> tuple[list[int], list[int]]:
        """With the position of each mask."""
        opening = f"{', '.join(self.signatures[label])}: {stretches[0].lstrip()}"
        ids, masks = self._encoded(opening.rstrip()), []
        for stretch in stretches[1:]:
            masks.append(len(ids))
            ids += [self.lm.mask_id, *self._encoded(stretch.rstrip())]
        return ids, masks

    def _pieces(self, word: str) -> list[int]:
        pieces = self._encoded(f" {word}")
        return [piece for piece in pieces if piece in self.lm.spelling] or pieces or [self.lm.mask_id]

    def _encoded(self, text: str) -> list[int]:
        return list(self.lm.encoder.backend.encode(text, add_special_tokens=False).ids)
