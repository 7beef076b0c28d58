"""The candidate that learns from the editor's rewrites, for data that has none."""

from dataclasses import replace

from cadcon_plugin.audit.findings import StyleFinding
from cadcon_plugin.augmenters.base import FitContext
from cadcon_plugin.augmenters.editing.editor import Editor
from cadcon_plugin.augmenters.editing.judge import words_in
from cadcon_plugin.config.types import Count
from cadcon_plugin.console import messages
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.hardware.devices import pick_device
from cadcon_plugin.training.helper_trainer import CachedHelperTrainer
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.planning.budget import TOO_SLOW
from cadcon_plugin.workflows.planning.editing import downloads, editing_seconds
from cadcon_plugin.workflows.planning.plan import duration
from cadcon_plugin.workflows.planning.recipes import RECOMMENDED, Recipe

_ABOUT = "Each text was also shown with the few words that carry its label changed, so that it has another label."
# Of what is left of --minutes. The rest is for training.
_MOST_TIME = 0.5


@Candidate.register("edits")
class Edits(Candidate):
    """The recommended recipe on the editor's rewrites of up to `max_texts` texts or `max_words` words.

    It takes minutes, so it runs only if --backend edit or one of the editor's flags asks for it.
    """

    def __init__(self, max_texts: Count = 2000, max_words: Count = 60_000) -> None:
        self.max_texts = max_texts
        self.max_words = max_words

    def propose(self, context: CandidateContext) -> Recipe | None:
        train = context.data.train
        if context.editor is not None and context.has_rewrites:
            messages.note("The data has rewrites already, so the editor is not used.")
        if context.editor is None or context.has_rewrites:
            return None
        terms = [each for each in context.findings if not isinstance(each, StyleFinding)]
        shortcuts, cues = ([str(each.term) for each in terms if each.verdict == kind] for kind in ("shortcut", "cue"))
        limit = min(self.max_texts, 1 + self.max_words * len(train) // max(1, sum(map(words_in, train))))
        edit = {"type": "edit", "shortcuts": shortcuts, "cues": cues, "audit": False, "limit": limit, **context.editor}
        augmenters = [edit, *context.remedies.deal(), *RECOMMENDED.augmenters]
        recipe = replace(RECOMMENDED, name="edits", about=_ABOUT, augmenters=augmenters, replaces_baseline=True)
        return _prepared(recipe, Editor.from_config(edit, "options"), limit, context)


def _prepared(recipe: Recipe, editor: Editor, limit: int, context: CandidateContext) -> Recipe:
    train, device = context.data.train, context.hints.device
    helper_trainer = CachedHelperTrainer(device)
    editor.fit(train, FitContext(labels=labels_of(train), device=pick_device(device), helper_trainer=helper_trainer))
    if not (wanted := list(filter(editor.may_edit, train))[:limit]):
        return replace(recipe, why_not="the editor can edit none of these texts")
    needed = editing_seconds(editor, wanted, device)
    if context.seconds and (needed or 0) > _MOST_TIME * context.seconds:
        messages.warn("The editor is left out, because it would not end within --minutes.")
        return replace(recipe, why_not=TOO_SLOW)
    messages.say(
        f"\nPreparing the editor{f', which adds {duration(needed)}' if needed else ''}. To download: "
        f"{downloads(*editor.backbones)}."
    )
    return replace(recipe, copies=len(wanted) / len(train), preparing_seconds=needed or 0)
