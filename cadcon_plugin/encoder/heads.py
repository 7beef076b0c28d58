"""Starting a classifier from a backbone, which may have been tuned on labels of its own."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.encoder.hub_files import pinned_revision
from cadcon_plugin.encoder.pretrained import load_network, loading
from cadcon_plugin.storage.run_files import TAG_THRESHOLDS

AUTO_CLASS = "AutoModelForSequenceClassification"


def network_for_labels(backbone: str, labels: Sequence[str]) -> Any:
    """A tuned head keeps what it learnt of each label that the data has too, and its order if it has them all."""
    network = _with_head(backbone, labels)
    # The backbone may be a model of tags itself.
    vars(network.config).pop(TAG_THRESHOLDS, None)
    if Labels.of(labels).multi_label:
        setattr(network.config, TAG_THRESHOLDS, dict.fromkeys(labels, 0.5))
    return network


def is_tuned(config: Any) -> bool:
    return any(name.endswith("ForSequenceClassification") for name in config.architectures or ())


def _with_head(backbone: str, labels: Sequence[str]) -> Any:
    from transformers import AutoConfig

    with loading(backbone):
        config = AutoConfig.from_pretrained(backbone, trust_remote_code=False, revision=pinned_revision(backbone))
    if not is_tuned(config):
        return load_network(AUTO_CLASS, backbone, new_head=True, **_label_settings(labels))
    network = load_network(AUTO_CLASS, backbone, new_head=True)
    known = [str(config.id2label[number]) for number in range(config.num_labels)]
    rows = _rows_of(labels, known, backbone)
    if len(rows) == len(labels):
        labels = Labels.of(labels).named(sorted(labels, key=rows.__getitem__))
    elif "entailment" not in map(label_key, known):
        messages.warn(
            f'"{backbone}" was tuned on the labels {listing(known)}, so its head starts afresh for '
            f"{listing(label for label in labels if label not in rows)}. If they mean the same, use label_map."
        )
    _keep_rows(network, [rows.get(label) for label in labels])
    network.config.update(_label_settings(labels))
    network.num_labels = len(labels)
    return network


def _label_settings(labels: Sequence[str]) -> dict[str, Any]:
    return {
        "id2label": dict(enumerate(labels)),
        "label2id": {label: number for number, label in enumerate(labels)},
        "problem_type": f"{'multi' if Labels.of(labels).multi_label else 'single'}_label_classification",
    }


def _rows_of(labels: Sequence[str], known: Sequence[str], backbone: str) -> dict[str, int]:
    def key(label: str) -> str:
        return re.sub(r"(?<=\w)[-_ ](?=\w)", " ", label_key(label))

    by_name = {key(name): row for row, name in enumerate(known)}
    rows = {label: by_name[key(label)] for label in labels if key(label) in by_name}
    if not rows and set(labels) == set(map(str, range(len(known)))):
        pairs = listing(f"{row} for {name}" for row, name in enumerate(known))
        messages.note(f'The labels are taken as the numbers of those that "{backbone}" was tuned on: {pairs}.')
        return {label: int(label) for label in labels}
    return rows


def last_layer(network: Any) -> tuple[str, nn.Linear]:
    """The one that gives the logits, with its name."""
    in_base = set(network.base_model.modules())
    return [pair for pair in network.named_modules() if type(pair[1]) is nn.Linear and pair[1] not in in_base][-1]


def freeze_below(network: Any, tuned_layers: int, name: str) -> None:
    """Only the last `tuned_layers` of the encoder, and what follows them, are left to train."""
    base = network.base_model
    stacks = [each for each in base.modules() if isinstance(each, nn.ModuleList)]
    if not stacks or len(stacks[0]) != getattr(network.config, "num_hidden_layers", None):
        raise CadconError(f'The layers of "{name}" cannot be told apart. Leave tuned_layers out.')
    base.requires_grad_(False)
    for part in filter(None, [*stacks[0][-tuned_layers:], getattr(base, "pooler", None)]):
        part.requires_grad_()


@torch.no_grad()
def _keep_rows(network: Any, rows: Sequence[int | None]) -> None:
    """Rebuild the last layer with these of its rows, and a new one for each None."""
    name, old = last_layer(network)
    new = nn.Linear(old.in_features, len(rows), bias=old.bias is not None)
    for place, row in enumerate(rows):
        for fresh, tuned in zip(new.parameters(), old.parameters(), strict=True):
            if row is not None:
                fresh[place] = tuned[row]
    network.set_submodule(name, new)
