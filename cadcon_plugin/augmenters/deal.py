"""The `deal` augmenter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any, Literal, NamedTuple

import regex

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.text.casing import Casing
from cadcon_plugin.text.neighbours import Neighbours, neighbours, place_key, spelling
from cadcon_plugin.text.terms import FIELDS, Field, Place, Style, TermClass, TermFinder, Terms, field_text, tidy_term
from cadcon_plugin.text.words import Word, find_words, splice

SWAPPED = (TermClass.NAMES, TermClass.NUMBERS)
_UNSPACED = r"[\p{Han}\p{Hiragana}，。！？、]"
_WORD_START = regex.compile(rf"(?<=\s)\S|(?<={_UNSPACED})\p{{L}}")
_SENTENCE_START = regex.compile(r"(?<=[.!?]\s+|[。！？])\S")


class _Piece(NamedTuple):
    text: str
    where: Literal["start", "sentence", "inside", "end"]


@Augmenter.register("deal")
class Deal(Augmenter):
    """Deals shortcuts out across the labels: each text gives up its `terms`, and takes those of a random other text.

    The result is trained on in the text's place, and drawn afresh each epoch. A term is a word, a phrase, or one of
    "(hashtags)", "(handles)", "(urls)" and "(markup)". It moves with whatever nearly always stands beside it, such as
    a comma, to the same kind of place. "(names)" and "(numbers)" stay where they are, and are swapped for others;
    a capitalised word that the texts show to be ordinary, such as "Wow" after an opening, is no name.
    `keep` lists words to leave alone, though they are in one of those classes or stand beside a term.
    """

    refresh = "epoch"
    apply_to = "both"
    makes = ("extra",)
    replaces = True
    takes_tags = True

    def __init__(self, terms: Terms, keep: Sequence[str] = ()) -> None:
        self.finder = TermFinder(terms, map(tidy_term, keep))
        if any(isinstance(term, Style) for term in self.finder.terms):
            raise ValueError('(style) cannot be moved from text to text. Give it to the model "product_of_experts".')
        self._swaps = bool(set(SWAPPED).intersection(self.finder.terms))
        self._attached: dict[tuple[str, int], list[str]] = {}
        self._hands: dict[Field, list[list[_Piece]]] = {}
        self._members: defaultdict[str, list[str]] = defaultdict(list)

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        if any(example.spans is not None for example in examples):
            raise CadconError("deal cannot carry spans over to a changed text. Remove the augmenter.")
        self._members.clear()
        texts = [text for example in examples for field in FIELDS if (text := field_text(example, field))]
        if TermClass.NAMES in self.finder.terms:
            self.finder.ordinary = Casing(map(find_words, texts)).ordinary_words()
        around, found = Neighbours(), []
        for text in texts:
            words = find_words(text)
            around.add(words)
            for place in self.finder.places(words):
                self._members[place.term].append(spelling(text, words, place))
                if not isinstance(place.term, TermClass):
                    found.append((words, place))
        if not self._members:
            raise CadconError("deal: no training text has any of its terms. Check their spelling.")
        self.attach(around, found)
        self._hands = {field: [self._take(field_text(each, field), None)[1] for each in examples] for field in FIELDS}

    def attach(self, around: Neighbours, places: Iterable[tuple[list[Word], Place]]) -> None:
        """Learn what moves with the words and phrases at `places`. It is all of `fit` that `without` needs."""
        found: defaultdict[str, list[tuple[list[Word], Place]]] = defaultdict(list)
        for words, place in places:
            found[place_key(words, place)].append((words, place))
        self._attached = {(key, side): around.attached(own, side) for key, own in found.items() for side in (-1, 1)}

    def augment(self, example: Example, rng: Random) -> Iterator[Variant]:
        if not self._hands:
            raise CadconError("deal: call fit first.")
        if example.text.strip():
            pair = example.text_pair and self._dealt(example.text_pair, "text_pair", rng)
            yield Variant(self._dealt(example.text, "text", rng), pair, target=example.target)

    def without(self, text: str, words: Sequence[Word] = ()) -> str:
        """The text less the terms that move. Pass its `words` if they are known."""
        return self._take(text, None, words)[0]

    def report(self) -> dict[str, Any]:
        return {"occurrences": {str(term): len(self._members.get(term, ())) for term in self.finder.terms}}

    def _dealt(self, text: str, field: Field, rng: Random) -> str:
        rest, given_up = self._take(text, rng)
        if not any(map(str.isalnum, rest)):
            return text
        hand = rng.choice(self._hands[field])
        if _is_one_word(hand) and _is_one_word(given_up) and text.count(given_up[0].text) == 1 and not self._swaps:
            # One word in another's place keeps the sentence whole.
            return text.replace(given_up[0].text, hand[0].text)
        spots = {"start": [0], "end": [len(rest)], "inside": [match.start() for match in _WORD_START.finditer(rest)]}
        spots["sentence"] = [match.start() for match in _SENTENCE_START.finditer(rest)]
        places = [(rng.choice(spots[piece.where] or [0]), piece) for piece in hand]
        return splice(rest, [(at, at, _spaced(piece)) for at, piece in places])

    def _take(self, text: str, rng: Random | None, words: Sequence[Word] = ()) -> tuple[str, list[_Piece]]:
        """The text less the terms that move, and what it gave up. With `rng`, those that stay are swapped."""
        words = words or find_words(text)
        places = self.finder.places(words)
        runs: list[list[int]] = []
        for first, stop in sorted(self._widened(words, place) for place in places if place.term not in SWAPPED):
            if runs and first <= runs[-1][1]:
                runs[-1][1] = max(stop, runs[-1][1])
            else:
                runs.append([first, stop])
        pieces, edits = [], []
        for first, stop in runs:
            start, end = words[first].start, words[stop - 1].end
            where: Any = "sentence" if words[first - 1].text[-1] in ".!?。！？" else "inside"
            pieces.append(_Piece(text[start:end], "start" if first == 0 else "end" if stop == len(words) else where))
            before, after = words[first - 1].end if first else 0, words[stop].start if stop < len(words) else len(text)
            if first and words[first - 1].text == "," and (stop == len(words) or words[stop].text in ",.!?"):
                before = words[first - 1].start
            edits.append((before, after, " " if first and end < after < len(text) else ""))
        for place in places:
            is_free = not any(first < place.stop and place.first < stop for first, stop in runs)
            if rng and place.term in SWAPPED and is_free and self._members.get(place.term):
                edits.append(
                    (words[place.first].start, words[place.stop - 1].end, rng.choice(self._members[place.term]))
                )
        return splice(text, edits), pieces

    def _widened(self, words: Sequence[Word], place: Place) -> tuple[int, int]:
        def shared(side: int) -> int:
            pairs = zip(
                self._attached.get((place_key(words, place), side), ()), neighbours(words, place, side), strict=False
            )
            same = [usual == own and own not in self.finder.keep for usual, own in pairs]
            return [*same, False].index(False)

        first, stop = place.first - shared(-1), place.stop + shared(1)
        # An opening's comma would give it away, even if the term as often stands elsewhere.
        opens = (not first or words[first - 1].text in ".!?") and stop < len(words) and words[stop].text == ","
        return first, stop + opens


def _is_one_word(pieces: Sequence[_Piece]) -> bool:
    return len(pieces) == 1 and pieces[0].where == "inside" and pieces[0].text.isalpha()


def _spaced(piece: _Piece) -> str:
    space = "" if regex.search(_UNSPACED, piece.text) else " "
    return space + piece.text if piece.where == "end" else piece.text + space
