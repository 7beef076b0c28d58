"""Causally contrastive learning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from pydantic import Field

from cadcon_plugin.augmenters.attribution import mean_gradient_norms
from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.augmenters.masked_lm import DEFAULT_MASKED_LM, MaskedLm, Pieces, Query, model_key
from cadcon_plugin.config.types import Count, Rate
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.example import Example, Role, Variant
from cadcon_plugin.encoder.tokens import TextEncoder, fit_lengths
from cadcon_plugin.models.text_classifier import TextClassifier
from cadcon_plugin.storage.files import cached_json, seed_from

_CACHE_VERSION = 1
# Examples in one cache entry, which is the most that an interruption can lose.
_CHUNK = 1024


class _Place(NamedTuple):
    """A wordpiece of the masked language model, in the text (part 0) or its pair (part 1)."""

    part: int
    position: int


@dataclass(frozen=True)
class _Readable:
    """As much of an example as the classifier reads, with its wordpieces from the highest score down."""

    parts: list[Pieces]
    places: list[_Place]


@Augmenter.register("c2l")
class C2l(Augmenter):
    """C2L (Choi et al. 2022): a negative that masks a text's causal wordpiece, and a positive that masks another.

    A plain classifier's gradients rank the pieces. From the highest down, `masked_lm` proposes `substitutes` for the
    piece, seeing its embedding under `dropout`. The first piece whose substitutes the classifier labels differently is
    causal, and a text with none gets no variants. `max_candidates` limits the pieces tried. Results are cached.

    A token scores the mean norm, over the training set, of the gold label's loss gradient at its embedding. The
    negative has no label. Our own choices: a piece takes the highest score among the backbone's tokens that it
    overlaps; the dropout is seeded by the text, so one search serves every seed; a text of one piece gets no variants;
    and pieces beyond the model's max_length are not tried.
    """

    makes = ("positive", "negative")

    def __init__(
        self,
        masked_lm: str = DEFAULT_MASKED_LM,
        substitutes: Annotated[int, Field(ge=2, le=100)] = 4,
        dropout: Rate = 0.5,
        max_candidates: Count | None = None,
    ) -> None:
        self.masked_lm = masked_lm
        self.substitutes = substitutes
        self.dropout = dropout
        self.max_candidates = max_candidates
        self.scores: list[float] = []
        self.counts: dict[str, int] = {}
        self._classifier: TextClassifier | None = None

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        self.probe = context.require_probe()
        self.lm = MaskedLm(self.masked_lm, torch.device(context.device))
        classifier = self._load_classifier()
        self.encoder: TextEncoder = classifier.encoder
        compute = partial(mean_gradient_norms, classifier, self.probe.train)
        self.scores = cached_json("c2l", [_CACHE_VERSION, self.probe.key], compute)
        self._classifier = None

    def augment_batch(self, examples: Sequence[Example], rngs: Sequence[Random]) -> list[list[Variant]]:
        if not self.scores:
            raise CadconError("c2l: call fit first.")
        settings = [model_key(self.masked_lm), self.substitutes, self.dropout, self.max_candidates]
        method = [_CACHE_VERSION, self.probe.key, settings]
        made: list[list[Variant]] = []
        with messages.progress("c2l: finding causal words", len(examples)) as bar:
            for start in range(0, len(examples), _CHUNK):
                chunk = examples[start : start + _CHUNK]
                texts = [self._readable(example) for example in chunk]
                key = [method, [(example.text, example.text_pair) for example in chunk]]
                ranks = cached_json("c2l", key, partial(self._causal_ranks, texts, bar))
                for example, text, rank, rng in zip(chunk, texts, ranks, rngs[start:], strict=False):
                    made.append([] if rank is None else list(_variants(example, text, rank, rng)))
                bar.update(len(made) - bar.n)
        self._classifier = None
        self.lm.release()
        found = sum(map(bool, made))
        self.counts = {"texts": len(made), "with_causal_word": found}
        messages.say(f"c2l: {found:,} of {counted(len(made), 'text')} have a causal word.")
        if not found:
            messages.warn(
                "c2l: no substitute changed the plain classifier's answer, so there are no variants. "
                "It may give one label to every text: train it for longer, or raise max_candidates or substitutes."
            )
        return made

    def report(self) -> dict[str, Any]:
        return self.counts

    def _load_classifier(self) -> TextClassifier:
        if self._classifier is None:
            with torch.random.fork_rng(devices=[]):
                model = self.probe.model()
            if not isinstance(model, TextClassifier) or not isinstance(getattr(model, "encoder", None), TextEncoder):
                raise CadconError(f'c2l cannot study {model.title()}. Use "classifier" or "prompt_classifier".')
            self._classifier = model
        return self._classifier

    def _readable(self, example: Example) -> _Readable:
        """The two models may split a text differently, so a piece scores as the highest token that it overlaps."""
        texts = [example.text, *filter(None, [example.text_pair])]
        encodings = [self.encoder.backend.encode(text, add_special_tokens=False) for text in texts]
        lengths = fit_lengths([len(each) for each in encodings], self.encoder.room(len(texts)))
        parts = []
        scores: dict[_Place, float] = {}
        for part, (text, encoding, length) in enumerate(zip(texts, encodings, lengths, strict=True)):
            offsets = encoding.offsets[:length]
            pieces = self.lm.split([text[: offsets[-1][1]] if length < len(encoding) else text])[0]
            by_character = [0.0] * len(pieces.text)
            for token, (start, end) in zip(encoding.ids, offsets, strict=False):
                by_character[start:end] = [self.scores[token]] * (end - start)
            scores |= {_Place(part, each): max(by_character[slice(*pieces.ranges[each])]) for each in pieces.editable}
            parts.append(pieces)
        return _Readable(parts, sorted(scores, key=lambda place: -scores[place]))

    def _causal_ranks(self, texts: Sequence[_Readable], bar: Any) -> list[int | None]:
        """Where each text's causal piece stands in its `places`. All unsettled texts try their next piece together."""
        ranks: list[int | None] = [None] * len(texts)
        limits = [len(text.places[: self.max_candidates]) for text in texts]
        unsettled = [index for index, limit in enumerate(limits) if limit]
        for rank in range(max(limits)):
            if not unsettled:
                break
            with self.probe.autocast():
                answers = self._disagree([texts[index] for index in unsettled], rank)
            for index, is_causal in zip(unsettled, answers, strict=True):
                ranks[index] = rank if is_causal else None
            remaining = [index for index in unsettled if ranks[index] is None and rank + 1 < limits[index]]
            bar.update(len(unsettled) - len(remaining))
            unsettled = remaining
        return ranks

    def _disagree(self, texts: Sequence[_Readable], rank: int) -> list[bool]:
        """For each text, whether the substitutes of its piece of this rank get more than one label."""
        places = [text.places[rank] for text in texts]
        queries = [
            self._query(text.parts[part], position) for text, (part, position) in zip(texts, places, strict=True)
        ]
        indices, tops = zip(
            *((index, row.topk(self.substitutes).indices) for index, row in self.lm.logits(queries)), strict=True
        )
        edited = []
        for index, substitutes in sorted(zip(indices, torch.cat(tops).tolist(), strict=True)):
            (part, position), parts = places[index], texts[index].parts
            strings = [pieces.text for pieces in parts]
            for piece in substitutes:
                strings[part] = self.lm.rewrite(parts[part], {position: piece})
                edited.append(Example(strings[0], text_pair=strings[1] if len(strings) > 1 else None))
        classifier = self._load_classifier()
        labels = classifier.probabilities(classifier.encode(edited)).argmax(1).view(len(texts), self.substitutes)
        return (labels != labels[:, :1]).any(1).tolist()

    def _query(self, pieces: Pieces, position: int) -> Query:
        room = self.lm.room
        start = max(0, min(position - room // 2, len(pieces.ids) - room))
        # Seeded by the text and not by the run, so that a sweep over seeds searches once.
        draws = np.random.default_rng(seed_from(pieces.text, position)).random((1, self.lm.embedding_size))
        factors = torch.from_numpy(draws >= self.dropout) / (1 - self.dropout)
        return Query(pieces.ids[start : start + room], [position - start], [pieces.ids[position]], factors)


def _variants(example: Example, text: _Readable, rank: int, rng: Random) -> Iterator[Variant]:
    def masking(place: _Place, role: Role, label: str | None) -> Variant:
        ranges = (text.parts[place.part].ranges[place.position],)
        masked, masked_pair = ((), ranges) if place.part else (ranges, ())
        return Variant(example.text, example.text_pair, label, role, masked, masked_pair, mask_with="mask")

    causal = text.places[rank]
    if others := sorted(set(text.places) - {causal}):
        yield masking(rng.choice(others), "positive", example.label)
        yield masking(causal, "negative", None)
