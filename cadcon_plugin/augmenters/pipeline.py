"""Running a config's augmenters over the training split."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any, Self

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, shorten
from cadcon_plugin.data.example import Example, Variant, as_example
from cadcon_plugin.data.labels import label_finder
from cadcon_plugin.data.targets import renamed
from cadcon_plugin.storage.files import seed_from


class Augmentation:
    """Fits each augmenter in order and draws the variants that are made once. A later one sees an earlier one's."""

    def __init__(
        self, augmenters: Sequence[Augmenter], examples: Sequence[Example], context: FitContext, seed: int
    ) -> None:
        self.augmenters = augmenters
        self.seed = seed
        self.find_label = label_finder(context.labels)
        self.examples = list(examples)
        for position, augmenter in enumerate(augmenters):
            augmenter.fit(self.examples, context)
            if augmenter.refresh == "once":
                self.examples = self._apply(position, self.examples, None)

    @classmethod
    def fitted(
        cls, augmenters: Sequence[Augmenter], examples: Sequence[Example], labels: Sequence[str], seed: int
    ) -> Self:
        """For augmenters that were fitted on other examples, and draw for each epoch."""
        augmentation = cls([], examples, FitContext(labels=labels), seed)
        augmentation.augmenters = augmenters
        return augmentation

    def for_epoch(self, epoch: int) -> list[Example]:
        examples = self.examples
        for position, augmenter in enumerate(self.augmenters):
            if augmenter.refresh == "epoch":
                examples = self._apply(position, examples, epoch)
        return examples

    def report(self) -> list[dict[str, Any]]:
        return [{"type": augmenter.registered_name(), **augmenter.report()} for augmenter in self.augmenters]

    def _apply(self, position: int, examples: list[Example], epoch: int | None) -> list[Example]:
        augmenter = self.augmenters[position]
        sources: list[tuple[int, Example]] = []
        for index, example in enumerate(examples):
            if augmenter.apply_to != "counterfactuals":
                sources.append((index, example))
            if augmenter.apply_to != "originals":
                sources += [(index, as_example(rewrite)) for rewrite in example.counterfactuals]
        rngs = [Random(seed_from(self.seed, position, source.id, epoch)) for _, source in sources]
        made = augmenter.augment_batch([source for _, source in sources], rngs)
        if augmenter.replaces:
            new_texts = {(index, source.id): new[0] for (index, source), new in zip(sources, made, strict=True) if new}
            return [_with_new_texts(example, index, new_texts) for index, example in enumerate(examples)]
        variants = [list(example.variants) for example in examples]
        copies = 0
        for (index, source), new in zip(sources, made, strict=True):
            for variant in new:
                identifier = f"{examples[index].id}/{len(variants[index]) + 1}"
                attached = self._attach(variant, source, identifier, augmenter)
                if source is not examples[index] and source.weight != 1:
                    attached = replace(attached, weight=attached.weight * source.weight)
                if _is_copy(attached, source):
                    copies += 1
                else:
                    variants[index].append(attached)
        if copies and epoch in (None, 1):
            total = sum(map(len, made))
            (messages.warn if 2 * copies > total else messages.say)(
                f"{augmenter.title()} left {copies:,} of {counted(total, 'variant')} unchanged. They are left out."
                + " It may not know the language of these texts." * (2 * copies > total)
            )
        return [replace(example, variants=tuple(own)) for example, own in zip(examples, variants, strict=True)]

    def _attach(self, variant: Variant, source: Example, identifier: str, augmenter: Augmenter) -> Variant:
        def place() -> str:
            return f"{source.place or f'example {source.id}'}, through {augmenter.title()}"

        if not isinstance(variant, Variant):
            raise CadconError(f"{place()}: got {shorten(repr(variant))}. An augmenter must yield Variant objects.")
        if not variant.text.strip():
            raise CadconError(f"{place()}: the variant is empty. An augmenter with nothing to add should yield none.")
        target = variant.target
        # An augmenter that passes its source's label on knows nothing of distributions, and means no change.
        if variant.role != "negative" and target in (None, frozenset([source.label])):
            target = source.target
        elif target is not None and target != source.target:
            target = renamed(target, lambda label: self.find_label(label, place()))
        return replace(
            variant,
            id=identifier,
            parent=source.id,
            target=target,
            role=augmenter.role or variant.role,
            text_pair=source.text_pair if variant.text_pair is None else variant.text_pair,
        )


def _is_copy(variant: Variant, source: Example) -> bool:
    same = (variant.text, variant.text_pair, variant.target) == (source.text, source.text_pair, source.target)
    return same and variant.role == "extra" and not (variant.masked or variant.masked_pair)


def _with_new_texts(example: Example, index: int, new_texts: Mapping[tuple[int, str], Variant]) -> Example:
    def renewed(old: Any) -> Any:
        new = new_texts.get((index, old.id))
        return old if new is None else replace(old, text=new.text, text_pair=new.text_pair or old.text_pair)

    result: Example = replace(renewed(example), variants=tuple(map(renewed, example.variants)))
    return result
