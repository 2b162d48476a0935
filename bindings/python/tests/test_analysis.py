import json
from datetime import UTC, date, datetime, timedelta

import pytest

import zkch
from shared import ORDERS, capture, conforms
from zkch import ObjectName

NOW = datetime(2025, 6, 15, 23, 30, tzinfo=UTC)


@pytest.fixture(scope="module")
def catalog():
    return zkch.Catalog(
        {
            ObjectName("shop", "orders"): zkch.TableSchema(
                "toYYYYMM(day)", {"day": "Date", "id": "UInt32"}
            ),
            ObjectName("shop", "hits"): zkch.TableSchema(
                "day", {"day": "String"}, encoding=zkch.DayEncoding.COMPACT_STRING
            ),
            ObjectName("shop", "all"): zkch.Forward([ObjectName("shop", "orders")]),
            ObjectName("shop", "week"): zkch.View("SELECT * FROM `all` WHERE day >= today() - 7"),
        }
    )


def test_ranges_follow_views_and_the_time_zone(catalog):
    ranges = catalog.find_ranges("SELECT count() FROM shop.week", now=NOW)
    assert conforms(ranges, zkch.QueryRanges)
    (read,) = ranges.tables
    assert (str(read.name), read.first, read.last) == ("shop.orders", date(2025, 6, 8), None)
    assert (read.column.name, read.column.encoding) == ("day", zkch.DayEncoding.DATE)
    assert [name.table for name in ranges.passed_through] == ["all", "week"]
    east = catalog.find_ranges(
        "SELECT 1 FROM week", now=NOW, timezone="Asia/Tokyo", database="shop"
    )
    assert east.tables[0].first == date(2025, 6, 9)


def test_ranges_that_are_bounded_empty_or_unknown(catalog):
    def only(sql):
        (read,) = catalog.find_ranges(sql, database="shop").tables
        return read

    hits = only("SELECT 1 FROM hits WHERE day = '20250301'")
    assert (hits.first, hits.last, hits.column.assumed) == (
        date(2025, 3, 1),
        date(2025, 3, 1),
        False,
    )
    assert only("SELECT 1 FROM orders WHERE day > '2025-03-01' AND day < '2025-01-01'").empty
    other = only(b"SELECT 1 FROM `\xff` WHERE day = today()")
    assert other == zkch.TableRead(ObjectName("shop", "\udcff"), False, None, None, None, False)
    merged = catalog.find_ranges("SELECT 1 FROM merge('shop', '^ord')")
    assert merged.patterns == (zkch.TablePattern("shop", False, "^ord"),)
    assert [(read.name.table, read.first) for read in merged.tables] == [("orders", None)]


def test_bad_input_to_ranges(catalog):
    with pytest.raises(zkch.BadInputError, match="line 1"):
        catalog.find_ranges("SELECT (")
    for zone in ("Mars/Olympus", "localtime", "/etc/localtime"):
        with pytest.raises(zkch.BadInputError, match="time zone"):
            catalog.find_ranges("SELECT 1", timezone=zone)
    with pytest.raises(zkch.BadInputError, match="time zone"):
        catalog.find_ranges("SELECT 1", now=NOW.replace(tzinfo=None))
    with pytest.raises(zkch.BadInputError, match="ObjectName"):
        zkch.Catalog({"shop.orders": zkch.View("SELECT 1")})
    with pytest.raises(zkch.BadInputError):
        zkch.Catalog({ObjectName("a", "b"): zkch.View("DROP TABLE t")})


def test_make_global_keeps_every_other_byte():
    sql = b"SELECT 1 FROM a {}LEFT  JOIN b USING id -- \xff\nWHERE id {}IN (SELECT id FROM c)"
    made = zkch.make_global(sql.replace(b"{}", b""))
    assert made.encode("utf-8", "surrogateescape") == sql.replace(b"{}", b"GLOBAL ")
    with pytest.raises(zkch.BadInputError):
        zkch.make_global("DROP TABLE a")


