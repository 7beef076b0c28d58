"""Labelling in the terminal: one key for each text."""

import shlex
import shutil
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from cadcon_plugin.answers.log import TO_LABEL
from cadcon_plugin.answers.views import keep_views
from cadcon_plugin.console.errors import CadconError, counted, one_line, shorten
from cadcon_plugin.data.example import Example
from cadcon_plugin.workflows.labelling.keys import label_keys
from cadcon_plugin.workflows.labelling.session import LabellingSession, open_log

_SKIP, _QUIT, _ENTER = "s ", "q\x03\x04", "\r\n"
_BACKSPACE = "\x7f\b"
_UNDO = "u" + _BACKSPACE
_NONE, _ADD, _RENAME = "n", "+", "="
_SHOWN_CHARACTERS = 3000


def label_in_terminal(folder: Path, who: str, keys: Iterator[str], show: Callable[..., None]) -> str:
    """Ask the open questions of a folder, and give a closing sentence. `show(text, nl=True)` writes to the screen."""
    session = LabellingSession(open_log(folder), who, "terminal")
    try:
        _Terminal(session, keys, show).run()
    finally:
        session.close()
    history = session.log.history
    questions = history.questions[history.batch_id]
    answered = sum(bool(history.votes(key)) for key in questions)
    return (
        f"{answered:,} of {counted(len(questions), 'text')} in {folder / TO_LABEL} have a label. To learn from them, "
        f"run your harden command again with --answers {shlex.quote(str(folder / TO_LABEL))}"
    )


class _Terminal:
    def __init__(self, session: LabellingSession, keys: Iterator[str], show: Callable[..., None]) -> None:
        self.session = session
        self.keys = keys
        self.show = show
        self.done = 0

    def run(self) -> None:
        while True:
            text = self.session.next_text()
            if text is None and not self.session.can_undo:
                return
            key, labels = self._ask(text) if text else self._ask_at_end()
            if key in _QUIT:
                return
            try:
                self._act(text, key, labels)
            except CadconError as error:
                self.show(str(error))
            keep_views(self.session.log)

    def _act(self, text: Example | None, key: str, labels: set[str]) -> None:
        if key in _UNDO:
            self.done -= self.session.can_undo
            self.session.undo()
        elif key == _ADD:
            if name := self._line("The new label: "):
                self.session.add_label(name)
        elif key == _RENAME:
            if (old := self._line("The label to rename: ")) and (new := self._line("Its new name: ")):
                self.session.rename(old, new)
        elif text and key in _SKIP:
            self.session.skip(text)
            self.done += 1
            self.show("-> skipped")
        elif text:
            answer = self.session.answer(text, labels)
            self.done += 1
            self.show(f"-> {one_line(self.session.scheme.write(answer))}")

    def _ask(self, text: Example) -> tuple[str, set[str]]:
        """The key that ended the text, and the labels that were chosen."""
        scheme = self.session.scheme
        choices = label_keys(scheme)
        lines = (shorten(one_line(part), _SHOWN_CHARACTERS) for part in (text.text, text.text_pair) if part)
        parts = (textwrap.fill(line, min(100, shutil.get_terminal_size().columns)) for line in lines)
        menu = "   ".join(f"[{key}] {one_line(scheme.names.get(label, label))}" for key, label in choices.items())
        total = self.done + max(1, len(self.session.waiting()))
        self.show("\n".join([f"\nText {self.done + 1} of {total}\n", *parts, f"\n{menu}"]))
        how = "A key adds or removes a tag.   [Enter] done   " if scheme.takes_tags else ""
        self.show(f"{how}[n] none fits   [s] skip   [u] undo   [+] new label   [=] rename   [q] quit")
        commands = _SKIP + _NONE + _ADD + _RENAME
        if not scheme.takes_tags:
            key = self._key(choices, commands)
            return key, {choices[key]} if key in choices else set()
        chosen: set[str] = set()
        # Undo first takes back the tags that were chosen for this text.
        while (key := self._key(choices, commands + _ENTER)) in choices or (chosen and key in _UNDO):
            chosen = chosen ^ {choices[key]} if key in choices else set()
            self.show(f"   {one_line(', '.join(sorted(chosen))) or 'no tag'}")
        return key, set() if key == _NONE else chosen

    def _ask_at_end(self) -> tuple[str, set[str]]:
        self.show("\nThat was the last text. [u] undo   [q] quit")
        key = self._key({}, _ENTER)
        return _QUIT[0] if key in _ENTER else key, set()

    def _key(self, choices: dict[str, str], commands: str) -> str:
        typed, width = "", max(map(len, choices), default=1)
        for key in self.keys:
            if key in _UNDO + _QUIT + commands:
                return key
            if key in _ENTER:
                continue
            typed += key
            if typed in choices:
                return typed
            if len(typed) >= width:
                self.show(f'"{one_line(typed)}" is none of those keys.')
                typed = ""
        return _QUIT[0]

    def _line(self, prompt: str) -> str:
        """What is typed up to Enter. The terminal does not echo keys here."""
        self.show(prompt, nl=False)
        typed = ""
        for key in self.keys:
            if key in _ENTER:
                self.show("")
                return typed.strip()
            if key in _BACKSPACE:
                self.show("\b \b" if typed else "", nl=False)
                typed = typed[:-1]
            elif key.isprintable():
                self.show(key, nl=False)
                typed += key
        return ""
