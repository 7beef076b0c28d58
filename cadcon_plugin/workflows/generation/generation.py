"""The work of `cadcon generate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin import messages
from cadcon_plugin.augmenters.base import FitContext
from cadcon_plugin.augmenters.counterfactual import CounterfactualAugmenter
from cadcon_plugin.augmenters.rewriter import RewriteOutcome, describe, tally
from cadcon_plugin.data.labels import label_key, labels_of
from cadcon_plugin.errors import CadconError, counted
from cadcon_plugin.llm.base import LanguageModel
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.storage import refuse_to_overwrite, write_json_lines
from cadcon_plugin.tables.writing import FLAT_FORMATS, check_writable, table_format, write_table
from cadcon_plugin.workflows.generation.sheet import Sheet

Settings = Mapping[str, Any]

PROMPTS_SHOWN = 3
BYTES_IN_A_TOKEN = 4


class Generation:
    """The rows of a sheet that need a rewrite, of which the first `limit` may reach the model."""

    def __init__(self, sheet: Sheet, rewriter: CounterfactualAugmenter, limit: int | None) -> None:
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
        path: str,
        reader: Settings,
        model: Settings,
        prompt: Settings,
        checks: Settings,
        device: str,
        limit: int | None,
    ) -> "Generation":
        """From settings that are named as the command's flags are."""
        llm, settings = dict(model), dict(prompt)
        llm["type"] = llm.pop("backend")
        if "device" in LanguageModel.by_name(llm["type"]).settings():
            llm["device"] = device
        settings |= {"labels": settings.pop("rewrite_labels", None), "llm": llm, "checks": {**checks, "device": device}}
        rewriter = CounterfactualAugmenter.from_config(settings, "options")
        return cls(Sheet(path, AutoReader.from_config(reader, "options")), rewriter, limit)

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

    def run(self, output: Path, rejections: Path | None = None) -> dict[str, Any]:
        """Write the output and the rejections, also when an error or Ctrl-C stops the work."""
        rejections = rejections or output.with_name(f"{output.name}.rejected.jsonl")
        if rejections.resolve() == output.resolve():
            raise CadconError("--output and --rejections name the same file. Give each its own.")
        for path in (output, rejections):
            refuse_to_overwrite(path, [self.sheet.name])
        if self.sheet.list_columns and table_format(output) in FLAT_FORMATS:
            raise CadconError(f"{self.sheet.name} has lists of rewrites, which {output} cannot hold. Use .jsonl.")
        check_writable(output, self.sheet.filled({}))
        usage = self.rewriter.llm.usage
        try:
            outcomes = self.rewriter.rewrite(self.jobs, self.limit)
        except (CadconError, KeyboardInterrupt):
            outcomes = self.rewriter.rewrite(self.jobs, limit=0)
            # A run that got nowhere must not replace an earlier one's file.
            if any(outcome.rewrite for outcome in outcomes) or not output.exists():
                self._write(outcomes, output, rejections)
            messages.say(f"{usage} Run the same command again to go on: no reply is paid for twice.")
            raise
        messages.say(str(usage))
        self._write(outcomes, output, rejections)
        return {"rows": len(self.sheet.rows), **tally(outcomes), "usage": vars(usage)}

    def _write(self, outcomes: Sequence[RewriteOutcome], output: Path, rejections: Path) -> None:
        rewrites = {number: one.rewrite for number, one in zip(self.numbers, outcomes, strict=True) if one.rewrite}
        write_table(output, self.sheet.filled(rewrites))
        write_json_lines(rejections, (outcome.rejection() for outcome in outcomes if outcome.reason))
        messages.say(describe(outcomes))
        messages.say(f"Wrote {counted(len(self.sheet.rows), 'row')} to {output}, and the rejections to {rejections}.")
