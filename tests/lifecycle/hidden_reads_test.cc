// Reads that a query's own text does not show, or shows shorter than they can be.
#include "lifecycle/shop.h"

namespace zkch::test {
namespace {

class HiddenReadsTest : public ShopTest {
 protected:
  HiddenReadsTest() { Create("events"); }

  static json::object Listing(const std::vector<std::string>& tables) {
    return {{"tables", JsonStrings(tables)}};
  }
};

TEST_F(HiddenReadsTest, ABoundedReadDoesNotCoverForAnUnknownView) {
  const std::string sql =
      "SELECT 1 FROM events WHERE d >= today() AND id NOT IN (SELECT id FROM first_seen)";
  const json::object both = Listing({"db.events", "db.first_seen"});
  EXPECT_EQ(After(sql, both), "hidden-read");
  EXPECT_EQ(After("INSERT INTO events SELECT * FROM first_seen", both), "hidden-read");
  EXPECT_EQ(After(sql), "advised 1");
  EXPECT_THAT(Of("db.events").notes, ElementsAre(HasSubstr("such as db.first_seen")));
  Ddl("CREATE TABLE db.first_seen (id UInt32) ENGINE = Log");
  EXPECT_EQ(After(sql, both), "advised 1");
}

TEST_F(HiddenReadsTest, ASecondaryQueryOutweighsAStaleDefinition) {
  Create("old");
  Ddl("CREATE TABLE db.front (d Date) ENGINE = Distributed(c, db, old)");
  LogRead("events", 1);
  LogRead("front", 1, {{"query_id", "a"}});
  Log("SELECT count() FROM db.events", {{"is_initial_query", 0}, {"initial_query_id", "a"}});
  EXPECT_EQ(Verdict("db.events"), "unbounded-query");
}

TEST_F(HiddenReadsTest, StatementsThatOnlyTheLogHasAreHeeded) {
  Ddl("CREATE VIEW db.recent AS SELECT * FROM db.events WHERE d >= today() - 2");
  const std::pair<const char*, const char*> cases[] = {
      {"CREATE DICTIONARY x (id UInt32) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'events'))",
       "unparsed-query"},
      {"CREATE DICTIONARY x (id UInt32) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'events_all'))",
       "unparsed-query"},
      {"CREATE MATERIALIZED VIEW x TO y AS SELECT * FROM z JOIN db.events USING id",
       "unparsed-query"},
      {"CREATE MATERIALIZED VIEW x TO y AS SELECT * FROM db.events", "advised 1"},
      {"CREATE OR REPLACE VIEW recent AS SELECT * FROM db.events", "unparsed-query"},
      {"CREATE VIEW db.recent AS SELECT * FROM db.events WHERE d >= today() - 2", "advised 1"},
      {"ALTER TABLE x DELETE WHERE id IN (events)", "unparsed-query"},
      {"DELETE FROM x WHERE in(id, db.events)", "unparsed-query"},
      {"SELECT ) FROM x, events_all", "unparsed-query"},
      {"SELECT * FROM merge('db', '^events_all$')", "unresolved-name"},
      {"SELECT 1 FROM events WHERE d = today() -- or... (truncated 52 characters)",
       "unparsed-query"},
  };
  for (const auto& [sql, verdict] : cases) EXPECT_EQ(After(sql), verdict) << sql;
  EXPECT_EQ(After("DELETE FROM x WHERE is_new(id)", Listing({"db.x", "db.events"})), "hidden-read");
  EXPECT_EQ(After("DELETE FROM events WHERE id = 1", Listing({"db.events"})), "advised 1");
}

TEST_F(HiddenReadsTest, EachPeriodCountsAtItsLongest) {
  options_.margin = absl::Hours(24);
  const auto retention = [&](const std::string& condition) {
    log_.clear();
    Log("SELECT 1 FROM events WHERE " + condition, {{"query_start_time", "2025-01-07 10:00:00"}});
    return Of("db.events").retention_days;
  };
  EXPECT_EQ(retention("dateDiff('year', d, today()) = 0"), 366);
  EXPECT_EQ(retention("d >= toMonday(today())"), 7);
  EXPECT_EQ(retention("d >= toStartOfWeek(today())"), 7);
}

TEST_F(HiddenReadsTest, ABadRowIsSearchedForNamesThatAreNoWords) {
  Create("web-hits");
  LogRead("`web-hits`", 1);
  Log("SELECT * FROM `web-hits`", {{"query_start_time", "noon"}});
  EXPECT_EQ(Verdict("db.web-hits"), "bad-row");
}

TEST_F(HiddenReadsTest, AThinOrOldLogIsNamedAboveTheStatement) {
  LogRead("events", 1, {{"query_start_time", "2025-01-07 10:00:00"}});
  const std::string text = RenderLifecycle(Advice(), Format::kText);
  EXPECT_THAT(text.substr(0, text.find("ALTER TABLE")),
              AllOf(HasSubstr("cannot be undone"), HasSubstr("only 1 of the window's 10 days"),
                    HasSubstr("The log is 159d")));
}

TEST_F(HiddenReadsTest, WhatTheAdviceLeavesOutIsSaid) {
  Create("audit", {.ttl = "d + toIntervalYear(7) WHERE id != 1"});
  Log("SELECT * FROM events_all", {{"query_start_time", "2025-05-01 10:00:00"}});
  WriteText(files_ / "old", std::exchange(log_, {}));
  options_.query_logs.push_back(files_ / "old");
  LogRead("events", 1);
  LogRead("audit", 1);
  EXPECT_THAT(Advice().caveats, Contains(HasSubstr("No row of " + files_ / "old")));
  EXPECT_THAT(Of("db.events").notes, ElementsAre(HasSubstr("Before the window")));
  EXPECT_THAT(Of("db.audit").notes, ElementsAre(HasSubstr("WHERE rule spares")));
}

}  // namespace
}  // namespace zkch::test
