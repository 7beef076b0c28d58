"""The `span_tagger` model."""

from bisect import bisect_right
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from cadcon_plugin.config.types import Count, Rate
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import NO_LABEL
from cadcon_plugin.models.spans.alignment import Alignment
from cadcon_plugin.models.spans.base import SpanModel, WordStates
from cadcon_plugin.models.spans.decoding import Answer, Scores, contiguous_answer
from cadcon_plugin.text.taggers import TAGS, Tagger

_POS_SIZE = 32


@Model.register("span_tagger")
class SpanTagger(SpanModel):
    """Tags each word with a span name or as outside (Nwaike and Jiao 2020), and keeps one contiguous span a name.

    With `pos_tagger`, the linear head also sees an embedding of each word's part of speech. A text longer than
    `max_length` is read whole, in overlapping windows.

    A name's span is the run of words with the highest summed log-odds. Where gold spans overlap, a shared word takes
    the name that comes first in the data.
    """

    overlap_rule = "A shared word is tagged with the name that comes first in the data."

    def __init__(
        self,
        backbone: str,
        max_length: Count | None = None,
        dropout: Rate | None = None,
        pos_tagger: Tagger | None = None,
    ) -> None:
        super().__init__(backbone, max_length, dropout)
        self.pos_tagger = pos_tagger

    def new_head(self, size: int) -> nn.ModuleDict:
        head = nn.ModuleDict({"tags": nn.Linear(size + (_POS_SIZE if self.pos_tagger else 0), 1 + len(self.names))})
        if self.pos_tagger:
            head["pos"] = nn.Embedding(len(TAGS), _POS_SIZE)
        return head

    def word_logits(self, alignments: Sequence[Alignment], states: WordStates) -> Tensor:
        features = states.first
        if self.pos_tagger:
            tags = [torch.tensor([0, *parts_of_speech(self.pos_tagger, alignment)]) for alignment in alignments]
            embedded = self.head["pos"](pad_sequence(tags, batch_first=True).to(features.device))
            features = torch.cat([features, embedded.to(features.dtype)], dim=-1)
        logits: Tensor = self.head["tags"](features)
        return logits

    def losses(self, logits: Tensor, word_counts: Tensor, answers: Sequence[Answer]) -> Tensor:
        targets = torch.full(logits.shape[:2], NO_LABEL)
        for own, count, answer in zip(targets[:, 1:], word_counts.tolist(), answers, strict=True):
            own[:count] = 0
            for tag, words in reversed(list(enumerate(answer, 1))):
                if words is not None:
                    own[words[0] : words[1] + 1] = tag
        by_word = functional.cross_entropy(
            logits.transpose(1, 2), targets.to(logits.device), ignore_index=NO_LABEL, reduction="none"
        )
        return by_word.sum(1) / word_counts.clamp(min=1)

    def decode(self, logits: Scores) -> Answer:
        return contiguous_answer(logits[1:], self.optional)


def parts_of_speech(tagger: Tagger, alignment: Alignment) -> list[int]:
    """The number of each word's tag. The tagger splits a text its own way, so words are matched by their offsets."""
    tagged = tagger.tag_text(alignment.text)
    starts = [word.start for word, _ in tagged]
    return [TAGS.index(tagged[max(0, bisect_right(starts, word.start) - 1)][1]) for word in alignment.words]
