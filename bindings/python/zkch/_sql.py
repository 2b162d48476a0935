"""What ClickHouse SQL is about, and its secrets. No server is needed."""

from dataclasses import dataclass, field

from . import _native
from ._control import Call
from ._values import Text, Value, to_bytes


@dataclass(frozen=True, slots=True, repr=False, order=True)
class ObjectName(Value):
    """Unquoted. A database has no `table`, and an unqualified table no `database`."""

    database: str
    table: str

    def __str__(self) -> str:
        return ".".join(filter(None, (self.database, self.table)))


@dataclass(frozen=True, slots=True, repr=False)
class Statement(Value):
    """Fields that do not apply, or could not be made out, are empty."""

    verb: str
    object: str
    """TABLE, VIEW, DATABASE, USER, ..."""
    targets: tuple[ObjectName, ...]
    cluster: str
    engine: str
    engine_args: tuple[str, ...] = field(repr=False)
    """They may hold secrets."""
    action: str
    """Of a SYSTEM statement: "SYNC REPLICA"."""
    uuid: str
    conditional: bool
    replaces: bool


def summarize(sql: Text) -> Statement:
    """Describes the first statement, as far as its tokens tell. It never fails."""
    return _native.summarize(to_bytes(sql))


def mask_secrets(sql: Text) -> str:
    """Replaces each password and key with [HIDDEN], and keeps every other byte."""
    return _native.mask_secrets(to_bytes(sql))


def make_global(sql: Text) -> str:
    """Makes a query's JOINs and IN subqueries GLOBAL, and keeps every other byte.

    That changes the result where the right side reads a local table: see Catalog.make_global.
    """
    return Call().run(lambda _: _native.make_global(to_bytes(sql)))
