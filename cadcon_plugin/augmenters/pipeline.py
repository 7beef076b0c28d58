"""Running a config's augmenters over the training split."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.data.example import Example, Variant, as_example
from cadcon_plugin.data.labels import label_finder
from cadcon_plugin.errors import CadconError, shorten
from cadcon_plugin.storage import seed_from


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
        variants = [list(example.variants) for example in examples]
        for (index, source), new in zip(sources, made, strict=True):
            for variant in new:
                identifier = f"{examples[index].id}/{len(variants[index]) + 1}"
                variants[index].append(self._attach(variant, source, identifier, augmenter))
        return [replace(example, variants=tuple(own)) for example, own in zip(examples, variants, strict=True)]

    def _attach(self, variant: Variant, source: Example, identifier: str, augmenter: Augmenter) -> Variant:
        def place() -> str:
            return f"{source.place or f'example {source.id}'}, through {augmenter.title()}"

        if not isinstance(variant, Variant):
            raise CadconError(f"{place()}: got {shorten(repr(variant))}. An augmenter must yield Variant objects.")
        if not variant.text.strip():
            raise CadconError(f"{place()}: the variant is empty. An augmenter with nothing to add should yield none.")
        label = variant.label
        if label is None and variant.role != "negative":
            label = source.label
        elif label is not None and label != source.label:
            label = self.find_label(label, place())
        return replace(
            variant,
            id=identifier,
            parent=source.id,
            label=label,
            role=augmenter.role or variant.role,
            text_pair=source.text_pair if variant.text_pair is None else variant.text_pair,
        )
