"""The front door: connect, scan, check, plan, apply."""

import base64
from collections.abc import Callable, Collection
from typing import Literal, Self, TypeAlias, TypeVar

from . import _native
from ._arguments import Duration, File, Options, encode_options, encode_with, file_bytes, listed
from ._cluster import Cluster
from ._control import Call, Control
from ._errors import Error, RefusedError
from ._findings import FindingChanges, Report
from ._lifecycle import Lifecycle
from ._outcome import Outcome
from ._repair import Plan
from ._values import Text, to_bytes
from ._views import Sink, ViewResult, run_view

T = TypeVar("T")

Command: TypeAlias = Literal[
    "clean",
    "drop-host",
    "drop-replica",
    "drop-table",
    "remove-tasks",
    "mark-finished",
    "remove-queue-entries",
    "fix",
    "set",
    "create",
    "rm",
]


class Client:
    """One connection, or one loaded capture. Only apply, resume and undo write.

    Threads may share a client; calls release the GIL. It does not survive fork().
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        capture: File | None = None,
        config: File | None = None,
        keeper: str | None = None,
        log_dir: File | None = None,
        at: str | None = None,
        timeout: Duration | None = None,
        reader: Literal["bulk", "classic"] | None = None,
        max_rate: int | None = None,
        identity: str | None = None,
        identity_file: File | None = None,
        tls: bool = False,
        tls_ca: File | None = None,
        tls_cert: File | None = None,
        tls_key: File | None = None,
        tls_key_passphrase: str | None = None,
        control: Control | None = None,
        clickhouse: Collection[str] | None = None,
        clickhouse_user: str | None = None,
        clickhouse_password: str | None = None,
        clickhouse_identity_file: File | None = None,
        clickhouse_ca: File | None = None,
        clickhouse_timeout: Duration | None = None,
        keeper_password: str | None = None,
        writable: bool = False,
        on_note: Callable[[str], object] | None = None,
    ) -> None:
        """Opens `server` (HOST[:PORT][,...][/chroot]), `capture` or ClickHouse's `config`.

        `capture` is a dump or a ZooKeeper data directory, and `identity` is USER:PASSWORD.
        `timeout` is the longest wait for a connection, and for the next reply.
        With `clickhouse`, URLs such as http://{host}:8123, each call that judges asks the servers.
        With `writable`, repairs change the capture's copy in memory, for tests.
        `on_note` hears of a lost connection, a new one and the like, as a Control's callbacks do.
        """
        source = {
            "server": server,
            "from": capture,
            "config": config,
            "keeper": keeper,
            "log_dir": log_dir,
            "at": at,
            "timeout": timeout,
            "reader": reader,
            "max_rate": max_rate,
            "identity": identity,
            "identity_file": identity_file,
            "tls": tls,
            "tls_ca": tls_ca,
            "tls_cert": tls_cert,
            "tls_key": tls_key,
            "tls_key_passphrase": tls_key_passphrase,
            "clickhouse": clickhouse,
            "clickhouse_user": clickhouse_user,
            "clickhouse_password": clickhouse_password or None,
            "clickhouse_identity_file": clickhouse_identity_file,
            "clickhouse_ca": clickhouse_ca,
            "clickhouse_timeout": clickhouse_timeout,
            "keeper_password": keeper_password,
            "writable": writable,
        }
        notes: list[str] = []

        def keep(note: str) -> None:
            notes.append(note)
            if on_note is not None:
                on_note(note)

        self._connection = Call(control, keep).run(
            lambda call: _native.Connection(encode_options(source), call)
        )
        self._notes = tuple(notes)
        self._on_note = on_note
        self._name = str(server or capture or config)

    def __repr__(self) -> str:
        return f"<zkch.Client of {self._name!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Later calls raise BadInputError. Running ones finish, and the last ends the session."""
        Call().run(lambda _: self._connection.close())

    @property
    def notes(self) -> tuple[str, ...]:
        """Remarks from opening, such as which snapshot was loaded."""
        return self._notes

    def read(self, path: Text, *, control: Control | None = None) -> bytes:
        """A node's value as it is, secrets included."""
        return self._call(control, lambda call: self._connection.read(to_bytes(path), call))

    def children(self, path: Text, *, control: Control | None = None) -> tuple[str, ...]:
        return self._call(control, lambda call: self._connection.children(to_bytes(path), call))

    def expand_path(self, path: Text, *, control: Control | None = None) -> str:
        """Expands the configuration's macros, which no other method does."""
        return self._call(control, lambda call: self._connection.expand_path(to_bytes(path), call))

    def view(
        self,
        name: str,
        options: Options | None = None,
        *,
        sink: Sink | None = None,
        control: Control | None = None,
        **more: object,
    ) -> ViewResult:
        """Any view by its name: `zkch.list_views()` has them, with their keywords.

        With `sink` the output goes there piece by piece, and is not kept.
        """
        call = Call(control, self._on_note)
        return run_view(self._connection.view, name, options, more, sink, call)

    def watch(
        self,
        on_change: Callable[[FindingChanges], object],
        options: Options | None = None,
        *,
        interval: Duration | None = None,
        max_busy_percent: int | None = None,
        stuck_after: Duration | None = None,
        max_buffer: int | None = None,
        max_entries: int | None = None,
        control: Control | None = None,
    ) -> None:
        """Runs the doctor again and again, and returns when `control` ends it.

        `on_change` gets the first result, and then what differs. It may use the client. The pause
        between scans is `interval` (a minute), or longer to stay within `max_busy_percent` (10).
        """
        asked = encode_with(
            options,
            interval=interval,
            max_busy_percent=max_busy_percent,
            stuck_after=stuck_after,
            max_buffer=max_buffer,
            max_entries=max_entries,
        )
        self._call(control, lambda call: self._connection.watch(asked, on_change, call))

    def scan(
        self,
        *,
        root: str | None = None,
        exclude: Collection[str] | None = None,
        details: Collection[str] = (),
        control: Control | None = None,
    ) -> Cluster:
        """Also loads log, queues, parts and mutations of the tables or paths in `details`."""
        scope = encode_options({"root": root, "exclude": exclude})
        tables = listed("details", details)
        return self._call(control, lambda call: self._connection.scan(scope, tables, call))

    def find_orphans(
        self,
        options: Options | None = None,
        *,
        include_owned: bool = False,
        control: Control | None = None,
    ) -> Report:
        """The leftovers. Raises RefusedError if the tree contradicts the evidence."""
        return self._check(encode_with(options, include_owned=include_owned), False, control)

    def diagnose(
        self,
        options: Options | None = None,
        *,
        include_owned: bool = False,
        stuck_after: Duration | None = None,
        max_buffer: int | None = None,
        max_entries: int | None = None,
        control: Control | None = None,
    ) -> Report:
        """As find_orphans, with all else that is stuck or about to be."""
        asked = encode_with(
            options,
            include_owned=include_owned,
            stuck_after=stuck_after,
            max_buffer=max_buffer,
            max_entries=max_entries,
        )
        return self._check(asked, True, control)

    def lifecycle(
        self,
        query_logs: Collection[File] | None = None,
        *,
        window: Duration | None = None,
        timezone: str | None = None,
        margin: Duration | None = None,
        cut_length: int | None = None,
        inventories: Collection[str] | None = None,
        set_aside_users: Collection[str] | None = None,
        set_aside_queries: Collection[str] | None = None,
        root: str | None = None,
        exclude: Collection[str] | None = None,
        control: Control | None = None,
    ) -> Lifecycle:
        """How long each table needs to keep its data, going by exports of system.query_log.

        The keywords are the flags of `zkch lifecycle`. It only advises. Without `query_logs`,
        the logs are read from the client's `clickhouse` servers.
        """
        asked = encode_options(
            {
                "query_logs": query_logs,
                "window": window,
                "timezone": timezone,
                "margin": margin,
                "cut_length": cut_length,
                "set_aside_users": set_aside_users,
                "set_aside_queries": set_aside_queries,
                "inventories": inventories,
                "root": root,
                "exclude": exclude,
            }
        )
        return self._call(control, lambda call: self._connection.lifecycle(asked, call))

    def plan(
        self,
        command: Command,
        options: Options | None = None,
        *,
        targets: Collection[str] | None = None,
        hosts: Collection[str] | None = None,
        queue: str | None = None,
        finished: bool | None = None,
        abandoned: bool | None = None,
        tombstones: bool | None = None,
        types: Collection[str] | None = None,
        older_than: Duration | None = None,
        accept: Collection[str] | None = None,
        stuck_after: Duration | None = None,
        value: Text | None = None,
        parents: bool | None = None,
        recursive: bool | None = None,
        control: Control | None = None,
    ) -> Plan:
        """Only reads. A guard's objection is part of the plan: see Plan.check.

        An argument that the command does not use raises BadInputError.
        """
        request = encode_with(
            options,
            command=command,
            targets=targets,
            hosts=hosts,
            queue=queue,
            finished=finished,
            abandoned=abandoned,
            tombstones=tombstones,
            types=types,
            older_than=older_than,
            accept=accept,
            stuck_after=stuck_after,
            value=None if value is None or value else "",
            value_base64=base64.b64encode(to_bytes(value)).decode() if value else None,
            parents=parents,
            recursive=recursive,
        )
        return Plan(self._call(control, lambda call: self._connection.plan(request, call)))

    def plan_restore(
        self,
        source: File,
        *,
        targets: Collection[str] | None = None,
        exclude: Collection[str] | None = None,
        log_dir: File | None = None,
        at: str | None = None,
        accept: Collection[str] | None = None,
        control: Control | None = None,
    ) -> Plan:
        """What it takes to put a dump or a data directory, or its `targets`, into this tree.

        Only reads. The keywords are the flags of `zkch restore`.
        """
        request = encode_options(
            {
                "command": "restore",
                "source": source,
                "targets": targets,
                "exclude": exclude,
                "log_dir": log_dir,
                "at": at,
                "accept": accept,
            }
        )
        return Plan(self._call(control, lambda call: self._connection.plan(request, call)))

    def plan_resume(self, journal: File, *, control: Control | None = None) -> Plan:
        """What resume would do."""
        return self._plan_journal(journal, False, b"{}", control)

    def plan_undo(
        self,
        journal: File,
        *,
        paths: Collection[str] | None = None,
        exclude: Collection[str] | None = None,
        control: Control | None = None,
    ) -> Plan:
        """What undo would do."""
        scope = encode_options({"paths": paths, "exclude": exclude})
        return self._plan_journal(journal, True, scope, control)

    def apply(
        self,
        plan: Plan,
        *,
        journal: File | None = None,
        max_transaction_bytes: int | None = None,
        control: Control | None = None,
    ) -> Outcome:
        """Runs the guards again, and then the plan.

        `journal` must not exist; the default is a new file under $XDG_STATE_HOME/zkch. Whatever
        stops the run, KeyboardInterrupt included, is raised with the attribute `outcome`.
        """
        run = encode_options({"journal": journal, "max_transaction_bytes": max_transaction_bytes})
        return _run(
            lambda call: self._connection.apply(plan._plan, run, call), Call(control, self._on_note)
        )

    def resume(self, journal: File, *, control: Control | None = None) -> Outcome:
        """Finishes an interrupted run. Fails as apply does."""
        path = file_bytes(journal)
        return _run(
            lambda call: self._connection.run_journal(path, False, b"{}", call),
            Call(control, self._on_note),
        )

    def undo(
        self,
        journal: File,
        *,
        paths: Collection[str] | None = None,
        exclude: Collection[str] | None = None,
        control: Control | None = None,
    ) -> Outcome:
        """Puts back what a run removed, or only what is under `paths`. Fails as apply does."""
        path = file_bytes(journal)
        scope = encode_options({"paths": paths, "exclude": exclude})
        return _run(
            lambda call: self._connection.run_journal(path, True, scope, call),
            Call(control, self._on_note),
        )

    def _call(self, control: Control | None, work: Callable[[Call], T]) -> T:
        return Call(control, self._on_note).run(work)

    def _check(self, asked: bytes, doctor: bool, control: Control | None) -> Report:
        report, contradictions = self._call(
            control, lambda call: self._connection.check(asked, doctor, call)
        )
        # Raised, because such a report has no findings and would pass for a clean one.
        if contradictions:
            error = RefusedError(str(report).strip())
            error.refusals = contradictions
            raise error
        return report

    def _plan_journal(
        self, journal: File, undo: bool, scope: bytes, control: Control | None
    ) -> Plan:
        path = file_bytes(journal)
        return Plan(
            self._call(control, lambda call: self._connection.plan_journal(path, undo, scope, call))
        )


def _run(start: Callable[[Call], tuple[Outcome, Error | None]], call: Call) -> Outcome:
    outcome: Outcome | None = None

    def work(call: Call) -> Outcome:
        nonlocal outcome
        outcome, failure = start(call)
        if isinstance(failure, RefusedError):
            failure.refusals = outcome.refusals
        if failure is not None:
            raise failure
        return outcome

    try:
        return call.run(work)
    except BaseException as error:
        vars(error)["outcome"] = outcome
        journal = outcome.journal if outcome else call.journal
        if journal is not None:
            error.add_note(f"The journal, for resume or undo: {journal!r}")
        raise
