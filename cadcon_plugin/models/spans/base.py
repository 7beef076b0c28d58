"""What the models that mark spans have in common."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from cadcon_plugin.config.types import Count, Rate
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, not_one_of
from cadcon_plugin.data.example import Example, Text, Variant, as_example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.encoder.forward import length_batches, token_states
from cadcon_plugin.encoder.pretrained import (
    check_max_length,
    load_network,
    load_tokenizer,
    load_weights,
    save_pretrained,
    set_dropout,
)
from cadcon_plugin.encoder.readout import require_both_directions
from cadcon_plugin.encoder.tokens import TextEncoder, Tokens
from cadcon_plugin.evaluation.span_metrics import SPAN_METRICS, Spans, gold_spans, span_metrics
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Batch, Loss, Output
from cadcon_plugin.models.settings_file import read_settings, write_settings
from cadcon_plugin.models.spans.alignment import Alignment, align, overlap
from cadcon_plugin.models.spans.decoding import Answer, Scores

_CHUNK = 1024
_TOKENS_AT_ONCE = 16384


class WordStates(NamedTuple):
    """The last layer at each word's first and last token: (texts, 1 + words, size). Place 0 is the text's own."""

    first: Tensor
    last: Tensor


class SpanModel(Model):
    """An encoder with a head over words. A subclass defines `new_head`, `word_logits`, `losses` and `decode`."""

    network: Any
    head: nn.ModuleDict
    names: list[str]
    optional: list[bool]
    """For each name, whether some training text lacks it. The others are always predicted."""
    overlap_rate: float
    overlap_rule: str
    """What training does with gold spans that overlap, to tell the user."""

    def __init__(self, backbone: str, max_length: Count | None = None, dropout: Rate | None = None) -> None:
        super().__init__()
        self.backbone = backbone
        self.max_length = max_length
        self.dropout = dropout
        self.head_dropout = nn.Dropout(0.1)

    def new_head(self, size: int) -> nn.ModuleDict:
        raise NotImplementedError

    def word_logits(self, alignments: Sequence[Alignment], states: WordStates) -> Tensor:
        """(texts, 1 + words, any)."""
        raise NotImplementedError

    def losses(self, logits: Tensor, word_counts: Tensor, answers: Sequence[Answer]) -> Tensor:
        """One loss for each text."""
        raise NotImplementedError

    def decode(self, logits: Scores) -> Answer:
        """From the logits of one text that has words."""
        raise NotImplementedError

    def initialize(self, examples: Sequence[Example]) -> None:
        spans = [gold_spans(example) for example in examples]
        present = {name for own in spans for name, span in own.items() if span}
        if not present:
            raise CadconError(f"No training text has a span, so {self.title()} has nothing to learn. Check the data.")
        self.names = list(dict.fromkeys(name for own in spans for name in own))
        self.optional = [not all(own.get(name) for own in spans) for name in self.names]
        self.network = load_network("AutoModel", self.backbone)
        max_length = check_max_length(self.network, self.max_length, self.backbone)
        self.encoder = TextEncoder(load_tokenizer(self.backbone, model_max_length=max_length), max_length)
        require_both_directions(self.network, self.encoder, self.backbone)
        self.head = self.new_head(self.network.config.hidden_size)
        set_dropout(self, self.dropout)
        self._survey(examples)

    def _survey(self, examples: Sequence[Example]) -> None:
        """Count the gold spans that the model cannot learn as given."""
        moved, overlapping, long = [], [], []
        for start in range(0, len(examples), _CHUNK):
            chunk = examples[start : start + _CHUNK]
            for example, alignment in zip(chunk, self._align(chunk), strict=True):
                answer, gold = self._answer(example, alignment), gold_spans(example)
                if list(map(alignment.span, answer)) != list(map(gold.get, self.names)):
                    moved.append(example.id)
                if any(overlap(*pair) for pair in combinations(answer, 2)):
                    overlapping.append(example.id)
                if len(alignment.windows) > 1:
                    long.append(example.id)
        self.overlap_rate = (len(overlapping) + 1) / (len(examples) + 1)
        for ids, what, rule in (
            (moved, "a span that starts or ends inside a word or on a space", "It is trained as the words it touches."),
            (overlapping, "spans that overlap", self.overlap_rule),
            (long, f"over {self.encoder.max_length} tokens", "Each is read whole, in overlapping windows."),
        ):
            if ids:
                total = counted(len(examples), "training text")
                messages.note(f"{len(ids):,} of {total} with {what} (id {listing(ids)}). {rule}")

    def _align(self, texts: Sequence[Text]) -> list[Alignment]:
        for text in texts:
            if text.text_pair or (isinstance(text, Variant) and text.masked):
                raise CadconError(
                    f"Text {text.id} has a pair or masked ranges, and {self.title()} reads one plain text. Drop them."
                )
        return align(self.encoder, [text.text for text in texts])

    def _answer(self, text: Text, alignment: Alignment) -> Answer:
        spans = self._known_spans(as_example(text) if isinstance(text, Variant) else text)
        return tuple(alignment.word_range(spans.get(name)) for name in self.names)

    def _known_spans(self, example: Example) -> Spans:
        spans = gold_spans(example)
        for name, span in spans.items():
            if span and name not in self.names:
                raise CadconError(
                    f"{example.place or f'Example {example.id}'}: span {not_one_of(name, self.names)} "
                    "Those are the names in the training data."
                )
        return spans

    def _logits(self, alignments: Sequence[Alignment]) -> Tensor:
        windows = [window for alignment in alignments for window in alignment.windows]
        step = len(windows) if self.training else max(1, _TOKENS_AT_ONCE // self.encoder.max_length)
        parts = [token_states(self.network, windows[start : start + step]) for start in range(0, len(windows), step)]
        states = self.head_dropout(torch.cat(parts))
        rows, start = [], 0
        for alignment in alignments:
            own = [(0, 0), *((alignment.rows[word.first], alignment.rows[word.last]) for word in alignment.words)]
            rows.append(torch.tensor(own) + start)
            start += sum(len(window.ids) for window in alignment.windows)
        first, last = pad_sequence(rows, batch_first=True).to(self.device).unbind(-1)
        # Unlike indexing, this look-up adds up its gradients in a fixed order.
        gathered = WordStates(nn.functional.embedding(first, states), nn.functional.embedding(last, states))
        return self.word_logits(alignments, gathered).float()

    def forward(self, texts: Sequence[Text]) -> Output:
        alignments = self._align(texts)
        answers = [self._answer(text, alignment) for text, alignment in zip(texts, alignments, strict=True)]
        word_counts = torch.tensor([len(alignment.words) for alignment in alignments], device=self.device)
        return Output(losses=self.losses(self._logits(alignments), word_counts, answers))

    def loss(self, batch: Batch, output: Output) -> Loss:
        assert output.losses is not None
        cross_entropy = output.losses.mean()
        return Loss(cross_entropy, {"cross_entropy": cross_entropy})

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        predictions = []
        for start in range(0, len(texts), _CHUNK):
            chunk = texts[start : start + _CHUNK]
            alignments = self._align(chunk)
            for text, alignment, answer in zip(chunk, alignments, self._answers(alignments), strict=True):
                spans = dict(zip(self.names, map(alignment.span, answer), strict=True))
                predictions.append(Prediction(id=text.id, text=text.text, spans=spans))
        return predictions

    @torch.no_grad()
    def _answers(self, alignments: Sequence[Alignment]) -> list[Answer]:
        answers: list[Answer] = [(None,) * len(self.names)] * len(alignments)
        worded = [number for number, alignment in enumerate(alignments) if alignment.words]
        for batch in length_batches([Tokens(alignments[number].rows, []) for number in worded], self.device):
            numbers = [worded[index] for index in batch]
            logits = self._logits([alignments[number] for number in numbers]).cpu().double().numpy()
            for number, own in zip(numbers, logits, strict=True):
                answers[number] = self.decode(own[: 1 + len(alignments[number].words)])
        return answers

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Any]:
        for example in examples:
            self._known_spans(example)
        return span_metrics(examples, [prediction.spans or {} for prediction in predictions])

    def metric_names(self) -> Sequence[str]:
        return SPAN_METRICS

    def uses(self, variant: Variant) -> bool:
        return variant.role != "positive" and variant.spans is not None

    def save(self, folder: Path) -> None:
        save_pretrained(folder, self.network, self.encoder.tokenizer)
        save_file({name: tensor.cpu() for name, tensor in self.head.state_dict().items()}, folder / "head.safetensors")
        write_settings(folder / "spans.json", names=self.names, optional=self.optional, overlap_rate=self.overlap_rate)

    def load(self, folder: Path) -> None:
        self.names, self.optional, self.overlap_rate = read_settings(
            folder / "spans.json", "names", "optional", "overlap_rate"
        )
        self.network = load_network("AutoModel", folder, use_safetensors=True)
        tokenizer = load_tokenizer(folder)
        self.encoder = TextEncoder(tokenizer, tokenizer.model_max_length)
        self.head = self.new_head(self.network.config.hidden_size)
        load_weights(self.head, folder / "head.safetensors")
