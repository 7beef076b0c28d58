"""The answers of a folder from before the answer log (d108833), as that log's events."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cadcon_plugin.storage.files import read_json, read_versioned


def events_of_old_folder(
    folder: Path, read_tags: Callable[[str, Sequence[str]], list[str]]
) -> Iterator[dict[str, Any]]:
    """Nothing for a folder with no answers.json. `read_tags` gives the tags in a cell, from it and all tags.

    That file does not say which target a question was drawn from, so the events belong to no batch.
    """
    path = folder / "answers.json"
    if not path.exists():
        return
    record = read_versioned(path, 1, "Restore it, or use another folder.")
    common = {"at": datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat(timespec="seconds"), "batch": None}
    takes_tags = record.get("multi_label", False)
    scheme = {"trained": record["labels"], "takes_tags": takes_tags, "label_names": record["names"]}
    yield {"at": common["at"], "kind": "labels", "scheme": scheme}
    for text in record["asked"]:
        yield common | text | {"kind": "question", "drawn": "random"}
    asked = {each["text"] for each in record["asked"]}
    for each in record["answers"]:
        text = {name: each[name] for name in ("id", "text", "text_pair")}
        label = read_tags(each["label"], record["labels"]) if takes_tags else [each["label"]]
        answer = {"kind": "answer", "label": label, "who": each["file"], "via": "file", "overrules": True}
        yield common | text | answer | {"drawn": "random" if each["text"] in asked else "own"}
    yield {"at": common["at"], "kind": "intake"}


def target_of_old_folder(folder: Path) -> tuple[str, int | None] | None:
    """The path of the target that such a folder remembers, and the seed that its questions were drawn with."""
    paths = [path for path in (folder / "settings.json", folder / "candidates" / "plan.json") if path.exists()]
    settings = read_json(paths[0]) if paths else {}
    if not (target := settings.get("target")):
        return None
    return target.get("path") or str(folder / "target_texts.jsonl"), settings.get("seed")
