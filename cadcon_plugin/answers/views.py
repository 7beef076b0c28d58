"""The two files that show the log: to_label.csv and answers.json."""

from typing import Any

from cadcon_plugin.answers.changes import take_changes
from cadcon_plugin.answers.history import History, text_fields
from cadcon_plugin.answers.log import ANSWERS, AnswerLog
from cadcon_plugin.answers.sheet import Sheet
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage.files import write_json


def update_views(log: AnswerLog) -> None:
    """Take what was typed in the sheet, and write both files. A sheet that cannot be written only lags behind."""
    with log.writing() as history:
        sheet = Sheet(log)
        take_changes(log, sheet.as_files())
        try:
            sheet.update()
        except CadconError as error:
            if not isinstance(error.__cause__, PermissionError):
                raise
            messages.warn(
                f"{sheet.path} could not be brought up to date. If a spreadsheet has it open, close the file. "
                "No answer is lost, and the next command writes it."
            )
        write_json(log.folder / ANSWERS, _as_json(history))


def keep_views(log: AnswerLog) -> None:
    """`update_views` for work that is under way, which a new slip in the sheet must not stop."""
    try:
        update_views(log)
    except CadconError as error:
        messages.warn(f"{error} Until then, the sheet is neither read nor written.")


def _as_json(history: History) -> dict[str, Any]:
    scheme = history.scheme
    answers = []
    for key, replies in history.replies.items():
        if (answer := history.answer_of(key)) is not None:
            who, reply = next(reversed(replies.items()))
            answers.append(text_fields(history.texts[key]) | {"label": scheme.write(answer), "file": who or reply.via})
    asked = {key: each.text for questions in history.questions.values() for key, each in questions.items()}
    record = {"format_version": 1, "labels": scheme.labels, "names": scheme.names}
    record |= {"asked": list(map(text_fields, asked.values()))}
    return record | ({"multi_label": True} if scheme.takes_tags else {}) | {"answers": answers}
