"""Retention advice. Days are written YYYY-MM-DD, in the server's time zone."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto

from . import _native
from ._cluster import Gap
from ._values import Value


@dataclass(frozen=True, slots=True, repr=False)
class LoggedQuery(Value):
    file: str
    line: int
    time: datetime | None
    sql: str
    """Secrets are masked, and a long text is cut."""


@dataclass(frozen=True, slots=True, repr=False)
class Obstacle(Value):
    """Why a table gets no advice."""

    kind: str
    reason: str
    query: LoggedQuery | None


class Retention(StrEnum):
    ADVISED = auto()
    KEEP = auto()
    """Its TTL is already no longer than what would be advised."""
    WITHHELD = auto()
    UNREAD = auto()
    """No read was seen, which does not show that there is none."""


@dataclass(frozen=True, slots=True, repr=False)
class Expiry(Value):
    """What the TTL would remove on the day of the scan."""

    partitions: tuple[str, ...]
    all_partitions: int
    undated_partitions: int
    keeper_nodes: int
    first_kept_day: str


@dataclass(frozen=True, slots=True, repr=False)
class UnboundedQueries(Value):
    """One user's queries that differ only in their literals, and have no lower bound."""

    user: str
    fingerprint: str
    queries: int
    newest: LoggedQuery
    set_aside: bool


@dataclass(frozen=True, slots=True, repr=False)
class AdviceWithout(Value):
    """What a table would get if its unbounded queries were set aside."""

    status: Retention
    retention_days: int | None
    expiry: Expiry | None
    obstacles: tuple[Obstacle, ...]


@dataclass(frozen=True, slots=True, repr=False)
class TableAdvice(Value):
    """One table, with all its shards."""

    name: str
    paths: tuple[str, ...]
    partition_key: str
    current_ttl: str
    parts: int
    status: Retention
    queries: int
    secondary_queries: int
    longest_lookback_days: int | None
    p99_lookback_days: int | None
    longest_query: LoggedQuery | None
    retention_days: int | None
    expiry: Expiry | None
    statement: str
    """ALTER TABLE ... MODIFY TTL. Empty unless the status is ADVISED."""
    run_on: str
    obstacles: tuple[Obstacle, ...]
    notes: tuple[str, ...]
    unbounded: tuple[UnboundedQueries, ...] = ()
    """The most frequent first; at most 20."""
    set_aside_queries: int = 0
    without_unbounded: AdviceWithout | None = None


@dataclass(frozen=True, slots=True, repr=False)
class UnresolvedName(Value):
    """A name that was read, and is neither a replicated table nor has a known definition."""

    name: str
    queries: int


@dataclass(frozen=True, slots=True, repr=False)
class QueryLogSummary(Value):
    """Each row is in one of the six counts after `rows`."""

    rows: int
    reads: int
    before_window: int
    repeats: int
    not_reads: int
    never_started: int
    bad_rows: int
    bad_row_samples: tuple[str, ...]
    unparsed: int
    first: datetime
    last: datetime
    window_from: str
    window_to: str
    window_days: int
    days_covered: int
    missing_days: tuple[str, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Lifecycle(Value):
    """str() gives the tools' text, which is safe on a terminal."""

    now: datetime
    timezone: str
    log: QueryLogSummary
    tables: tuple[TableAdvice, ...]
    unresolved: tuple[UnresolvedName, ...]
    caveats: tuple[str, ...]
    """What the advice cannot know. Show them with it."""
    gaps: tuple[Gap, ...]
    complete: bool
    """No node was unreadable, and no row was bad."""
    _text: str = field(repr=False, compare=False)
    _json: str = field(repr=False, compare=False)
    set_aside_users: tuple[str, ...] = ()
    set_aside_queries: tuple[str, ...] = ()

    def to_json(self) -> str:
        return self._json

    def __str__(self) -> str:
        return self._text


def query_log_sql() -> str:
    """The query that exports system.query_log for Client.lifecycle."""
    return _native.query_log_sql()
