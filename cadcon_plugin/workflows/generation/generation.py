"""The work of `cadcon generate`, and the function of that name."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin import messages
from cadcon_plugin.augmenters.base import FitContext
from cadcon_plugin.augmenters.counterfactual import CounterfactualAugmenter
from cadcon_plugin.augmenters.rewriter import RewriteOutcome, describe, tally
from cadcon_plugin.checks.checks import Checks
from cadcon_plugin.data.labels import label_key, labels_of
from cadcon_plugin.errors import CadconError, counted
from cadcon_plugin.llm.base import LanguageModel
from cadcon_plugin.outputs import check_output
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.storage import write_json_lines
from cadcon_plugin.tables.memory import Data, path_of
from cadcon_plugin.tables.showing import Shown
from cadcon_plugin.tables.writing import FLAT_FORMATS, check_writable, table_format, write_table
from cadcon_plugin.workflows.generation.sheet import Sheet

Settings = Mapping[str, Any]

PROMPTS_SHOWN = 3
BYTES_IN_A_TOKEN = 4
_PROMPT_KEYS = ("task", "instruction", "rewrite_labels", "targets", "label_names", "edit", "attempts")


class Rewritten(Shown, list[dict[str, Any]]):
    """Every row of a table, as a dict, with its rewrite. Whatever takes data takes this."""

    summary: Mapping[str, Any] = {}
    """What `cadcon generate` prints."""
    rejections: Sequence[dict[str, Any]] = ()

    def records(self) -> "Rewritten":
        return self


def generate(
    data: Data,
    output: str | os.PathLike[str] | None = None,
    *,
    rejections: str | os.PathLike[str] | None = None,
    limit: int | None = None,
    device: str = "auto",
    dry_run: bool = False,
    **flags: Any,
) -> Rewritten:
    """Add a label-flipping rewrite to each row of labelled data: a path, a data frame, a Dataset or a list of dicts.

    Keywords are the flags of `cadcon generate`, as in `backend="openai", model=NAME, label_names={0: "calm"}`. Nothing
    is written but the cache of replies, unless there is an `output`. `dry_run` prints the first prompts and the
    cost, and gives the rows as they are.
    """
    left = {key: value for key, value in flags.items() if value is not None}
    prompt, checks, reader = (
        {key: left.pop(key) for key in keys if key in left}
        for keys in (_PROMPT_KEYS, Checks.settings(), AutoReader.settings())
    )
    generation = Generation.of(data, reader, left, prompt, checks, device, limit)
    if dry_run:
        print(generation.preview())
        return Rewritten(dict(row.cells) for row in generation.sheet.rows)
    return generation.run(*(None if path is None else Path(path) for path in (output, rejections)))


class Generation:
    """The rows of a sheet that need a rewrite, of which the first `limit` may reach the model."""

    def __init__(
        self, sheet: Sheet, rewriter: CounterfactualAugmenter, limit: int | None, inputs: Sequence[object] = ()
    ) -> None:
        self.inputs = inputs
        self.sheet = sheet
        self.rewriter = rewriter
        self.limit = limit
        examples = list(sheet.examples.values())
        labels = labels_of(examples)
        if len(labels) == 1:
            # A file of one class is rewritten into a class that only the targets name.
            labels += sorted({new for new in rewriter.targets.values() if label_key(new) != label_key(labels[0])})
        rewriter.fit(examples, FitContext(labels=labels))
        if kept := len(examples) - len(sheet.open_rows):
            messages.note(f"{sheet.name}: the rewrites that it already has, in {counted(kept, 'row')}, are kept.")
        self.numbers = [number for number in sheet.open_rows if rewriter.wants(sheet.examples[number])]
        self.jobs = rewriter.plan([sheet.examples[number] for number in self.numbers])

    @classmethod
    def of(
        cls,
        data: Data,
        reader: Settings,
        model: Settings,
        prompt: Settings,
        checks: Settings,
        device: str,
        limit: int | None,
    ) -> "Generation":
        """From settings that are named as the command's flags are."""
        llm, settings = dict(model), dict(prompt)
        if "backend" not in llm:
            raise CadconError(
                'Rewrites need a language model. Name its back end and the model: backend="openai" for a server that '
                'speaks the OpenAI protocol, or backend="transformers" for a model on this machine, with model=NAME.'
            )
        llm["type"] = llm.pop("backend")
        if "device" in LanguageModel.by_name(llm["type"]).settings():
            llm["device"] = device
        settings |= {"labels": settings.pop("rewrite_labels", None), "llm": llm, "checks": {**checks, "device": device}}
        rewriter = CounterfactualAugmenter.from_config(settings, "options")
        return cls(
            Sheet(data, AutoReader.from_config(reader, "options")),
            rewriter,
            limit,
            [path_of(data), reader.get("label_file"), checks.get("flip_classifier")],
        )

    def preview(self) -> str:
        """The first prompts, and what a run would cost. The model is neither called nor loaded."""
        jobs = {job.prompt: job for job in self.jobs[: self.limit]}
        llm = self.rewriter.llm
        unpaid = [job for job, reply in zip(jobs.values(), llm.cached(list(jobs)), strict=True) if reply is None]
        prompt_bytes = sum(len(job.prompt.encode()) for job in unpaid)
        reply_bytes = sum(len(self.rewriter.edited_text(job.example).encode()) for job in unpaid)
        lines = [f"--- {job.example.place} ---\n{job.prompt}\n" for job in list(jobs.values())[:PROMPTS_SHOWN]]
        lines.append(
            f"A run would send {counted(len(unpaid), 'request')} to {llm.destination()}; the cache answers "
            f"{len(jobs) - len(unpaid):,} more. That is about {prompt_bytes // BYTES_IN_A_TOKEN:,} prompt tokens and "
            f"{reply_bytes // BYTES_IN_A_TOKEN:,} completion tokens."
        )
        if self.rewriter.attempts > 1:
            lines.append(f"Each rejected reply costs up to {counted(self.rewriter.attempts - 1, 'request')} more.")
        return "\n".join(lines)

    def run(self, output: Path | None, rejections: Path | None = None) -> "Rewritten":
        """With an `output`, write it and the rejections, also when an error or Ctrl-C stops the work."""
        if output is not None:
            rejections = self._check_outputs(output, rejections)
        usage = self.rewriter.llm.usage
        try:
            outcomes = self.rewriter.rewrite(self.jobs, self.limit)
        except (CadconError, KeyboardInterrupt):
            outcomes = self.rewriter.rewrite(self.jobs, limit=0)
            # A run that got nowhere must not replace an earlier one's file.
            if output and (any(outcome.rewrite for outcome in outcomes) or not output.exists()):
                self._finish(outcomes, output, rejections)
            messages.say(f"{usage} Run the same command again to go on: no reply is paid for twice.")
            raise
        messages.say(str(usage))
        return self._finish(outcomes, output, rejections)

    def _check_outputs(self, output: Path, rejections: Path | None) -> Path:
        rejections = rejections or output.with_name(f"{output.name}.rejected.jsonl")
        if rejections.resolve() == output.resolve():
            raise CadconError("--output and --rejections name the same file. Give each its own.")
        for path in (output, rejections):
            check_output(path, self.inputs)
        if self.sheet.list_columns and table_format(output) in FLAT_FORMATS:
            raise CadconError(f"{self.sheet.name} has lists of rewrites, which {output} cannot hold. Use .jsonl.")
        check_writable(output, self.sheet.filled({}))
        return rejections

    def _finish(self, outcomes: Sequence[RewriteOutcome], output: Path | None, rejections: Path | None) -> Rewritten:
        rewrites = {number: one.rewrite for number, one in zip(self.numbers, outcomes, strict=True) if one.rewrite}
        rows = Rewritten(dict(row.cells) for row in self.sheet.filled(rewrites).rows)
        rows.summary = {"rows": len(rows), **tally(outcomes), "usage": vars(self.rewriter.llm.usage)}
        rows.rejections = [outcome.rejection() for outcome in outcomes if outcome.reason]
        messages.say(describe(outcomes))
        if output:
            write_table(output, self.sheet.filled(rewrites))
        if rejections:
            write_json_lines(rejections, rows.rejections)
        if output:
            messages.say(f"Wrote {counted(len(rows), 'row')} to {output}, and the rejections to {rejections}.")
        return rows
