"""Exceptions. Their messages are safe on a terminal, and hold no secrets."""

from typing import ClassVar

from ._findings import Refusal
from ._outcome import Outcome


class Error(Exception):
    """The base of all that zkch raises."""

    exit_code: ClassVar[int] = 4
    """What the tools exit with in the same case."""
    outcome: Outcome | None = None
    """How far the run came, if this is from apply, resume or undo."""


class BadInputError(Error, ValueError):
    """An argument or a file is wrong."""

    exit_code = 2


class NotFoundError(BadInputError):
    """Something that was named does not exist."""


class RefusedError(Error):
    """A guard refused, or the tree contradicts the evidence. Nothing unsafe was done."""

    exit_code = 3
    refusals: tuple[Refusal, ...] = ()


class IncompleteError(Error):
    """Something could not be read or finished."""


class UnavailableError(IncompleteError):
    """No server answered, or the tree holds nothing of ClickHouse's."""


class DeadlineExceededError(IncompleteError, TimeoutError):
    """Control.timeout is over."""


class CancelledError(IncompleteError):
    """Control.cancel was set, or the interpreter is exiting."""


_BY_STATUS: dict[str, type[Error]] = {
    "INVALID_ARGUMENT": BadInputError,
    "NOT_FOUND": NotFoundError,
    "FAILED_PRECONDITION": RefusedError,
    "UNAVAILABLE": UnavailableError,
    "DEADLINE_EXCEEDED": DeadlineExceededError,
    "CANCELLED": CancelledError,
}


def from_status(status: str, message: str) -> Error:
    return _BY_STATUS.get(status, IncompleteError)(message)
