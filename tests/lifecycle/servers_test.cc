// The advice, run on ClickHouse 26.7, and the log of ClickHouse 18.16.
#include <absl/time/clock.h>

#include "base/text.h"
#include "clickhouse/site.h"
#include "lifecycle/shop.h"
#include "support/chdb.h"
#include "support/clickhouse.h"
#include "support/modern.h"
#include "zkch/lifecycle.h"

namespace zkch::test {
namespace {

// chDB's replicas stay read-only, so a plain table stands in for the one that Keeper describes.
class TtlOnServerTest : public ShopTest {
 protected:
  TtlOnServerTest() {
    tree_.SetNow(absl::Now());
    Ask("CREATE DATABASE db");
  }

  std::string Ask(const std::string& sql) { return std::string(Trim(Must(chdb_.Query(sql)))); }

  std::vector<std::string> LinesOf(const std::string& sql) {
    const std::string text = Ask(sql);
    const std::vector<std::string_view> lines = Split(text, '\n');
    return {lines.begin(), lines.end()};
  }

  std::string StoredTtl(const std::string& table) {
    return Ask(
        fmt::format("SELECT extract(engine_full, ' TTL (.*) SETTINGS ') FROM system.tables "
                    "WHERE database = 'db' AND name = '{}' FORMAT TSVRaw",
                    table));
  }

  // Describes the table in Keeper, and logs a read of its last 23 days, which makes 30 to keep.
  TableAdvice Mirror(const std::string& name, DatedTable spec, const std::string& bound) {
    spec.parts =
        LinesOf(fmt::format("SELECT name FROM system.parts WHERE table = '{}' AND active", name));
    spec.ttl = StoredTtl(name);
    path_ = Create(name, spec);
    Log(fmt::format("SELECT 1 FROM {} WHERE d >= {}", name, bound),
        {{"query_start_time", absl::ToUnixSeconds(absl::Now())}});
    return Of("db." + name);
  }

