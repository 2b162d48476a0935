"""Views by name, watching, and repairs on a copy in memory."""

import ast
import graphlib
import json
import re
import threading
from pathlib import Path

import pytest

import zkch
from shared import DEAD, GONE, ORDERS, ROOT, capture, python, replicas

DUMP = capture("ch18-dead-host")
TABLE = {"table": "shop.orders"}
# The keywords of each view that only reads the dump, and something that its output must hold.
READING = {
    "doctor": ({}, "inactive-replica"),
    "orphans": ({"gone_hosts": ["ch-3.lan"]}, "orphan"),
    "script": ({"host": "ch-1.lan"}, "ch-1.lan"),
    "metrics": ({"top": 1}, "zkch_scan_success 1"),
    "report": ({}, "<html"),
    "hosts": ({}, "ch-3.lan"),
    "tables": ({}, ORDERS),
    "replicas": (TABLE, "inactive"),
    "queue": (TABLE, ORDERS),
    "mutations": (TABLE, ORDERS),
    "log": ({**TABLE, "tail": 1}, "log-"),
    "parts": (TABLE, ORDERS),
    "ddl": ({"all": True, "wait": True, "wait_limit": 0}, "query-"),
    "silence": ({"hosts": ["ch-3.lan"], "wait_limit": 1}, "ign of life|true"),
    "host-removal": ({"host": "ch-3.lan"}, "pending"),
    "show": ({"path": ORDERS + "/columns"}, "columns"),
    "get": ({"path": ORDERS + "/columns"}, "columns format"),
    "ls": ({"path": ORDERS}, "replicas"),
    "du": ({"path": ORDERS}, ORDERS),
    "preflight": ({"sql": "DROP TABLE shop.orders ON CLUSTER nowhere"}, "nowhere"),
    "schema": ({"tables": [ORDERS]}, "CREATE TABLE"),
    "diff": ({"before": {"capture": capture("ch18-healthy")}}, "ch-3.lan"),
}


@pytest.mark.parametrize("name", READING)
def test_a_view_gives_json_and_text(name):
    keywords, expected = READING[name]
    result = zkch.Client(capture=DUMP).view(name, **keywords)
    assert result.complete
    assert isinstance(result.json(), dict)
    assert re.search(expected, str(result))
    pieces = []
    streamed = zkch.view(name, capture=DUMP, format="text", sink=pieces.append, **keywords)
    assert (streamed.output, streamed.found) == (b"", result.found)
    assert re.search(expected, b"".join(pieces).decode())


def test_the_manual_lists_every_view_and_key():
    manual = (ROOT / "docs/c-api.md").read_text()
    for name, keys in zkch.list_views().items():
        for word in (name, *keys):
            assert re.search(f"`{word}(\\[\\])?`", manual), word


def test_views_that_write_files(client, tmp_path):
    dump, directory = tmp_path / "dump", tmp_path / "data"
    assert client.view("dump", output=dump).json()["nodes"] > 20
    restore = {"source": dump, "output": directory}
    with pytest.raises(zkch.RefusedError, match='option "accept" stale-dump'):
        zkch.view("restore-data-dir", **restore, apply=True)
    zkch.view("restore-data-dir", **restore, accept=["stale-dump=/"])
    assert not directory.exists()
    zkch.view("restore-data-dir", **restore, accept=["stale-dump=/"], apply=True)
    assert replicas(zkch.Client(capture=directory)) == replicas(client)
    assert not zkch.view("diff", before={"capture": dump}, capture=directory, exact=True).found


def test_the_ensemble_is_seen_with_and_without_a_client(tree, client):
    for result in (client.view("ensemble"), zkch.view("ensemble", server=tree.address)):
        assert [member["role"] for member in result.json()["members"]] == ["standalone"]


def test_selftest_runs_only_when_told(client):
    assert not client.view("selftest").json()["applied"]
    assert client.view("selftest", path="/ch", apply=True).json()["passed"]


def test_a_view_says_what_it_could_not_read(tree, client):
    tree.do("forbid", "/ch/closed")
    result = client.view("tables")
    assert not result.complete
    assert "/ch/closed" in result.error
    assert len(result.json()["tables"]) == 2


def test_a_sink_that_raises_ends_the_view(client):
    with pytest.raises(ZeroDivisionError):
        client.view("ls", path="/", recursive=True, sink=lambda _: 1 / 0)
    with pytest.raises(zkch.BadInputError, match="needs a sink"):
        client.view("log", table="/ch/a", follow=True)


def test_watch_tells_what_appears_and_clears(client):
    stop = threading.Event()
    told = []

    def on_change(changes):
        told.append(changes)
        if len(told) == 1:
            client.apply(client.plan("clean", GONE))
        else:
            stop.set()

    client.watch(on_change, interval=0.001, max_busy_percent=100, control=zkch.Control(cancel=stop))
    assert [changes.error for changes in told] == [None, None]
    assert {finding.path for finding in told[0].appeared} >= set(DEAD)
    assert {finding.path for finding in told[1].cleared} >= set(DEAD)


def test_notes_tell_of_a_new_connection(tree):
    notes = []
    with zkch.Client(tree.do("proxy"), on_note=notes.append) as client:
        tree.do("cut")
        client.scan()
    assert [note.split()[0] for note in notes] == ["lost", "connected"]


@pytest.mark.parametrize("method", ["read", "children"])
def test_a_read_from_a_silent_server_can_be_cancelled(tree, method):
    with zkch.Client(tree.do("proxy"), timeout=600) as client:
        tree.do("silence")
        cancel = threading.Event()
        threading.Timer(0.1, cancel.set).start()
        with pytest.raises(zkch.CancelledError):
            getattr(client, method)("/ch", control=zkch.Control(cancel=cancel))
        tree.do("cut")


def test_edits_and_a_partial_undo(client):
    client.apply(client.plan("create", targets=["/x/y"], value=b"\0\xff", parents=True))
    assert client.read("/x/y") == b"\0\xff"
    client.apply(client.plan("set", targets=["/x/y"], value=""))
    assert client.read("/x/y") == b""
    client.apply(client.plan("rm", targets=["/x"], recursive=True))
    assert "x" not in client.children("/")

    journal = client.apply(client.plan("clean", GONE)).journal
    assert [action.path for action in client.plan_undo(journal, paths=["/ch/b"]).actions] == DEAD[
        1:
    ]
    client.undo(journal, paths=["/ch/b"])
    assert [path for path in replicas(client) if path in DEAD] == DEAD[1:]


def test_a_plan_that_was_encoded_again_applies(client):
    fields = json.loads(client.plan("clean", GONE).to_json(), parse_int=float)
    assert client.apply(zkch.Plan.from_json(json.dumps(fields, sort_keys=True))).actions_done == 2


def test_the_example_removes_a_host_from_a_dump():
    run = python(ROOT / "examples/rehearse_removal.py", capture("ch18-healthy"), "ch-2.lan")
    assert (run.stdout, run.stderr) == ("done\n", "")


def test_modules_do_not_import_each_other_in_a_circle():
    imports = {
        file.stem: {
            node.module
            for node in ast.walk(ast.parse(file.read_text()))
            if isinstance(node, ast.ImportFrom) and node.level > 0 and node.module
        }
        for file in Path(zkch.__file__).parent.glob("*.py")
    }
    assert "_errors" in imports["_client"]
    graphlib.TopologicalSorter(imports).prepare()
