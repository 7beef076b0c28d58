"""CORE's retrieve-then-edit counterfactuals."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.augmenters.counterfactual import CounterfactualAugmenter
from cadcon_plugin.augmenters.instructions import PLACEHOLDERS, wording
from cadcon_plugin.augmenters.rewriter import RewriteJob
from cadcon_plugin.config.types import Count
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import align_labels
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.llm.base import LanguageModel
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import DatasetReader, read_examples
from cadcon_plugin.text.taggers import Tagger, TextBlobTagger

CONTENT_TAGS = ("ADJ", "ADV", "NOUN", "VERB")
HINTS = " Use some of these words if they fit: {hints}."
_AUXILIARIES = frozenset(
    ["am", "are", "be", "been", "being", "did", "do", "does", "had", "has", "have", "is", "was", "were"]
)


@Augmenter.register("core")
class RetrieveThenEdit(CounterfactualAugmenter):
    """CORE (Dixit et al. 2022): counterfactuals that a language model writes with hints from retrieved texts.

    The hints are up to `max_hints` content words, new to the original, of the `neighbours` nearest texts that have the
    target label. They come from the training split, or from the labelled file `corpus`. CORE trains its retriever;
    this one is a pretrained sentence `encoder`. An instruction of your own may place {hints}.
    """

    placeholders = (*PLACEHOLDERS, "hints")

    def __init__(
        self,
        llm: LanguageModel,
        corpus: str | None = None,
        corpus_reader: DatasetReader = AutoReader(),
        encoder: str = "sentence-transformers/all-MiniLM-L6-v2",
        neighbours: Count = 3,
        max_hints: Count = 10,
        tagger: Tagger = TextBlobTagger(),
        device: Device = "auto",
        **settings: Any,
    ) -> None:
        super().__init__(llm, **settings)
        self.corpus = corpus
        self.corpus_reader = corpus_reader
        self.encoder = encoder
        self.neighbours = neighbours
        self.max_hints = max_hints
        self.tagger = tagger
        self.device = device
        self._texts: dict[str | None, list[str]] = {}

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        super().fit(examples, context)
        if self.corpus is not None:
            examples = align_labels(read_examples(self.corpus_reader, self.corpus), list(self.names))
        self._texts = {
            label: list(dict.fromkeys(self.edited_text(example) for example in examples if example.label == label))
            for label in self.names
        }

    def plan(self, examples: Sequence[Example]) -> list[RewriteJob]:
        from cadcon_plugin.encoder.retrieval import embed, nearest

        queries = defaultdict(list)
        for example in examples:
            queries[self.target(example)].append(self.edited_text(example))
        if missing := [label for label in queries if not self._texts[label]]:
            raise CadconError(
                f"core: {self.corpus or 'the training split'} has no text with the label {listing(missing)} to "
                "retrieve. Give a corpus that has some."
            )
        texts = [text for label, own in queries.items() for text in own + self._texts[label]]
        vectors = embed(texts, self.encoder, self.device)
        found = {label: nearest(own, self._texts[label], vectors, self.neighbours) for label, own in queries.items()}
        return [self._hinted(ex, found[self.target(ex)][self.edited_text(ex)]) for ex in examples]

    def _hinted(self, example: Example, retrieved: Sequence[str]) -> RewriteJob:
        own = set(self._content_words(self.edited_text(example)))
        words = dict.fromkeys(word for text in retrieved for word in self._content_words(text) if word not in own)
        template = wording(self.instruction, example.text_pair is not None)
        if words and "{hints}" not in template:
            template += HINTS
        return self.job(example, template, hints=", ".join(list(words)[: self.max_hints]))

    def _content_words(self, text: str) -> list[str]:
        words = (word.text.lower() for word, tag in self.tagger.tag_text(text) if tag in CONTENT_TAGS)
        return [word for word in words if word.replace("-", "").isalpha() and word not in _AUXILIARIES]
