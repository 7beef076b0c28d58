"""Repeatable draws from a list of examples. Each keeps the examples in their order."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from cadcon_plugin.console.errors import CadconError, counted, flag_of
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import count_labels, has_tags, labels_of, require_one_label
from cadcon_plugin.data.targets import is_set
from cadcon_plugin.storage.files import digest


def split_by_group(examples: Sequence[Example], fraction: float, seed: int) -> tuple[list[Example], list[Example]]:
    """Hold out `fraction` of each label. Examples that share a group or a text stay on one side."""
    units = sorted(inseparable(examples), key=lambda unit: digest(seed, examples[unit[0]].id))
    held_out = (_of_each_tag if has_tags(examples) else _of_each_label)(examples, units, fraction)
    if not held_out:
        raise CadconError(
            f"{counted(len(examples), 'training example')} leave none to hold out for validation. "
            f"Add examples, or set {flag_of('validation') or 'validation_data_path'}."
        )
    return (
        [example for index, example in enumerate(examples) if index not in held_out],
        [example for index, example in enumerate(examples) if index in held_out],
    )


def _of_each_label(examples: Sequence[Example], units: list[list[int]], fraction: float) -> set[int]:
    by_label: defaultdict[str | None, list[list[int]]] = defaultdict(list)
    for unit in units:
        by_label[examples[unit[0]].label].append(unit)
    held_out: set[int] = set()
    for own in by_label.values():
        wanted = len(held_out) + max(1, round(fraction * sum(map(len, own))))
        # The largest unit always stays, so that training sees every label.
        own.remove(max(own, key=len))
        for unit in own:
            if len(held_out) < wanted:
                held_out.update(unit)
    return held_out


def _of_each_tag(examples: Sequence[Example], units: list[list[int]], fraction: float) -> set[int]:
    """Units are lined up by their rarest tag, and taken at even steps."""
    counts = count_labels(examples)
    keeper = {kind: unit[0] for unit in sorted(units, key=len) for index in unit for kind in kinds_of(examples[index])}
    staying = set(keeper.values())

    def rarest(unit: list[int]) -> tuple[int, str]:
        return min(((counts[tag], tag) for index in unit for tag in examples[index].target or ()), default=(0, ""))

    held_out: set[int] = set()
    passed = 0
    for unit in sorted(units, key=rarest):
        passed += len(unit)
        if unit[0] not in staying and len(held_out) < round(fraction * passed):
            held_out.update(unit)
    return held_out or set(next((unit for unit in units if unit[0] not in staying), ()))


def kinds_of(example: Example) -> list[str | None]:
    """What training must keep an example of: each label and, as None, a row that shows the labels to be tags."""
    return [*sorted(example.target or ()), None] if is_set(example.target) else [example.label] * bool(example.label)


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
        require_one_label(examples, "The data", "a balanced sample")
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


def with_every_label(sample: list[Example], whole: Sequence[Example]) -> list[Example]:
    """A label too rare for the sample keeps one example."""
    present = {*labels_of(sample), *(kind for each in sample for kind in kinds_of(each))}
    missing = {kind: each for each in reversed(whole) for kind in kinds_of(each) if kind not in present}
    return sample + list({id(each): each for each in missing.values()}.values())
