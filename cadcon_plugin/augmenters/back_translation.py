"""The `back_translation` augmenter."""

import re
from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Annotated, Any

from pydantic import Field
from rapidfuzz import fuzz

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.checks.cleaning import clean
from cadcon_plugin.checks.refusals import is_refusal
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, not_one_of
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.data.labels import label_finder, labels_of
from cadcon_plugin.encoder.directions import language_name
from cadcon_plugin.encoder.translation import translate
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.llm.base import LanguageModel
from cadcon_plugin.text.sentences import find_sentences
from cadcon_plugin.text.words import splice

_PROMPT = "Translate this text from {source} into {target}. Reply with the translation alone.\n\n{text}"
_PLACEHOLDERS = ("source", "target", "text")
# The percentage of words that stay, from which a reply repeats its input.
_ECHO = 60
_PREFACE = re.compile(r"\A(?:\w+[!,.] )?(?:here(?: is|['’]s) |the )?[^\n:.]{0,30}translat[^\n:.]{0,40}:\s*", re.I)


@Augmenter.register("back_translation")
class BackTranslation(Augmenter):
    """Translates a text into the language `pivot` and back, which gives one more example with the same label.

    `labels` limits it to examples with those labels. The translator is a `language_model`, a sequence-to-sequence
    `model` that goes both ways, or a `forward_model` and a `backward_model`, by default
    Helsinki-NLP/opus-mt-SOURCE-PIVOT and its reverse. `prompt` replaces the words that ask for a translation, with the
    placeholders {source}, {target} and {text}. A text that comes back unchanged, or whose translation fails, gives no
    variant and is counted. Nobody checks that the label still holds.

    The codes ar, de, en, es, fr, it, ja, nl, pt, ru and zh work for Marian, MADLAD, M2M100, NLLB, mBART and prompts
    alike. Write any other language as the model does (ron_Latn), or by name for T5 and chat models.
    """

    makes = ("extra",)
    takes_tags = True

    def __init__(
        self,
        labels: Annotated[Sequence[str], Field(min_length=1)] | None = None,
        pivot: str = "zh",
        source: str = "en",
        forward_model: str | None = None,
        backward_model: str | None = None,
        language_model: LanguageModel | None = None,
        device: Device = "auto",
        model: str | None = None,
        prompt: str | None = None,
    ) -> None:
        if sum(map(bool, (language_model, model, forward_model or backward_model))) > 1:
            raise ValueError("give language_model, or model, or forward_model and backward_model, but only one kind.")
        if prompt is not None:
            _check_prompt(prompt)
        if pivot == source:
            raise ValueError(f'pivot and source are both "{pivot}". Choose another pivot.')
        self.labels = labels
        self.pivot = pivot
        self.source = source
        self.forward_model = forward_model or model or f"Helsinki-NLP/opus-mt-{source}-{pivot}"
        self.backward_model = backward_model or model or f"Helsinki-NLP/opus-mt-{pivot}-{source}"
        self.language_model = language_model
        self.prompt = prompt
        self.device = device
        self.counts: Counter[str] = Counter()

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        if any(example.spans is not None for example in examples):
            raise CadconError("back_translation cannot carry spans over to a translation. Remove the augmenter.")
        if self.labels is not None:
            find = label_finder(labels_of(examples))
            self.labels = [find(label, "back_translation's labels") for label in self.labels]

    def augment_batch(self, examples: Sequence[Example], rngs: Sequence[Random]) -> list[list[Variant]]:
        chosen = [index for index, each in enumerate(examples) if self.labels is None or each.label in self.labels]
        texts = [examples[index].text for index in chosen]
        results = self._ask(self.language_model, texts) if self.language_model else self._by_sentence(texts)
        variants: list[list[Variant]] = [[] for _ in examples]
        self.counts = Counter(made=0, unchanged=0, failed=0)
        for index, text, result in zip(chosen, texts, results, strict=True):
            outcome = "failed" if not result else "unchanged" if result.split() == text.split() else "made"
            self.counts[outcome] += 1
            if result and outcome == "made":
                variants[index].append(Variant(result, label=examples[index].label))
        tell = messages.warn if self.counts["failed"] or not self.counts["made"] else messages.say
        tell(
            f"back_translation: {counted(self.counts['made'], 'variant')} from {counted(len(texts), 'text')}; "
            f"{self.counts['unchanged']:,} came back unchanged, and {self.counts['failed']:,} failed (too long, "
            "empty, refused or not translated back)."
        )
        return variants

    def report(self) -> dict[str, Any]:
        return {"pivot": self.pivot, **self.counts}

    def _by_sentence(self, texts: Sequence[str]) -> list[str | None]:
        """Translation models were trained on sentences, and drop parts of longer texts."""
        from cadcon_plugin.hardware.devices import pick_device

        parts = [
            [(each.start, each.end, text[each.start : each.end]) for each in find_sentences(text)] for text in texts
        ]
        current = {sentence: sentence for own in parts for _, _, sentence in own}
        legs = ((self.forward_model, self.source, self.pivot), (self.backward_model, self.pivot, self.source))
        for model, source, target in legs:
            results = translate(model, list(current.values()), source, target, self.prompt, pick_device(self.device))
            current = {
                old: new.strip()
                for (old, given), new in zip(current.items(), results, strict=True)
                if new and new.strip() and not _left_in_pivot(old, given, new)
            }
        return [
            splice(text, ((start, end, current[sentence]) for start, end, sentence in own))
            if all(sentence in current for _, _, sentence in own)
            else None
            for text, own in zip(texts, parts, strict=True)
        ]

    def _ask(self, model: LanguageModel, texts: Sequence[str]) -> list[str | None]:
        current = {text: text for text in texts}
        ours, theirs = map(language_name, (self.source, self.pivot))
        for source, target in ((ours, theirs), (theirs, ours)):
            template = (self.prompt or _PROMPT).replace("{source}", source).replace("{target}", target)
            prompts = [template.replace("{text}", text) for text in current.values()]
            current = {
                original: translation
                for original, reply in zip(current, model.complete(prompts), strict=True)
                if reply.finish_reason == "stop" and (translation := _translation(reply.text, original))
            }
        return [current.get(text) for text in texts]


def _check_prompt(prompt: str) -> None:
    names = re.findall(r"\{(\w+)\}", prompt)
    if unknown := [name for name in names if name not in _PLACEHOLDERS]:
        raise ValueError(f"in the prompt, the placeholder {not_one_of(unknown[0], _PLACEHOLDERS)}")
    if "text" not in names:
        raise ValueError("the prompt has no {text}. Put it where the text to translate goes.")


def _left_in_pivot(original: str, given: str, result: str) -> bool:
    """A model that knows one direction only, as T5 does, repeats what it is given with a few changes."""
    kept = fuzz.ratio(given.split(), result.split())
    return kept >= _ECHO and kept > fuzz.ratio(original.split(), result.split())


def _translation(reply: str, original: str) -> str:
    """A reply without the chat around it, or nothing for a refusal. What the original has too is not chat."""
    reply = clean(reply, original)
    if is_refusal(original, reply):
        return ""
    return reply if _PREFACE.match(original) else clean(_PREFACE.sub("", reply), original)
