"""The front door: connect, scan, check, plan, apply."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

from . import _native
from ._cluster import Cluster
from ._control import Call, Control
from ._errors import Error, RefusedError
from ._findings import Report
from ._lifecycle import Lifecycle
from ._repair import Outcome, Plan
from ._values import Duration, File, Text, duration, encode_options, file_bytes, listed, to_bytes

Command: TypeAlias = Literal[
    "clean",
    "drop-host",
    "drop-replica",
    "drop-table",
    "remove-tasks",
    "mark-finished",
    "remove-queue-entries",
    "fix",
]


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


def _encode(options: Options | None, **more: object) -> bytes:
    if options is None:
        options = Options()
    elif not isinstance(options, Options):
        raise TypeError(f"options must be zkch.Options, not {type(options).__name__}")
    return encode_options({**vars(options), "min_age": duration(options.min_age), **more})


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
    ) -> None:
        """Opens `server` (HOST[:PORT][,...][/chroot]), `capture` or ClickHouse's `config`.

        `capture` is a dump or a ZooKeeper data directory, and `identity` is USER:PASSWORD.
        `timeout` is the longest wait for a connection, and for the next reply.
        With `clickhouse`, URLs such as http://{host}:8123, each call that judges asks the servers.
        """
        source = {
            "server": server,
            "from": capture,
            "config": config,
            "keeper": keeper,
            "log_dir": log_dir,
            "at": at,
            "timeout": duration(timeout),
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
            "clickhouse_timeout": duration(clickhouse_timeout),
        }
        self._connection = Call(control).run(
            lambda call: _native.Connection(encode_options(source), call)
        )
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
        return self._connection.notes()

    def read(self, path: Text) -> bytes:
        """A node's value as it is, secrets included."""
        return Call().run(lambda call: self._connection.read(to_bytes(path), call))

    def children(self, path: Text) -> tuple[str, ...]:
        return Call().run(lambda call: self._connection.children(to_bytes(path), call))

    def expand_path(self, path: Text) -> str:
        """Expands the configuration's macros, which no other method does."""
        return Call().run(lambda call: self._connection.expand_path(to_bytes(path), call))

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
        return Call(control).run(lambda call: self._connection.scan(scope, tables, call))

    def find_orphans(
        self,
        options: Options | None = None,
        *,
        include_owned: bool = False,
        control: Control | None = None,
    ) -> Report:
        """The leftovers. Raises RefusedError if the tree contradicts the evidence."""
        return self._check(_encode(options, include_owned=include_owned), False, control)

    def diagnose(
        self,
        options: Options | None = None,
        *,
        include_owned: bool = False,
        stuck_after: Duration | None = None,
        max_buffer: int | None = None,
        control: Control | None = None,
    ) -> Report:
        """As find_orphans, with all else that is stuck or about to be."""
        asked = _encode(
            options,
            include_owned=include_owned,
            stuck_after=duration(stuck_after),
            max_buffer=max_buffer,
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
                "window": duration(window),
                "timezone": timezone,
                "margin": duration(margin),
                "cut_length": cut_length,
                "set_aside_users": set_aside_users,
                "set_aside_queries": set_aside_queries,
                "inventories": inventories,
                "root": root,
                "exclude": exclude,
            }
        )
        return Call(control).run(lambda call: self._connection.lifecycle(asked, call))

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
        control: Control | None = None,
    ) -> Plan:
        """Only reads. A guard's objection is part of the plan: see Plan.check.

        An argument that the command does not use raises BadInputError.
        """
        request = _encode(
            options,
            command=command,
            targets=targets,
            hosts=hosts,
            queue=queue,
            finished=finished,
            abandoned=abandoned,
            tombstones=tombstones,
            types=types,
            older_than=duration(older_than),
            accept=accept,
            stuck_after=duration(stuck_after),
        )
        return Plan(Call(control).run(lambda call: self._connection.plan(request, call)))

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
        return Plan(Call(control).run(lambda call: self._connection.plan(request, call)))

    def plan_resume(self, journal: File, *, control: Control | None = None) -> Plan:
        """What resume would do."""
        return self._plan_journal(journal, False, control)

    def plan_undo(self, journal: File, *, control: Control | None = None) -> Plan:
        """What undo would do."""
        return self._plan_journal(journal, True, control)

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
        return _run(lambda call: self._connection.apply(plan._plan, run, call), control)

    def resume(self, journal: File, *, control: Control | None = None) -> Outcome:
        """Finishes an interrupted run. Fails as apply does."""
        path = file_bytes(journal)
        return _run(lambda call: self._connection.run_journal(path, False, call), control)

    def undo(self, journal: File, *, control: Control | None = None) -> Outcome:
        """Puts back what a run removed. Fails as apply does."""
        path = file_bytes(journal)
        return _run(lambda call: self._connection.run_journal(path, True, call), control)

    def _check(self, asked: bytes, doctor: bool, control: Control | None) -> Report:
        report, contradictions = Call(control).run(
            lambda call: self._connection.check(asked, doctor, call)
        )
        # Raised, because such a report has no findings and would pass for a clean one.
        if contradictions:
            error = RefusedError(str(report).strip())
            error.refusals = contradictions
            raise error
        return report

    def _plan_journal(self, journal: File, undo: bool, control: Control | None) -> Plan:
        path = file_bytes(journal)
        return Plan(Call(control).run(lambda call: self._connection.plan_journal(path, undo, call)))


def _run(start: Callable[[Call], tuple[Outcome, Error | None]], control: Control | None) -> Outcome:
    outcome: Outcome | None = None

    def work(call: Call) -> Outcome:
        nonlocal outcome
        outcome, failure = start(call)
        if isinstance(failure, RefusedError):
            failure.refusals = outcome.refusals
        if failure is not None:
            raise failure
        return outcome

    call = Call(control)
    try:
        return call.run(work)
    except BaseException as error:
        vars(error)["outcome"] = outcome
        journal = outcome.journal if outcome else call.journal
        if journal is not None:
            error.add_note(f"The journal, for resume or undo: {journal!r}")
        raise
