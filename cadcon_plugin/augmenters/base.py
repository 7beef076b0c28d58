"""The augmenter interface."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

from cadcon_plugin.config.registry import Component
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Role, Variant

if TYPE_CHECKING:
    from cadcon_plugin.models.base import Model

Refresh = Literal["once", "epoch"]
ApplyTo = Literal["originals", "counterfactuals", "both"]


class Probe(Protocol):
    """The run's model, trained with cross-entropy on `train`, the originals alone."""

    train: list[Example]

    @property
    def key(self) -> str:
        """Names the probe, and anything cached that was measured with it."""

    def model(self) -> "Model":
        """In evaluation mode, on the run's device. It is trained on first use, and cached."""

    def autocast(self) -> AbstractContextManager[None]:
        """The run's mixed precision."""


class HelperTask(NamedTuple):
    about: str
    """Ends the sentence "Training ..."."""
    train: Sequence[Example]
    validation: Sequence[Example]
    trainer: Mapping[str, Any]
    """As under a config's `trainer`."""
    seed: int


class HelperTrainer(Protocol):
    """Lends the trainer to an augmenter that learns with a model of its own."""

    def trained(self, kind: str, key: str, build: Callable[[], "Model"], task: Callable[[], HelperTask]) -> "Model":
        """In evaluation mode, on the run's device. It is trained on first use, and cached under `kind` and `key`."""


@dataclass(frozen=True, kw_only=True)
class FitContext:
    """What an augmenter may learn from, besides the training split. It never holds test data."""

    labels: Sequence[str] = ()
    validation: Sequence[Example] = ()
    device: str = "cpu"
    """Where the run trains, as PyTorch names it."""
    probe: Probe | None = None
    helper_trainer: HelperTrainer | None = None

    def require_probe(self) -> Probe:
        if self.probe is None:
            raise CadconError("This augmenter trains a plain classifier first, so it needs a config with a model.")
        return self.probe


class Augmenter(Component):
    """Makes variants of an example. Define `augment` or, to work on many examples at once, `augment_batch`:

        @Augmenter.register("shout")
        class Shout(Augmenter):
            def augment(self, example, rng):
                yield Variant(example.text.upper())

    Constructor arguments become config keys: only keep them, and load models in `fit`. To test it, pass it to
    `cadcon_plugin.testing.check_augmenter`.

    Every augmenter's config takes `role`, which overrides the role of its variants; `refresh`, which says whether
    they are drawn once or for each epoch; and `apply_to`. A subclass may change their defaults as class attributes.
    """

    kind = "augmenter"
    builtins = "cadcon_plugin.augmenters"
    shared_settings: ClassVar[Mapping[str, Any]] = {"role": Role | None, "refresh": Refresh, "apply_to": ApplyTo}

    role: Role | None = None
    refresh: Refresh = "once"
    apply_to: ApplyTo = "originals"
    makes: ClassVar[Sequence[Role]] = ("extra", "positive", "negative")
    """The roles it may give. Narrowing this lets a run that lacks a role stop before any slow work."""

    replaces: ClassVar[bool] = False
    """Whether its one variant of a text is trained on in that text's place, and not beside it."""

    takes_tags: ClassVar[bool] = False
    """Whether it works on texts that have several labels, or none. Their variants get the same ones."""

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        """Learn from the training split, once, before any call to `augment`."""

    def augment(self, example: Example, rng: Random) -> Iterable[Variant]:
        """Yield any number of variants, with no randomness but `rng`'s."""
        if type(self).augment_batch is Augmenter.augment_batch:
            raise NotImplementedError(f"{type(self).__name__} must define augment(example, rng).")
        return self.augment_batch([example], [rng])[0]

    def augment_batch(self, examples: Sequence[Example], rngs: Sequence[Random]) -> list[list[Variant]]:
        """The variants of each example. A run calls this with the whole training split."""
        return [list(self.augment(example, rng) or ()) for example, rng in zip(examples, rngs, strict=True)]

    def report(self) -> dict[str, Any]:
        """JSON facts about what it learned or did, for the run's augmenters.json."""
        return {}
