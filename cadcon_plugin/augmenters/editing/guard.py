"""Keeping the editor and its judge away from shortcuts."""

from collections.abc import Sequence
from contextlib import suppress

from cadcon_plugin.augmenters.base import FitContext
from cadcon_plugin.augmenters.deal import Deal
from cadcon_plugin.config.registry import Component
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.text.terms import Style, TermFinder, parse_term
from cadcon_plugin.text.words import Word, delete_words, find_words


class ShortcutFinder(Component):
    """Names the terms of a data set that go with a label without meaning it. The audit registers itself as one."""

    kind = "shortcut finder"
    builtins = "cadcon_plugin.audit.for_editor"

    def find(self, examples: Sequence[Example], device: str) -> tuple[list[str], list[str]]:
        """The shortcuts, and the cues that are to be spared though they belong to a class among those."""
        raise NotImplementedError


class Guard:
    """A judge that saw a shortcut would take its removal for a flip, and the editor would learn to remove it."""

    def __init__(self, terms: Sequence[str], keep: Sequence[str], examples: Sequence[Example]) -> None:
        self.terms = [term for term in map(parse_term, terms) if not isinstance(term, Style)]
        self._finder = TermFinder(self.terms, keep)
        self._deal = None
        # It refuses terms that no text has, and then there is nothing beside them to learn.
        with suppress(CadconError):
            deal = Deal(self.terms, keep)
            deal.fit(examples, FitContext())
            self._deal = deal

    def covered(self, words: Sequence[Word]) -> set[int]:
        return {index for place in self._finder.places(words) for index in range(place.first, place.stop)}

    def hide(self, text: str) -> str:
        """The text less its shortcuts, and whatever always stands beside them."""
        if not self.terms:
            return text
        text = self._deal.without(text) if self._deal else text
        words = find_words(text)
        return delete_words(text, [words[index] for index in self.covered(words)])
