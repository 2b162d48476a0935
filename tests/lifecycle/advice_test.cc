#include "base/name_pattern.h"
#include "lifecycle/shop.h"

namespace zkch::test {
namespace {

using RetentionTest = ShopTest;

TEST_F(RetentionTest, AdvisesFromTheLongestLookback) {
  Create("events");
  Create("idle");
  for (int i = 0; i < 199; ++i) LogRead("events", 3);
  LogRead("db.events", 40);
  const Lifecycle result = Advice();
  ASSERT_THAT(result.tables, SizeIs(2));
  const TableAdvice& events = result.tables[0];
  EXPECT_EQ(events.queries, 200);
  EXPECT_EQ(events.longest_lookback_days, 40);
  EXPECT_EQ(events.p99_lookback_days, 3);
  EXPECT_EQ(events.longest_query->line, 200);
  EXPECT_EQ(events.statement, "ALTER TABLE db.events MODIFY TTL d + INTERVAL 50 DAY");
  EXPECT_THAT(events.expiry->partitions, ElementsAre("202401"));
  EXPECT_EQ(events.expiry->keeper_nodes, 4);
  EXPECT_EQ(events.expiry->first_kept_day, "2025-04-27");
  EXPECT_EQ(Verdict("db.idle"), "unread");
  EXPECT_THAT(result.caveats[0], HasSubstr("monthly or yearly report"));

  options_.margin = absl::Hours(24 * 6);
  EXPECT_THAT(Of("db.events").expiry->partitions, ElementsAre("202401", "202504"));
  options_.margin = absl::Hours(24 * 7);
  EXPECT_THAT(Of("db.events").expiry->partitions, ElementsAre("202401"));
}

TEST_F(RetentionTest, WarnsIfNothingWouldBeLeft) {
  Create("events", {.parts = {"202401_0_0_0"}});
  LogRead("events", 1);
  EXPECT_THAT(Of("db.events").notes, ElementsAre(HasSubstr("Every partition would go")));
}

TEST_F(RetentionTest, NowIsTheQuerysOwnTimeOnTheServersClock) {
  Create("events");
  Log("SELECT 1 FROM events WHERE d >= '2025-06-01'",
      {{"query_start_time", "2025-06-10T23:30:00Z"}});
  EXPECT_EQ(Verdict("db.events"), "advised 9");
  options_.timezone = "Asia/Tokyo";
  EXPECT_EQ(Verdict("db.events"), "advised 10");
  for (const char* zone : {"Mars/Olympus", "localtime", "/etc/localtime", ""}) {
    options_.timezone = zone;
    EXPECT_THAT(TryAdvise(), FailsWith(absl::StatusCode::kInvalidArgument, "not a time zone"));
  }
}

TEST_F(RetentionTest, AQueryByTheCalendarCountsAtItsLongest) {
  Create("events");
  Log("SELECT 1 FROM events WHERE d >= toStartOfYear(today())",
      {{"query_start_time", "2025-01-03 10:00:00"}});
  EXPECT_EQ(Of("db.events").longest_lookback_days, 2);
  EXPECT_GT(Of("db.events").retention_days, 365);
  log_.clear();
  Log("SELECT toStartOfMonth(d) FROM events WHERE d >= '2025-06-10'");
  EXPECT_EQ(Of("db.events").retention_days, 12);
}

TEST_F(RetentionTest, JudgesEachKindOfStatement) {
  Create("events");
  Create("events", {.database = "other"});
  Create("copy");
  const std::pair<const char*, const char*> cases[] = {
      {"SELECT count() FROM events", "unbounded-query"},
      {"SELECT 1 FROM events WHERE d < today()", "unbounded-query"},
      {"SELECT 1 FROM merge('db', '^ev')", "unbounded-query"},
      {"SELECT 1 FROM merge('db', '^copy')", "advised 1"},
      {"SELECT 1 FROM other.events", "advised 1"},
      {"SELECT 1 FROM events WHERE ) (", "unparsed-query"},
      {"SELECT 1 FROM other.events WHERE ) (", "advised 1"},
      {"SELECT 1 FROM remote('h', 'db.events') WHERE ) (", "unparsed-query"},
      {"SELECT 1 FROM events_all WHERE ) (", "unparsed-query"},
      {"events | take 5", "unparsed-query"},
      {"INSERT INTO events VALUES", "advised 1"},
      {"INSERT INTO events SELECT * FROM copy", "advised 1"},
      {"INSERT INTO copy SELECT * FROM events WHERE d >= today() - 9", "advised 9"},
      {"CREATE TABLE x ENGINE = Log AS SELECT * FROM events WHERE d >= today() - 8", "advised 8"},
      {"CREATE TABLE x AS events", "advised 1"},
      {"CREATE TABLE x CLONE AS events", "unparsed-query"},
      {"CREATE VIEW v AS SELECT * FROM events", "advised 1"},
      {"CREATE MATERIALIZED VIEW v ENGINE = Log POPULATE AS SELECT * FROM events",
       "unbounded-query"},
      {"ALTER TABLE events DELETE IN PARTITION 202401 WHERE id IN (1, 2)", "advised 1"},
      {"DELETE FROM events WHERE id = 1", "advised 1"},
      {"ALTER TABLE copy DELETE WHERE id IN (SELECT id FROM events)", "unparsed-query"},
      {"DELETE FROM copy WHERE id IN db.events", "unparsed-query"},
      {"ALTER TABLE copy ATTACH PARTITION 202401 FROM events", "unparsed-query"},
      {"ALTER TABLE events MOVE PARTITION 202401 TO TABLE copy", "unparsed-query"},
      {"EXPLAIN SELECT * FROM events", "advised 1"},
      {"SHOW CREATE TABLE events", "advised 1"},
      {"OPTIMIZE TABLE events FINAL", "advised 1"},
      {"SELECT * FROM db.events_all WHERE d = today()", "unresolved-name"},
      {"SELECT * FROM db.stranger", "advised 1"},
  };
  for (const auto& [sql, verdict] : cases) EXPECT_EQ(After(sql), verdict) << sql;
  EXPECT_EQ(Advice().unresolved.at(0).name, "db.stranger");
  EXPECT_EQ(After("SELECT * FROM events", {{"type", "ExceptionBeforeStart"}}), "advised 1");
  EXPECT_EQ(After("SELECT * FROM events", {{"type", 4}}), "unbounded-query");
  EXPECT_EQ(
      After("SELECT * FROM stranger", {{"tables", JsonStrings({"db.stranger", "db.events"})}}),
      "hidden-read");
  EXPECT_EQ(
      After("INSERT INTO events SELECT 1", {{"tables", JsonStrings({"db.events", "system.one"})}}),
      "advised 1");
  EXPECT_THAT(Advice().unresolved, IsEmpty());
  const std::string cut = "SELECT sum(id), count() FROM events WHERE d >= today() - 2";
  options_.cut_length = static_cast<uint32_t>(cut.size());
  EXPECT_EQ(After(cut), "unparsed-query");
}

TEST_F(RetentionTest, FollowsNamesToTheTablesBehindThem) {
  Create("events");
  Ddl("CREATE TABLE db.front ON CLUSTER c AS db.events ENGINE = Distributed(c, db, `events`, "
      "rand())");
  Ddl("CREATE TABLE db.here (d Date) ENGINE = Distributed(c, currentDatabase(), events)");
  Ddl("CREATE TABLE db.anywhere (d Date) ENGINE = Distributed('c', '', 'events')");
  Ddl("CREATE TABLE db.twin AS db.front");
  Ddl("CREATE TABLE db.buffered (d Date) ENGINE = Buffer(db, front, 1, 1, 1, 1, 1, 1, 1)");
  Ddl("CREATE TABLE db.merged (d Date) ENGINE = Merge('db', '^ev\\\\w+$')");
  Ddl("CREATE TABLE db.far (d Date) AS remote('h', db.events)");
  Ddl("CREATE VIEW db.plain AS SELECT * FROM front");
  Ddl("CREATE MATERIALIZED VIEW db.fed TO db.events AS SELECT * FROM db.source");
  for (const char* name :
       {"front", "here", "anywhere", "twin", "buffered", "merged", "far", "plain", "fed"}) {
    EXPECT_EQ(After(fmt::format("SELECT 1 FROM {} WHERE d >= today() - 20", name)), "advised 20")
        << name;
    EXPECT_EQ(After(fmt::format("SELECT 1 FROM {}", name)), "unbounded-query") << name;
    EXPECT_EQ(After(fmt::format("SELECT ) FROM {}", name)), "unparsed-query") << name;
  }
  Ddl("CREATE VIEW db.month AS SELECT id FROM db.front WHERE d >= today() - 30");
  Ddl("CREATE VIEW db.odd AS SELECT ) FROM db.month");
  Ddl("CREATE VIEW db.loop AS SELECT * FROM db.loop, db.events");
  EXPECT_EQ(After("SELECT * FROM month"), "advised 30");
  EXPECT_EQ(After("SELECT * FROM odd"), "unparsed-query");
  EXPECT_NE(After("SELECT * FROM loop"), "advised 1");
}

TEST_F(RetentionTest, TakesDefinitionsFromReplicatedDatabasesAndInventories) {
  Create("events");
  Create("events", {.shard = 2});
  Put(tree_, "/databases/db", "DatabaseReplicated");
  for (const char* child : {"log", "replicas", "counter"})
    Put(tree_, fmt::format("/databases/db/{}", child));
  Put(tree_, "/databases/db/max_log_ptr", "1");
  Put(tree_, "/databases/db/first_replica_database_name", "db");
  Put(tree_, "/databases/db/metadata/front",
      "ATTACH TABLE _ (d Date) ENGINE = Distributed('db', 'db', 'events')");
  options_.inventories = {
      {.definitions = {
           {"bi", "week", "ATTACH VIEW _ AS SELECT * FROM db.front WHERE d >= today() - 7"}}}};
  EXPECT_EQ(After("SELECT * FROM bi.week"), "advised 7");
  EXPECT_EQ(Of("db.events").run_on, "one replica");
}

TEST_F(RetentionTest, AQueryIsReadByWhatANameMeantThenAndMeansNow) {
  Create("events");
  Ddl("CREATE VIEW db.v AS SELECT * FROM db.events");
  Ddl("CREATE OR REPLACE VIEW db.v AS SELECT * FROM db.events WHERE d >= today() - 5");
  Ddl("CREATE VIEW db.old AS SELECT * FROM db.events WHERE d >= today() - 6");
  Ddl("RENAME TABLE db.old TO db.new");
  Ddl("CREATE VIEW db.gone AS SELECT * FROM db.events WHERE d >= today() - 7");
  Ddl("DROP VIEW db.gone");
  const json::object later{{"query_start_time", "2025-06-18 10:00:00"}};
  EXPECT_EQ(After("SELECT * FROM v"), "unbounded-query");
  EXPECT_EQ(After("SELECT * FROM v", later), "advised 5");
  EXPECT_EQ(After("SELECT * FROM old"), "advised 6");
  EXPECT_EQ(After("SELECT * FROM new", later), "advised 6");
  EXPECT_EQ(After("SELECT * FROM gone"), "advised 7");
  EXPECT_EQ(After("SELECT * FROM gone", later), "advised 1");
  Ddl("EXCHANGE TABLES db.events AND db.events_next");
  EXPECT_EQ(After("SELECT 1"), "renamed");
}

TEST_F(RetentionTest, WhatTheServerReadsOnItsOwnRulesOutAdvice) {
  for (const char* name : {"source", "joined", "refreshed", "looked_up", "itself"}) {
    Create(name);
    LogRead(name, 1);
  }
  Ddl("CREATE MATERIALIZED VIEW db.a TO db.x AS SELECT * FROM (SELECT * FROM db.source) AS s "
      "JOIN db.joined USING id");
  Ddl("CREATE MATERIALIZED VIEW db.b REFRESH EVERY 1 DAY TO db.x AS SELECT * FROM db.refreshed");
  Ddl("CREATE MATERIALIZED VIEW db.c TO db.x AS SELECT * FROM db.itself WHERE id NOT IN (SELECT id "
      "FROM db.itself)");
  Ddl("CREATE DICTIONARY db.d (id UInt32) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'looked_up')) "
      "LAYOUT(FLAT()) LIFETIME(60)");
  EXPECT_EQ(Verdict("db.source"), "advised 1");
  for (const char* name : {"db.joined", "db.refreshed", "db.looked_up", "db.itself"})
    EXPECT_EQ(Verdict(name), "standing-reader") << name;
  Ddl("DROP DICTIONARY db.d");
  EXPECT_EQ(Verdict("db.looked_up"), "advised 1");
}

TEST_F(RetentionTest, ABareNameWithoutADatabaseWidensEveryTableOfThatName) {
  Create("events");
  Create("events", {.database = "staging"});
  EXPECT_EQ(After("SELECT 1 FROM events WHERE d >= today() - 9", {{"current_database", nullptr}}),
            "advised 9");
  EXPECT_EQ(Verdict("staging.events"), "ambiguous-name");
}

TEST_F(RetentionTest, ShardsShareOneAdvice) {
  Create("my events");
  Create("my events", {.shard = 2});
  LogRead("`my events`", 60);
  EXPECT_EQ(Of("db.my events").expiry->keeper_nodes, 8);
  EXPECT_EQ(Of("db.my events").run_on, "one replica of each of its 2 shards");
  Ddl("CREATE TABLE db.`my events` ON CLUSTER '{cluster}' (d Date) ENGINE = ReplicatedMergeTree "
      "ORDER BY d");
  EXPECT_EQ(Of("db.my events").statement,
            "ALTER TABLE db.`my events` ON CLUSTER '{cluster}' MODIFY TTL d + INTERVAL 75 DAY");
  Create("my events", {.key = "d", .shard = 3});
  EXPECT_EQ(Verdict("db.my events"), "shards-differ");
}

TEST_F(RetentionTest, SaysWhyATableCannotBeJudged) {
  Create("flat", {.key = ""});
  Create("by_id", {.key = "id % 4"});
  Create("tenants", {.key = "d", .type = "UInt32", .parts = {"7_0_0_0"}});
  const std::string nameless = Create("nameless");
  for (const char* replica : {"r1", "r2"})
    Put(tree_, fmt::format("{}/replicas/{}/host", nameless, replica));
  const std::string locked = Create("locked");
  Create("fine");
  for (const char* name : {"flat", "by_id", "nameless", "locked", "fine"}) LogRead(name, 1);
  Log("SELECT 1 FROM tenants WHERE d >= 20250601");
  tree_.SetUnreadable(locked + "/replicas/r2/parts", absl::PermissionDeniedError("no"));
  for (const char* name : {"db.flat", "db.by_id", "db.tenants"})
    EXPECT_EQ(Verdict(name), "no-date-key");
  EXPECT_EQ(Verdict(nameless), "unknown-name");
  EXPECT_EQ(Verdict("db.locked"), "incomplete-scan");
  EXPECT_EQ(Verdict("db.fine"), "advised 1");
  EXPECT_FALSE(Advice().complete());

  options_.inventories = {{.items = {{.database = "db", .table = "nameless", .path = nameless}}}};
  EXPECT_EQ(Verdict("db.nameless"), "advised 1");
  tree_.SetUnreadable(Ddl("CREATE VIEW db.v AS SELECT * FROM db.fine"),
                      absl::PermissionDeniedError("no"));
  EXPECT_EQ(Verdict("db.fine"), "incomplete-scan");
}

TEST_F(RetentionTest, NeverLengthensATtl) {
  const std::pair<const char*, const char*> cases[] = {
      {"d + toIntervalDay(30)", "keep"},
      {"d + toIntervalDay(31)", "advised 23"},
      {"d + toIntervalMonth(1)", "keep"},
      {"toDate(d) + toIntervalYear(1)", "advised 23"},
      {"d + toIntervalDay(9) TO DISK 'cold', d + toIntervalHour(48)", "keep"},
      {"expires + toIntervalYear(1)", "existing-ttl"},
      {"d + toIntervalDay(id)", "existing-ttl"},
      {"d + toIntervalDay(1) GROUP BY id, d + toIntervalDay(2)", "existing-ttl"},
      {"d TO DISK 'a'; DROP TABLE t", "existing-ttl"},
  };
  int number = 0;
  for (const auto& [ttl, verdict] : cases) {
    const std::string name = fmt::format("t{}", ++number);
    Create(name, {.ttl = ttl});
    LogRead(name, 23);
    EXPECT_EQ(Verdict("db." + name), verdict) << ttl;
  }
  Create("tiers", {.ttl = "d + toIntervalDay(3) TO VOLUME 'a,b', d + toIntervalYear(2)"});
  LogRead("tiers", 23);
  EXPECT_EQ(
      Of("db.tiers").statement,
      "ALTER TABLE db.tiers MODIFY TTL d + INTERVAL 30 DAY, d + toIntervalDay(3) TO VOLUME 'a,b'");
}

TEST(NamePatternTest, MatchesAsRe2DoesOrEverythingIfInvalid) {
  for (const char* pattern :
       {"^log_\\d{4}$", "(?i)LOG", "og_2", "^l[a-z]+?_\\d+", "\\Alog", "", "[\\d]", "(x"})
    EXPECT_TRUE(NamePattern(pattern).Matches("log_2025")) << pattern;
  for (const char* pattern : {"^og", "^log_\\d{4}x", "a|b", "^log_\\d{3}$", "(?i)AUDIT", "\\bog"})
    EXPECT_FALSE(NamePattern(pattern).Matches("log_2025")) << pattern;
}

}  // namespace
}  // namespace zkch::test
