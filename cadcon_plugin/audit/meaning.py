"""Whether a term, by itself, means what its label means."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from cadcon_plugin.audit.corpus import Corpus, sample_by_words
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.text.language import is_english

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NO_ENCODER = "none"

_TEXTS, _WORDS = 2000, 100_000
_RANDOM_WORDS = 400
_FEWEST_LACKING = 20
_MOST_REMOVED = 400
_RIDGE = 3.0
_SMALL_VOCABULARY, _COMMON_PIECES = 800, 8000


class Sense(NamedTuple):
    """In standard deviations of random words."""

    by_texts: float
    """How far the term points to the label, by a linear model of the texts that lack it."""
    by_name: float
    """How much nearer it lies to the label's name than to the others'."""
    near_name: float
    """How near it lies to the label's name at all. An encoder puts opposites side by side, which hides "good"."""


def encoder_for(examples: Sequence[Example]) -> str:
    return ENGLISH if is_english(example.text for example in examples) else MULTILINGUAL


class Embed:
    """Texts to the rows of a matrix. Each is embedded once."""

    def __init__(self, name: str, device: Device) -> None:
        from cadcon_plugin.encoder.retrieval import SentenceEncoder

        self.encoder = SentenceEncoder(name, device)
        self._known: dict[str, np.ndarray] = {}

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        if new := [text for text in texts if text not in self._known]:
            self._known.update((text, vector.numpy()) for text, vector in self.encoder.embed(new).items())
        return np.array([self._known[text] for text in texts], dtype=float)


def load_embedder(name: str, device: Device) -> Embed | None:
    try:
        return Embed(name, device)
    except CadconError as error:
        messages.warn(f"{error}\nWithout it, no word is judged by its meaning. Name another with --encoder.")
        return None


class Meaning:
    def __init__(self, corpus: Corpus, embed: Embed, label_names: Mapping[str, str], task: str | None) -> None:
        self.corpus = corpus
        self.embed = embed
        chosen = set(map(id, sample_by_words(corpus.examples, _TEXTS, _WORDS)))
        self.rows = np.flatnonzero([id(example) in chosen for example in corpus.examples])
        self.vectors = embed([corpus.texts[row] for row in self.rows])
        words = corpus.vocabulary.terms
        # A small vocabulary may be half cues, beside which no cue would stand out.
        if len(words) < _SMALL_VOCABULARY:
            words = embed.encoder.common_words(_COMMON_PIECES)
        self.random_words = embed(Random(0).sample(words, min(len(words), _RANDOM_WORDS)) or ["a"])
        names = [label_names.get(label, label) for label in corpus.labels]
        self.names = None
        if all(any(map(str.isalpha, name)) for name in names):
            self.names = embed(names) + (embed([f"{task}: {name}" for name in names]) if task else 0)

    def of(self, term: str, spellings: Sequence[str], label: str) -> Sense:
        """The mean over `spellings`, such as the members of a group."""
        number = self.corpus.labels.index(label)
        vectors = self._as_words(spellings)
        by_texts = self._scores(vectors, self._directions(term, [number])[:, number]).mean()
        if self.names is None:
            return Sense(float(by_texts), 0.0, 0.0)
        own, others = self.names[number], np.delete(self.names, number, 0).mean(0)
        return Sense(float(by_texts), *(float(self._scores(vectors, each).mean()) for each in (own - others, own)))

    def nearest(self, term: str, others: Sequence[str]) -> tuple[float, str]:
        """With its cosine."""
        return max(zip((self.embed(others) @ self.embed([term])[0]).tolist(), others, strict=True))

    def of_members(self, term: str, spellings: Sequence[str], rows: Sequence[int]) -> float:
        """How far the members of a class point, on average, to the label of the text that each stands in."""
        targets = self.corpus.targets[list(rows)]
        vectors = self._as_words(spellings)
        scores = self._scores(vectors, self._directions(term, np.unique(targets).tolist()))
        # What all members share, as all names do, says nothing of any one.
        return float((scores - scores.mean(0))[np.arange(len(targets)), targets].mean())

    def _as_words(self, spellings: Sequence[str]) -> np.ndarray:
        return self.embed([spelling.lstrip("#") or spelling for spelling in spellings])

    def _directions(self, term: str, needed: Sequence[int]) -> np.ndarray:
        """(size, labels). Where few texts of a `needed` label lack the term, it is taken out of those that have it."""
        lacks = ~self.corpus.holds(term)[self.rows]
        rows, vectors = self.rows[lacks], self.vectors[lacks]
        counts = np.bincount(self.corpus.targets[rows], minlength=len(self.corpus.labels))
        if counts[list(needed)].min() < _FEWEST_LACKING:
            having = np.random.default_rng(0).permutation(self.rows[~lacks])[:_MOST_REMOVED]
            texts = self.corpus.without([term])
            if len(having):
                rows, vectors = np.r_[rows, having], np.r_[vectors, self.embed([texts[row] for row in having])]
        centred = vectors - vectors.mean(0)
        is_label = np.eye(len(self.corpus.labels))[self.corpus.targets[rows]]
        return np.linalg.solve(centred.T @ centred + _RIDGE * np.eye(centred.shape[1]), centred.T @ is_label)

    def _scores(self, vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
        usual = self.random_words @ directions
        return np.asarray((vectors @ directions - usual.mean(0)) / (usual.std(0) + 1e-9))
