"""What crosses between Python and the library: text, times, durations and options."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import TypeAlias

from . import _native
from ._errors import BadInputError

Text: TypeAlias = str | bytes
File: TypeAlias = str | os.PathLike[str]
# A number is in seconds, and a string is as on the command line: "90s", "7d".
Duration: TypeAlias = timedelta | float | str

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_bytes(text: Text) -> bytes:
    if isinstance(text, str):
        return text.encode("utf-8", "surrogateescape")
    if isinstance(text, bytes):
        return text
    raise TypeError(f"expected str or bytes, not {type(text).__name__}")


def file_bytes(file: File) -> bytes:
    path = os.fsencode(file)
    if not path or b"\0" in path:
        raise BadInputError("a file's name is empty, or holds a NUL character")
    return path


def listed(name: str, items: Iterable[Text]) -> list[bytes]:
    if isinstance(items, str | bytes):
        raise BadInputError(f"{name} is one string, not a list of them")
    return [to_bytes(item) for item in items]


def from_millis(milliseconds: int) -> datetime:
    try:
        return _EPOCH + timedelta(milliseconds=milliseconds)
    except OverflowError:
        return (datetime.max if milliseconds > 0 else datetime.min).replace(tzinfo=UTC)


def duration(value: Duration | None) -> str | None:
    if value is None or isinstance(value, str):
        return value
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if not 0 <= seconds < math.inf:
        raise BadInputError(f"{value} is not a duration")
    return f"{math.ceil(seconds * 1000)}ms"


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"an option cannot be of type {type(value).__name__}")


def encode_options(options: Mapping[str, object]) -> bytes:
    """The JSON that the library checks and reads. None stands for an option's default."""
    given = {key: value for key, value in options.items() if value is not None}
    return to_bytes(json.dumps(given, ensure_ascii=False, default=_plain))


def _masked(value: object) -> object:
    if type(value) is str:
        return _native.mask_secrets(to_bytes(value))
    if isinstance(value, tuple):
        return tuple(_masked(item) for item in value)
    return value


class Value:
    """The base of all results. Their repr hides secrets, as it ends up in logs."""

    __slots__ = ()

    def __repr__(self) -> str:
        shown = (f"{f.name}={_masked(getattr(self, f.name))!r}" for f in fields(self) if f.repr)
        return f"{type(self).__name__}({', '.join(shown)})"
