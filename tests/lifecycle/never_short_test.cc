// Units, standing readers and calendars that could make the advice too short, and what is set
// aside.
#include "lifecycle/age.h"
#include "lifecycle/shop.h"
#include "tools/running.h"

namespace zkch::test {
namespace {

class NeverShortTest : public ShopTest {
 protected:
  // Of a table of its own, which only this condition reads.
  static TableAdvice For(const DatedTable& table, const std::string& condition,
                         const std::string& zone = "UTC") {
    LoggedShop shop;
    shop.options_.margin = absl::Hours(24);
    shop.options_.timezone = zone;
    shop.Create("t", table);
    shop.Log("SELECT 1 FROM t WHERE " + condition);
    return shop.Of("db.t");
  }

  // The days to keep, "keep", or the first obstacle.
  static std::string Result(const DatedTable& table, const std::string& condition,
                            const std::string& zone = "UTC") {
    const TableAdvice advice = For(table, condition, zone);
    if (advice.status == Retention::kAdvised) return std::to_string(*advice.retention_days);
    return advice.obstacles.empty() ? std::string(ToString(advice.status))
                                    : advice.obstacles[0].kind;
  }

  static DatedTable Keyed(std::string key, std::string type, std::vector<std::string> ids) {
    for (std::string& id : ids) id += "_0_0_0";
    return {.key = std::move(key), .type = std::move(type), .parts = std::move(ids)};
  }
};

TEST_F(NeverShortTest, AnIntegerForToDateMayCountDaysOrSeconds) {
  const DatedTable table{.key = "toYYYYMM(toDate(d))", .type = "Int32"};
  EXPECT_THAT(
      For(table, "toDate(d) >= today() - 30").statement,
      HasSubstr("if(toDate(d) BETWEEN toDate('1980-01-01') AND toDate('2100-01-01'), toDate(d),"));
  EXPECT_EQ(Result(table, "d >= toUnixTimestamp(now()) - 86400 * 30"), "31");
  EXPECT_EQ(Result(table, "d BETWEEN 20224 AND 20254"), "31");
  // If it holds seconds, every row matches.
  EXPECT_EQ(Result(table, "d >= 20224"), "unbounded-query");
}

TEST_F(NeverShortTest, AColumnThatHoldsTheStartOfAPeriodKeepsRowsForThatPeriodToo) {
  const std::string since = "d >= '2025-06-01'";
  DatedTable derived{.ts_type = "DateTime", .materialized = "toDate(ts)"};
  EXPECT_EQ(Result(derived, since), "15");
  derived.materialized = "toStartOfMonth(ts)";
  EXPECT_EQ(Result(derived, since), "45");
  derived.materialized = "toMonday(ts)";
  EXPECT_EQ(Result(derived, since), "21");
  EXPECT_EQ(Result(Keyed("d", "Date", {"20250401", "20250501", "20250601"}), since), "45");
  EXPECT_EQ(Result(Keyed("d", "Date", {"20250101", "20250401"}), since), "106");
  EXPECT_EQ(Result(Keyed("d", "Date", {"20250526", "20250602", "20250609"}), since), "21");
  EXPECT_EQ(Result(Keyed("d", "Date", {"20250501", "20250601", "20250602"}), since), "15");
}

TEST_F(NeverShortTest, AWrittenDateDoesNotHideABoundThatMoves) {
  const auto retention = [](const std::string& condition) {
    LoggedShop shop;
    shop.Create("t");
    shop.Log("SELECT 1 FROM t WHERE " + condition);
    return shop.Of("db.t").retention_days;
  };
  EXPECT_EQ(retention("d >= today() - 90 AND d >= '2025-06-13'"), retention("d >= today() - 90"));
  EXPECT_EQ(retention("d >= greatest(today() - 90, toDate('2025-06-13'))"), 113);
  EXPECT_EQ(retention("d BETWEEN '2025-06-13' AND today()"), 9);
}

TEST_F(NeverShortTest, AConditionOnTheTimeOfDayCountsAtItsWorstHour) {
  for (const std::string afternoon : {"now() >= toStartOfDay(now()) + INTERVAL 12 HOUR",
                                      "dateDiff('hour', toStartOfDay(now()), now()) >= 12"}) {
    EXPECT_EQ(Result({}, "d >= today() - if(" + afternoon + ", 60, 2)"), "61") << afternoon;
  }
}

TEST_F(NeverShortTest, ATtlThatSetsTheSourceOfAColumnPartsTheTwo) {
  DatedTable table{.ttl = "d + toIntervalDay(3) GROUP BY id SET id = max(id)",
                   .ts_type = "DateTime",
                   .materialized = "toDate(ts)"};
  EXPECT_EQ(Result(table, "ts >= today() - 9"), "10");
  table.ttl += ", ts = max(ts)";
  EXPECT_EQ(Result(table, "ts >= today() - 9"), "unbounded-query");
}

TEST_F(NeverShortTest, AFrontOrADictionaryCannotHideItsReads) {
  const std::pair<std::string, std::string> cases[] = {
      {"TABLE db.f (id UInt32, d Date ALIAS today()) ENGINE = Distributed(c, db, t)",
       "alias-in-front"},
      {"TABLE db.f (`d` Date ALIAS today(), id UInt32) ENGINE = Merge(db, '^t$')",
       "alias-in-front"},
      {"TABLE db.f (d Date, e Date ALIAS d + 1) ENGINE = Distributed(c, db, t)", "advised 3"},
      {"DICTIONARY db.f (id UInt64) PRIMARY KEY id "
       "SOURCE(CLICKHOUSE(QUERY 'SELECT id FROM merge(db, \\'^.$\\')')) LAYOUT(FLAT()) LIFETIME(9)",
       "standing-reader"}};
  for (const auto& [object, verdict] : cases) {
    LoggedShop shop;
    shop.Create("t");
    shop.LogRead("t", 3);
    shop.Ddl("CREATE " + object);
    EXPECT_EQ(shop.Verdict("db.t"), verdict) << object;
  }
}

TEST_F(NeverShortTest, SaysWhatWasSetAsideInVain) {
  LoggedShop shop;
  shop.Create("t");
  shop.Log("SELECT count() FROM t", {{"user", "ana"}});
  shop.options_.set_aside_users = {"ana", "anna"};
  EXPECT_THAT(shop.Advice().caveats, Contains(HasSubstr("Nothing was set aside for anna:")));
}

// Today is day 20254 since 1970.
TEST_F(NeverShortTest, AUnitThatTheKeyLeavesOpenComesFromThePartitions) {
  const std::string seconds = "d >= toUnixTimestamp(now() - INTERVAL 9 DAY)";
  EXPECT_EQ(Result(Keyed("intDiv(d, 86400)", "UInt32", {"20000", "20254"}), seconds), "10");
  EXPECT_EQ(Result(Keyed("intDiv(d, 86400)", "Int64", {"20254000"}), seconds + " * 1000"), "10");
  EXPECT_EQ(Result(Keyed("intDiv(d, 1000000)", "UInt32", {"1700", "1749"}), seconds), "10");
  EXPECT_EQ(Result(Keyed("d", "UInt32", {"20000", "20254"}), "d >= 20245"), "unbounded-query");
  EXPECT_EQ(Result(Keyed("intDiv(d, 86400)", "UInt32", {"1", "2", "20254"}), seconds),
            "unknown-unit");
  EXPECT_EQ(Result(Keyed("intDiv(d, 86400)", "UInt32", {}), seconds), "unknown-unit");
  EXPECT_EQ(Result(Keyed("intDiv(d, 1000000)", "UInt32", {"0", "1", "2"}), seconds), "no-date-key");
  DatedTable derived = Keyed("d", "Date", {"19700101"});
  derived.ts_type = "UInt32";
  derived.materialized = "toDate(toDateTime(ts))";
  EXPECT_EQ(Result(derived, "toDate(ts) >= today() - 9"), "unknown-unit");
  // The key says seconds, and its partitions show that the column holds something else.
  for (const char* id : {"197001", "210602"}) {
    EXPECT_EQ(Result(Keyed("toYYYYMM(toDateTime(d))", "Int64", {id}), "toDate(d) >= today() - 9"),
              "unknown-unit");
  }
}

TEST_F(NeverShortTest, AStatementThatWouldDeleteOtherDaysIsFound) {
  Create("t");
  Cluster cluster = Must(Scan(tree_));
  const std::vector<DetailRequest> schemas{{.table = cluster.tables[0].path, .schemas = true}};
  Must(LoadDetails(tree_, schemas, cluster, {}));
  const lifecycle::SiteSchema site = lifecycle::GatherSchema(cluster, {});
  const lifecycle::RowAge age(site.tables[0], absl::UTCTimeZone());
  const absl::CivilDay gone(2025, 6, 5);
  const auto mismatch = [&](const std::string& rule) {
    return age.FindMismatch(rule, cluster.now, {{gone, true}, {gone + 1, false}});
  };
  EXPECT_EQ(mismatch(age.Rule(10, true)), std::nullopt);
  EXPECT_EQ(mismatch(age.Rule(9, true)), gone + 1);
  EXPECT_EQ(mismatch(age.Rule(11, true)), gone);
  EXPECT_EQ(mismatch("toDateTime(toUInt32(d)) + INTERVAL 10 DAY"), gone + 1);
  EXPECT_EQ(mismatch("other + INTERVAL 10 DAY"), gone);
}

TEST_F(NeverShortTest, AMaterializedViewReadsAllButTheRowsThatAreInserted) {
  const std::pair<const char*, const char*> cases[] = {
      {"WITH j AS (SELECT s.id FROM src AS s LEFT JOIN t AS x ON s.id = x.id) SELECT id FROM j",
       "standing-reader"},
      {"WITH b AS (SELECT id FROM src WHERE id NOT IN (SELECT id FROM t)) SELECT id FROM b",
       "standing-reader"},
      {"WITH a AS (SELECT id FROM src, t), b AS (SELECT * FROM a) SELECT * FROM (SELECT * FROM b)",
       "standing-reader"},
      {"WITH j AS (SELECT id FROM db.src, db.t) SELECT id FROM db.j", "standing-reader"},
      {"WITH j AS (SELECT id FROM t) SELECT id FROM j WHERE id IN j", "standing-reader"},
      {"WITH (SELECT max(id) FROM t) AS top SELECT top FROM src", "standing-reader"},
      {"SELECT id FROM src UNION ALL SELECT id FROM t", "standing-reader"},
      {"WITH j AS (SELECT id FROM t) SELECT j.id FROM j JOIN src USING id", "advised 3"},
      {"(SELECT extract(DAY FROM d) FROM t)", "advised 3"}};
  for (const auto& [select, verdict] : cases) {
    LoggedShop shop;
    shop.Create("t");
    shop.LogRead("t", 3);
    shop.Ddl(fmt::format("CREATE MATERIALIZED VIEW db.v TO db.x AS {}", select));
    EXPECT_EQ(shop.Verdict("db.t"), verdict) << select;
  }
}

// With the margin of one day.
TEST_F(NeverShortTest, ABoundThatMovesWithTheClockCountsOnItsWorstDay) {
  const std::pair<const char*, const char*> cases[] = {
      {"d >= addMonths(toStartOfYear(addMonths(today(), -9)), 9)", "366"},
      {"d >= toStartOfMonth(today() - 15)", "46"},
      {"d >= toStartOfQuarter(today() - INTERVAL 1 MONTH)", "123"},
      {"d >= toStartOfInterval(today(), INTERVAL 2 YEAR)", "731"},
      {"d >= toStartOfInterval(today(), INTERVAL 10 YEAR)", "3653"},
      {"d >= toStartOfMonth(today()) OR d >= '2025-05-31'", "31"},
      {"d >= today() - 2 OR toDayOfMonth(today()) = 1", "unbounded-query"},
      {"toDayOfMonth(today()) IN (1, 2) AND d >= today() - 40", "41"},
      {"d >= toDate(now() - INTERVAL 3 HOUR)", "2"},
      {"d BETWEEN '2025-06-10' AND toLastDayOfMonth(today())", "6"}};
  for (const auto& [condition, result] : cases)
    EXPECT_EQ(Result({}, condition), result) << condition;
  EXPECT_EQ(Result({.key = "toYYYYMM(toDate(d))", .type = "String"},
                   "left(d, 4) = left(toString(today()), 4)"),
            "367");
  EXPECT_EQ(Result({.key = "intDiv(d, 100)", .type = "Int32"}, "d >= toYYYYMMDD(today()) - 100"),
            "32");
  // After the clocks go forward, thirty times 24 hours before midnight is one day earlier.
  EXPECT_EQ(Result({}, "d >= toDate(now() - 30 * 86400)", "America/New_York"), "32");
  EXPECT_EQ(Result({.type = "DateTime('Asia/Tokyo')"}, "toDate(d) >= today() - 5"), "7");
}

TEST_F(NeverShortTest, QueriesThatAgreeTodayAreNotTakenForOneAnother) {
  for (const int days : {100, 200}) {
    Create(fmt::format("t{}", days));
    Log(fmt::format("SELECT 1 FROM t{0} WHERE d >= today() - if(toDayOfWeek(today()) = 1, {0}, 1)",
                    days));
  }
  const Lifecycle result = Advice();
  EXPECT_EQ(result.tables.at(0).retention_days, 125);
  EXPECT_EQ(result.tables.at(1).retention_days, 250);
}

TEST_F(NeverShortTest, AnExistingAgeIsKnownHoweverItIsSpelled) {
  const std::pair<const char*, const char*> cases[] = {
      {"toDateTime(d / 1000) + toIntervalSecond(15552000)", "8"},
      {"toDateTime(intDiv(d, 1000)) + (86400 * 8)", "keep"},
      {"addDays(toDate(fromUnixTimestamp64Milli(d)), 9) DELETE", "8"},
      {"toIntervalWeek(1) + toDate(d / 1000)", "keep"},
      {"(toDateTime(d / 1000) + toIntervalDay(7)) + toIntervalHour(48)", "8"},
      {"toDateTime(d) + toIntervalDay(30)", "existing-ttl"},
      {"now() + toIntervalDay(30)", "existing-ttl"},
      {"toDate(d / 1000) + if(toDayOfMonth(toDate(d / 1000)) = 1, 900, 30)", "existing-ttl"}};
  for (const auto& [ttl, result] : cases) {
    EXPECT_EQ(Result({.key = "toYYYYMM(toDate(d / 1000))", .type = "Int64", .ttl = ttl},
                     "d >= toUnixTimestamp(now() - INTERVAL 7 DAY) * 1000"),
              result)
        << ttl;
  }
  EXPECT_EQ(Result({.ttl = "toDateTime(ts) + toIntervalDay(90)",
                    .ts_type = "DateTime64(9)",
                    .materialized = "toDate(ts)"},
                   "ts >= now() - INTERVAL 7 DAY"),
            "8");
}

TEST_F(NeverShortTest, FollowsMergeAndParameters) {
  Create("events");
  Create("events_old");
  Ddl("CREATE VIEW db.since AS SELECT * FROM db.events WHERE d >= today() - {days:UInt32}");
  EXPECT_EQ(After("SELECT 1 FROM merge('^ev') WHERE d >= today() - 9"), "advised 9");
  EXPECT_EQ(After("SELECT 1 FROM since(days = 4 + 4)"), "advised 8");
  EXPECT_EQ(After("SELECT 1 FROM since(days = rand())"), "unbounded-query");
  EXPECT_EQ(After("SELECT * FROM events LIMIT 0"), "advised 1");
  Ddl("CREATE VIEW db.events_moved AS SELECT d + 500 AS d FROM db.events");
  EXPECT_EQ(After("SELECT 1 FROM merge('^ev') WHERE d >= today() - 9"), "advised 509");
}

TEST_F(NeverShortTest, OnlyTheUserSetsUnboundedQueriesAside) {
  Create("events");
  LogRead("events", 3, {{"user", "board"}});
  LogRead("events", 23, {{"user", "ana"}});
  Log("SELECT * FROM events WHERE id IN (1, 2)", {{"user", "ana"}});
  Log("SELECT * FROM events WHERE id  IN (3)", {{"user", "default"}, {"initial_user", "ana"}});
  Log("SELECT count() FROM events", {{"user", "bo\x1b[2J"}});
  const TableAdvice withheld = Of("db.events");
  EXPECT_THAT(withheld.statement, IsEmpty());
  EXPECT_EQ(withheld.without_unbounded->status, Retention::kAdvised);
  EXPECT_EQ(withheld.without_unbounded->retention_days, 30);
  ASSERT_THAT(withheld.unbounded, SizeIs(2));
  EXPECT_EQ(withheld.unbounded[0].user, "ana");
  EXPECT_EQ(withheld.unbounded[0].queries, 2);
  const std::string fingerprint = withheld.unbounded[1].fingerprint;

  const SavedTree dump(tree_);
  const Names command = Names{"lifecycle", "--queries", files_ / "log"} + dump.flags();
  const RunResult before = Tool("zkch", command);
  EXPECT_THAT(before, Exits(0, "the advice would be a TTL of 30d"));
  EXPECT_THAT(before.out, AllOf(HasSubstr("2 queries by ana"), HasSubstr(fingerprint),
                                Not(HasSubstr("ALTER")), Not(HasSubstr("\x1b"))));
  const Names user = command + Names{"--set-aside-user", "ana"};
  EXPECT_THAT(Tool("zkch", user), Exits(0, "No lower bound on d was found in 1 query."));
  const Names both = user + Names{"--set-aside-query", fingerprint};
  const RunResult after = Tool("zkch", both);
  EXPECT_THAT(after, Exits(1, "MODIFY TTL d + INTERVAL 30 DAY"));
  EXPECT_THAT(after.out,
              AllOf(HasSubstr("You set aside 3 queries"), HasSubstr("these users: ana")));
  const json::value parsed = json::parse(Tool("zkch", both + Names{"--format", "json"}).out);
  EXPECT_EQ(parsed.at_pointer("/tables/0/set_aside_queries"), 3);
  EXPECT_EQ(parsed.at_pointer("/tables/0/unbounded/0/set_aside"), true);
  EXPECT_EQ(parsed.at_pointer("/set_aside_queries/0").as_string(), fingerprint);
  EXPECT_THAT(Tool("zkch", command + Names{"--set-aside-query", "SELECT 1"}),
              Exits(2, "fingerprint"));
  options_.set_aside_users = {""};
  EXPECT_THAT(TryAdvise(), FailsWith(absl::StatusCode::kInvalidArgument, "no name"));
}

TEST_F(NeverShortTest, SettingAUserAsideLiftsNoOtherObstacle) {
  Create("events");
  Create("adhoc");
  options_.set_aside_users = {"ana"};
  const json::object ana{{"user", "ana"}};
  EXPECT_EQ(After("SELECT * FROM events WHERE ) (", ana), "unparsed-query");
  EXPECT_EQ(After("SELECT * FROM adhoc", ana), "advised 1");
  EXPECT_EQ(Verdict("db.adhoc"), "unread");
  // More than are listed.
  for (int i = 0; i < 25; ++i) Log(fmt::format("SELECT c{} FROM events", i), ana);
  Log("SELECT * FROM events");
  const TableAdvice events = Of("db.events");
  EXPECT_EQ(events.status, Retention::kWithheld);
  EXPECT_EQ(events.set_aside_queries, 25);
  EXPECT_EQ(std::ranges::count(events.unbounded, false, &UnboundedQueries::set_aside), 1);
}

}  // namespace
}  // namespace zkch::test
