"""Checks and repairs ClickHouse's state in ZooKeeper or ClickHouse Keeper.

    with zkch.Client("keeper-1:9181") as client:
        options = zkch.Options(gone_hosts=["ch-3.lan"])
        print(client.find_orphans(options))
        client.apply(client.plan("clean", options))

Bytes that are not UTF-8 are kept: text.encode("utf-8", "surrogateescape") gives them back.
"""

from . import _native
from ._arguments import Options
from ._client import Client, Command
from ._cluster import (
    Cluster,
    Database,
    DatabaseReplica,
    Gap,
    LogNode,
    MutationNode,
    Replica,
    ReplicaAddress,
    RunState,
    Table,
    Task,
    TaskHost,
)
from ._control import Control
from ._errors import (
    BadInputError,
    CancelledError,
    DeadlineExceededError,
    Error,
    IncompleteError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from ._findings import (
    Alternative,
    Finding,
    FindingChanges,
    FindingId,
    Refusal,
    Report,
    Severity,
    Step,
    Verdict,
)
from ._lifecycle import (
    AdviceWithout,
    Expiry,
    Lifecycle,
    LoggedQuery,
    Obstacle,
    QueryLogSummary,
    Retention,
    TableAdvice,
    UnboundedQueries,
    UnresolvedName,
    query_log_sql,
)
from ._model import (
    Column,
    Columns,
    DdlEntry,
    LogEntry,
    LogEntryType,
    Mutation,
    PartName,
    TableMetadata,
    parse_columns,
    parse_ddl_entry,
    parse_log_entry,
    parse_mutation,
    parse_part_name,
    parse_table_metadata,
)
from ._outcome import Outcome
from ._ranges import (
    Catalog,
    DayEncoding,
    Forward,
    GlobalRewrite,
    PartitionColumn,
    QueryRanges,
    TablePattern,
    TableRead,
    TableSchema,
    View,
)
from ._repair import Action, FollowUp, Plan
from ._sql import ObjectName, Statement, make_global, mask_secrets, summarize
from ._views import ViewResult, list_views, view

__version__ = _native.version()

__all__ = [
    "Action",
    "AdviceWithout",
    "Alternative",
    "BadInputError",
    "CancelledError",
    "Catalog",
    "Client",
    "Cluster",
    "Column",
    "Columns",
    "Command",
    "Control",
    "Database",
    "DatabaseReplica",
    "DayEncoding",
    "DdlEntry",
    "DeadlineExceededError",
    "Error",
    "Expiry",
    "Finding",
    "FindingChanges",
    "FindingId",
    "FollowUp",
    "Forward",
    "Gap",
    "GlobalRewrite",
    "IncompleteError",
    "Lifecycle",
    "LogEntry",
    "LogEntryType",
    "LogNode",
    "LoggedQuery",
    "Mutation",
    "MutationNode",
    "NotFoundError",
    "ObjectName",
    "Obstacle",
    "Options",
    "Outcome",
    "PartName",
    "PartitionColumn",
    "Plan",
    "QueryLogSummary",
    "QueryRanges",
    "Refusal",
    "RefusedError",
    "Replica",
    "ReplicaAddress",
    "Report",
    "Retention",
    "RunState",
    "Severity",
    "Statement",
    "Step",
    "Table",
    "TableAdvice",
    "TableMetadata",
    "TablePattern",
    "TableRead",
    "TableSchema",
    "Task",
    "TaskHost",
    "UnavailableError",
    "UnboundedQueries",
    "UnresolvedName",
    "Verdict",
    "View",
    "ViewResult",
    "list_views",
    "make_global",
    "mask_secrets",
    "parse_columns",
    "parse_ddl_entry",
    "parse_log_entry",
    "parse_mutation",
    "parse_part_name",
    "parse_table_metadata",
    "query_log_sql",
    "summarize",
    "view",
]
