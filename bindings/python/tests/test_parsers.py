import json

import pytest

import zkch
from shared import ROOT

HEAD = "format version: 4\ncreate_time: 2025-03-01 12:00:05\nsource replica: r1\nblock_id: \n"
DDL = "version: 1\nquery: {}\nhosts: ['ch%2D1:9000','ch%2D2:9000']\ninitiator: ch%2D1:9000\n"
MUTATION = (
    "format version: 1\ncreate time: 2025-03-01 12:00:05\nsource replica: r1\n"
    "block numbers count: 1\n202503\t7\ncommands: {}"
)


def test_log_entry():
    entry = zkch.parse_log_entry(
        HEAD + "merge\nall_0_0_0\nall_1_1_0\ninto\nall_0_1_1\ndeduplicate: 1\n"
    )
    assert entry.type is zkch.LogEntryType.MERGE
    assert (entry.source_parts, entry.new_part) == (("all_0_0_0", "all_1_1_0"), "all_0_1_1")
    assert entry.deduplicate is True
    assert entry.alter_version is None

    future = zkch.parse_log_entry(HEAD + "teleport\nall_0_0_0\n")
    assert future.type is zkch.LogEntryType.UNKNOWN
    assert "teleport" in future.not_understood


def test_part_names():
    merged = zkch.parse_part_name("202503_0_5_1_7")
    assert (merged.partition_id, merged.max_block, merged.data_version) == ("202503", 5, 7)
    assert merged.contains(zkch.parse_part_name("202503_2_2_0"))
    across = zkch.parse_part_name(b"202503_5_6_1")
    assert merged.intersects(across)
    assert not merged.contains(across)
    old = zkch.parse_part_name("20180301_20180331_0_6_1", old_format=True)
    assert (old.partition_id, str(old)) == ("201803", "20180301_20180331_0_6_1")
    assert old.contains(old)


def test_schema_values():
    columns = zkch.parse_columns(
        "columns format version: 1\n2 columns:\n`id` UInt32\n`a b` String\tDEFAULT\ttoString(id)\n"
    ).columns
    assert [(c.name, c.type, c.default_expression) for c in columns] == [
        ("id", "UInt32", ""),
        ("a b", "String", "toString(id)"),
    ]
    metadata = zkch.parse_table_metadata(
        "metadata format version: 1\ndate column: \nsampling expression: \n"
        "index granularity: 8192\nmode: 0\nsign column: \nprimary key: id\n"
        "data format version: 1\npartition key: toYYYYMM(day)\n"
    )
    assert (metadata.primary_key, metadata.partition_key) == ("id", "toYYYYMM(day)")
    mutation = zkch.parse_mutation(MUTATION.format("DELETE WHERE id = 1"))
    assert (mutation.block_numbers, mutation.commands) == ({"202503": 7}, "DELETE WHERE id = 1")


def test_statement():
    statement = zkch.summarize("DROP TABLE IF EXISTS shop.`a.b` ON CLUSTER c1")
    assert (statement.verb, statement.object, statement.cluster) == ("DROP", "TABLE", "c1")
    assert statement.targets == (zkch.ObjectName("shop", "a.b"),)
    assert statement.conditional


@pytest.mark.parametrize(
    "parse",
    [
        zkch.parse_log_entry,
        zkch.parse_ddl_entry,
        zkch.parse_table_metadata,
        zkch.parse_columns,
        zkch.parse_mutation,
        zkch.parse_part_name,
    ],
)
def test_damage_is_bad_input_and_is_not_quoted(parse):
    for text in (b"", b"\xff\x00"):
        with pytest.raises(zkch.BadInputError):
            parse(text)
    with pytest.raises(TypeError, match="not list") as caught:
        parse(["hunter2"])
    assert "hunter2" not in str(caught.value)


def test_bytes_that_are_not_utf8_come_back():
    query = b"SELECT 1 -- \xff\xc3( \xed\xa0\x80 \xc3\xa9"
    raw = DDL.encode().replace(b"{}", query)
    entry = zkch.parse_ddl_entry(raw)
    assert entry.query.encode("utf-8", "surrogateescape") == query
    assert entry.hosts == ("ch%2D1:9000", "ch%2D2:9000")
    assert zkch.parse_ddl_entry(raw.decode("utf-8", "surrogateescape")) == entry
    assert zkch.mask_secrets(entry.query) == entry.query
    assert b"\\udcff" in repr(entry).encode()


def test_no_repr_shows_a_secret():
    cases = map(json.loads, (ROOT / "tests/data/sql/ddl.jsonl").read_text().splitlines())
    secrets = [(case["sql"], secret) for case in cases for secret in case.get("secrets", [])]
    assert secrets
    for sql, secret in secrets:
        escaped = sql.replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t")
        entry = zkch.parse_ddl_entry(DDL.format(escaped))
        assert entry.query == sql
        mutation = zkch.parse_mutation(MUTATION.format(escaped))
        future = zkch.parse_log_entry(f"{HEAD}teleport\n{secret}\n")
        assert secret not in f"{entry} {mutation} {future} {zkch.summarize(sql)}"
        assert secret not in zkch.mask_secrets(sql)
