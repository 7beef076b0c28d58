"""Whether a term, by itself, means what its label means."""

from collections.abc import Mapping, Sequence
from random import Random

import numpy as np

from cadcon_plugin.audit.corpus import Corpus, sample_by_words
from cadcon_plugin.audit.findings import Sense
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.text.language import is_english
from cadcon_plugin.text.terms import OR

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NO_ENCODER = "none"

_TEXTS, _WORDS, _ENDS = 1500, 30_000, 25
_RANDOM_WORDS = 400
_FEWEST_LACKING = 20
_MOST_REMOVED = 40
_RIDGE = 3.0
_SMALL_VOCABULARY, _COMMON_PIECES = 800, 8000


def encoder_for(examples: Sequence[Example]) -> str:
    return ENGLISH if is_english(example.text for example in examples) else MULTILINGUAL


class Embed:
    """Texts to the rows of a matrix. Each is embedded once."""

    def __init__(self, name: str, device: Device, store: bool = False) -> None:
        from cadcon_plugin.encoder.retrieval import SentenceEncoder

        try:
            self.encoder = SentenceEncoder(name, device, store)
        except CadconError as error:
            raise CadconError(
                f"{error}\nThe audit judges what words mean with this encoder. Name another with --encoder, or pass "
                "--encoder none to leave ordinary words unsure."
            ) from error
        self._known: dict[str, np.ndarray] = {}

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        if new := [text for text in texts if text not in self._known]:
            self._known.update((text, vector.numpy()) for text, vector in self.encoder.embed(new).items())
        return np.array([self._known[text] for text in texts], dtype=float)


def _abridged(text: str) -> str:
    """Many short texts teach a linear model more than a few long ones, which say most at their ends."""
    words = text.split()
    return text if len(words) <= 2 * _ENDS else " ".join(words[:_ENDS] + words[-_ENDS:])


def _said_of(name: str, task: str | None, description: str | None) -> list[str]:
    """The texts that say what a label means. A name such as "0" says nothing."""
    names = [name, f"{task}: {name}" if task else ""] if any(map(str.isalpha, name)) else []
    return list(filter(None, [*names, description]))


class Meaning:
    def __init__(
        self, corpus: Corpus, embed: Embed, names: Mapping[str, str], task: str | None, descriptions: Mapping[str, str]
    ) -> None:
        self.corpus = corpus
        self.embed = embed
        length = min(corpus.mean_length, 2 * _ENDS)
        chosen = set(map(id, sample_by_words(corpus.examples, min(_TEXTS, int(_WORDS / max(1, length))))))
        self.rows = np.flatnonzero([id(example) in chosen for example in corpus.examples])
        self.vectors = embed([_abridged(corpus.texts[row]) for row in self.rows])
        self._is_label = np.eye(len(corpus.labels))[corpus.targets]
        self._gram = self.vectors.T @ self.vectors
        words = corpus.as_written(corpus.vocabulary.terms)
        # A small vocabulary may be half cues, beside which no cue would stand out.
        if len(words) < _SMALL_VOCABULARY:
            words = embed.encoder.common_words(_COMMON_PIECES)
        self.random_words = embed(Random(0).sample(words, min(len(words), _RANDOM_WORDS)) or ["a"])
        said = [_said_of(names.get(label, label), task, descriptions.get(label)) for label in corpus.labels]
        self.names = np.array([embed(texts).mean(0) for texts in said]) if all(said) else None

    def of(self, term: str, label: str) -> Sense:
        """Of a group, the mean over its members."""
        number = self.corpus.labels.index(label)
        vectors = self._as_words(term.split(OR))
        by_texts = self.of_each(term, label).mean()
        if self.names is None:
            return Sense(float(by_texts))
        own, others = self.names[number], np.delete(self.names, number, 0).mean(0)
        by_name, near_name = (float(self._scores(vectors, each).mean()) for each in (own - others, own))
        # Tags overlap in meaning, so a term that is no nearer to one's name than to the others' may still be its cue.
        return Sense(float(by_texts), by_name, near_name, named=not self.corpus.tag)

    def of_each(self, term: str, label: str) -> np.ndarray:
        """How far each member of a group points to the label, by the texts that have none of them."""
        number = self.corpus.labels.index(label)
        return self._scores(self._as_words(term.split(OR)), self._directions(term, [number])[:, number])

    def nearest(self, term: str, others: Sequence[str]) -> tuple[float, str]:
        """With its cosine."""
        vectors = self.embed(self.corpus.as_written([term, *others]))
        return max(zip((vectors[1:] @ vectors[0]).tolist(), others, strict=True))

    def of_members(self, term: str, members: Sequence[tuple[int, str]]) -> float:
        """How far the members of a class point, on average, to the label of the row that each stands in."""
        targets = self.corpus.targets[[row for row, _ in members]]
        vectors = self._as_words([member for _, member in members])
        scores = self._scores(vectors, self._directions(term, np.unique(targets).tolist()))
        # What all members share, as all names do, says nothing of any one.
        return float((scores - scores.mean(0))[np.arange(len(targets)), targets].mean())

    def _as_words(self, spellings: Sequence[str]) -> np.ndarray:
        return self.embed(self.corpus.as_written(spelling.lstrip("#") or spelling for spelling in spellings))

    def _directions(self, term: str, needed: Sequence[int]) -> np.ndarray:
        """(size, labels). Where few texts of a `needed` label lack the term, it is taken out of those that have it."""
        holds, targets = self.corpus.holds(term)[self.rows], self.corpus.targets[self.rows]
        rows, vectors = self.rows[~holds], self.vectors[~holds]
        gram = self._gram - self.vectors[holds].T @ self.vectors[holds]
        for label in needed:
            if (~holds & (targets == label)).sum() < _FEWEST_LACKING:
                having = np.random.default_rng(0).permutation(self.rows[holds & (targets == label)])[:_MOST_REMOVED]
                if len(having):
                    more = self.embed(list(map(_abridged, self.corpus.without(term, having))))
                    rows, vectors, gram = np.r_[rows, having], np.r_[vectors, more], gram + more.T @ more
        mean = vectors.sum(0) / max(1, len(rows))
        gram += _RIDGE * np.eye(len(gram)) - len(rows) * np.outer(mean, mean)
        return np.linalg.solve(gram, (vectors - mean).T @ self._is_label[rows])

    def _scores(self, vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
        usual = self.random_words @ directions
        return np.asarray((vectors @ directions - usual.mean(0)) / (usual.std(0) + 1e-9))
