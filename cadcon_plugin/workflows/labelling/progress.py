"""How good the model is by now, and whether more answers still pay."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from cadcon_plugin.answers.evidence import Guesses, accuracy, weigh
from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.sample import Sample, rests_on, sample_of
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example, fingerprint

FEWEST_SCORED = 10
_CHECKPOINTS = (0, 10, 25, 50, 75, 100, 150, 200, 300, 400, 600, 800, 1200, 1600, 2400, 3200)
# Answers have stopped paying once the last third of at least so many did less than this.
_FEWEST_TO_TELL, _SMALL_GAIN, _FEW_CHANGES = 75, 0.01, 0.05


class Learner(Protocol):
    """A folder's blend, to be fitted to any answers. It leaves out the texts that it has not read."""

    @property
    def is_current(self) -> bool: ...

    def knows(self, text: Example) -> bool: ...

    def doubts(self, history: History) -> Mapping[str, float]: ...

    def guesses(self, history: History, texts: Sequence[Example], answers: Sequence[Example]) -> Guesses:
        """A text that is among the answers is guessed by a fit that lacked it."""

    def baseline_guesses(self, history: History, texts: Sequence[Example]) -> Guesses: ...


class Progress:
    """Measures one learner again and again, and keeps the fits to the earlier answers."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self._earlier: dict[int, tuple[object, Guesses]] = {}

    def measure(self, history: History) -> dict[str, Any]:
        """`figures` are those of harden.json, or None until there are enough answers that score.

        The `curve` has the accuracy of a fit to the first so many answers, always on today's sample. `lately` says
        what the last third of the answers did, or is None.
        """
        result: dict[str, Any] = {"rests_on": rests_on(history), "figures": None, "curve": [], "lately": None}
        sample, answers = self._known_part(sample_of(history)), history.answers()
        if history.batch is None or len(sample.answered) < FEWEST_SCORED:
            return result
        texts = list(filter(self._learner.knows, history.batch.texts.values()))
        fits = {count: self._fit(history, texts, answers, count) for count in _CHECKPOINTS if count < len(answers)}
        now = fits[len(answers)] = self._learner.guesses(history, texts, answers)
        scores = {count: accuracy(sample, guesses).value for count, guesses in fits.items()}
        baseline = self._learner.baseline_guesses(history, sample.texts)
        result["figures"] = weigh(sample, now, baseline, history.scheme.labels).figures
        result["curve"] = [{"answers": count, "accuracy": score} for count, score in scores.items()]
        if len(answers) >= _FEWEST_TO_TELL:
            before = max(count for count in fits if 3 * count <= 2 * len(answers))
            gain = scores[len(answers)] - scores[before]
            changed = _changed_share(history.batch.counts, fits[before], now)
            result["lately"] = {"answers": len(answers) - before, "gain": gain, "changed": changed}
            result["lately"]["has_levelled"] = gain < _SMALL_GAIN and changed < _FEW_CHANGES
        return result

    def _known_part(self, sample: Sample) -> Sample:
        return Sample(*(list(filter(self._learner.knows, part)) for part in (sample.answered, sample.skipped)))

    def _fit(self, history: History, texts: Sequence[Example], answers: Sequence[Example], count: int) -> Guesses:
        oldest = sorted(answers, key=lambda each: min(one.number for one in history.replies[text_key(each)].values()))
        first = set(map(text_key, oldest[:count]))
        own = [each for each in answers if text_key(each) in first]
        taught = (fingerprint(own), dict(history.by_model), history.scheme)
        if count not in self._earlier or self._earlier[count][0] != taught:
            self._earlier[count] = taught, self._learner.guesses(history, texts, own)
        return self._earlier[count][1]


def _changed_share(counts: Mapping[str, int], before: Guesses, after: Guesses) -> float:
    """Of the batch's rows. The accuracy cannot have changed by more, and this needs no answers to be measured."""
    rows = {key: count for key, count in counts.items() if key in before and key in after}
    return sum(count for key, count in rows.items() if before[key] != after[key]) / sum(rows.values())
