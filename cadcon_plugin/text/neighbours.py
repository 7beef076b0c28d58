"""What stands beside a term."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from cadcon_plugin.text.terms import Place, word_key
from cadcon_plugin.text.words import Word

# A neighbour that stands by this share of a term's occurrences goes with it: left behind, it would be the shortcut.
_ATTACHED = 0.8
_MOST_ATTACHED = 40
_SENTENCE_ENDS = frozenset(".!?。！？")


def spelling(text: str, words: Sequence[Word], place: Place) -> str:
    return text[words[place.first].start : words[place.stop - 1].end]


def place_key(words: Sequence[Word], place: Place) -> str:
    return " ".join(word_key(word.text) for word in words[place.first : place.stop])


def neighbours(words: Sequence[Word], place: Place, side: int) -> list[str]:
    """The words on one side, nearest first."""
    before = words[max(0, place.first - _MOST_ATTACHED) : place.first][::-1]
    return [word_key(word.text) for word in (before if side < 0 else words[place.stop : place.stop + _MOST_ATTACHED])]


class Neighbours:
    """Learns from each text in turn which words come with a term, and which belong to the frame that it stands in."""

    def __init__(self) -> None:
        self._texts = 0
        self._counts: Counter[str] = Counter()

    def add(self, words: Sequence[Word]) -> None:
        self._texts += 1
        self._counts.update(word_key(word.text) for word in words)

    def attached(self, places: Sequence[tuple[Sequence[Word], Place]], side: int) -> list[str]:
        """The words on one side of the term at `places`, nearest first."""
        run = usual_run([neighbours(words, place, side) for words, place in places])
        if side < 0:
            # The mark that ends the sentence before is that sentence's.
            run = list(takewhile(lambda word: word not in _SENTENCE_ENDS, run))
        if not run:
            return []
        own = {id(words): words for words, _ in places}
        others = self._texts - len(own)
        counts = Counter(word_key(word.text) for words in own.values() for word in words)

        def is_extra(word: str) -> bool:
            """Other texts lack it, or have one fewer. In long texts, one more cannot be told."""
            elsewhere = (self._counts[word] - counts[word]) / max(1, others)
            return not 0.5 <= elsewhere <= 3 or counts[word] / len(own) - elsewhere >= 0.5

        return list(takewhile(is_extra, run))


def usual_run(runs: list[list[str]]) -> list[str]:
    """The longest start that most of the runs share. A few runs would share any."""
    usual: list[str] = []
    needed = max(5, _ATTACHED * len(runs))
    while following := Counter(run[len(usual)] for run in runs if len(run) > len(usual)).most_common(1):
        word, count = following[0]
        if count < needed:
            break
        runs = [run for run in runs if run[len(usual) : len(usual) + 1] == [word]]
        usual.append(word)
    return usual
