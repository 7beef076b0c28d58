"""The exports of labelling tools: where each keeps its texts, and its annotators' answers."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from cadcon_plugin.readers.answers import Answer, Answers, with_agreed_labels
from cadcon_plugin.readers.printed_lists import parsed
from cadcon_plugin.readers.tag_cells import split_at
from cadcon_plugin.tables.columns import column_key, find_column
from cadcon_plugin.tables.nested import with_nested_columns
from cadcon_plugin.tables.table import Row, Table, is_blank

_LABEL_STUDIO_OWN = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_REWRITES = {"counterfactual", "counterfactual_pair", "counterfactual_label", "changed_words"}
_PRODIGY_ANSWERS = ("accept", "reject", "ignore")


def with_task_fields(table: Table) -> Table:
    """Label Studio keeps what was shown in "data", and Argilla in "fields". Each field becomes a column."""
    for holder in ("data", "fields"):
        if holder in table.columns and isinstance(fields := parsed(_first(table).get(holder)), dict):
            table = with_nested_columns(table, {name: f"{holder}.{name}" for name in fields})
            texts = [name for name, value in fields.items() if isinstance(value, str) and name in table.columns]
            if len(texts) == 1 and not find_column(table, "text", None):
                table = replace(table, usual={"text": texts[0]})
    # Before version 1.6, doccano called the text "data".
    return replace(table, usual={"text": "data"}) if set(table.columns) == {"id", "data", "label"} else table


def with_answers(
    table: Table,
    named: str | None,
    tag: str | None,
    others: Iterable[str] = (),
    multi_label: bool = False,
    known: Collection[str] = (),
    tag_separator: str | None = None,
) -> Table:
    """The table with one label for each text, if a tool that we know exported it.

    `named` picks the question, and `others` are the columns that other settings name.
    """
    columns, among_data = set(table.columns), False
    find: Callable[[list[Row]], Iterable[Answer]]
    if "data" in columns and columns & {"annotations", "completions"}:
        tool, find = "Label Studio", _label_studio
    elif {"id", "annotator", "annotation_id"} <= columns:
        text = find_column(table, "text", None)
        own = [*_LABEL_STUDIO_OWN, *_REWRITES, *others, text, find_column(table, "text_pair", None)]
        keys = set(map(column_key, filter(None, own))) - {column_key(named or "")}
        asked, among_data = [name for name in table.columns if column_key(name) not in keys], True
        tool, find = "Label Studio", lambda rows: _label_studio_rows(rows, asked, text)
    elif {"id", "text", "label", "Comments"} <= columns:
        tool, find = "doccano", _doccano
    elif "answer" in columns and columns & {"accept", "label"} and _first(table).get("answer") in _PRODIGY_ANSWERS:
        tool, find = "Prodigy", lambda rows: _prodigy(rows, tag)
    elif (
        {"fields", "responses"} <= columns
        or any(name.endswith(".responses") for name in columns)
        or {"annotation", "annotation_agent"} <= columns
        or {"external_id", "metadata"} <= columns
    ):
        tool, find = "Argilla", _argilla
    else:
        return table
    rows = list(table.rows)
    given = [_split(answer, tag_separator) for answer in find(rows)]
    answers = Answers(tool, given, among_data)
    return with_agreed_labels(replace(table, rows=iter(rows)), answers, named, tag is not None, multi_label, known)


def _split(answer: Answer, tag_separator: str | None) -> Answer:
    if tag_separator and isinstance(parsed(answer.value), str) and answer.value.strip():
        return answer._replace(value=split_at(tag_separator, answer.value))
    return answer


def _first(table: Table) -> Mapping[str, Any]:
    return next((row.cells for row in table.peek(1)), {})


def _objects(value: Any) -> list[dict[str, Any]]:
    """Arrow may turn a list of objects into an object of lists."""
    value = parsed(value)
    if isinstance(value, dict) and value and all(isinstance(each, list) for each in value.values()):
        return [dict(zip(value, items, strict=False)) for items in zip(*value.values(), strict=False)]
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _label_studio(rows: list[Row]) -> Iterator[Answer]:
    """An annotation leaves out a question for which nothing was chosen."""
    submitted: list[tuple[int, list[tuple[str, Any]]]] = []
    for row in rows:
        given = _objects(row.cells.get("annotations") or row.cells.get("completions"))
        given = [each for each in given if not (each.get("was_cancelled") or each.get("skipped"))]
        for annotation in [each for each in given if each.get("ground_truth")] or given:
            submitted.append((row.number, chosen := []))
            for result in _objects(annotation.get("result")):
                value = result["value"] if isinstance(result.get("value"), dict) else {}
                paths = [" > ".join(map(str, path)) for path in value.get("taxonomy") or () if isinstance(path, list)]
                answer = value.get("choices") or paths or value.get("rating")
                # An answer with offsets is about a part of the text.
                if answer and value.get("start") is None:
                    chosen.append((str(result.get("from_name") or "label"), answer))
    questions = dict.fromkeys(question for _, chosen in submitted for question, _ in chosen)
    for number, chosen in submitted:
        unanswered: list[tuple[str, Any]] = [(question, []) for question in questions if question not in dict(chosen)]
        yield from (Answer(number, number, *pair) for pair in chosen + unanswered)


def _label_studio_rows(rows: list[Row], questions: list[str], text: str | None) -> Iterator[Answer]:
    """In JSON-MIN and CSV, a submission with nothing chosen has an annotation's id, and an unseen text has none."""
    submitted = {row.number for row in rows if not is_blank(row.cells.get("annotation_id"))}
    for answer in _one_a_row(rows, questions, text):
        yield answer._replace(value=[]) if answer.row in submitted and is_blank(answer.value) else answer


