import dataclasses
import gc
import json
import os
import pickle
import socket
from datetime import timedelta

import pytest

import zkch
from shared import DEAD, GONE, ORDERS, TREES, capture, conforms

CASES = json.loads((TREES / "expected.json").read_text())


def options_of(flags):
    def values(flag):
        return [value for name, value in zip(flags[::2], flags[1::2], strict=True) if name == flag]

    return zkch.Options(
        min_age=values("--min-age")[0],
        gone_hosts=values("--gone-host"),
        gone_replicas=values("--gone-replica"),
        inventories=[value.replace("=", f"={TREES}/") for value in values("--inventory")],
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join([case["tree"], *case["args"]]))
def test_finds_the_orphans_in_a_capture_and_on_a_server(case, empty):
    empty.do("load", case["tree"].removesuffix(".jsonl"))
    options = options_of(case["args"])
    for client in (zkch.Client(capture=TREES / case["tree"]), zkch.Client(empty.address)):
        with client:
            if case["exit"] == zkch.RefusedError.exit_code:
                with pytest.raises(zkch.RefusedError) as caught:
                    client.find_orphans(options)
                assert caught.value.refusals[0].path in str(caught.value)
                continue
            report = client.find_orphans(options)
        assert [[f.kind, f.path, f.verdict] for f in report.findings] == case["findings"]
        assert len(json.loads(report.to_json())["findings"]) == len(case["findings"])
        assert report.complete


@pytest.mark.parametrize("name", ["ch18-dead-host", "ch18-blocked-ddl", "ch26-damaged", "debris"])
def test_results_have_their_declared_types_and_outlive_the_client(name):
    with zkch.Client(capture=capture(name)) as client:
        cluster = client.scan(details=[table.path for table in client.scan().tables])
        report = client.diagnose(zkch.Options(min_age=0), stuck_after=timedelta(0))
        plan = client.plan("clean", zkch.Options(min_age=0))
    del client
    gc.collect()
    for result in (cluster, report, plan):
        assert conforms(result, type(result))
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert report.alarming
    with pytest.raises(dataclasses.FrozenInstanceError):
        cluster.tables[0].path = "/"


def test_scan_gives_tables_replicas_entries_and_tasks(empty):
    empty.do("load", "ch18-dead-host")
    with zkch.Client(empty.address) as client:
        assert all(table.log is None for table in client.scan().tables)
        cluster = client.scan(details=["shop.orders"])
        first = zkch.parse_log_entry(client.read(f"{ORDERS}/log/log-0000000000"))
        assert client.children(f"{ORDERS}/replicas") == ("r1", "r2", "r3")
    (orders,) = (table for table in cluster.tables if table.path == ORDERS)
    assert (orders.name, orders.metadata.partition_key) == ("shop.orders", "ym")
    assert [(r.name, r.active, r.address.host) for r in orders.replicas] == [
        ("r1", True, "ch-1.lan"),
        ("r2", True, "ch-2.lan"),
        ("r3", False, "ch-3.lan"),
    ]
    assert len(orders.log) == orders.log_size
    assert orders.log[0].entry == first
    assert (first.type, first.new_part) == ("get", "202001_0_0_0")
    for replica in orders.replicas:
        assert (len(replica.parts), len(replica.queue)) == (replica.part_count, replica.queue_size)
    task = next(task for task in cluster.tasks if not task.finished)
    assert task.query == "DROP TABLE IF EXISTS shop.staging ON CLUSTER c1"
    assert [host.state for host in task.hosts] == ["done", "done", zkch.RunState.PENDING]
    assert task.created <= cluster.now


def test_odd_bytes_and_secrets_in_the_tree(tree, client):
    task = "/ch/ddl/query-0000000000"
    value = (
        b"version: 1\nquery: CREATE USER `\xff\x1b` IDENTIFIED BY 'hunter2'\n"
        b"hosts: ['ch%2D2:9000']\ninitiator: ch%2D1:9000\n"
    )
    tree.do("put", task, value)
    tree.do("put", f"{task}/active", "")
    tree.do("put", f"{task}/finished", "")
    assert client.read(task) == value
    cluster = client.scan()
    assert os.fsencode(cluster.tasks[0].query).startswith(b"CREATE USER `\xff\x1b`")
    options = dataclasses.replace(GONE, min_age=0)
    for result in (cluster, client.diagnose(options), client.plan("clean", options)):
        shown = f"{result} {result!r}".encode()
        assert task.encode() in shown
        assert b"hunter2" not in shown
        assert b"\x1b" not in shown
    with pytest.raises(zkch.BadInputError, match=r"\\xff"):
        client.find_orphans(zkch.Options(paths=["/\udcff"]))


def test_a_file_name_that_is_not_utf8(tmp_path):
    file = tmp_path / "\udcff.jsonl"
    file.write_bytes(capture("ch18-healthy").read_bytes())
    with zkch.Client(capture=file) as client:
        assert client.find_orphans().findings == ()
        assert client.notes == ()


def test_unreadable_nodes_are_gaps(tree, client):
    tree.do("forbid", "/x")
    report = client.find_orphans()
    assert not report.complete
    assert [gap.path for gap in report.gaps] == ["/x"]
    assert [finding.path for finding in report.findings] == DEAD
    assert client.scan(exclude={"/x"}).complete
    with pytest.raises(zkch.IncompleteError):
        client.read("/x")


def test_errors_have_classes(empty, tmp_path):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        with pytest.raises(zkch.UnavailableError, match="refused"):
            zkch.Client(f"127.0.0.1:{nobody.getsockname()[1]}")
    with pytest.raises(ValueError, match="source"):
        zkch.Client()
    with pytest.raises(zkch.BadInputError, match="missing"):
        zkch.Client(capture=tmp_path / "missing")
    with pytest.raises(zkch.BadInputError, match="identity") as caught:
        zkch.Client(empty.address, identity=["me:hunter2"])
    assert "hunter2" not in repr(caught.value)

    with zkch.Client(empty.address, identity="me:hunter2", timeout=30) as client:
        assert "hunter2" not in f"{client!r} {vars(client)}"
        assert client.expand_path("/a/") == "/a"
        with pytest.raises(zkch.UnavailableError, match="no ClickHouse"):
            client.scan()
        with pytest.raises(zkch.NotFoundError):
            client.read("/absent")
    client.close()
    with pytest.raises(zkch.BadInputError, match="closed"):
        client.scan()
