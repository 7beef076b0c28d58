"""What stands beside a term."""

from collections import Counter
from collections.abc import Sequence

from cadcon_plugin.text.terms import Place, word_key
from cadcon_plugin.text.words import Word

# A neighbour that stands by this share of a term's occurrences goes with it: left behind, it would be the shortcut.
_ATTACHED = 0.8
_MOST_ATTACHED = 40


def spelling(text: str, words: Sequence[Word], place: Place) -> str:
    return text[words[place.first].start : words[place.stop - 1].end]


def place_key(words: Sequence[Word], place: Place) -> str:
    return " ".join(word_key(word.text) for word in words[place.first : place.stop])


def neighbours(words: Sequence[Word], place: Place, side: int) -> list[str]:
    """The words on one side, nearest first."""
    before = words[max(0, place.first - _MOST_ATTACHED) : place.first][::-1]
    return [word_key(word.text) for word in (before if side < 0 else words[place.stop : place.stop + _MOST_ATTACHED])]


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
