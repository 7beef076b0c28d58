"""The work of `cadcon generate`, and the function of that name."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cadcon_plugin.augmenters.base import FitContext
from cadcon_plugin.augmenters.editing.editor import Editor
from cadcon_plugin.augmenters.rewriter import RewriteOutcome, describe, tally
from cadcon_plugin.checks.comparing import changed_words
from cadcon_plugin.config.numbers import with_plain_numbers
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, one_line
from cadcon_plugin.data.labels import label_key, labels_of
from cadcon_plugin.hardware.devices import pick_device
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.storage.files import write_json_lines
from cadcon_plugin.storage.written import check_replaceable, remember_written
from cadcon_plugin.tables.memory import Data, path_of
from cadcon_plugin.tables.outputs import check_output
from cadcon_plugin.tables.showing import Shown
from cadcon_plugin.tables.writing import FLAT_FORMATS, check_writable, table_format, write_table
from cadcon_plugin.training.helper_trainer import CachedHelperTrainer
from cadcon_plugin.workflows.generation.backends import build_rewriter
from cadcon_plugin.workflows.generation.previews import preview_edits, preview_prompts
from cadcon_plugin.workflows.generation.sheet import Sheet

Settings = Mapping[str, Any]

_CHANGES_SHOWN = 5


class Rewritten(Shown, list[dict[str, Any]]):
    """Every row of a table, as a dict, with its rewrite. Whatever takes data takes this."""

    summary: Mapping[str, Any] = {}
    """What `cadcon generate` prints."""
    rejections: Sequence[dict[str, Any]] = ()

    def records(self) -> "Rewritten":
        return self


@with_plain_numbers
def generate(
    data: Data,
    output: str | os.PathLike[str] | None = None,
    *,
    rejections: str | os.PathLike[str] | None = None,
    limit: int | None = None,
    device: str = "auto",
    dry_run: bool = False,
    changes: bool = False,
    force: bool = False,
    **flags: Any,
) -> Rewritten:
    """Add a label-flipping rewrite to each row of labelled data: a path, a data frame, a Dataset or a list of dicts.

    The editor writes them, on this machine, unless a language model is named. Keywords are the flags of
    `cadcon generate`, as in `backend="openai", model=NAME, label_names={0: "calm"}`. Nothing is written but the cache,
    unless there is an `output`, which replaces only our own unchanged file, or any with `force`. `dry_run` prints the
    cost, and gives the rows as they are.
    """
    left = {key: value for key, value in flags.items() if value is not None}
    reader = {key: left.pop(key) for key in AutoReader.settings() if key in left}
    generation = Generation(data, reader, left, device, limit, changes)
    if dry_run:
        print(generation.preview())
        return Rewritten(dict(row.cells) for row in generation.sheet.rows).indexed_like(data)
    table, log = (None if path is None else Path(path) for path in (output, rejections))
    return generation.run(table, log, force).indexed_like(data)


class Generation:
    """The rows of a sheet that need a rewrite, of which the first `limit` may reach the model."""

    def __init__(
        self, data: Data, reader: Settings, flags: Settings, device: Any, limit: int | None, changes: bool = False
    ) -> None:
        """`reader` and `flags` are named as the command's flags are. `changes` adds a column of the changed words."""
        self.rewriter = rewriter = build_rewriter(flags, device)
        self.sheet = sheet = Sheet(data, AutoReader.from_config(reader, "options"), changes)
        self.inputs = [path_of(data), reader.get("label_file"), flags.get("flip_classifier")]
        self.device = device
        self.limit = limit
        examples = list(sheet.examples.values())
        labels = labels_of(examples)
        if len(labels) == 1:
            # A file of one class is rewritten into a class that only the targets name.
            labels += sorted({new for new in rewriter.targets.values() if label_key(new) != label_key(labels[0])})
        rewriter.fit(
            examples, FitContext(labels=labels, device=pick_device(device), helper_trainer=CachedHelperTrainer(device))
        )
        if kept := len(examples) - len(sheet.open_rows):
            messages.note(f"{sheet.name}: the rewrites that it already has, in {counted(kept, 'row')}, are kept.")
        self.numbers = [number for number in sheet.open_rows if rewriter.wants(sheet.examples[number])]
        self.jobs = rewriter.plan([sheet.examples[number] for number in self.numbers])

    def preview(self) -> str:
        if isinstance(self.rewriter, Editor):
            return preview_edits(self.rewriter, self.jobs[: self.limit], self.device)
        return preview_prompts(self.rewriter, self.jobs[: self.limit], self.device)

    def run(self, output: Path | None, rejections: Path | None = None, force: bool = False) -> "Rewritten":
        """With an `output`, write it and the rejections, also when an error or Ctrl-C stops the work."""
        if output is not None:
            rejections = rejections or output.with_name(f"{output.name}.rejected.jsonl")
            self._check_table(output, rejections)
        for path in filter(None, (output, rejections)):
            check_output(path, self.inputs)
        if output and rejections and not force:
            self._recognise(output, rejections)
        for path in filter(None, (output, rejections)):
            check_replaceable(path, force)
        usage = self.rewriter.usage
        try:
            outcomes = self.rewriter.rewrite(self.jobs, self.limit)
        except (CadconError, KeyboardInterrupt):
            outcomes = self.rewriter.so_far(self.jobs)
            # A run that got nowhere must not replace an earlier one's file.
            if output and (any(outcome.rewrite for outcome in outcomes) or not output.exists()):
                self._finish(outcomes, output, rejections, force)
            kept = "no text is edited" if isinstance(self.rewriter, Editor) else "no reply is paid for"
            messages.say(f"{usage} Run the same command again to go on: {kept} twice.")
            raise
        messages.say(str(usage))
        return self._finish(outcomes, output, rejections, force)

    def _check_table(self, output: Path, rejections: Path) -> None:
        if rejections.resolve() == output.resolve():
            raise CadconError("--output and --rejections name the same file. Give each its own.")
        if self.sheet.list_columns and table_format(output) in FLAT_FORMATS:
            raise CadconError(f"{self.sheet.name} has lists of rewrites, which {output} cannot hold. Use .jsonl.")
        check_writable(output, self.sheet.filled({}))

    def _recognise(self, output: Path, rejections: Path) -> None:
        """Files with no record, as those that were moved, are ours if the cache gives them again byte for byte."""
        if not (output.is_file() and rejections.is_file()):
            return
        with suppress(CadconError):
            return check_replaceable(output, False)
        # Anything that fails to parse is the user's.
        with suppress(ValueError, LookupError, TypeError), TemporaryDirectory() as folder, messages.quiet():
            lines = rejections.read_text(encoding="utf-8").splitlines()
            logged = {each["place"]: each for each in map(json.loads, lines)}
            rewrites, log = {}, []
            for number, one in zip(self.numbers, self.rewriter.so_far(self.jobs), strict=True):
                if entry := logged.get(one.job.example.place):
                    log.append(one.rejection() | {"reason": entry["reason"]})
                elif draft := one.rewrite or one.draft:
                    rewrites[number] = draft
            write_table(again := Path(folder, output.name), self.sheet.filled(rewrites))
            if again.read_bytes() == output.read_bytes() and log == list(logged.values()):
                remember_written(output)
                remember_written(rejections)

    def _finish(
        self, outcomes: Sequence[RewriteOutcome], output: Path | None, rejections: Path | None, force: bool
    ) -> Rewritten:
        rewrites = {number: one.rewrite for number, one in zip(self.numbers, outcomes, strict=True) if one.rewrite}
        rows = Rewritten(dict(row.cells) for row in self.sheet.filled(rewrites).rows)
        rows.summary = {"rows": len(rows), **tally(outcomes), "usage": vars(self.rewriter.usage)}
        rows.rejections = [outcome.rejection() for outcome in outcomes if outcome.reason]
        for number in list(rewrites)[:_CHANGES_SHOWN] if isinstance(self.rewriter, Editor) else ():
            example, rewrite = self.sheet.examples[number], rewrites[number]
            changes = listing(changed_words(example, rewrite))
            messages.say(f"{example.place}, now {one_line(rewrite.label or '')}: {changes}")
        messages.say(describe(outcomes))
        # The user may have corrected a file while the work went on.
        for path in filter(None, (output, rejections)):
            check_replaceable(path, force)
        if output:
            write_table(output, self.sheet.filled(rewrites))
            remember_written(output)
        if rejections:
            write_json_lines(rejections, rows.rejections)
            remember_written(rejections)
        if output:
            messages.say(f"Wrote {counted(len(rows), 'row')} to {output}, and the rejections to {rejections}.")
        return rows