def test_a_catalog_knows_local_tables_and_materialized_keys():
    columns = {"d": "Date", "n": "UInt64"}
    local = ObjectName("default", "t")
    catalog = zkch.Catalog(
        {
            local: zkch.TableSchema("d", columns, materialized={"d": "toDate(n / 1e9)"}),
            ObjectName("default", "u"): zkch.TableSchema("toDate(n)", columns),
            ObjectName("default", "far"): zkch.Forward([local]),
            ObjectName("default", "near"): zkch.Forward([local], distributed=False),
        }
    )
    t, u = catalog.find_ranges("SELECT 1 FROM t, u WHERE t.n >= 1709280000000000000").tables
    assert (t.first, u.column.days_or_seconds) == (date(2024, 3, 1), True)
    sql = "SELECT 1 FROM far {}JOIN far USING n JOIN near USING n JOIN other USING n"
    assert catalog.make_global(sql.format("")) == zkch.GlobalRewrite(
        sql.format("GLOBAL "), ("default.near",), ("default.other",)
    )


def write_log(file, now, queries):
    time = f"{now:%Y-%m-%d %H:%M:%S}"
    rows = ({"query_start_time": time, "current_database": "shop", "query": q} for q in queries)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def test_lifecycle_from_a_capture_and_from_a_server(empty, tmp_path):
    empty.do("load", "ch26-healthy")
    queries = [
        "SELECT count() FROM orders WHERE ts >= today() - 30 AND password = 'hunter2'",
        "SELECT count() FROM staging",
    ]
    for client in (zkch.Client(capture=capture("ch26-healthy")), zkch.Client(empty.address)):
        with client:
            log = write_log(tmp_path / "log", client.scan().now, queries)
            advice = client.lifecycle([log], window="3d", margin=timedelta(days=5))
        assert conforms(advice, zkch.Lifecycle)
        assert (advice.complete, advice.log.reads, advice.log.window_days) == (True, 2, 3)
        tables = {table.name: table for table in advice.tables}
        orders = tables["shop.orders"]
        assert (orders.status, orders.paths) == (zkch.Retention.ADVISED, (ORDERS,))
        assert (orders.longest_lookback_days, orders.retention_days) == (30, 35)
        assert "MODIFY TTL" in orders.statement
        assert orders.statement in str(advice)
        (obstacle,) = tables["shop.staging"].obstacles
        assert (obstacle.kind, obstacle.query.line) == ("unbounded-query", 2)
        assert tables["shop.expiring"].status is zkch.Retention.UNREAD
        assert "hunter2" not in f"{advice} {advice!r} {advice.to_json()} {orders.longest_query.sql}"


def test_unbounded_queries_can_be_set_aside(tmp_path):
    queries = ["SELECT 1 FROM orders WHERE ts >= today() - 23", "SELECT count() FROM orders"]
    with zkch.Client(capture=capture("ch26-healthy")) as client:
        log = write_log(tmp_path / "log", client.scan().now, queries)
        withheld = client.lifecycle([log])
        assert client.view("lifecycle", query_logs=[log]).json() == json.loads(withheld.to_json())
        (group,) = withheld.tables[0].unbounded
        advised = client.lifecycle([log], set_aside_queries=[group.fingerprint])
        assert client.lifecycle([log], set_aside_users=["ana"]).set_aside_users == ("ana",)
    assert conforms(withheld, zkch.Lifecycle)
    assert withheld.tables[0].without_unbounded.retention_days == 30
    orders = advised.tables[0]
    assert (orders.retention_days, orders.set_aside_queries) == (30, 1)
    assert advised.set_aside_queries == (group.fingerprint,)


def test_bad_input_to_lifecycle(tmp_path):
    log = write_log(tmp_path / "log", NOW, ["SELECT 1"])
    with zkch.Client(capture=capture("ch26-healthy")) as client:
        for logs, arguments, message in [
            (log, {}, "query_logs"),
            ([], {}, "query_logs"),
            ([tmp_path / "absent"], {}, "absent"),
            ([log], {"timezone": "Mars/Olympus"}, "time zone"),
            ([log], {"cut_length": 2**32}, "cut_length"),
        ]:
            with pytest.raises(zkch.BadInputError, match=message):
                client.lifecycle(logs, **arguments)
        with pytest.raises(zkch.DeadlineExceededError):
            client.lifecycle([log], control=zkch.Control(timeout=0))
    assert "system.query_log" in zkch.query_log_sql()
