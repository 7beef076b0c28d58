"""Joining the requests that arrive together into one pass of the model."""

import asyncio
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.evaluate import Predict
from cadcon_plugin.serving.limits import Limits, Refusal, overloaded

Outcome = list[Prediction] | Refusal
LONGEST_PAUSE = 0.02
_IDLE_SECONDS = 0.1


class _Job(NamedTuple):
    examples: Sequence[Example]
    outcome: asyncio.Future[Outcome]


class Batcher:
    """The event loop calls `submit`, while another thread is in `work`."""

    def __init__(self, predict: Predict, limits: Limits) -> None:
        self._predict, self._limits = predict, limits
        self._jobs: deque[_Job] = deque()
        self._changed = threading.Condition()
        self._expected = 1
        self.waiting = 0
        """Texts that the model has not started on."""

    def submit(self, examples: Sequence[Example]) -> asyncio.Future[Outcome]:
        job = _Job(examples, asyncio.get_running_loop().create_future())
        with self._changed:
            if self.waiting and self.waiting + len(examples) > self._limits.max_waiting:
                raise overloaded()
            self._jobs.append(job)
            self.waiting += len(examples)
            if self._is_ready():
                self._changed.notify()
        return job.outcome

    def withdraw(self, outcome: asyncio.Future[Outcome]) -> None:
        """Spare the model a request whose sender has left, unless it has started on that."""
        with self._changed:
            self._jobs = deque(job for job in self._jobs if job.outcome is not outcome)
            self.waiting = sum(len(job.examples) for job in self._jobs)

    def work(self, goes_on: Callable[[], bool]) -> None:
        pause = 0.0
        while goes_on():
            if not (batch := self._take(pause)):
                pause = 0.0
                continue
            started = time.perf_counter()
            outcomes = self._answer(batch)
            # Clients that were just answered tend to ask again at once. Without a short pause for them they would
            # split into small batches that take turns. A lone client never waits, since only it is expected.
            pause = min(LONGEST_PAUSE, (time.perf_counter() - started) / 2)
            with self._changed:
                self._expected = len(batch) + len(self._jobs)
            # The loop is closed if the server stopped meanwhile, as these senders had all left.
            with suppress(RuntimeError):
                batch[0].outcome.get_loop().call_soon_threadsafe(_deliver, batch, outcomes)

    def _is_ready(self) -> bool:
        return len(self._jobs) >= self._expected or self.waiting >= self._limits.max_batch

    def _take(self, pause: float) -> list[_Job]:
        with self._changed:
            self._changed.wait_for(self._is_ready, pause)
            self._expected = 1
            self._changed.wait_for(self._is_ready, _IDLE_SECONDS)
            batch: list[_Job] = []
            room = self._limits.max_batch
            while self._jobs and len(self._jobs[0].examples) <= room:
                batch.append(job := self._jobs.popleft())
                self.waiting -= len(job.examples)
                room -= len(job.examples)
            return batch

    def _answer(self, batch: Sequence[_Job]) -> list[Outcome]:
        try:
            # A model's own warnings may quote a text.
            with messages.muted():
                answers = iter(self._predict([example for job in batch for example in job.examples]))
            return [[next(answers) for _ in job.examples] for job in batch]
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in a tokenizer's Rust is no Exception.
            if len(batch) == 1:
                return [failure(error)]
        return [self._answer([job])[0] for job in batch]


def _deliver(batch: Sequence[_Job], outcomes: Sequence[Outcome]) -> None:
    for job, outcome in zip(batch, outcomes, strict=True):
        job.outcome.set_result(outcome)


def failure(error: BaseException) -> Refusal:
    """Log the kind of error and where it arose, but not its message, which may quote a text."""
    kind, stack = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    messages.warn(f"A request failed with {kind}, whose message is left out as it may quote a text.\n{stack.rstrip()}")
    return Refusal(500, f"The server failed on this request, with {kind}. Its log says where.")
