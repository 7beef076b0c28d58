"""From a text and a template's slots to token ids."""

from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.data.example import Text, Variant
from cadcon_plugin.encoder.tokens import TextEncoder, Tokens


class Slot(NamedTuple):
    """One stretch of a prompt. A `prefix` is a soft token that stands before the backbone's start token."""

    kind: Literal["words", "mask", "soft", "prefix", "text_a", "text_b"]
    ids: Sequence[int] = ()
    space: str = ""
    """What goes before the text of a placeholder."""
    shortenable: bool = False


class Cloze:
    """Fills a template. `Tokens.read` is the template's own mask, whatever masks the text holds.

    Each slot is tokenized by itself, as in OpenPrompt. The padding token holds the place of a soft token.
    """

    def __init__(self, slots: Sequence[Slot], encoder: TextEncoder) -> None:
        self.encoder = encoder
        self.slots = [slot for slot in slots if slot.kind != "prefix"]
        self.prefix = [token for slot in slots if slot.kind == "prefix" for token in slot.ids]
        self.soft_count = sum(len(slot.ids) for slot in slots if slot.kind in ("soft", "prefix"))
        self._room = encoder.room() - len(self.prefix)
        self._start = len(self.prefix) + encoder.frame([[-1]]).ids.index(-1)
        self._mask = [slot.kind for slot in self.slots].index("mask")
        self.takes_pairs = any(slot.kind == "text_b" for slot in slots)
        spare = self._room - sum(len(slot.ids) for slot in self.slots if not slot.shortenable)
        if spare < 1 + self.takes_pairs:
            raise CadconError(
                f"The template takes {encoder.max_length - spare} tokens and max_length is {encoder.max_length}, which "
                "leaves no room for the text. Raise max_length, or shorten the template."
            )

    def encode(self, texts: Sequence[Text]) -> list[Tokens]:
        for text in texts:
            self.check_pair(text)
        columns = [self._column(slot, texts) for slot in self.slots]
        return [self._join(text, row) for text, row in zip(texts, zip(*columns, strict=True), strict=True)]

    def check_pair(self, text: Text) -> None:
        if text.text_pair and not self.takes_pairs:
            raise CadconError(
                f"{_name(text)} is a pair of texts, and the template has a place for only one. "
                'Add {"placeholder": "text_b"} to it.'
            )
        if text.text_pair is None and self.takes_pairs:
            raise CadconError(
                f'{_name(text)} is a single text, and the template has a "text_b". Give pairs, or remove that.'
            )

    def _column(self, slot: Slot, texts: Sequence[Text]) -> Sequence[Sequence[int]]:
        if slot.kind not in ("text_a", "text_b"):
            return [slot.ids] * len(texts)
        column = [parts[0] for parts in self.encoder.pieces([_filling(slot, text) for text in texts])]
        if not self.soft_count:
            return column
        # A Unigram tokenizer can spell out its padding token, which here would be taken for a soft one.
        padding = self.encoder.tokenizer.pad_token_id
        return [[token for token in ids if token != padding] for ids in column]

    def _join(self, text: Text, whole: Sequence[Sequence[int]]) -> Tokens:
        flexible = [number for number, slot in enumerate(self.slots) if slot.shortenable]
        room = self._room - sum(len(ids) for number, ids in enumerate(whole) if number not in flexible)
        if room < 0:
            raise CadconError(
                f"{_name(text)} does not fit max_length, {self.encoder.max_length}, and the template does not let it "
                'be cut. Raise max_length, or remove "shortenable": False.'
            )
        lengths = dict(zip(flexible, share_room([len(whole[number]) for number in flexible], room), strict=True))
        kept = [ids[: lengths.get(number)] for number, ids in enumerate(whole)]
        ids = self.prefix + self.encoder.frame([list(chain.from_iterable(kept))]).ids
        read = self._start + sum(map(len, kept[: self._mask]))
        return Tokens(ids, [0] * len(ids), read, truncated=sum(map(len, kept)) < sum(map(len, whole)))


def share_room(lengths: Sequence[int], room: int) -> list[int]:
    """Shorten the longest first, to `room` in all."""
    shares = list(lengths)
    for done, number in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
        shares[number] = min(lengths[number], room // (len(lengths) - done))
        room -= shares[number]
    return shares


def _filling(slot: Slot, text: Text) -> Variant:
    """What a placeholder holds, with the masked ranges moved past the space."""
    first = slot.kind == "text_a"
    string = slot.space + (text.text if first else text.text_pair or "")
    if not isinstance(text, Variant):
        return Variant(string)
    shift = len(slot.space)
    ranges = tuple((start + shift, end + shift) for start, end in (text.masked if first else text.masked_pair))
    return Variant(string, masked=ranges, mask_with=text.mask_with)


def _name(text: Text) -> str:
    return getattr(text, "place", "") or f'The text "{shorten(text.text, 40)}"'