  Chdb chdb_{{.config = "<timezone>UTC</timezone>" + PromptMutationsXml()}};
  std::string path_;
};

TEST_F(TtlOnServerTest, EveryKindOfColumnExpiresItsOldRowsAndNoOthers) {
  struct Kind {
    std::string type;
    std::string key;
    std::string value;               // Of the day {}.
    std::vector<std::string> stays;  // Values that are no day, or stand for "never".
    bool dated = true;
  };
  const std::vector<Kind> kinds{
      {"Date", "d", "{}"},
      {"Date", "toYYYYMM(d)", "{}", {"'2149-06-06'"}},
      {"Date", "(toString(id), d)", "{}", {"'2149-06-06'"}, false},
      {"Date32", "d", "{}", {"'2299-12-31'"}},
      {"DateTime", "toYYYYMMDD(d)", "toDateTime({})", {"4294967295"}},
      {"DateTime('Asia/Tokyo')", "toDate(d)", "toDateTime({})"},
      {"DateTime64(3)", "toDate(d)", "toDateTime({})"},
      {"Nullable(Date)", "d", "{}", {"NULL", "'2149-06-06'"}, false},
      {"Nullable(DateTime64(3))", "toYYYYMMDD(d)", "toDateTime({})", {"NULL"}, false},
      {"String", "d", "toString({})", {"'unknown'", "''", "'9999-12-31'"}},
      {"String", "d", "toString(toYYYYMMDD({}))", {"'unknown'"}},
      {"LowCardinality(String)", "d", "toString({})", {"'unknown'"}},
      {"UInt32", "d", "toYYYYMMDD({})", {"99991231", "99999999", "7"}},
      {"UInt32", "toDate(toDateTime(d))", "toUnixTimestamp(toDateTime({}))", {"4294967295"}},
      {"Int64", "toDate(fromUnixTimestamp64Milli(d))", "toUnixTimestamp(toDateTime({})) * 1000"},
      {"UInt64",
       "toDate(d / 1000000000)",
       "toUnixTimestamp(toDateTime({})) * 1000000000",
       {"0", "19000"}},
      {"Nullable(Int64)",
       "toDate(toDateTime(d))",
       "toUnixTimestamp(toDateTime({}))",
       {"NULL", "-5"},
       false},
      {"UInt32", "intDiv(d, 86400)", "toUnixTimestamp(toDateTime({}))", {"0"}},
      {"UInt16", "toDate(d)", "toUInt16({})", {"0", "65535"}},
      {"LowCardinality(String)", "toYYYYMMDD(toDateOrZero(d))", "toString({})", {"'unknown'"}},
  };
  int number = 0;
  for (const Kind& kind : kinds) {
    SCOPED_TRACE(kind.type + " by " + kind.key);
    const std::string name = fmt::format("t{}", ++number);
    const auto value = [&](const char* day) { return fmt::format(fmt::runtime(kind.value), day); };
    Ask(fmt::format(
        "CREATE TABLE db.{} (d {}, id UInt32) ENGINE = MergeTree PARTITION BY {} ORDER BY id "
        "SETTINGS allow_nullable_key = 1",
        name, kind.type, kind.key));
    Ask(fmt::format(
        "INSERT INTO db.{} SELECT {}, age FROM (SELECT arrayJoin([0, 28, 31, 400]) AS age)", name,
        value("today() - age")));
    for (const std::string& odd : kind.stays)
      Ask(fmt::format("INSERT INTO db.{} SELECT {}, 1", name, odd));
    const std::string partitions = fmt::format("SELECT DISTINCT _partition_id FROM db.{}", name);
    std::vector<std::string> gone = LinesOf(partitions);

    const std::string bound = Ask("SELECT " + value("today() - 23"));
    const TableAdvice advice =
        Mirror(name, {kind.key, kind.type},
               kind.type.find("Int") != std::string::npos ? bound : SqlString(bound));
    EXPECT_EQ(advice.retention_days, 30);
    if (advice.statement.empty()) {
      ADD_FAILURE() << Verdict("db." + name);
      continue;
    }
    EXPECT_EQ(chdb_.Query(advice.statement + " SETTINGS mutations_sync = 2").status(),
              absl::OkStatus());
    EXPECT_EQ(Ask(fmt::format(
                  "SELECT countIf(id = 1), arraySort(groupArrayIf(id, id != 1)) FROM db.{}", name)),
              fmt::format("{}\t[0,28]", kind.stays.size()))
        << advice.statement;
    for (const std::string& id : LinesOf(partitions)) std::erase(gone, id);
    // A month can be empty of live rows before its last day has expired.
    EXPECT_THAT(advice.expiry->partitions, ::testing::IsSubsetOf(gone));
    if (kind.dated) {
      EXPECT_GE(advice.expiry->partitions.size(), kind.key == "toYYYYMM(d)" ? 1 : 2);
    }

    // As ClickHouse stores it, the new TTL is known again.
    Put(tree_, path_ + "/metadata",
        ToString(TableMetadata{
            .data_format_version = 1, .partition_key = kind.key, .ttl = StoredTtl(name)}));
    EXPECT_EQ(Verdict("db." + name), "keep") << StoredTtl(name);
  }
}

TEST_F(TtlOnServerTest, TheOtherRulesOfATtlSurvive) {
  const std::string first =
      "d + toIntervalDay(2) RECOMPRESS CODEC(ZSTD(3)), "
      "d + toIntervalDay(3) TO VOLUME 'default', d + toIntervalDay(4) WHERE id IN (1, 2), "
      "d + toIntervalDay(5) GROUP BY id, d SET a = max(a), b = min(b)";
  const std::string last = "d + toIntervalDay(6) TO DISK 'default'";
  Ask(fmt::format(
      "CREATE TABLE db.t (d Date, id UInt32, a UInt8, b UInt8) ENGINE = MergeTree PARTITION BY d "
      "ORDER BY (id, d) TTL {}, d + INTERVAL 1 YEAR, {}",
      first, last));
  Ask("INSERT INTO db.t SELECT today(), 5, 0, 0");
  Ask(Mirror("t", {"d"}, "today() - 23").statement);
  EXPECT_EQ(StoredTtl("t"), fmt::format("d + toIntervalDay(30), {}, {}", first, last));
}

class LifecycleLiveTest : public SiteTest {
 protected:
  json::value TableIn(const std::string& output, std::string_view name) {
    const json::value parsed = json::parse(output);
    for (const json::value& table : parsed.at("tables").as_array()) {
      if (table.at("name").as_string() == name) return table;
    }
    throw std::runtime_error(output);
  }

