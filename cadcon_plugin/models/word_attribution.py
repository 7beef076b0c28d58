"""The words behind a classifier's answer, from one backward pass. Deleting each word in turn costs ten times more."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import TypeGuard

import torch

from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.encoder.forward import length_batches, padded_inputs
from cadcon_plugin.encoder.padded_bert import first_states, input_states, is_plain
from cadcon_plugin.encoder.tokens import TextEncoder, Tokens, fit_lengths
from cadcon_plugin.evaluation.explanation import Explained, WordWeight, subjects
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.text.words import find_words


def can_trace(model: Model) -> TypeGuard[Classifier]:
    return type(model) is Classifier and is_plain(model.network.base_model)


def trace(
    model: Classifier, examples: Sequence[Example], predictions: Sequence[Prediction], temperature: float = 1.0
) -> list[Explained]:
    labels = model.labels
    encoded = model.encode(examples)
    questions = [(at, subject) for at, prediction in enumerate(predictions) for subject in subjects(prediction)]
    shares: dict[tuple[int, str], list[float]] = {}
    for rows in length_batches([encoded[at] for at, _ in questions], model.device):
        asked = [questions[row] for row in rows]
        tokens = [encoded[at] for at, _ in asked]
        columns = [labels.index(subject) for _, subject in asked]
        shares.update(zip(asked, _token_shares(model, tokens, columns, temperature), strict=True))
    return [
        Explained.adding(
            own, {subject: _by_word(model.encoder, example, shares[at, subject]) for subject in subjects(own)}
        )
        for at, (example, own) in enumerate(zip(examples, predictions, strict=True))
    ]


@torch.inference_mode(False)
@torch.enable_grad()
def _token_shares(model: Classifier, tokens: list[Tokens], answers: list[int], temperature: float) -> list[list[float]]:
    """Of the log-odds of each text's answer."""
    base, inputs = model.network.base_model, padded_inputs(model.network, tokens)
    states = input_states(base, inputs["input_ids"], inputs.get("token_type_ids")).detach().requires_grad_()
    logits = model.head_logits(first_states(base, states, inputs["attention_mask"], held=True)) / temperature
    chosen = torch.tensor(answers, device=logits.device)[:, None]
    log_odds = logits.gather(1, chosen)[:, 0]
    if not model.labels.multi_label:
        log_odds = log_odds - logits.scatter(1, chosen, -torch.inf).logsumexp(1)
    [gradient] = torch.autograd.grad(log_odds.sum(), states)
    shares: list[list[float]] = (gradient * states).sum(-1).tolist()
    return shares


def _by_word(encoder: TextEncoder, example: Example, shares: list[float]) -> Iterator[WordWeight]:
    """A token that covers several words, as "?!" may, is divided among them."""
    texts = {"text": example.text} | ({"text_pair": example.text_pair} if example.text_pair else {})
    offsets = [encoder.backend.encode(text, add_special_tokens=False).offsets for text in texts.values()]
    lengths = fit_lengths(list(map(len, offsets)), encoder.room(len(offsets)))
    # No token id is negative, so these marks show where the texts lie among the special tokens.
    framed = encoder.frame([[-1] * length for length in lengths]).ids
    own = (share for share, mark in zip(shares, framed, strict=False) if mark < 0)
    for (field, text), spans, length in zip(texts.items(), offsets, lengths, strict=True):
        words = find_words(text)
        starts, ends, weights = [word.start for word in words], [word.end for word in words], [0.0] * len(words)
        for (start, end), share in zip(encoder.cut(spans, length), own, strict=False):
            covered = range(bisect_right(ends, start), bisect_left(starts, end))
            for index in covered:
                weights[index] += share / len(covered)
        yield from (WordWeight(w.start, w.end, w.text, weight, field) for w, weight in zip(words, weights, strict=True))
