"""Every view by its name: what the tools print, as JSON or text."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from . import _native
from ._arguments import Options, encode_with
from ._control import Call, Control
from ._errors import Error, RefusedError
from ._values import Value, to_bytes

Sink: TypeAlias = Callable[[bytes], object]
_Start: TypeAlias = Callable[[bytes, bytes, Sink, bool, Call], tuple[bool, Error | None]]


@dataclass(frozen=True, slots=True, repr=False)
class ViewResult(Value):
    """str() gives the output."""

    output: bytes = field(repr=False)
    """Empty if it went to a sink."""
    found: bool
    """There are findings, differences or advice, or a wait ran out."""
    error: str | None
    """What could not be read. The output holds the rest."""

    @property
    def complete(self) -> bool:
        return self.error is None

    def json(self) -> Any:
        return json.loads(self.output)

    def __str__(self) -> str:
        return self.output.decode("utf-8", "surrogateescape")


def _with_source_keys(keywords: Mapping[str, object]) -> dict[str, object]:
    """The library calls a capture "from", which no keyword can be."""
    keys = {"from" if key == "capture" else key: value for key, value in keywords.items()}
    if isinstance(before := keys.get("before"), Mapping):
        keys["before"] = _with_source_keys(before)
    return keys


def run_view(
    start: _Start,
    name: str,
    options: Options | None,
    more: Mapping[str, object],
    sink: Sink | None,
    call: Call,
) -> ViewResult:
    asked = encode_with(options, **_with_source_keys(more))
    pieces: list[bytes] = []
    write = pieces.append if sink is None else sink
    found, error = call.run(lambda _: start(to_bytes(name), asked, write, sink is None, call))
    result = ViewResult(b"".join(pieces), found, None if error is None else str(error))
    # Raised, because such output lists no findings or changes, and would pass for a success.
    if isinstance(error, RefusedError):
        error.add_note(str(result))
        raise error
    return result


def view(
    name: str,
    options: Options | None = None,
    *,
    sink: Sink | None = None,
    control: Control | None = None,
    **more: object,
) -> ViewResult:
    """As Client.view. The keywords also name the source, which is opened if the view needs it."""
    return run_view(_native.view, name, options, more, sink, Call(control))


def list_views() -> dict[str, tuple[str, ...]]:
    """The name of each view, and the keywords that it takes."""
    return _native.list_views()
