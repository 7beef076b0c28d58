"""What passes between the trainer and a model in one step."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from cadcon_plugin.console.errors import CadconError, listing, shorten
from cadcon_plugin.data.example import Example, Text, Variant
from cadcon_plugin.data.targets import Target

NO_LABEL = -100


@dataclass(frozen=True)
class Batch:
    """Originals, each followed by its variants. Every list has an item for each row."""

    texts: list[Text]
    originals: list[int]
    """The row of each row's original."""
    roles: list[str]
    """`original`, or how the row stands to its original: `extra`, `positive` or `negative`."""
    labels: list[str | None]
    """None for a row that gets no cross-entropy, or has a set of several. Of a distribution, the likeliest."""

    @classmethod
    def of(cls, examples: Iterable[Example], uses: Callable[[Variant], bool] = lambda variant: True) -> "Batch":
        batch = cls([], [], [], [])
        for example in examples:
            original = len(batch.texts)
            batch._add(example, original, "original", example.label)
            for variant in filter(uses, example.variants):
                label = None if variant.role == "positive" else variant.label
                batch._add(variant, original, _role_toward(example, variant), label)
        return batch

    def _add(self, text: Text, original: int, role: str, label: str | None) -> None:
        self.texts.append(text)
        self.originals.append(original)
        self.roles.append(role)
        self.labels.append(label)

    @property
    def row_targets(self) -> list[Target | None]:
        """None for a row that gets no cross-entropy."""
        return [None if isinstance(text, Variant) and text.role == "positive" else text.target for text in self.texts]

    @property
    def weights(self) -> list[float]:
        """A variant's is its own times its original's."""
        rows = zip(self.texts, self.originals, strict=True)
        return [text.weight * (self.texts[row].weight if isinstance(text, Variant) else 1) for text, row in rows]

    def distributions(self, labels: Sequence[str], device: torch.device) -> Tensor:
        """(rows, labels): the probability that each row's target gives each label, and zeros if it has none."""
        numbers = {label: number for number, label in enumerate(labels)}
        shares = torch.zeros(len(self.texts), len(labels))
        for row, (text, target) in enumerate(zip(self.texts, self.row_targets, strict=True)):
            if target is not None:
                refuse_label_set(text, f'"{shorten(text.text)}"', "this loss")
                for label in target:
                    shares[row, numbers[label]] = target[label] if isinstance(target, Mapping) else 1
        return shares.to(device)

    def memberships(self, tags: Sequence[str], device: torch.device) -> Tensor:
        """(rows, tags): 1 where a row has a tag, or the tag's probability if that is given."""
        rows = [own if isinstance(own, Mapping) else dict.fromkeys(own or (), 1.0) for own in self.row_targets]
        return torch.tensor([[row.get(tag, 0.0) for tag in tags] for row in rows], device=device)

    def targets(self, labels: Sequence[str], device: torch.device) -> Tensor:
        """The number of each row's label, or `NO_LABEL`."""
        numbers = {label: number for number, label in enumerate(labels)}
        return torch.tensor([NO_LABEL if label is None else numbers[label] for label in self.labels], device=device)

    def triplets(self) -> list[tuple[int, int, int]]:
        """The rows of every (original, positive, negative)."""
        rows: dict[tuple[int, str], list[int]] = {}
        for row, key in enumerate(zip(self.originals, self.roles, strict=True)):
            rows.setdefault(key, []).append(row)
        return [
            (original, positive, negative)
            for original in dict.fromkeys(self.originals)
            for positive in rows.get((original, "positive"), ())
            for negative in rows.get((original, "negative"), ())
        ]


def refuse_label_set(text: Text, place: str, learner: str) -> None:
    if text.target is not None and text.label is None:
        raise CadconError(
            f"{place} has a set of {len(text.target)} labels ({listing(sorted(text.target))}), and {learner} gives a "
            "text one label. Train one label against the rest, or give probabilities that add up to 1."
        )


def _role_toward(example: Example, variant: Variant) -> str:
    """A counterfactual's positive stands in for it, as a negative. Its negative says nothing of the original."""
    if variant.parent in ("", example.id):
        return variant.role
    return "negative" if variant.role == "positive" else "extra"


class Output(NamedTuple):
    """A model's forward pass. Each tensor has a row for each text, so that processes can join theirs."""

    logits: Tensor | None = None
    vectors: Tensor | None = None
    """What contrastive losses compare."""
    losses: Tensor | None = None
    """For a model whose logits differ in shape from text to text."""


class Loss(NamedTuple):
    total: Tensor
    terms: dict[str, Tensor]
    """The unweighted parts, by the names they are logged under."""
