"""Teaching the filler which words each label uses where."""

from collections.abc import Sequence
from random import Random
from typing import cast

from cadcon_plugin.augmenters.base import HelperTask
from cadcon_plugin.augmenters.editing.filler import Filler
from cadcon_plugin.augmenters.editing.judge import FileJudge, margins
from cadcon_plugin.augmenters.editing.lexicon import Lexicon
from cadcon_plugin.augmenters.editing.passages import Passage, find_passages
from cadcon_plugin.checks.comparing import whole
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Span
from cadcon_plugin.text.words import count_words, find_words

MOST_WORDS = 40_000
_SIGNATURE_WORDS = 4
_HELD_OUT = 16
_TEXTS_AT_ONCE = 32
_GAP_SHARE = 0.15
_LEANS = 0.3
_RATE = 1e-4


def tuned_filler(name: str, key: str, epochs: int, lexicon: Lexicon, edits_pair: bool) -> Filler:
    judge = lexicon.judge
    assert judge.context.helper_trainer is not None
    signatures = {label: words[:_SIGNATURE_WORDS] for label, words in lexicon.anchors.items()}

    def task() -> HelperTask:
        train, held_out = (_exercises(part, judge, lexicon, edits_pair) for part in judge.split)
        if not train:
            raise CadconError(
                "The editor found no word that it may change: these texts have only names, numbers, symbols or "
                "shortcuts. Check the text column, or have a language model rewrite them."
            )
        trainer = {"epochs": epochs, "learning_rate": _RATE}
        return HelperTask("the model that fills in words", train, (held_out or train)[:_HELD_OUT], trainer, judge.seed)

    return cast(Filler, judge.context.helper_trainer.trained("fillers", key, lambda: Filler(name, signatures), task))


def _exercises(examples: Sequence[Example], judge: FileJudge, lexicon: Lexicon, edits_pair: bool) -> list[Example]:
    """Passages with gaps where the words lean most to their label."""
    rng, exercises, words = Random(judge.seed), [], 0
    for number, example in enumerate(examples):
        if number % _TEXTS_AT_ONCE == 0:
            # One pass for the new words of many texts, and not one for each sentence.
            ahead = (whole(each) for each in examples[number : number + _TEXTS_AT_ONCE])
            lexicon.leanings([word.text for text in ahead for word in find_words(text)])
        passages = [
            each for each in find_passages(example, edits_pair and bool(example.text_pair), judge.guard) if each.words
        ]
        for passage in passages:
            leads = margins(
                lexicon.leanings([word.text for word in passage.words]), judge.labels.index(example.label or "")
            )
            # Most sentences of a long text do not show its label.
            if len(passages) == 1 or leads.max() > 2 * _LEANS:
                drawn = sorted(range(len(leads)), key=lambda at: -leads[at] - rng.gauss(0, _LEANS))
                exercises.append(_with_gaps(passage, sorted(drawn[: max(1, round(_GAP_SHARE * len(leads)))]), example))
                words += count_words(exercises[-1].text)
        if words > MOST_WORDS:
            break
    return exercises


def _with_gaps(passage: Passage, numbers: Sequence[int], example: Example) -> Example:
    shift = len(passage.opening)
    spans = {str(at): Span(shift + passage.words[at].start, shift + passage.words[at].end) for at in numbers}
    return Example(passage.opening + passage.text, id=example.id, label=example.label, spans=spans)
