"""What a scan found. These are copies, which outlive the client and can be pickled."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto

from ._model import LogEntry, Mutation, TableMetadata
from ._values import Value


@dataclass(frozen=True, slots=True, repr=False)
class Gap(Value):
    """Something that could not be read or understood. It is not known to be absent."""

    path: str
    reason: str


@dataclass(frozen=True, slots=True, repr=False)
class LogNode(Value):
    name: str
    created: datetime
    entry: LogEntry


@dataclass(frozen=True, slots=True, repr=False)
class MutationNode(Value):
    name: str
    created: datetime
    mutation: Mutation


@dataclass(frozen=True, slots=True, repr=False)
class ReplicaAddress(Value):
    host: str
    port: int
    """For fetches between servers."""
    tcp_port: int
    database: str
    table: str


@dataclass(frozen=True, slots=True, repr=False)
class Replica(Value):
    """`parts` and `queue` are None unless the scan was asked for the table's details."""

    path: str
    name: str
    active: bool
    lost: bool
    half_dropped: bool
    address: ReplicaAddress | None
    """None until its first activation."""
    log_pointer: int | None
    part_count: int | None
    queue_size: int | None
    parts: tuple[str, ...] | None = field(repr=False)
    queue: tuple[LogNode, ...] | None = field(repr=False)


@dataclass(frozen=True, slots=True, repr=False)
class Table(Value):
    """One shard. `log` and `mutations` are None unless the scan was asked for its details."""

    path: str
    name: str
    """As its replicas call it, with the database. Empty if none says."""
    created: datetime
    metadata: TableMetadata | None = field(repr=False)
    replicas: tuple[Replica, ...]
    marked_dropped: bool
    log_size: int | None
    log: tuple[LogNode, ...] | None = field(repr=False)
    mutations: tuple[MutationNode, ...] | None = field(repr=False)


@dataclass(frozen=True, slots=True, repr=False)
class DatabaseReplica(Value):
    path: str
    name: str
    active: bool
    log_ptr: int | None


@dataclass(frozen=True, slots=True, repr=False)
class Database(Value):
    """A database with the Replicated engine."""

    path: str
    replicas: tuple[DatabaseReplica, ...]
    max_log_ptr: int | None
    table_count: int


class RunState(StrEnum):
    DONE = auto()
    FAILED = auto()
    RUNNING = auto()
    PENDING = auto()
    SKIPPED = auto()
    """zkch marked it as finished."""
    UNKNOWN = auto()


@dataclass(frozen=True, slots=True, repr=False)
class TaskHost(Value):
    host: str
    state: RunState
    alive: bool
    """It shows a sign of life."""
    code: int
    error: str


@dataclass(frozen=True, slots=True, repr=False)
class Task(Value):
    """An ON CLUSTER query. Secrets are masked, in the hosts' errors too."""

    path: str
    created: datetime
    query: str
    initiator: str
    finished: bool
    """Every host has a result, be it a failure."""
    tombstone: bool
    """Its removal was begun."""
    hosts: tuple[TaskHost, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Cluster(Value):
    now: datetime
    """Ages count back from this: the time of the scan, or of the capture."""
    tables: tuple[Table, ...]
    databases: tuple[Database, ...]
    tasks: tuple[Task, ...]
    gaps: tuple[Gap, ...]

    @property
    def complete(self) -> bool:
        return not self.gaps
