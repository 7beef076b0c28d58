"""From an experiment's data to the examples of each epoch."""

from collections.abc import Collection, Sequence

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import has_tags, labels_of, require_one_label
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Batch
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.helper_trainer import CachedHelperTrainer
from cadcon_plugin.training.probe import CachedProbe

_SOURCES = {
    "negative": "Give the reader a column of rewrites, which `cadcon generate` can write, or add the augmenter "
    '"edit" or "counterfactual". Check that use_counterfactuals is not false.',
    "positive": "Add an augmenter that makes them, such as {type: 'tni'}.",
}


def fit_augmenters(experiment: Experiment, data: Datasets, cluster: Cluster) -> Augmentation:
    context = FitContext(
        labels=labels_of(data.train),
        validation=data.validation,
        device=str(cluster.accelerator.device),
        probe=CachedProbe(experiment, data, cluster),
        helper_trainer=CachedHelperTrainer(cluster),
    )
    return Augmentation(experiment.augmenters, data.train, context, experiment.seed)


def check_possible_roles(experiment: Experiment, data: Datasets) -> None:
    """Stop before any slow work if a part needs one label a row, or nothing could give the model a role it needs."""
    if has_tags(data.train):
        parts: list[Model | Augmenter] = [experiment.model, *experiment.augmenters]
        for part in (each for each in parts if not each.takes_tags):
            require_one_label(data.train, "The training data", part.title())
    roles: set[str] = {variant.role for example in data.train for variant in example.variants}
    for augmenter in experiment.augmenters:
        roles.update([augmenter.role] if augmenter.role else augmenter.makes)
    _require_roles(experiment.model, roles)


def check_roles(model: Model, examples: Sequence[Example]) -> None:
    roles = [set(Batch.of([example], model.uses).roles) for example in examples]
    _require_roles(model, set().union(*roles))
    if not any(model.needs() <= own for own in roles):
        raise CadconError(
            f"{model.title()} needs an original that has both a {' and a '.join(sorted(model.needs()))}, "
            "and there is none. Check which examples the augmenters apply to."
        )


def _require_roles(model: Model, roles: Collection[str]) -> None:
    if missing := sorted(model.needs().difference(roles)):
        lines = (
            f"The training set has no {role}, which {model.title()} needs. {_SOURCES.get(role, '')}" for role in missing
        )
        raise CadconError("\n".join(lines))


def count_examples(model: Model, examples: Sequence[Example]) -> dict[str, int]:
    """Tell the user what the model trains on, and what was made for nothing."""
    variants = [variant for example in examples for variant in example.variants]
    used = [variant for variant in variants if model.uses(variant)]
    counterfactuals = sum(variant.is_counterfactual for variant in used)
    messages.say(
        f"Training on {counted(len(examples), 'original')}, {counted(counterfactuals, 'counterfactual')} and "
        f"{counted(len(used) - counterfactuals, 'other variant')}."
    )
    # A classifier tells of the counterfactuals that it leaves out.
    if unused := sum(not (variant.is_counterfactual or model.uses(variant)) for variant in variants):
        messages.warn(
            f"{model.title()} has no use for {counted(unused, 'variant')}: positives, and negatives "
            "with no label. Wrap it in a model such as \"triplet\", or give the augmenter role: 'extra'."
        )
    pairs = sum(example.text_pair is not None for example in examples)
    return ({"pairs": pairs} if pairs else {}) | {
        "originals": len(examples),
        "counterfactuals": counterfactuals,
        "other_variants": len(used) - counterfactuals,
    }
