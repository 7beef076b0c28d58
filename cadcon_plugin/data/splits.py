"""Repeatable draws from a list of examples. Each keeps the examples in their order."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from cadcon_plugin.console.errors import CadconError, counted, flag_of
from cadcon_plugin.data.example import Example
from cadcon_plugin.storage.files import digest


def split_by_group(examples: Sequence[Example], fraction: float, seed: int) -> tuple[list[Example], list[Example]]:
    """Hold out `fraction` of each label. Examples that share a group or a text stay on one side."""
    by_label: defaultdict[str | None, list[list[int]]] = defaultdict(list)
    for unit in inseparable(examples):
        by_label[examples[unit[0]].label].append(unit)
    held_out: set[int] = set()
    for units in by_label.values():
        units.sort(key=lambda unit: digest(seed, examples[unit[0]].id))
        wanted = len(held_out) + max(1, round(fraction * sum(map(len, units))))
        # The largest unit always stays, so that training sees every label.
        units.remove(max(units, key=len))
        for unit in units:
            if len(held_out) < wanted:
                held_out.update(unit)
    if not held_out:
        raise CadconError(
            f"{counted(len(examples), 'training example')} leave none to hold out for validation. "
            f"Add examples, or set {flag_of('validation') or 'validation_data_path'}."
        )
    return (
        [example for index, example in enumerate(examples) if index not in held_out],
        [example for index, example in enumerate(examples) if index in held_out],
    )


def inseparable(examples: Sequence[Example]) -> list[list[int]]:
    from scipy.cluster.hierarchy import DisjointSet

    units = DisjointSet(range(len(examples)))
    first_with: dict[object, int] = {}
    for index, example in enumerate(examples):
        keys: list[object] = [(text.text, text.text_pair) for text in example.texts]
        for key in keys if example.group is None else [*keys, example.group]:
            units.merge(index, first_with.setdefault(key, index))
    return sorted(map(sorted, units.subsets()))


def fixed_sample(examples: Sequence[Example], size: int | None, balanced: bool = False) -> list[Example]:
    """Up to `size` examples, drawn by a hash of the id and so the same for every seed and method."""
    size = size or len(examples)
    if balanced:
        counts = Counter(example.label for example in examples)
        return _draw_per_label(examples, min(max(1, size // len(counts)), *counts.values()), "sample")
    chosen = sorted(range(len(examples)), key=lambda index: digest("sample", examples[index].id))[:size]
    return [examples[index] for index in sorted(chosen)]


def few_shot(examples: Sequence[Example], shots: int, seed: int, part: str) -> list[Example]:
    """`shots` originals of each label, each with its rewrites."""
    for label, count in Counter(example.label for example in examples).items():
        if count < shots:
            raise CadconError(
                f'shots is {shots}, but the {part} data has only {counted(count, "example")} of the label "{label}". '
                "Lower shots, or add data."
            )
    return _draw_per_label(examples, shots, [seed, part])


def _draw_per_label(examples: Sequence[Example], each: int, salt: object) -> list[Example]:
    taken: Counter[str | None] = Counter()
    chosen = []
    for index in sorted(range(len(examples)), key=lambda index: digest(salt, examples[index].id)):
        taken[examples[index].label] += 1
        if taken[examples[index].label] <= each:
            chosen.append(index)
    return [examples[index] for index in sorted(chosen)]
