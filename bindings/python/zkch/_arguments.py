"""Checks the caller's files, lists, durations and options, and encodes them for the library."""

import json
import math
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeAlias

from ._errors import BadInputError
from ._values import Text, to_bytes

File: TypeAlias = str | os.PathLike[str]
# A number is in seconds, and a string is as on the command line: "90s", "7d".
Duration: TypeAlias = timedelta | float | str

_DURATIONS = frozenset(
    (
        "clickhouse_timeout",
        "interval",
        "margin",
        "min_age",
        "older_than",
        "stuck_after",
        "timeout",
        "wait_limit",
        "window",
    )
)


def file_bytes(file: File) -> bytes:
    path = os.fsencode(file)
    if not path or b"\0" in path:
        raise BadInputError("a file's name is empty, or holds a NUL character")
    return path


def listed(name: str, items: Iterable[Text]) -> list[bytes]:
    if isinstance(items, str | bytes):
        raise BadInputError(f"{name} is one string, not a list of them")
    return [to_bytes(item) for item in items]


def _duration(value: timedelta | float) -> str:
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
    for key in _DURATIONS & given.keys():
        if isinstance(value := given[key], timedelta | int | float):
            given[key] = _duration(value)
    return to_bytes(json.dumps(given, ensure_ascii=False, default=_plain))


@dataclass(frozen=True, kw_only=True)
class Options:
    """Where to look, and what the operator knows. As the tools' flags; None is their default."""

    root: str | None = None
    exclude: Collection[str] | None = None
    paths: Collection[str] | None = None
    """Narrows what is reported or planned. An empty list is an error, and never means all."""
    gone_hosts: Collection[str] | None = None
    """HOST[:TCP_PORT] of servers that will never return."""
    gone_replicas: Collection[str] | None = None
    host_aliases: Collection[str] | None = None
    """Each is A=B."""
    inventories: Collection[str] | None = None
    """Each is HOST[:TCP_PORT]=PATH, or a directory saved by `zkch inventory`."""
    min_age: Duration | None = None
    tables_root: str | None = None


def encode_with(options: Options | None, **more: object) -> bytes:
    if options is None:
        options = Options()
    elif not isinstance(options, Options):
        raise TypeError(f"options must be zkch.Options, not {type(options).__name__}")
    return encode_options({**vars(options), **more})
