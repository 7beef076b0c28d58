"""Which capitalised words are no names, by how many texts write them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from cadcon_plugin.text.terms import starts_sentence, word_key
from cadcon_plugin.text.words import Word

_OPENS, _FEWEST_OPENED = 0.2, 4


class Casing:
    """Learns from each text in turn."""

    def __init__(self, texts: Iterable[Sequence[Word]] = ()) -> None:
        self._spellings: Counter[str] = Counter()
        self._capitalised: set[str] = set()
        self._within_sentences: Counter[tuple[str, str]] = Counter()
        for words in texts:
            self.add(words)

    def add(self, words: Sequence[Word]) -> None:
        spellings = [word.text for word in words]
        self._spellings.update(spellings)
        for at in (at for at, word in enumerate(spellings) if word[0].isupper() and not word.isupper()):
            self._capitalised.add(key := word_key(spellings[at]))
            if not starts_sentence(words, at):
                # A comma may end a stock opening, unless it parts a list of names.
                is_listed = at > 2 and spellings[at - 2].istitle()
                if spellings[at - 1] != "," or is_listed:
                    self._within_sentences[word_key(spellings[at - 1]), key] += 1

    def ordinary_words(self) -> set[str]:
        """Those that are in lower case as often as they have a capital that only a name would have.

        A capital shows nothing after a word that opens texts, which is one that common words often follow with theirs.
        """
        counts: Counter[str] = Counter()
        for spelling, count in self._spellings.items():
            counts[word_key(spelling)] += count
        opened: Counter[str] = Counter()
        for (before, key), count in self._within_sentences.items():
            opened[before] += count * (2 * self._spellings[key] > counts[key])
        as_name: Counter[str] = Counter()
        for (before, key), count in self._within_sentences.items():
            as_name[key] += count * (opened[before] < max(_FEWEST_OPENED, _OPENS * counts[before]))
        return {key for key in self._capitalised if self._spellings[key] >= as_name[key]}
