"""From texts to token ids: masking by character range, truncation and special tokens."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from tokenizers import Tokenizer

from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.data.example import Range, Text, Variant
from cadcon_plugin.encoder.saved_tokenizer import SavedTokenizer

T = TypeVar("T")


class Tokens(NamedTuple):
    ids: list[int]
    type_ids: list[int]
    read: int = 0
    """The position whose last hidden state stands for the text."""
    truncated: bool = False


class TextEncoder:
    """Gives the ids that the tokenizer would, except that special tokens typed in a text stay text.

    With `keeps_end`, `encode` cuts a long text at its start, as a tokenizer does whose truncation_side is left.
    """

    has_hypothesis = False

    def __init__(self, tokenizer: Any, max_length: int, keeps_end: bool = False) -> None:
        self.tokenizer = tokenizer
        self.max_length = max_length
        self.keeps_end = keeps_end
        self.backend = tokenizer.backend_tokenizer
        if not isinstance(tokenizer, SavedTokenizer):
            # transformers changes the settings of its own with each call, and saves them.
            self.backend = Tokenizer.from_str(self.backend.to_str())
        self.backend.no_truncation()
        self.backend.no_padding()
        self.backend.encode_special_tokens = True
        self._frames = {1: self._frame(None), 2: self._frame("a")}
        # See `framed`: the hypothesis stands where a second text would.
        self.has_hypothesis = len(self._frames[1]) >= len(self._frames[2])
        if min(self.room(1), self.room(2)) < 2:
            raise CadconError(f"max_length is {max_length}, which leaves no room beside the special tokens. Raise it.")

    def _frame(self, pair: str | None) -> list[tuple[int | None, int, int]]:
        """Where the special tokens and the texts go: (the text's number or None, token id, type id) for each slot."""
        encoding = self.backend.encode("a", pair)
        typed = "token_type_ids" in self.tokenizer.model_input_names
        frame: list[tuple[int | None, int, int]] = []
        for number, token, type_id in zip(encoding.sequence_ids, encoding.ids, encoding.type_ids, strict=True):
            if number is None or not frame or frame[-1][0] != number:
                frame.append((number, token, type_id if typed else 0))
        return frame

    def room(self, texts: int = 1) -> int:
        """How many tokens fit beside the special ones."""
        return self.max_length - len(self._frames[texts]) + texts

    def encode(self, texts: Sequence[Text]) -> list[Tokens]:
        if self.has_hypothesis and (paired := next((text for text in texts if text.text_pair), None)):
            raise CadconError(
                f'"{shorten(paired.text)}" comes with a second text, but this model reads each text beside its own '
                "hypothesis, which that would replace. Give single texts, or train on pairs with no hypothesis."
            )
        encoded = []
        for parts in self.pieces(texts):
            lengths = fit_lengths([len(part) for part in parts], self.room(len(parts)))
            tokens = self.frame([self.cut(part, length) for part, length in zip(parts, lengths, strict=True)])
            encoded.append(tokens._replace(truncated=sum(lengths) < sum(map(len, parts))))
        return encoded

    def cut(self, items: list[T], length: int) -> list[T]:
        return items[max(0, len(items) - length) :] if self.keeps_end else items[:length]

    def frame(self, parts: Sequence[list[int]]) -> Tokens:
        """Put the special tokens around the ids of a text or a pair."""
        ids: list[int] = []
        type_ids: list[int] = []
        for number, token, type_id in self._frames[len(parts)]:
            slot = [token] if number is None else parts[number]
            ids += slot
            type_ids += [type_id] * len(slot)
        # A decoder's tokenizer adds nothing, and no model reads an empty input.
        return Tokens(ids or [self.tokenizer.eos_token_id or 0], type_ids or [0])

    def pieces(self, texts: Sequence[Text]) -> list[list[list[int]]]:
        """The ids of each text and of its pair, if any: masked, but whole and with no special tokens."""
        strings = list({string: None for text in texts for string in (text.text, text.text_pair) if string is not None})
        any_masked = any(isinstance(text, Variant) and (text.masked or text.masked_pair) for text in texts)
        encode = self.backend.encode_batch if any_masked else self.backend.encode_batch_fast
        encodings = dict(zip(strings, encode(strings, add_special_tokens=False), strict=True))

        def ids(text: Text, string: str, ranges: str) -> list[int]:
            encoding = encodings[string]
            if not isinstance(text, Variant) or not getattr(text, ranges):
                return list(encoding.ids)
            return mask_ranges(encoding.ids, encoding.offsets, getattr(text, ranges), self._special(text.mask_with))

        return [
            [ids(text, text.text, "masked")] + ([ids(text, text.text_pair, "masked_pair")] if text.text_pair else [])
            for text in texts
        ]

    def _special(self, kind: str) -> int:
        token: int | None = self.tokenizer.unk_token_id if kind == "unknown" else self.tokenizer.mask_token_id
        if token is None:
            raise CadconError(f"An augmenter asks for the {kind} token, and this backbone has none. Use another.")
        return token


class PythonTextEncoder(TextEncoder):
    """For a tokenizer that is written in Python, as BERTweet's is. It has no offsets, so only `encode` works."""

    def __init__(self, tokenizer: Any, max_length: int, keeps_end: bool = False) -> None:
        self.tokenizer = tokenizer
        self.max_length = max_length
        self.keeps_end = keeps_end

    def encode(self, texts: Sequence[Text]) -> list[Tokens]:
        encoded = []
        for text in texts:
            parts = (text.text, text.text_pair or None)
            own = self.tokenizer(*parts, verbose=False)
            if truncated := len(own["input_ids"]) > self.max_length:
                own = self.tokenizer(*parts, truncation=True, max_length=self.max_length)
            ids = own["input_ids"]
            encoded.append(Tokens(ids, own.get("token_type_ids", [0] * len(ids)), truncated=truncated))
        return encoded


def mask_ranges(ids: Sequence[int], offsets: Sequence[Range], ranges: Sequence[Range], replacement: int) -> list[int]:
    """Replace the tokens that overlap each of the sorted character ranges by one token."""
    result = []
    current, last_replaced = 0, -1
    for token, (start, end) in zip(ids, offsets, strict=True):
        while current < len(ranges) and ranges[current][1] <= start:
            current += 1
        if current == len(ranges) or max(end, start + 1) <= ranges[current][0]:
            result.append(token)
        elif last_replaced != current:
            result.append(replacement)
            last_replaced = current
    return result


def fit_lengths(lengths: Sequence[int], room: int) -> list[int]:
    """Shorten one text, or the longer of two first, to `room` tokens in all."""
    if len(lengths) == 1:
        return [min(lengths[0], room)]
    shorter = min(*lengths, room // 2) if sum(lengths) > room else min(lengths)
    longer = min(max(lengths), room - shorter)
    return [longer, shorter] if lengths[0] > lengths[1] else [shorter, longer]
