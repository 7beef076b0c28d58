"""What `--dry-run` says. No model is called or loaded."""

from collections.abc import Sequence

from cadcon_plugin.augmenters.counterfactual import CounterfactualAugmenter
from cadcon_plugin.augmenters.editing.editor import Editor
from cadcon_plugin.augmenters.rewriter import RewriteJob
from cadcon_plugin.console.errors import counted
from cadcon_plugin.llm.exchange import BYTES_IN_A_TOKEN
from cadcon_plugin.workflows.planning.editing import downloads, editing_seconds, judge_seconds
from cadcon_plugin.workflows.planning.plan import duration

PROMPTS_SHOWN = 3


def preview_edits(editor: Editor, jobs: Sequence[RewriteJob], device: str) -> str:
    short = [job for job in jobs if not editor.is_long(job.example)]
    unedited = editor.unedited(short)
    new, cached = [job for job in unedited if editor.may_edit(job.example)], len(short) - len(unedited)
    lines = [f"A run would edit {counted(len(new), 'text')} on this machine; the cache holds {cached:,} more."]
    if long := len(jobs) - len(short):
        lines.append(f"It would give up {counted(long, 'text')} of over {editor.max_words} words.")
    if new:
        lines.append(f"To download: {downloads(*editor.backbones)}.")
        lines.append(f"Tuning and editing: {_time(editing_seconds(editor, [job.example for job in new], device))}.")
    elif cached and editor.second and not editor.second.is_prepared:
        lines.append(f"The second judge has still to read them. To download: {downloads(editor.second.backbone)}.")
    return "\n".join(lines)


def preview_prompts(rewriter: CounterfactualAugmenter, planned: Sequence[RewriteJob], device: str) -> str:
    jobs, llm = {job.prompt: job for job in planned}, rewriter.llm
    unpaid = [job for job, reply in zip(jobs.values(), llm.cached(list(jobs)), strict=True) if reply is None]
    prompt_bytes = sum(len(job.prompt.encode()) for job in unpaid)
    reply_bytes = sum(len(rewriter.edited_text(job.example).encode()) for job in unpaid)
    lines = [f"--- {job.example.place} ---\n{job.prompt}\n" for job in list(jobs.values())[:PROMPTS_SHOWN]]
    lines.append(
        f"A run would send {counted(len(unpaid), 'request')} to {llm.destination()}; the cache answers "
        f"{len(jobs) - len(unpaid):,} more. That is about {prompt_bytes // BYTES_IN_A_TOKEN:,} prompt tokens and "
        f"{reply_bytes // BYTES_IN_A_TOKEN:,} completion tokens."
    )
    if rewriter.attempts > 1:
        lines.append(f"Each rejected reply costs up to {counted(rewriter.attempts - 1, 'request')} more.")
    if judge := rewriter.file_judge():
        lines.append(
            f"A judge is trained to check the flips: {_time(judge_seconds(judge, device))}. "
            f"To download for it: {downloads(judge.backbone)}."
        )
    elif checker := rewriter.checks.flip_classifier or rewriter.checks.flip_nli:
        lines.append(f"To download for checking the flips: {downloads(checker)}.")
    return "\n".join(lines)


def _time(seconds: float | None) -> str:
    return "no estimate of the time, because a model's size is not known yet" if seconds is None else duration(seconds)
