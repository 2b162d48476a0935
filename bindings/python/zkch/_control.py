"""Timeout, progress and cancellation of long calls."""

import atexit
import math
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from ._errors import BadInputError, CancelledError, Error

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Control:
    """Takes effect between batches of reads, and between steps of a change.

    Callbacks run on the calling thread, and must not use the client except to close it. If one
    raises, the call stops and raises that.
    """

    timeout: timedelta | float | None = None
    """For each call that is given this control. A number is in seconds."""
    progress: Callable[[str, int], object] | None = None
    """Told the activity, such as "scanning", and the nodes handled so far."""
    cancel: threading.Event | None = None
    on_journal: Callable[[str], object] | None = None
    """Told the path of a run's journal, before the first write."""


class _Threads:
    """Stops the calls of daemon threads at exit: Python would end them inside the library."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.changed = threading.Condition()
        self.calls: set[Call] = set()
        self.exiting = False

    def stop(self) -> None:
        with self.changed:
            self.exiting = True
            self.changed.wait_for(lambda: not self.calls)


_threads = _Threads()
atexit.register(_threads.stop)
os.register_at_fork(after_in_child=_threads.reset)


class Call:
    """One call into the extension, which reads the public members and sets `error`."""

    def __init__(
        self, control: Control | None = None, on_note: Callable[[str], object] | None = None
    ) -> None:
        self._control = control or Control()
        self._on_note = on_note
        self._background = threading.current_thread() is not threading.main_thread()
        timeout = self._control.timeout
        if isinstance(timeout, timedelta):
            timeout = timeout.total_seconds()
        self.timeout = math.inf if timeout is None else float(timeout)
        if math.isnan(self.timeout):
            raise BadInputError("the timeout is not a number")
        self.progress = self._control.progress
        self.journal: str | None = None
        self.error: BaseException | None = None

    def cancelled(self) -> bool:
        cancel = self._control.cancel
        return (self._background and _threads.exiting) or (cancel is not None and cancel.is_set())

    def note(self, text: str) -> None:
        if self._on_note is not None:
            self._on_note(text)

    def journal_opened(self, path: str) -> None:
        self.journal = path
        if self._control.on_journal is not None:
            self._control.on_journal(path)

    def run(self, work: Callable[["Call"], T]) -> T:
        try:
            self._enter()
            result = work(self)
        except Error:
            if self.error is None:
                raise
        finally:
            self._leave()
        if self.error is not None:
            raise self.error
        return result

    def _enter(self) -> None:
        if self._background:
            with _threads.changed:
                if _threads.exiting:
                    raise CancelledError("the interpreter is exiting")
                _threads.calls.add(self)

    def _leave(self) -> None:
        if self._background:
            with _threads.changed:
                _threads.calls.discard(self)
                _threads.changed.notify_all()
