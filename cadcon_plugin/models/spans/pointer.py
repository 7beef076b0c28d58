"""The `span_pointer` model."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cadcon_plugin.models.base import Model
from cadcon_plugin.models.spans.alignment import Alignment
from cadcon_plugin.models.spans.base import SpanModel, WordStates
from cadcon_plugin.models.spans.decoding import Answer, Scores, consensus, likely_answers

# Finite, because the gradient of logcumsumexp is NaN at minus infinity.
_NEVER = -1e4


@Model.register("span_pointer")
class SpanPointer(SpanModel):
    """Points at the first and last word of a span of each name in the data, or at the first token for "none".

    A span scores start + end, and the loss is the cross-entropy over all spans and "none". A text longer than
    `max_length` is read whole, in overlapping windows.

    Of the 32 likeliest answers it gives the one with the best expected F1 + exact match, and overlap is penalised by
    how rare it was in training. A gold span that starts or ends inside a word is trained as the words that it touches,
    and scored as given.
    """

    overlap_rule = "Both are trained as given."

    def new_head(self, size: int) -> nn.ModuleDict:
        return nn.ModuleDict({pointer: nn.Linear(size, len(self.names), bias=False) for pointer in ("start", "end")})

    def word_logits(self, alignments: Sequence[Alignment], states: WordStates) -> Tensor:
        return torch.stack([self.head["start"](states.first), self.head["end"](states.last)], dim=-1)

    def losses(self, logits: Tensor, word_counts: Tensor, answers: Sequence[Answer]) -> Tensor:
        places = [[(0, 0) if words is None else (words[0] + 1, words[1] + 1) for words in own] for own in answers]
        return pointer_losses(logits, word_counts, torch.tensor(places, device=logits.device))

    def decode(self, logits: Scores) -> Answer:
        return consensus(likely_answers(logits[..., 0], logits[..., 1], self.optional, self.overlap_rate))


def pointer_losses(logits: Tensor, word_counts: Tensor, places: Tensor) -> Tensor:
    """-log P(gold), averaged over names, where P is a softmax of start + end over "none" and every start ≤ end.

    `logits` is (texts, 1 + words, names, 2) and `places` is (texts, names, 2), with place 0 for "none".
    """
    padding = torch.arange(logits.shape[1], device=logits.device) > word_counts[:, None]
    starts, ends = logits.masked_fill(padding[..., None, None], _NEVER).unbind(-1)
    by_end = torch.cat([starts[:, :1], starts[:, 1:].logcumsumexp(1)], dim=1) + ends
    gold = logits.gather(1, places[:, None]).sum((1, 3))
    return (by_end.logsumexp(1) - gold).mean(1)
