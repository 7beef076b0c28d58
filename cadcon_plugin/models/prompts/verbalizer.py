"""Verbalizers, which turn the scores of words at the mask into scores of labels."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

from cadcon_plugin.config.registry import Component
from cadcon_plugin.config.types import CountFromZero
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, did_you_mean, listing
from cadcon_plugin.models.prompts.files import LabelWords, read_label_words

Words = Mapping[str, Sequence[str]]
Handler = Literal["first", "mean", "max"]
Calibration = Literal["none", "empty", "training_texts"]
NO_PREFIX = "<!>"


class Verbalizer(Component, torch.nn.Module):
    """A subclass defines `read`. A label's logit is the mean of its words' logits, unless it also defines `forward`."""

    kind = "verbalizer"
    builtins = "cadcon_plugin.models.prompts"
    default_implementation = "manual"

    prefix: str = " "
    multi_token_handler: Handler = "first"
    calibration: Calibration = "none"

    token_ids: Tensor
    """The only rows of the vocabulary that are scored."""
    prior: Tensor
    """Their logits before any training, on the calibration texts. Zero with no calibration."""
    _columns: Tensor
    _real: Tensor

    def read(self, labels: Sequence[str]) -> Words:
        """The words of each label. A run keeps the result, so loading a run never calls this."""
        raise NotImplementedError

    def build(self, words: Words, tokenizer: Any) -> None:
        """Get ready to score what `read` gave. Parameters made here are trained and saved with the model."""
        pieces = [[self.pieces(word, tokenizer) for word in each] for each in words.values()]
        ids = torch.full((len(pieces), max(map(len, pieces)), max(len(word) for each in pieces for word in each)), -1)
        for label, each in enumerate(pieces):
            for number, word in enumerate(each):
                ids[label, number, : len(word)] = torch.tensor(word)
        self.register_buffer("_real", ids >= 0, persistent=False)
        self.register_buffer("_columns", self.score_only(ids.clamp(min=0)), persistent=False)

    def score_only(self, ids: Tensor) -> Tensor:
        """Set `token_ids`, and give the column of each of `ids` in the logits that `forward` gets."""
        token_ids, columns = ids.unique(return_inverse=True)
        self.register_buffer("token_ids", token_ids, persistent=False)
        self.register_buffer("prior", torch.zeros(len(token_ids)))
        return torch.as_tensor(columns)

    def forward(self, logits: Tensor) -> Tensor:
        """From (texts, token_ids) to (texts, labels)."""
        scores = self._word_logits(logits) - self._word_logits(self.prior[None])
        is_word = self._real[..., 0]
        return (scores * is_word).sum(-1) / is_word.sum(-1)

    def _word_logits(self, logits: Tensor) -> Tensor:
        pieces = logits[:, self._columns]
        if self.multi_token_handler == "mean":
            return (pieces * self._real).sum(-1) / self._real.sum(-1).clamp(min=1)
        if self.multi_token_handler == "max":
            return pieces.where(self._real, pieces[..., :1]).amax(-1)
        return pieces[..., 0]

    def pieces(self, word: str, tokenizer: Any) -> list[int]:
        spelt = word.removeprefix(NO_PREFIX) if word.startswith(NO_PREFIX) else self.prefix + word
        ids: list[int] = tokenizer.encode(spelt, add_special_tokens=False)
        if not spelt.strip() or not ids or tokenizer.unk_token_id in ids:
            raise CadconError(f'The label word "{word}" is empty or unknown to the backbone\'s tokenizer. Use another.')
        return ids

    def check(self, words: Words, tokenizer: Any) -> None:
        """Refuse labels that could not be told apart, and say what is lost of other words."""
        pieces = {word: self.pieces(word, tokenizer) for each in words.values() for word in each}

        def shown(some: Sequence[str]) -> str:
            spelt = [f'"{word}" is {" + ".join(tokenizer.convert_ids_to_tokens(pieces[word]))}' for word in some]
            return "; ".join(spelt[:6]) + ("; ..." if len(spelt) > 6 else "")

        for (one, ours), (other, theirs) in combinations(words.items(), 2):
            alike = [(a, b) for a in ours for b in theirs if self._can_tie(pieces[a], pieces[b])]
            tied = list(dict.fromkeys(word for pair in alike for word in pair))
            if set(tied) == {*ours, *theirs}:
                mean_helps = all(sorted(pieces[a]) != sorted(pieces[b]) for a, b in alike)
                raise CadconError(
                    f'The labels "{one}" and "{other}" cannot be told apart with multi_token_handler '
                    f'"{self.multi_token_handler}": {shown(tied)}. Use other words'
                    + (', or set multi_token_handler to "mean".' if mean_helps else ".")
                )
            if tied:
                messages.warn(f'The labels "{one}" and "{other}" have words that score alike: {shown(tied)}.')
        if self.multi_token_handler == "first" and (split := [word for word in pieces if len(pieces[word]) > 1]):
            messages.note(f"Only the first piece of a label word is scored (multi_token_handler): {shown(split)}.")

    def _can_tie(self, one: list[int], other: list[int]) -> bool:
        if self.multi_token_handler == "mean":
            return sorted(one) == sorted(other)
        return not set(one).isdisjoint(other) if self.multi_token_handler == "max" else one[0] == other[0]


@Verbalizer.register("manual")
class ManualVerbalizer(Verbalizer):
    """One or more words for each label, from `label_words`, from an OpenPrompt file, or else the label's own name.

    Words given as a list, or as lines of a file, follow the order of `classes`, by default the sorted labels.
    `multi_token_handler` says how the pieces of a word are scored. `calibration` takes away the words' logits on an
    `empty` text, or their mean on up to 200 `training_texts`, as measured before training.
    """

    def __init__(
        self,
        label_words: LabelWords | None = None,
        file_path: str | Path | None = None,
        choice: CountFromZero = 0,
        classes: Sequence[str] | None = None,
        prefix: str = " ",
        multi_token_handler: Handler = "first",
        calibration: Calibration = "none",
    ) -> None:
        super().__init__()
        if label_words is not None and file_path is not None:
            raise ValueError("give label_words or file_path, not both.")
        self.label_words = label_words
        self.file_path = file_path
        self.choice = choice
        self.classes = classes
        self.prefix = prefix
        self.multi_token_handler = multi_token_handler
        self.calibration = calibration

    def read(self, labels: Sequence[str]) -> Words:
        given = self.label_words if self.file_path is None else read_label_words(str(self.file_path), self.choice)
        if given is None:
            return {label: [label] for label in labels}
        if isinstance(given, Mapping):
            return {label: _as_list(each) for label, each in given.items()}
        order = self.classes or labels
        if len(given) != len(order):
            raise CadconError(
                f"{self.file_path or 'label_words'} has words for {counted(len(given), 'label')}, and there are "
                f"{len(order)}: {listing(order, 20)}. Give each label one entry."
            )
        words = dict(zip(order, map(_as_list, given), strict=True))
        if not self.classes:
            pairs = listing((f"{label} = {listing(each, 2)}" for label, each in words.items()), 20)
            messages.note(f"Label words follow the sorted labels: {pairs}. Set classes for another order.")
        return words


def _as_list(words: Sequence[str] | str) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def words_in_order(words: Words, labels: Sequence[str]) -> dict[str, list[str]]:
    """The words of exactly these labels."""
    for name in words:
        if name not in labels:
            raise CadconError(
                f'The verbalizer has words for "{name}", which is not a label of the training data '
                f"({listing(labels, 20)}).{did_you_mean(name, labels)}"
            )
    if missing := [label for label in labels if not words.get(label)]:
        raise CadconError(f"The verbalizer has no word for the label {listing(missing)}. Give each label a word.")
    return {label: _as_list(words[label]) for label in labels}
