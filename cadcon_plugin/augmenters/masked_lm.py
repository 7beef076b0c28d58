"""A pretrained masked language model, for augmenters that swap wordpieces inside a text."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from cadcon_plugin.console.errors import CadconError, setting_name
from cadcon_plugin.data.example import Range
from cadcon_plugin.encoder.forward import length_batches, token_states
from cadcon_plugin.encoder.pretrained import check_max_length, load_network, load_tokenizer
from cadcon_plugin.encoder.tokens import TextEncoder
from cadcon_plugin.storage.model_files import model_files
from cadcon_plugin.text.words import match_case, splice

DEFAULT_MASKED_LM = "google-bert/bert-base-uncased"


class Pieces(NamedTuple):
    """A text as the model's wordpieces."""

    text: str
    ids: list[int]
    ranges: list[Range]
    editable: list[int]
    """The positions of the pieces that stand for whole characters of their own."""


class Query(NamedTuple):
    """Asks which pieces fit at `positions` of `ids`, which are at most `room` and have no special tokens."""

    ids: list[int]
    positions: list[int]
    originals: list[int]
    """The pieces to replace. One that starts a word is replaced only by another such, and likewise one that goes on."""
    factors: Tensor | None = None
    """(positions, embedding size), by which the word embeddings at the positions are multiplied."""


def model_key(name: str) -> list[Any]:
    """Names a model in the cache."""
    return [name, model_files(name)]


class MaskedLm:
    """The tokenizer loads at once, and the weights on first use."""

    def __init__(self, name: str, device: torch.device, setting: str = "masked_lm") -> None:
        self.name = name
        self._advice = f'Set {setting_name(setting)} to a masked language model, such as "{DEFAULT_MASKED_LM}".'
        self.device = device
        tokenizer = load_tokenizer(name)
        if tokenizer.mask_token_id is None:
            raise CadconError(f'"{name}" has no mask token. {self._advice}')
        self.mask_id: int = tokenizer.mask_token_id
        self.encoder = TextEncoder(tokenizer, tokenizer.model_max_length)
        self.opening = self.encoder.frame([[-1]]).ids.index(-1)
        backend = self.encoder.backend
        self.uncased = backend.encode("The").ids == backend.encode("the").ids
        # Decoded after a word, a piece shows both its characters and whether a space comes before it.
        anchor = backend.encode("a", add_special_tokens=False).ids
        skip = len(backend.decode(anchor))
        decoded = backend.decode_batch([[*anchor, piece] for piece in range(backend.get_vocab_size())])
        self.spaced = [text[skip : skip + 1] == " " for text in decoded]
        self.spelling = {piece: text[skip:].strip() for piece, text in enumerate(decoded) if _is_text(text[skip:])}
        self.vocabulary = list(self.spelling)

    @cached_property
    def network(self) -> Any:
        try:
            with torch.random.fork_rng(devices=[]):
                return load_network("AutoModelForMaskedLM", self.name).to(self.device).eval()
        except CadconError as error:
            raise CadconError(f"{error}\n{self._advice}") from error

    def release(self) -> None:
        """Free the weights, which training needs the room of."""
        self.__dict__.pop("network", None)

    @cached_property
    def embedding_size(self) -> int:
        return int(self.network.get_input_embeddings().embedding_dim)

    @cached_property
    def room(self) -> int:
        """How many pieces one query may hold."""
        return check_max_length(self.network, None, self.name) - len(self.encoder.frame([[]]).ids)

    def split(self, texts: Sequence[str]) -> list[Pieces]:
        encodings = self.encoder.backend.encode_batch(list(texts), add_special_tokens=False)
        return [self._pieces(text, each.ids, each.offsets) for text, each in zip(texts, encodings, strict=True)]

    def _pieces(self, text: str, ids: list[int], offsets: list[Range]) -> Pieces:
        ranges = [(end - len(text[start:end].lstrip()), end) for start, end in offsets]
        bounded = [(0, 0), *ranges, (len(text), len(text))]
        editable = [
            position
            for position, (start, end) in enumerate(ranges)
            if ids[position] in self.spelling and bounded[position][1] <= start < end <= bounded[position + 2][0]
        ]
        return Pieces(text, ids, ranges, editable)

    def rewrite(self, pieces: Pieces, new_ids: Mapping[int, int]) -> str:
        """The text with new pieces at some positions, and every other character as it was."""
        changed = {position: piece for position, piece in new_ids.items() if piece != pieces.ids[position]}

        def spelt(position: int) -> str:
            old = pieces.text[slice(*pieces.ranges[position])]
            if position not in changed:
                return old
            return (
                match_case(self.spelling[changed[position]], old) if self.uncased else self.spelling[changed[position]]
            )

        edits = [(*pieces.ranges[position], spelt(position)) for position in changed]
        # Where punctuation became a word, it needs the spaces that the punctuation did without.
        for position in {each + step for each in changed for step in (0, 1)} - {0, len(pieces.ids)}:
            start = pieces.ranges[position][0]
            touching = pieces.ranges[position - 1][1] == start and self.spaced[pieces.ids[position]]
            if touching and spelt(position - 1)[-1:].isalnum() and spelt(position)[:1].isalnum():
                edits.append((start, start, " "))
        return splice(pieces.text, edits)

    @torch.no_grad()
    def logits(self, queries: Sequence[Query], same_spacing: bool = True) -> Iterator[tuple[int, Tensor]]:
        """Each query's index with its (positions, vocabulary) logits, in batches of like length."""
        tokens = [self.encoder.frame([query.ids]) for query in queries]
        for batch in length_batches(tokens, self.device):
            ids: list[int] = []
            rows: list[int] = []
            for index in batch:
                rows += [len(ids) + self.opening + position for position in queries[index].positions]
                ids += tokens[index].ids
            vectors = self.network.get_input_embeddings()(torch.tensor(ids, device=self.device))
            if factors := [each for index in batch if (each := queries[index].factors) is not None]:
                vectors[rows] *= torch.cat(factors).to(self.device)
            states = token_states(self.network.base_model, [tokens[index] for index in batch], vectors)
            logits = self.head(states[rows]).float()
            if same_spacing:
                kinds = [int(self.spaced[piece]) for index in batch for piece in queries[index].originals]
                logits = logits.masked_fill(~self._allowed[kinds], -torch.inf)
            yield from zip(batch, logits.split([len(queries[index].positions) for index in batch]), strict=True)

    @cached_property
    def _allowed(self) -> Tensor:
        """(2, vocabulary): the pieces that go on from the one before, and those that follow a space."""
        allowed = torch.zeros(2, self.network.get_input_embeddings().num_embeddings, dtype=torch.bool)
        allowed[[int(self.spaced[piece]) for piece in self.vocabulary], self.vocabulary] = True
        return allowed.to(self.device)

    def head(self, states: Tensor) -> Tensor:
        """Each family names its head's layers in its own way, so a stock pass over one token is handed our states."""

        def substitute(module: Any, inputs: Any, output: Any) -> None:
            output.last_hidden_state = states[None]

        with self.network.base_model.register_forward_hook(substitute):
            logits: Tensor = self.network(input_ids=torch.tensor([[self.mask_id]], device=states.device)).logits
        return logits[0]


def _is_text(decoded: str) -> bool:
    """Not so a special or unused token, part of a character, white space, or what would read as a tokenizer's mark."""
    text = decoded.removeprefix(" ")
    return bool(text) and text.isprintable() and not text.startswith("[unused") and not set(text) & set(" \ufffd#Ġ▁")
