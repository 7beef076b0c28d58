"""Running jobs with bounded concurrency, a rate limit and back-off."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import copy_context
from typing import Any, Generic, TypeVar

from tenacity import Retrying, retry_if_exception_type, wait_exponential, wait_random

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, setting_name
from cadcon_plugin.llm.exchange import TemporaryError

T = TypeVar("T")

FIRST_WAIT = 0.5
LONGEST_BACK_OFF = 60.0
LONGEST_SERVER_WAIT = 600.0
# A server that keeps asking for too short a wait must not use up the retries.
TRUSTED_WAITS = 3
# Requests under way when the work stops are paid for already, so they get this many seconds to arrive.
GRACE = 3.0


class Dispatcher(Generic[T]):
    """Calls `work` on each job. The first lasting error, or Ctrl-C, stops all new calls and is raised."""

    def __init__(self, work: Callable[[T], None], concurrency: int, per_minute: float | None, retries: int) -> None:
        self.work = work
        self.concurrency = concurrency
        self.interval = 60 / per_minute if per_minute else 0.0
        self.retries = retries
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._next_start = 0.0
        self._errors: list[BaseException] = []
        self._told: set[str] = set()

    def run(self, jobs: Sequence[T]) -> None:
        queue = iter(jobs)
        if self.concurrency == 1:
            self._drain(queue)
        else:
            self._drain_in_threads(queue, min(self.concurrency, len(jobs)))
        if self._errors:
            raise self._errors[0]

    def _drain_in_threads(self, queue: Iterator[T], count: int) -> None:
        # A ThreadPoolExecutor would hold the program open after Ctrl-C, until its slowest request timed out.
        finished = [threading.Event() for _ in range(count)]

        def drain(done: threading.Event) -> None:
            self._drain(queue)
            done.set()

        try:
            for done in finished:
                threading.Thread(target=copy_context().run, args=(drain, done), daemon=True).start()
            for done in finished:
                while not (done.wait(0.1) or self._stop.is_set()):
                    pass
        finally:
            self._stop.set()
            deadline = time.monotonic() + GRACE
            for done in finished:
                done.wait(max(0, deadline - time.monotonic()))

    def _drain(self, queue: Iterator[T]) -> None:
        try:
            while not self._stop.is_set():
                with self._lock:
                    job = next(queue, None)
                if job is None:
                    return
                self._try(job)
        except BaseException as error:
            self._errors.append(error)
            self._stop.set()

    def _try(self, job: T) -> None:
        sleep: Any = self._stop.wait
        retrying = Retrying(sleep, retry=retry_if_exception_type(TemporaryError), wait=self._back_off)
        retrying(lambda: self._wait_for_turn() and self.work(job))

    def _wait_for_turn(self) -> bool:
        while not self._stop.is_set():
            with self._lock:
                now = time.monotonic()
                wait = self._next_start - now
                if wait <= 0:
                    self._next_start = now + self.interval
                    return True
            self._stop.wait(wait)
        return False

    def _back_off(self, state: Any) -> float:
        error, failures = state.outcome.exception(), state.attempt_number
        if failures > self.retries:
            raise CadconError(
                f"{error} Gave up after {counted(failures, 'attempt')}. "
                f"Try later, or lower {setting_name('concurrency')} or {setting_name('requests_per_minute')}."
            ) from None
        if error.wait and error.wait > LONGEST_SERVER_WAIT:
            raise CadconError(f"{error} It asks for a wait of {error.wait / 60:,.0f} minutes. Try then.") from None
        # Rate limits count by the minute, which six waits must outlast.
        growth = 3 if error.rate_limit else 2
        own_wait = (wait_exponential(FIRST_WAIT, LONGEST_BACK_OFF, growth) + wait_random(0, FIRST_WAIT / 2))(state)
        with self._lock:
            if error.wait:
                # The server's word holds for every thread.
                self._next_start = max(self._next_start, time.monotonic() + error.wait)
            if str(error)[:60] not in self._told:
                self._told.add(str(error)[:60])
                messages.say(f"{error} Trying again in {error.wait or own_wait:.1f} s.")
        return 0 if error.wait and failures <= TRUSTED_WAITS else own_wait
