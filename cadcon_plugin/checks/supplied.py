"""The checks, on rewrites that came with the data."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cadcon_plugin.checks.checks import Checks, cleaned
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted, listing
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import labels_of


def apply_checks(examples: Sequence[Example], checks: Checks, source: str) -> list[Example]:
    """Clean each rewrite, and leave out those that fail."""
    given = [(example, rewrite) for example in examples for rewrite in example.variants]
    pairs = [(example, cleaned(example, rewrite)) for example, rewrite in given]
    faults = checks.faults(pairs, checks.judge({label: label for label in labels_of(examples)}))
    rejected = defaultdict(list)
    trimmed = []
    for (example, before), (_, after), fault in zip(given, pairs, faults, strict=True):
        if fault:
            rejected[fault].append(example)
        elif after != before:
            trimmed.append(example)
    if trimmed:
        messages.note(f"{source}: took the talk or the quotes from around {_rows(trimmed, source)}.")
    for fault, failed in rejected.items():
        messages.warn(f'{source}: left out as "{fault}": {_rows(failed, source)}.')
    kept = iter([None if fault else rewrite for (_, rewrite), fault in zip(pairs, faults, strict=True)])
    return [replace(ex, variants=tuple(filter(None, [next(kept) for _ in ex.variants]))) for ex in examples]


def warn_of_model_talk(examples: Sequence[Example], source: str) -> None:
    pairs = [(example, rewrite) for example in examples for rewrite in example.variants]
    faults = Checks().faults(pairs)
    if found := [ex for (ex, _), fault in zip(pairs, faults, strict=True) if fault in ("refusal", "residue")]:
        messages.warn(
            f"{source}: a language model's refusal or a piece of its prompt seems to be in {_rows(found, source)}. "
            "To clean or leave out such rewrites, give the reader `checks: {}`."
        )


def _rows(examples: Sequence[Example], source: str) -> str:
    return f"{counted(len(examples), 'rewrite')} ({listing(ex.place.removeprefix(f'{source}, ') for ex in examples)})"
