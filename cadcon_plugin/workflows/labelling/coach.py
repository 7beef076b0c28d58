"""The work that follows each answer on the page, in a thread of its own so that nobody waits for it."""

import threading
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.log import AnswerLog
from cadcon_plugin.answers.sample import rests_on
from cadcon_plugin.answers.views import keep_views
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.workflows.labelling.progress import Learner, Progress

OpenLearner = Callable[[Path, History], Learner | None]
_REFIT_WAIT_SECONDS, _LOOK_EVERY_SECONDS, _PAUSE_SECONDS = 0.03, 2.0, 0.25
_LONGEST_LAG_SECONDS = 5.0


class Coach:
    """Refits the blend, measures it, and keeps the sheet up to date. It also notices what other processes do."""

    def __init__(self, folder: Path, open_learner: OpenLearner) -> None:
        self._log = AnswerLog(folder)
        self._open_learner = open_learner
        self._learner: Learner | None = None
        self._progress: Progress | None = None
        self._opened_for: str | None = None
        self._doubt: Mapping[str, float] = {}
        self._fitted_to = self._measured_at = -1
        self._fit_seconds = 0.0
        self._fitted = threading.Condition()
        self._woken = threading.Event()
        self._is_stopping = False
        self._thread = threading.Thread(target=self._work, name="refitting", daemon=True)
        self.panel: dict[str, Any] = {"has_model": False, "rests_on": "", "figures": None, "curve": [], "lately": None}

    def start(self) -> None:
        self._woken.set()
        self._thread.start()

    def stop(self) -> None:
        self._is_stopping = True
        self._woken.set()
        self._thread.join(5)

    def wake(self) -> None:
        self._woken.set()

    def doubt(self, history: History) -> Mapping[str, float]:
        """That of a fit to these answers or, if that takes too long, of the last fit. Empty while harden trains."""
        if self._fit_seconds > _REFIT_WAIT_SECONDS:
            return self._doubt
        self._woken.set()
        with self._fitted:
            self._fitted.wait_for(lambda: self._fitted_to >= history.last_change, _REFIT_WAIT_SECONDS)
            return self._doubt

    def _work(self) -> None:
        due = 0.0
        with messages.quiet(), messages.once_each():
            while not self._is_stopping:
                self._woken.wait(_LOOK_EVERY_SECONDS)
                self._woken.clear()
                try:
                    self._refit()
                    # The rest would slow down the request that is waiting for the fit, and somebody who types fast.
                    if not self._woken.wait(_PAUSE_SECONDS) or time.monotonic() > due:
                        self._measure()
                        due = time.monotonic() + _LONGEST_LAG_SECONDS
                except Exception as error:
                    messages.warn(str(error) if isinstance(error, CadconError) else traceback.format_exc())
                    self.panel = self.panel | {"figures": None, "error": f"The model cannot be refitted: {error}"}

    def _refit(self) -> None:
        history = self._log.read()
        if not (self._learner and self._learner.is_current and self._opened_for == history.batch_id):
            learner = self._open_learner(self._log.folder, history) if history.batch else None
            if learner is not self._learner:
                self._fitted_to = self._measured_at = -1
            self._learner, self._opened_for = learner, history.batch_id
            self._progress = Progress(learner) if learner else None
        if self._fitted_to != history.last_change:
            began = time.monotonic()
            doubt = self._learner.doubts(history) if self._learner else {}
            self._fit_seconds = time.monotonic() - began
            with self._fitted:
                self._doubt = doubt
                self._fitted_to = history.last_change
                self._fitted.notify_all()

    def _measure(self) -> None:
        history = self._log.history
        if self._measured_at != history.last_change:
            measured = self._progress.measure(history) if self._progress else {"rests_on": rests_on(history)}
            self.panel = {"has_model": bool(self._progress), "figures": None, "curve": [], "lately": None} | measured
            self._measured_at = history.last_change
            keep_views(self._log)
