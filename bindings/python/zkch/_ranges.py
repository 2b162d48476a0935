"""Which tables a query reads, and which days of each it can touch. No server is needed."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from enum import StrEnum, auto

from . import _native
from ._arguments import listed
from ._control import Call
from ._errors import BadInputError
from ._sql import ObjectName
from ._values import Text, Value, to_bytes


class DayEncoding(StrEnum):
    """How a partition column holds days."""

    DATE = auto()
    DATE32 = auto()
    DATETIME = auto()
    DATETIME64 = auto()
    DASHED_STRING = auto()
    COMPACT_STRING = auto()
    DAY_NUMBER = auto()
    """The integer yyyymmdd."""
    UNIX_SECONDS = auto()
    UNIX_MILLIS = auto()
    UNIX_MICROS = auto()
    UNIX_NANOS = auto()
    UNIX_DAYS = auto()


@dataclass(frozen=True, slots=True, repr=False)
class TableSchema(Value):
    partition_key: str
    columns: Mapping[str, str]
    """The type of every column, in the table's order."""
    computed: Collection[str] = ()
    """The MATERIALIZED, ALIAS and EPHEMERAL columns."""
    sorting_key: str = ""
    """Give it for an engine that merges rows, since FINAL may then read any day."""
    encoding: DayEncoding | None = None
    """Of a String or integer partition column, if it is known."""
    materialized: Mapping[str, str] = field(default_factory=dict)
    """The expression of each MATERIALIZED column."""


@dataclass(frozen=True, slots=True, repr=False)
class View(Value):
    select: str


@dataclass(frozen=True, slots=True, repr=False)
class Forward(Value):
    """A Distributed, Buffer or Merge table, or a materialized view."""

    targets: Collection[ObjectName]
    distributed: bool = True
    """Only make_global asks."""


@dataclass(frozen=True, slots=True, repr=False)
class PartitionColumn(Value):
    name: str
    encoding: DayEncoding
    time_zone: str
    """Empty for the server's."""
    assumed: bool
    """Its type only allows days. Ranges hold if every value is one."""
    days_or_seconds: bool = False
    """The key passes an integer to toDate, which takes either unit. Ranges hold for both."""


@dataclass(frozen=True, slots=True, repr=False)
class TableRead(Value):
    """`first` and `last` are inclusive, and None where there is no bound."""

    name: ObjectName
    known: bool
    """Whether the catalog has it."""
    column: PartitionColumn | None
    first: date | None
    last: date | None
    empty: bool
    """No day at all is read."""


@dataclass(frozen=True, slots=True, repr=False)
class TablePattern(Value):
    """The tables of merge(...), as RE2 expressions. A match outside the catalog is unbounded."""

    database: str
    database_is_pattern: bool
    table: str


@dataclass(frozen=True, slots=True, repr=False)
class QueryRanges(Value):
    tables: tuple[TableRead, ...]
    passed_through: tuple[ObjectName, ...]
    """The views and forwarding tables on the way."""
    patterns: tuple[TablePattern, ...]
    unresolved: tuple[str, ...]
    """Reads that may be of any table, such as remote() with a computed name."""


@dataclass(frozen=True, slots=True, repr=False)
class GlobalRewrite(Value):
    """`local` and `unknown` are the tables for whose sake a JOIN or IN was left alone."""

    sql: str
    local: tuple[str, ...]
    unknown: tuple[str, ...]


def _parts(name: ObjectName) -> tuple[bytes, bytes]:
    if not isinstance(name, ObjectName) or not name.database or not name.table:
        raise BadInputError(f"{name!r} is not an ObjectName with a database and a table")
    return to_bytes(name.database), to_bytes(name.table)


class Catalog:
    """What names stand for, prepared once for many queries. Threads may share it."""

    def __init__(self, relations: Mapping[ObjectName, TableSchema | View | Forward]) -> None:
        self._catalog = _native.Catalog()
        for name, relation in relations.items():
            if isinstance(relation, TableSchema):
                self._add_table(name, relation)
            elif isinstance(relation, View):
                self._catalog.add_view(_parts(name), to_bytes(relation.select))
            elif isinstance(relation, Forward):
                targets = [_parts(target) for target in relation.targets]
                self._catalog.add_forward(_parts(name), targets, relation.distributed)
            else:
                raise TypeError(f"{name} is not given a TableSchema, a View or a Forward")

    def find_ranges(
        self,
        sql: Text,
        *,
        now: datetime | None = None,
        timezone: str = "UTC",
        database: str = "default",
    ) -> QueryRanges:
        """What is not understood widens a range, and never narrows it.

        `now` is when the query ran, `timezone` is the server's, and `database` the session's.
        """
        now = now or datetime.now(UTC)
        if now.utcoffset() is None:
            raise BadInputError("now has no time zone")
        now_us = math.floor(now.replace(microsecond=0).timestamp()) * 10**6 + now.microsecond
        arguments = (to_bytes(sql), now_us, to_bytes(timezone), to_bytes(database))
        return Call().run(lambda _: self._catalog.find_ranges(*arguments))

    def make_global(self, sql: Text, *, database: str = "default") -> GlobalRewrite:
        """As zkch.make_global, but leaves alone what may read a table that is not Distributed."""
        return Call().run(lambda _: self._catalog.make_global(to_bytes(sql), to_bytes(database)))

    def _add_table(self, name: ObjectName, schema: TableSchema) -> None:
        types = {to_bytes(column): to_bytes(kind) for column, kind in schema.columns.items()}
        expressions = {to_bytes(column): to_bytes(e) for column, e in schema.materialized.items()}
        computed = set(listed("computed", schema.computed)) | expressions.keys()
        if not computed <= types.keys():
            raise BadInputError(f"a computed column of {name} is not among its columns")
        self._catalog.add_table(
            _parts(name),
            to_bytes(schema.partition_key),
            [(c, kind, c in computed, expressions.get(c, b"")) for c, kind in types.items()],
            to_bytes(schema.sorting_key),
            "" if schema.encoding is None else str(DayEncoding(schema.encoding)),
        )
