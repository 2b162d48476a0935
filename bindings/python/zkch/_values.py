"""What crosses between Python and the library: text, times and results."""

from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import TypeAlias

from . import _native

Text: TypeAlias = str | bytes

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_bytes(text: Text) -> bytes:
    if isinstance(text, str):
        return text.encode("utf-8", "surrogateescape")
    if isinstance(text, bytes):
        return text
    raise TypeError(f"expected str or bytes, not {type(text).__name__}")


def from_millis(milliseconds: int) -> datetime:
    try:
        return _EPOCH + timedelta(milliseconds=milliseconds)
    except OverflowError:
        return (datetime.max if milliseconds > 0 else datetime.min).replace(tzinfo=UTC)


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