  TempDir files_;
};

TEST(ReplicatedAdvice, TheStatementsRunOnActiveReplicas) {
  ModernCluster cluster({.servers = 2, .config = "<timezone>UTC</timezone>"});
  struct Table {
    std::string name;
    std::string columns;
    std::string keys;
    std::string value;  // Of the time t.
    std::string filter;
  };
  const std::vector<Table> tables{
      {"dated", "d Date", "PARTITION BY d", "toDate(t)", "d >= today() - 23"},
      {"days", "n Int32", "PARTITION BY toYYYYMMDD(toDate(n))", "toInt32(toDate(t))",
       "toDate(n) >= today() - 23"},
      {"nanos", "n UInt64",
       "PARTITION BY toDate(n / 1000000000) TTL toDateTime(n / 1000000000) + INTERVAL 63072000 "
       "SECOND",
       "toUInt64(t) * 1000000000", "n >= toUnixTimestamp64Nano(now64(9) - INTERVAL 23 DAY)"},
      {"derived", "ts DateTime64(3), d Date MATERIALIZED toDate(ts)", "PARTITION BY d", "t",
       "ts >= now() - INTERVAL 23 DAY"}};
  cluster.QueryAll("CREATE DATABASE db");
  const TempDir files;
  std::string log;
  for (const auto& [name, columns, keys, value, filter] : tables) {
    cluster.QueryAll(
        fmt::format("CREATE TABLE db.{0} (age UInt32, {1}) ENGINE = ReplicatedMergeTree('/t/{0}', "
                    "'{{replica}}') ORDER BY age {2}",
                    name, columns, keys));
    cluster.InsertEverywhere(
        "db." + name, fmt::format("SELECT age, {} FROM (SELECT arrayJoin([0, 20, 40, 400]) AS age, "
                                  "now() - age * 86400 AS t)",
                                  value));
    log +=
        JsonLine(json::object{{"query", fmt::format("SELECT 1 FROM db.{} WHERE {}", name, filter)},
                              {"event_time", absl::ToUnixSeconds(absl::Now())}});
  }
  WriteText(files / "log", log);
  const Client client = Must(Client::Open({.server = cluster.tree().address()}));
  const Lifecycle advice = Must(AdviseLifecycle(client, {{files / "log"}}));
  ASSERT_THAT(advice.tables, SizeIs(tables.size()));
  for (const TableAdvice& table : advice.tables) {
    ASSERT_EQ(table.status, Retention::kAdvised) << RenderLifecycle(advice, Format::kText);
    EXPECT_EQ(table.run_on, "one replica");
    EXPECT_THAT(table.expiry->partitions, SizeIs(2)) << table.name;
    Must(cluster.server(0).Query(table.statement + " SETTINGS alter_sync = 2, mutations_sync = 2"));
    EXPECT_THAT(cluster.QueryAll("SELECT arraySort(groupArray(age)) FROM " + table.name),
                ElementsAre("[0,20]\n", "[0,20]\n"))
        << table.statement;
  }
  const Lifecycle again = Must(AdviseLifecycle(client, {{files / "log"}}));
  for (const TableAdvice& table : again.tables)
    EXPECT_EQ(table.status, Retention::kKeep) << table.current_ttl;
}

// chDB keeps no query log, so a table with the same columns takes its place.
TEST_F(LifecycleLiveTest, ReadsTheTablesExportsAndInventoriesOfClickHouse26) {
  Chdb chdb({.zookeeper = live_.server(), .root = live_.chroot()});
  for (const char* sql :
       {"CREATE DATABASE db",
        "CREATE TABLE db.`a b` (`null` DateTime64(3), id UInt32) ENGINE = "
        "ReplicatedMergeTree('/t/1', 'r1') "
        "PARTITION BY toYYYYMM(`null`) ORDER BY id TTL toDate(`null`) + INTERVAL 2 YEAR",
        "CREATE TABLE db.merged AS db.`a b` ENGINE = Merge(db, '^a')",
        "CREATE VIEW db.v AS SELECT * FROM db.merged WHERE `null` >= now() - INTERVAL 23 DAY",
        "CREATE TABLE db.detached (database String, table String, uuid UUID) ENGINE = Memory",
        "CREATE TABLE db.log (type Enum8('QueryStart' = 1, 'QueryFinish' = 2), event_date Date, "
        "query_start_time DateTime('UTC'), query_id String, initial_query_id String, "
        "is_initial_query UInt8, user String, initial_user String, "
        "current_database LowCardinality(String), tables Array(LowCardinality(String)), query "
        "String) ENGINE = Memory",
        "INSERT INTO db.log SELECT number + 1, today(), now(), 'a', 'a', 1, 'u', 'u', 'db', "
        "['db.`a b`', 'db.merged', 'db.v'], 'SELECT ''a\",''\\n\\tFROM v' FROM numbers(2)"}) {
    Must(chdb.Query(sql));
  }
  const auto with = [](std::string_view sql, std::string_view table, std::string_view stand_in) {
    return std::string(sql).replace(sql.find(table), table.size(), stand_in);
  };
  WriteText(files_ / "inventory",
            Must(chdb.Query(with(InventoryQuery(), "system.detached_tables", "db.detached"),
                            "TSVWithNames")));
  std::string statement;
  for (const char* format : {"JSONEachRow", "TSVWithNames", "CSVWithNames"}) {
    WriteText(files_ / "log",
              Must(chdb.Query(with(QueryLogQuery(), "system.query_log", "db.log"), format)));
    for (const std::string& inventory : {files_ / "inventory", chdb.data_dir()}) {
      const json::value table =
          TableIn(Exits(1, {"lifecycle", "--queries", files_ / "log", "--inventory",
                            "ch=" + inventory, "--format", "json"}),
                  "db.a b");
      EXPECT_EQ(table.at("queries"), 1);
      statement = std::string(table.at("statement").as_string());
      EXPECT_EQ(statement, "ALTER TABLE db.`a b` MODIFY TTL `null` + INTERVAL 30 DAY");
    }
  }
  Must(chdb.Query("CREATE TABLE db.plain (`null` DateTime64(3)) ENGINE = MergeTree ORDER BY ()"));
  Must(chdb.Query(with(statement, "`a b`", "plain")));
  EXPECT_THAT(ReadText(SourcePath("docs/lifecycle.md")), HasSubstr(std::string(QueryLogQuery())));
}

TEST_F(LifecycleLiveTest, ReadsTheLogOfClickHouse18) {
  ClickHouseCluster cluster(
      {.zookeeper = live_.server(),
       .root = live_.chroot(),
       .servers = 2,
       .shards = 2,
       .config = "<timezone>UTC</timezone><query_log><flush_interval_milliseconds>100"
                 "</flush_interval_milliseconds></query_log>"});
  const auto run = [&](const std::string& sql, size_t server = 0) {
    return Must(cluster.server(server).Query(sql, {{"log_queries", "1"}}));
  };
  run("CREATE DATABASE db ON CLUSTER main");
  run("CREATE TABLE db.hits ON CLUSTER main (d Date, id UInt32) ENGINE = "
      "ReplicatedMergeTree('/t/{shard}/hits', '{replica}') PARTITION BY d ORDER BY id");
  run("CREATE TABLE db.front ON CLUSTER main (d Date, id UInt32) ENGINE = Distributed(main, db, "
      "hits)");
  run("CREATE TABLE db.old (d Date, id UInt32) ENGINE = ReplicatedMergeTree('/t/old', 'r1', d, id, "
      "8192)");
  for (const size_t server : {0, 1})
    run("INSERT INTO db.hits SELECT today() - number * 20, 1 FROM numbers(4)", server);
  run("INSERT INTO db.old SELECT today() - number * 200, 1 FROM numbers(2)");
  run("SELECT count() FROM db.front WHERE d >= today() - 23");
  run("SELECT count()\nFROM db.old WHERE d = yesterday()");
  std::vector<std::string> command{"lifecycle", "--queries"};
  for (const size_t server : {0, 1}) {
    cluster.server(server).AwaitEndInQueryLog(server == 0 ? "yesterday" : "count()");
    command.push_back(files_ / std::to_string(server));
    WriteText(command.back(),
              Must(cluster.server(server).Query(
                  "SELECT * FROM system.query_log ORDER BY query_start_time, is_initial_query DESC "
                  "FORMAT TSVWithNames")));
  }
  EXPECT_THAT(Exits(1, command),
              HasSubstr("ALTER TABLE db.hits ON CLUSTER 'main' MODIFY TTL d + INTERVAL 30 DAY;"));
  command.insert(command.end(), {"--format", "json"});
  const std::string output = Exits(1, command);
  const json::value hits = TableIn(output, "db.hits");
  EXPECT_EQ(hits.at("queries"), 1);
  EXPECT_THAT(hits.at_pointer("/expiry/partitions").as_array(), SizeIs(2));
  size_t nodes = 0;
  for (const auto& [path, value] : ContentsOf(*live_, "/t")) {
    for (const json::value& id : hits.at_pointer("/expiry/partitions").as_array())
      nodes +=
          path.find(fmt::format("/parts/{}_", id.as_string().c_str())) != std::string::npos ? 1 : 0;
  }
  EXPECT_EQ(hits.at_pointer("/expiry/keeper_nodes"), nodes);
  const json::value old = TableIn(output, "db.old");
  EXPECT_EQ(old.at_pointer("/obstacles/0/kind"), "old-syntax");
  EXPECT_THAT(old.at_pointer("/expiry/partitions").as_array(), SizeIs(1));
}

}  // namespace
}  // namespace zkch::test
