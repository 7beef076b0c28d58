"""Which label a counterfactual is to have."""

from collections.abc import Mapping, Sequence

from cadcon_plugin.console.errors import CadconError, listing, setting_name
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import label_finder
from cadcon_plugin.storage.files import seed_from


def target_choices(labels: Sequence[str], targets: Mapping[str, str]) -> dict[str | None, list[str]]:
    """By label, the one that `targets` gives it, or else all the others."""
    setting = setting_name("targets")
    if len(labels) < 2:
        raise CadconError(
            f"A counterfactual needs another label to flip to, and the data has {listing(labels) or 'none'}. "
            f"Check the label column, or name the other label in {setting}."
        )
    find = label_finder(labels)
    choices: dict[str | None, list[str]] = {label: [other for other in labels if other != label] for label in labels}
    for old, new in targets.items():
        if find(old, setting) == find(new, setting):
            raise CadconError(f'{setting}: "{old}" would keep its label. Give it another.')
        choices[find(old, setting)] = [find(new, setting)]
    return choices


def draw_target(example: Example, choices: Sequence[str]) -> str:
    # Drawn by the text and not by the seed, so that every seed of a sweep finds its rewrites in the cache.
    return choices[seed_from(example.text, example.text_pair) % len(choices)]
