"""Parsers of the values that ClickHouse keeps in nodes. They need no server.

A damaged text raises BadInputError. What a later ClickHouse may add is kept in `not_understood`.
Fields hold what the node holds, secrets included, and are empty where it has no such thing.
"""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from . import _native
from ._values import Text, Value, to_bytes


@dataclass(frozen=True, slots=True, repr=False)
class PartName(Value):
    """The name of a data part, or of a range of blocks."""

    name: str
    partition_id: str
    min_block: int
    max_block: int
    level: int
    mutation: int
    old_format: bool
    is_drop_range: bool
    data_version: int

    def contains(self, other: "PartName") -> bool:
        """Whether this part makes the other obsolete. A part contains itself."""
        return _native.part_contains(*self._key(), *other._key())

    def intersects(self, other: "PartName") -> bool:
        """Whether the two share a block."""
        return _native.part_intersects(*self._key(), *other._key())

    def _key(self) -> tuple[bytes, bool]:
        return to_bytes(self.name), self.old_format

    def __str__(self) -> str:
        return self.name


class LogEntryType(StrEnum):
    GET = auto()
    ATTACH = auto()
    MERGE = auto()
    MUTATE = auto()
    ALTER = auto()
    DROP = auto()
    DETACH = auto()
    CLEAR_COLUMN = auto()
    CLEAR_INDEX = auto()
    REPLACE_RANGE = auto()
    SYNC_PINNED_PART_UUIDS = auto()
    CLONE_PART_FROM_SHARD = auto()
    UNKNOWN = auto()


@dataclass(frozen=True, slots=True, repr=False)
class LogEntry(Value):
    """An entry of a table's replication log, or of a replica's queue."""

    type: LogEntryType
    version: int
    create_time: str
    """In the writer's time zone, which is not recorded."""
    source_replica: str
    block_id: str
    log_entry_id: str
    new_part: str
    """The part that is made, or the part or range that is dropped, detached or cleared."""
    source_parts: tuple[str, ...]
    new_part_uuid: str
    part_checksum: str
    attach_source: str
    deduplicate: bool
    merge_type: int
    deduplicate_by_columns: tuple[str, ...]
    cleanup: bool
    patch_parts: tuple[str, ...]
    alter_version: int | None
    have_mutation: bool
    columns: str = field(repr=False)
    """For parse_columns."""
    metadata: str = field(repr=False)
    """For parse_table_metadata."""
    cleared_name: str
    drop_range: str
    from_database: str
    from_table: str
    new_parts: tuple[str, ...]
    part_checksums: tuple[str, ...]
    columns_version: int
    source_shard: str
    part_type: str
    storage_type: str
    quorum: int
    not_understood: str = field(repr=False)


@dataclass(frozen=True, slots=True, repr=False)
class DdlEntry(Value):
    """A task in a DDL queue, or in a Replicated database's log."""

    version: int
    query: str
    hosts: tuple[str, ...]
    """Escaped, as they name the status nodes."""
    initiator: str
    settings: str = field(repr=False)
    initial_query_id: str
    is_backup_restore: bool
    parent_table_uuid: str
    initiator_user: str
    initiator_roles: tuple[str, ...]
    not_understood: str = field(repr=False)


@dataclass(frozen=True, slots=True, repr=False)
class TableMetadata(Value):
    """The `metadata` node of a table or replica."""

    version: int
    date_column: str
    sampling_expression: str
    index_granularity: int
    mode: int
    sign_column: str
    primary_key: str
    data_format_version: int
    """0 if the table's parts have names of the old format."""
    partition_key: str
    sorting_key: str
    """Only with an explicit PRIMARY KEY; otherwise `primary_key` is the ORDER BY."""
    ttl: str
    indices: str
    projections: str
    granularity_bytes: int
    constraints: str
    merge_parameters_version: int
    version_column: str
    is_deleted_column: str
    columns_to_sum: str
    graphite_hash: str
    not_understood: str = field(repr=False)


@dataclass(frozen=True, slots=True, repr=False)
class Column(Value):
    """From `comment` on, the fields are whole SQL clauses with their keywords."""

    name: str
    type: str
    default_kind: str
    default_expression: str
    bare_comment: str
    """As ClickHouse 18 stores a comment."""
    comment: str
    codec: str
    statistics: str
    ttl: str
    settings: str


@dataclass(frozen=True, slots=True, repr=False)
class Columns(Value):
    """The `columns` node of a table, replica or part."""

    version: int
    columns: tuple[Column, ...]
    not_understood: str = field(repr=False)


@dataclass(frozen=True, slots=True, repr=False)
class Mutation(Value):
    """A child of a table's `mutations` node."""

    version: int
    create_time: str
    source_replica: str
    block_numbers: dict[str, int] = field(hash=False)
    """By partition id. A part needs the mutation while its data version is below the number."""
    commands: str
    alter_version: int | None
    author: str | None
    not_understood: str = field(repr=False)


def parse_part_name(name: Text, *, old_format: bool = False) -> PartName:
    """Parses 201803_0_6_1 or, with `old_format`, 20180301_20180331_0_6_1."""
    return _native.parse_part_name(to_bytes(name), old_format)


def parse_log_entry(text: Text) -> LogEntry:
    return _native.parse_log_entry(to_bytes(text))


def parse_ddl_entry(text: Text) -> DdlEntry:
    return _native.parse_ddl_entry(to_bytes(text))


def parse_table_metadata(text: Text) -> TableMetadata:
    return _native.parse_table_metadata(to_bytes(text))


def parse_columns(text: Text) -> Columns:
    return _native.parse_columns(to_bytes(text))


def parse_mutation(text: Text) -> Mutation:
    return _native.parse_mutation(to_bytes(text))
