"""Part-of-speech taggers that give the 12 universal tags of Petrov, Das and McDonald (2012)."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, get_args

from cadcon_plugin.config.registry import Component
from cadcon_plugin.console.errors import CadconError, not_one_of
from cadcon_plugin.text.nltk_data import require_nltk_data
from cadcon_plugin.text.words import Word, find_words

Tag = Literal["ADJ", "ADP", "ADV", "CONJ", "DET", "NOUN", "NUM", "PRON", "PRT", "VERB", "X", "."]
TAGS: tuple[Tag, ...] = get_args(Tag)

_PENN_TAGS = {
    "ADJ": "JJ JJR JJS",
    "ADP": "IN",
    "ADV": "RB RBR RBS WRB",
    "CONJ": "CC",
    "DET": "DT EX PDT WDT",
    "NOUN": "NN NNP NNPS NNS",
    "NUM": "CD",
    "PRON": "PRP PRP$ WP WP$",
    "PRT": "POS RP TO",
    "VERB": "MD VB VBD VBG VBN VBP VBZ",
    ".": "# $ '' `` ( ) , . : \"",
}
UNIVERSAL = {penn: tag for tag, penn_tags in _PENN_TAGS.items() for penn in penn_tags.split()}


class Tagger(Component):
    """Gives each word of a text a universal part-of-speech tag.

    Define `tag`, which gets one text's words and returns one of `TAGS` for each. Register the class with
    `Tagger.register`, and name it as the `tagger` of "tni" to use CADCon in another language.
    """

    kind = "tagger"
    builtins = "cadcon_plugin.text.taggers"

    def tag(self, words: Sequence[str]) -> list[str]:
        raise NotImplementedError(f"{type(self).__name__} must define tag(words).")

    def tag_text(self, text: str) -> list[tuple[Word, str]]:
        words = find_words(text)
        tags = self.tag([word.text for word in words])
        if unknown := set(tags).difference(TAGS):
            raise CadconError(f"{self.title()} gave a tag that is not universal: {not_one_of(min(unknown), TAGS)}")
        return list(zip(words, tags, strict=True))


def _universal(word: str, penn: str) -> str:
    # Both taggers call symbols that they have never seen nouns.
    if word.startswith(("<", "http://", "https://")) and len(word) > 1:
        return "X"
    if not any(map(str.isalnum, word)):
        return "." if word.isascii() or word in "‘’“”–—…«»¡¿" else "X"
    return UNIVERSAL.get(penn.partition("|")[0], "X")


@Tagger.register("nltk")
class NltkTagger(Tagger):
    """NLTK's averaged perceptron, the paper's tagger. Needs the download averaged_perceptron_tagger_eng."""

    def tag(self, words: Sequence[str]) -> list[str]:
        return [_universal(*pair) for pair in _perceptron().tag([word.replace("’", "'") for word in words])]


@cache
def _perceptron() -> Any:
    from nltk.tag import PerceptronTagger

    require_nltk_data("taggers/averaged_perceptron_tagger_eng", 'The tagger "textblob" needs no download.')
    return PerceptronTagger()


@Tagger.register("textblob")
class TextBlobTagger(Tagger):
    """TextBlob's English lexicon tagger. Needs no download."""

    def tag(self, words: Sequence[str]) -> list[str]:
        from textblob.en import parser

        return [_universal(*pair) for pair in parser.find_tags([word.replace("’", "'") for word in words])]