def _doccano(rows: list[Row]) -> Iterator[Answer]:
    """An annotator's file has an empty list also for the texts that they never saw."""
    return (one._replace(value=None) if one.value in ([], "[]") else one for one in _one_a_row(rows, ["label"], "text"))


def _one_a_row(rows: list[Row], questions: list[str], text: str | None) -> Iterator[Answer]:
    first: dict[str, int] = {}
    for row in rows:
        key = repr((row.cells.get("id") or row.number, row.cells.get(text or "")))
        task = first.setdefault(key, row.number)
        yield from (Answer(task, row.number, question, row.cells.get(question)) for question in questions)


def _prodigy(rows: list[Row], tag: str | None) -> Iterator[Answer]:
    """A binary task asks whether one label fits, so an annotator's answer may take several rows."""
    asked = {str(row.cells["label"]) for row in rows if row.cells.get("label")}
    only = tag if tag in asked else next(iter(asked)) if len(asked) == 1 else None
    first: dict[str, int] = {}
    accepted: defaultdict[tuple[int, str], list[Any]] = defaultdict(list)
    for row in rows:
        cells, label = row.cells, str(row.cells.get("label") or "")
        task = first.setdefault(repr(cells.get("_input_hash") or row.number), row.number)
        answer = None
        if cells.get("accept") not in (None, "") or not label:
            answer = cells.get("accept") if cells.get("answer") == "accept" else None
        elif only is None and cells.get("answer") in ("accept", "reject"):
            annotator = str(cells.get("_annotator_id") or cells.get("_session_id"))
            accepted[task, annotator] += [label] if cells["answer"] == "accept" else []
        elif label == only:
            answer = {"accept": label, "reject": f"not {label}"}.get(str(cells.get("answer")))
        yield Answer(task, row.number, "label", answer)
    yield from (Answer(task, task, "label", labels) for (task, _), labels in accepted.items())


def _argilla(rows: list[Row]) -> Iterator[Answer]:
    for row in rows:
        responses = parsed(row.cells.get("responses"))
        given = {
            name: _objects(cell) for name, cell in (responses if isinstance(responses, dict) else row.cells).items()
        }
        for name, cell in row.cells.items():
            if name.endswith(".responses") and isinstance(values := parsed(cell), list):
                states = parsed(row.cells.get(f"{name}.status")) or [None] * len(values)
                pairs = zip(values, states, strict=False)
                given[name.removesuffix(".responses")] = [{"value": one, "status": state} for one, state in pairs]
        if "annotation_agent" in row.cells:
            given["annotation"] = [{"value": row.cells.get("annotation"), "status": None}]
        for question, each in ((question, each) for question, own in given.items() for each in own):
            if "value" in each and each.keys() & {"user_id", "status"}:
                counts = each.get("status") in (None, "submitted") and row.cells.get("status") != "Discarded"
                yield Answer(row.number, row.number, question, each["value"] if counts else None)
