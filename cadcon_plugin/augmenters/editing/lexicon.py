"""Which label a word points to by itself."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cadcon_plugin.augmenters.editing.judge import FileJudge, margins
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.retrieval import SentenceEncoder
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.words import find_words

_COMMON_WORDS = 2000
_ANCHORS, _NEAREST = 20, 4
# A word as near to the anchors as most keeps this much of its leaning, and as much more for each standard deviation.
_TRUST, _LEAST_TRUST = 0.4, 0.25
_MARKER_USES, _MARKER_RATIO = 5, 20


class Lexicon:
    """The judge's scores for bare words. Being pretrained, it also knows words that the file lacks.

    Out of context it is sure of many idle words too, such as "potato". So a leaning counts in full only if the word is
    near in meaning to a label's `anchors`: the words that are common in its texts and lean to it most.
    """

    def __init__(self, judge: FileJudge) -> None:
        self.judge = judge
        device: Any = judge.model.device.type
        self.encoder = SentenceEncoder(judge.backbone, device)
        self._known: dict[str, np.ndarray] = {}
        self.counts = _counts(judge.examples)
        common = [word for word, _ in self.counts.most_common(_COMMON_WORDS)] or ["a"]
        scores, vectors = self._scores(common), self._vectors(common)
        self.neutral = np.median(scores, axis=0)
        """The scores of a word that says nothing."""
        self._centre = vectors.mean(0)
        self.anchors: dict[str, list[str]] = {}
        self.strengths = []
        """For each label, how far its anchors lean."""
        self.markers: list[set[str]] = []
        """For each label, the words that its texts use and the others hardly do."""
        self._anchor_vectors = []
        for number, label in enumerate(judge.labels):
            own = _counts([example for example in judge.examples if example.label == label])
            self.markers.append(_markers(own, self.counts - own))
            leads = margins(scores - self.neutral, number)
            worth = np.maximum(leads, 0) ** 3 * np.log1p([own[word] * (not is_grammar(word)) for word in common])
            best = np.argsort(-worth, kind="stable")[:_ANCHORS]
            self.anchors[label] = [common[index] for index in best]
            self.strengths.append(float(np.median(leads[best])))
            self._anchor_vectors.append(self._centred(vectors[best]))
        nearness = self._nearness(vectors)
        self._usual, self._spread = np.median(nearness), nearness.std() + 1e-9
        self._remember(common, scores, vectors)

    def leanings(self, words: Sequence[str]) -> np.ndarray:
        """(words, labels): 0 for a word that says nothing, and about 1 apart for one that says as much as a text."""
        keys = [word.lower() for word in words]
        if new := [key for key in dict.fromkeys(keys) if key not in self._known]:
            self._remember(new, self._scores(new), self._vectors(new))
        return np.array([self._known[key] for key in keys]).reshape(len(keys), len(self.judge.labels))

    def is_word(self, spelling: str) -> bool:
        """Some of a filler's pieces only begin a word. The file or a second vocabulary must have it too."""
        pieces = self.encoder.encoder.backend.encode(spelling, add_special_tokens=False).ids
        return spelling in self.counts or len(pieces) == 1

    def _remember(self, words: Sequence[str], scores: np.ndarray, vectors: np.ndarray) -> None:
        trust = np.clip(_TRUST * (1 + (self._nearness(vectors) - self._usual) / self._spread), _LEAST_TRUST, 1)
        self._known.update(zip(words, (scores - self.neutral) * trust[:, None], strict=True))

    def _scores(self, words: Sequence[str]) -> np.ndarray:
        scores = self.judge.scores([Example(word) for word in words])
        return np.asarray((scores - scores.mean(1, keepdims=True)) / self.judge.unit)

    def _vectors(self, words: Sequence[str]) -> np.ndarray:
        with messages.quiet():
            vectors = self.encoder.embed(words)
        return np.array([vectors[word].numpy() for word in words])

    def _centred(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors - self._centre
        return np.asarray(centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9))

    def _nearness(self, vectors: np.ndarray) -> np.ndarray:
        cosines = (self._centred(vectors) @ anchors.T for anchors in self._anchor_vectors)
        return np.asarray(np.max([np.sort(each)[:, -_NEAREST:].mean(1) for each in cosines], axis=0))


def _markers(own: Counter[str], others: Counter[str]) -> set[str]:
    ratio = _MARKER_RATIO * own.total() / max(1, others.total())
    return {
        word for word, uses in own.items() if uses >= max(_MARKER_USES, ratio * others[word]) and not is_grammar(word)
    }


def _counts(examples: Sequence[Example]) -> Counter[str]:
    texts = (text for example in examples for text in (example.text, example.text_pair or ""))
    return Counter(word.text.lower() for text in texts for word in find_words(text) if word.text.isalpha())
