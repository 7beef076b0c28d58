"""The candidate that learns from the editor's rewrites, for data that has none."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cadcon_plugin.audit.shortcuts import Shortcut
from cadcon_plugin.augmenters.base import FitContext
from cadcon_plugin.augmenters.editing.editor import Editor
from cadcon_plugin.augmenters.editing.judge import WEAK, words_in
from cadcon_plugin.augmenters.flip_check import FEWEST_TEXTS
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.hardware.devices import Device, pick_device
from cadcon_plugin.text.terms import STYLE
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.helper_trainer import CachedHelperTrainer
from cadcon_plugin.workflows.planning.editing import downloads, editing_seconds
from cadcon_plugin.workflows.planning.plan import duration
from cadcon_plugin.workflows.planning.recipes import RECOMMENDED, Recipe

EDITS = replace(
    RECOMMENDED,
    name="edits",
    about="Each text was also shown with the few words that carry its label changed, so that it has another label.",
)
# So that a large file costs minutes, and not hours.
_MOST_TEXTS, _MOST_WORDS = 2000, 60_000
_VALIDATION_SHARE = 0.15


class Edits(NamedTuple):
    recipe: Recipe
    validation: Sequence[Example]
    """With the editor's rewrites, which it made without learning from these texts."""
    expected: int = 0
    """How many training texts it will rewrite."""
    why_not: str | None = None


def prepare_edits(
    settings: Mapping[str, Any],
    asked: bool,
    data: Datasets,
    suspects: Sequence[Shortcut],
    device: Device,
    seconds: float | None,
) -> Edits:
    """Unless the user `asked` for the editor, what stands in its way only leaves the candidate out."""
    shortcuts, cues = (
        [each.term for each in suspects if each.verdict == kind and each.term != STYLE] for kind in ("shortcut", "cue")
    )
    limit = min(_MOST_TEXTS, 1 + _MOST_WORDS * len(data.train) // max(1, sum(map(words_in, data.train))))
    config = {"type": "edit", "shortcuts": shortcuts, "cues": cues, "audit": False, "limit": limit, **settings}
    recipe = replace(EDITS, augmenters=[config, *EDITS.augmenters])
    counts = sorted(Counter(example.label for example in data.train).values())
    if not asked and counts[-2:][0] < FEWEST_TEXTS:
        return Edits(recipe, data.validation, why_not="there are too few texts for the editor to learn from")
    editor = Editor.from_config(config | {"limit": max(1, round(_VALIDATION_SHARE * limit))}, "options")
    try:
        editor.fit(
            data.train,
            FitContext(
                labels=labels_of(data.train), device=pick_device(device), helper_trainer=CachedHelperTrainer(device)
            ),
        )
        wanted = list(filter(editor.may_edit, data.train))[: round((1 + _VALIDATION_SHARE) * limit)]
        needed = editing_seconds(editor, wanted, device)
        if seconds is not None and (needed or 0) > seconds:
            messages.warn("The editor is left out, because it would not end within --minutes.")
            return Edits(recipe, data.validation, why_not="it would not have ended within --minutes")
        messages.say(
            f"\nPreparing the editor{f', which adds {duration(needed)}' if needed else ''}. To download: "
            f"{downloads(editor.file_judge.backbone, editor.filler_name)}. --backend none does without it."
        )
        if not asked and editor.file_judge.standing.accuracy < WEAK:
            return Edits(recipe, data.validation, why_not="the editor could not tell the labels apart well enough")
        editor.prepare()
        validation = _with_edits(editor, data.validation)
    except CadconError as error:
        if asked:
            raise
        messages.warn(f"{error}\nThe editor is left out. --backend none does without it from the start.")
        return Edits(recipe, data.validation, why_not="the editor could not be loaded")
    if not count_rewrites(validation):
        return Edits(recipe, data.validation, why_not="the editor could flip no validation text")
    return Edits(recipe, validation, min(limit, len(wanted)))


def _with_edits(editor: Editor, examples: Sequence[Example]) -> Sequence[Example]:
    """People's rewrites, where there are any, are the better test."""
    if count_rewrites(examples):
        return examples
    outcomes = editor.rewrite(editor.plan(list(filter(editor.wants, examples))))
    rewrites = {id(each.job.example): each.rewrite for each in outcomes if each.rewrite}
    return [
        replace(each, variants=(replace(rewrites[id(each)], id=f"{each.id}/1", parent=each.id),))
        if id(each) in rewrites
        else each
        for each in examples
    ]
