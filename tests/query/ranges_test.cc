// Now is 2024-03-15 12:00:00, a Friday. The expected ranges are model-labelled.
#include "query/fixture.h"

namespace zkch::test::query {
namespace {

TEST(QueryRanges, InvertsConditionsOnADate) {
  ExpectRanges(
      {{"toYear(order_date) = 2024 AND toMonth(order_date) = 2", "orders 02-01..02-29"},
       {"toQuarter(order_date) = 4 AND toYear(order_date) = 2023", "orders 2023-10-01..2023-12-31"},
       {"toYYYYMM(order_date) = 202403 AND toDayOfWeek(order_date) IN (1, 2)",
        "orders 03-04..03-26"},
       {"toYear(order_date) * 100 + toMonth(order_date) = 202402", "orders 02-01..02-29"},
       {"toISOYear(order_date) = 2024 AND toISOWeek(order_date) = 10", "orders 03-04..03-10"},
       {"toYearWeek(order_date) = 202410", "orders 03-10..03-16"},
       {"abs(order_date - today()) <= 3", "orders 03-12..03-18"},
       {"least(order_date, today()) >= '2024-02-01'", "orders 02-01.."},
       {"ifNull(order_date > today(), 0)", "orders 03-16.."},
       {"order_date IN (SELECT today() UNION ALL SELECT yesterday())", "orders 03-14..03-15"},
       {"order_date + 7 >= today()", "orders 03-08.."},
       {"addMonths(order_date, 1) = '2024-02-29'", "orders 01-29..01-31"},
       {"order_date > now() - INTERVAL 1 DAY", "orders 03-15.."},
       {"order_date IN (now())", "orders 03-15..03-15"},
       {"order_date >= '2024-03-01 10:00:00'", "orders .."},
       {"order_date < today() - 30000", "orders .."},
       {"toUInt8(order_date) > 5", "orders .."},
       {"(order_date, order_id) > ('2024-03-01', 7)", "orders 03-01.."},
       {"(status, order_date) IN (('a', '2024-03-01'), ('b', '2024-03-04'))",
        "orders 03-01..03-04"},
       {"order_date >= today() AND order_date NOT IN (today(), NULL)", "orders 03-16.."},
       {"has([today(), yesterday()], order_date)", "orders 03-14..03-15"},
       {"(order_date >= today()) = 0", "orders ..03-14"},
       {"order_date IS NULL OR order_date = today()", "orders 03-15..03-15"},
       {"CASE WHEN amount > 1 THEN order_date = today() ELSE order_date = yesterday() END",
        "orders 03-14..03-15"},
       {"order_date >= today() - if(toDayOfWeek(today()) = 5, 4, 1)", "orders 03-11.."},
       {"order_date >= (SELECT today() - 1)", "orders 03-14.."},
       {"order_date >= {from:Date} AND order_date <= today()", "orders ..03-15"},
       {"order_date IN (SELECT today() - number FROM numbers(7))", "orders 03-09..03-15"},
       {"arrayExists(order_date -> order_date > today(), [ship_date])", "orders .."},
       {"_partition_id = '20240301'", "orders 03-01..03-01"},
       {"order_date > today() AND order_date < today()", "orders none"},
       {"1 = 0 OR order_date = today()", "orders 03-15..03-15"},
       {"order_date = today() AND rowNumberInAllBlocks() < 9", "orders .."}},
      "SELECT 1 FROM orders WHERE ");
}

TEST(QueryRanges, InvertsConditionsOnATime) {
  ExpectRanges(
      {{"ts <= today()", "events ..03-15"},
       {"ts > toDateTime64('2024-03-01 23:59:59.5', 3)", "events 03-02.."},
       {"now() - ts < 3600", "events 03-15.."},
       {"toUnixTimestamp(ts) * 1000 >= 1710460800000", "events 03-15.."},
       {"toDate(ts, 'Asia/Tokyo') = today()", "events 03-14..03-15"},
       {"toDate(ts - INTERVAL 3 HOUR) = today()", "events 03-15..03-16"},
       {"toStartOfWeek(ts) = '2024-03-03'", "events 03-03..03-09"},
       {"ts + INTERVAL 1 MONTH > now()", "events 02-15.."},
       {"ts + INTERVAL 1 MONTH < '2024-02-29 06:00:00'", "events ..02-03"},
       {"formatDateTime(ts, '%Y-%m') = '2024-02'", "events 02-01..02-29"},
       {"toString(ts) LIKE '2024-03-01 1%'", "events 03-01..03-01"},
       {"ts >= now() + INTERVAL '-1 13' DAY TO HOUR", "events 03-13.."},
       {"ts >= toDateTime('2024-03-31') - INTERVAL '1 MONTH 2 DAY'", "events 02-27.."},
       {"ts >= parseDateTimeBestEffort('Fri, 1 Mar 2024 00:00:00 +0300')", "events 02-29.."},
       {"ts >= toDateTime64('1709251200000', 6)", "events .."},
       {"age('day', ts, now()) < 2", "events 03-13.."},
       {"toDate(ts) = today() AND toHour(ts) = 5", "events 03-15..03-15"},
       {"ts >= '2024-03-01 00:00:00' SETTINGS session_timezone = 'Asia/Tokyo'", "events 02-29.."}},
      "SELECT 1 FROM events WHERE ");
  ExpectRanges({{"ts >= now() - INTERVAL 9 HOUR", "events 03-15.."},
                {"ts >= toDateTime('2024-03-10 04:59:59', 'UTC')", "events 03-09.."},
                {"toDate(ts) = '2024-03-10'", "events 03-10..03-10"},
                {"ts >= '2024-03-10 02:30:00'", "events .."}},
               "SELECT 1 FROM events WHERE ", Shop(), "America/New_York");
}

TEST(QueryRanges, DoubtsAnAssumedEncoding) {
  ExpectRanges({{"plays WHERE ftime = 'eu'", "plays .."},
                {"plays WHERE ftime >= '20240301'", "plays .."},
                {"plays WHERE ftime > '2024-03'", "plays 03-01.."},
                {"plays WHERE toUInt32(replaceAll(ftime, '-', '')) < 20240301", "plays ..02-29"},
                {"dw.sales WHERE dt = 202403", "dw.sales .."},
                {"dw.sales WHERE toDate(toString(dt)) = today()", "dw.sales 03-15..03-15"}},
               "SELECT 1 FROM ");
}

TEST(QueryRanges, FollowsNames) {
  ExpectRanges({
      {"SELECT order_date + 1 AS order_date FROM orders WHERE order_date = today()",
       "orders 03-14..03-14"},
      {"SELECT ship_date AS order_date FROM orders o WHERE o.order_date = today()",
       "orders 03-15..03-15"},
      {"SELECT ship_date AS order_date FROM orders WHERE order_date = today() SETTINGS "
       "prefer_column_name_to_alias = 1",
       "orders 03-15..03-15"},
      {"SELECT * REPLACE (ship_date AS order_date) FROM orders WHERE order_date = today()",
       "orders .."},
      {"SELECT 1 FROM (SELECT * REPLACE (order_date + 1 AS order_date) FROM orders) WHERE "
       "order_date = today()",
       "orders 03-14..03-14"},
      {"SELECT 1 FROM (SELECT * EXCEPT order_date, ship_date AS order_date FROM orders) WHERE "
       "order_date = today()",
       "orders .."},
      {"SELECT 1 FROM (SELECT *, ship_date AS order_date FROM orders) WHERE order_date = today()",
       "orders .."},
      {"SELECT 1 FROM orders ARRAY JOIN [ship_date] AS order_date WHERE order_date = today()",
       "orders .."},
      {"SELECT 1 FROM other, orders WHERE order_date = today()", "orders .., other .."},
      {"WITH today() AS t SELECT 1 FROM (SELECT 1 FROM orders WHERE order_date = t)",
       "orders 03-15..03-15"},
      {"WITH p AS (SELECT today() AS t) SELECT 1 FROM orders, p WHERE order_date = p.t",
       "orders 03-15..03-15"},
      {"WITH (x -> today()) AS toDate SELECT 1 FROM events WHERE toDate(ts) = today()",
       "events .."},
      {"WITH unused AS (SELECT * FROM logs), orders AS (SELECT * FROM orders WHERE order_date = "
       "today()) SELECT 1 FROM orders",
       "orders 03-15..03-15"},
      {"WITH logs AS (SELECT 1) SELECT 1 FROM logs UNION ALL SELECT 1 FROM logs", ""},
      {"SELECT 1 FROM (WITH logs AS (SELECT 1) SELECT 1 FROM logs), logs", "logs .."},
      {"WITH RECURSIVE r AS (SELECT order_date AS d FROM orders UNION ALL SELECT d + 1 FROM r) "
       "SELECT 1 FROM r WHERE d = today()",
       "orders .."},
      {"SELECT 1 FROM orders o WHERE order_date = today() AND EXISTS (SELECT 1 FROM visits WHERE "
       "day = o.order_date)",
       "orders 03-15..03-15, visits 03-15..03-15"},
      {"SELECT 1 FROM orders WHERE EXISTS (SELECT 1 FROM visits WHERE order_date = today())",
       "orders .., visits .."},
  });
}

TEST(QueryRanges, StopsWhereOtherRowsCount) {
  const auto outer = [](std::string_view inner) {
    return fmt::format("SELECT 1 FROM (SELECT {}) WHERE day = today()", inner);
  };
  const std::string today = "visits 03-15..03-15";
  ExpectRanges({
      {outer("DISTINCT day FROM visits"), today},
      {outer("day FROM visits LIMIT 1 BY day, url"), today},
      {outer("day, count() OVER w FROM visits WINDOW w AS (PARTITION BY day)"), today},
      {outer("day FROM visits LIMIT 1 BY url"), "visits .."},
      {outer("DISTINCT ON (url) day FROM visits"), "visits .."},
      {outer("TOP 1 day FROM visits"), "visits .."},
      {outer("day FROM visits ORDER BY day OFFSET 1"), "visits .."},
      {outer("day FROM visits ORDER BY day WITH FILL"), "visits .."},
      {outer("day, neighbor(url, 1) FROM visits"), "visits .."},
      {outer("day, count() FROM visits GROUP BY day WITH TOTALS"), "visits .."},
      {outer("day FROM visits SETTINGS limit = 1"), "visits .."},
      {outer("day FROM visits UNION ALL SELECT max(order_date) FROM orders"),
       "orders .., " + today},
      {outer("day FROM visits UNION ALL SELECT ts FROM events"), "events .., visits .."},
      {outer("day FROM visits EXCEPT SELECT order_date FROM orders"),
       "orders 03-15..03-15, " + today},
      {"SELECT day FROM visits GROUP BY ROLLUP(day) HAVING day < today()", "visits .."},
      {"SELECT day FROM visits GROUP BY day WITH TOTALS HAVING day = today()", today},
      {"SELECT day FROM visits GROUP BY day WITH TOTALS HAVING day = today() SETTINGS totals_mode "
       "= 'before_having'",
       "visits .."},
  });
}

TEST(QueryRanges, LimitZeroReadsNothing) {
  ExpectRanges({
      {"SELECT count() FROM (SELECT * FROM orders LIMIT 5) WHERE 1 IN (SELECT 1 FROM logs) LIMIT 0",
       "logs none, orders none"},
      {"SELECT day FROM visits UNION ALL SELECT order_date FROM orders LIMIT 0",
       "orders none, visits .."},
      {"SELECT 1 FROM orders LIMIT 0 SETTINGS exact_rows_before_limit = 1", "orders .."},
      {"SELECT 1 FROM orders LIMIT 0, 5", "orders .."},
      {"SELECT 1 FROM orders LIMIT 5 OFFSET 0", "orders .."},
      {"SELECT * FROM (SELECT count() FROM orders GROUP BY status WITH TOTALS) LIMIT 0",
       "orders .."},
  });
}

TEST(QueryRanges, KnowsEachKindOfJoin) {
  const auto join = [](std::string_view kind, std::string_view rest) {
    return fmt::format("SELECT 1 FROM orders o {} JOIN visits v ON o.user_id = v.user_id {}", kind,
                       rest);
  };
  const std::string neither = "orders .., visits ..";
  const std::string right = "orders .., visits 03-15..03-15";
  const std::string both = "orders 03-15..03-15, visits 03-15..03-15";
  ExpectRanges({
      {join("LEFT", "WHERE day = today()"), right},
      {join("LEFT", "WHERE day < today()"), neither},
      {join("LEFT", "WHERE day < today() AND v.duration > 0"), "orders .., visits ..03-14"},
      {join("LEFT", "WHERE day < today() SETTINGS join_use_nulls = 1"),
       "orders .., visits ..03-14"},
      {join("LEFT", "WHERE day = today() OR day IS NULL"), neither},
      {join("LEFT", "AND order_date = day WHERE order_date = today()"), both},
      {join("LEFT", "AND order_date = day WHERE day = today()"), both},
      {join("LEFT", "AND order_date = day AND day = today()"), right},
      {join("RIGHT", "WHERE order_date < today()"), neither},
      {join("FULL", "WHERE day = today()"), right},
      {join("ANY LEFT", "WHERE day = today()"), neither},
      {join("ANY", "WHERE order_date = today()"), neither},
      {join("SEMI LEFT", "AND day = today() AND order_date = today()"), both},
      {join("ANTI LEFT", "AND day = today() AND order_date = today()"), right},
      {join("ASOF", "AND order_date >= day WHERE order_date = today() AND day > '2024-01-01'"),
       "orders 03-15..03-15, visits ..03-15"},
      {join("", "AND day BETWEEN order_date AND order_date + 7 WHERE order_date = today()"),
       "orders 03-15..03-15, visits 03-15..03-22"},
      {"SELECT 1 FROM orders PASTE JOIN visits WHERE day = today()", neither},
      {"SELECT 1 FROM visits a JOIN visits b USING day WHERE day = today()", "visits 03-15..03-15"},
      {"SELECT 1 FROM orders WHERE order_date = today() AND order_date NOT IN (SELECT day FROM "
       "visits)",
       both},
      {"SELECT 1 FROM orders WHERE order_date IN (SELECT day FROM visits WHERE day = today())",
       both},
  });
}

TEST(QueryRanges, SeesThroughTableFunctions) {
  ExpectRanges(
      {{"remote('h', db.visits, 'u', 'p') WHERE day = today()", "visits 03-15..03-15"},
       {"cluster(c, currentDatabase(), 'visits') WHERE day = today()", "visits 03-15..03-15"},
       {"remoteSecure('h', 'dw.sales')", "dw.sales .."},
       {"loop(visits) WHERE day = today()", "visits .."},
       {"merge(REGEXP('^d'), 'sal|log')", "logs .., dw.sales .."},
       {"merge('^(events|metrics)$') WHERE ts >= today()", "events 03-15.., metrics 03-15.."},
       {"merge('^(events|orders)$') WHERE ts < today()", "events .., orders .."},
       {"numbers(1) WHERE 1 IN db.users AND 1 IN logs", "logs .., users .."},
       {"events WHERE 'a' IN tags AND joinGet('db.users', 'name', 1)", "events .., users .."}},
      "SELECT 1 FROM ");
  EXPECT_THAT(Ranges("SELECT 1 FROM remote('h', concat('a', 'b')), eval('x'), s3('u') "
                     "SETTINGS additional_table_filters = {'t': 'a IN (SELECT 1 FROM u)'}")
                  .unresolved,
              ElementsAre("additional_table_filters", "eval()", "remote()"));
}

TEST(QueryRanges, SeesThroughViewsAndForwards) {
  Relations relations = Shop();
  const auto add = [&](const char* name, Relation relation) {
    relations.emplace(ObjectName{"db", name}, std::move(relation));
  };
  add("both", Relation::Forward({{"db", "events"}, {"db", "metrics"}}));
  add("self", Relation::Forward({{"db", "self"}}));
  add("v", Must(Relation::View("SELECT dt FROM sales", "dw")));
  add("ring", Must(Relation::View("SELECT * FROM ring, users", "db")));
  add("by_id", Relation::Table({"d", {{"d", "Date"}, {"id", "UInt8"}}, "id"}));
  add("by_day", Relation::Table({"d", {{"d", "Date"}, {"id", "UInt8"}}, "id, d"}));
  add("since", Must(Relation::View(
                   "SELECT * FROM orders WHERE order_date >= {from:Date} - {n:UInt8}", "db")));
  add("outer",
      Must(Relation::View("SELECT * FROM since(from = today(), n = {n:UInt8} + 1)", "db")));
  const auto derived = [](const char* type, const char* expression, const char* sorting_key = "") {
    return Relation::Table({"d", {{"ts", type}, {"d", "Date", true, expression}}, sorting_key});
  };
  add("by_ts", derived("DateTime64(3)", "toDate(ts)", "tuple()"));
  add("by_month", derived("DateTime", "toStartOfMonth(ts)"));
  add("by_number", derived("UInt32", "toDate(ts)"));
  add("by_clock", derived("DateTime", "toDate(ts) + toDayOfWeek(now())"));
  ExpectRanges({{"since(from = '2024-03-10', n = 2)", "orders 03-08.."},
                {"db.outer(n = 2)", "orders 03-12.."},
                {"since(from = today(), n = 257)", "orders .."},
                {"since(from = (SELECT max(day) FROM visits), n = 1)", "orders .., visits .."},
                {"by_ts WHERE ts BETWEEN now() - INTERVAL 1 DAY AND now()", "by_ts 03-14..03-15"},
                {"by_ts FINAL WHERE ts >= now()", "by_ts .."},
                {"by_ts WHERE ts >= now() OR d = '2024-01-01'", "by_ts .."},
                {"by_month WHERE ts >= now()", "by_month 03-01.."},
                {"by_number WHERE ts >= 1710460800", "by_number 03-15.."},
                {"by_number WHERE toDate(ts) >= today()", "by_number 03-15.."},
                {"by_number WHERE ts >= 19797", "by_number .."},
                {"by_clock WHERE ts >= now()", "by_clock .."}},
               "SELECT 1 FROM ", relations);
  ExpectRanges({{"both WHERE ts >= today()", "events 03-15.., metrics 03-15.."},
                {"self", "self .."},
                {"v WHERE dt = 20240301", "dw.sales 03-01..03-01"},
                {"ring", "ring .., users .."},
                {"by_id FINAL WHERE d = today()", "by_id .."},
                {"by_id WHERE d = today() SETTINGS final = 1", "by_id .."},
                {"by_day FINAL WHERE d = today()", "by_day 03-15..03-15"}},
               "SELECT 1 FROM ", relations);
}

TEST(PartitionKey, TellsTheColumnAndEachPartitionsDays) {
  struct Key {
    std::string key;
    std::string type;
    std::optional<DayEncoding> encoding;
    std::string id;
    std::string days;
  };
  for (const auto& [key, type, encoding, id, days] : std::vector<Key>{
           {"toYYYYMM(p)", "Date", DayEncoding::kDate, "202402", "2024-02-01..2024-02-29"},
           {"toYYYYMM(p)", "Date", DayEncoding::kDate, "197001", ""},
           {"k, toMonday(p)", "Nullable(DateTime)", DayEncoding::kDateTime, "7-20240304",
            "2024-03-04..2024-03-10"},
           {"p", "Date32", DayEncoding::kDate32, "19797", "2024-03-15..2024-03-15"},
           {"toStartOfHour(p)", "DateTime64(3, 'Asia/Tokyo')", DayEncoding::kDateTime64,
            "1710532800", "2024-03-16..2024-03-16"},
           {"(toYear(p), toMonth(p))", "Date", DayEncoding::kDate, "2023-2",
            "2023-02-01..2023-02-28"},
           {"toDayOfWeek(p)", "Date", DayEncoding::kDate, "3", ""},
           {"p", "LowCardinality(String)", DayEncoding::kDashedString,
            "0123456789abcdef0123456789abcdef", ""},
           {"intDiv(p, 100)", "UInt32", DayEncoding::kDayNumber, "202403",
            "2024-03-01..2024-03-31"},
           {"p", "UInt32", DayEncoding::kDayNumber, "7", ""},
           {"toYear(toDateTime(p))", "UInt32", DayEncoding::kUnixSeconds, "2023",
            "2023-01-01..2023-12-31"},
           {"toDate(p / 1000)", "Int64", DayEncoding::kUnixMillis, "20240301",
            "2024-03-01..2024-03-01"},
           {"toDate(p / 1000000000)", "UInt64", DayEncoding::kUnixNanos, "20240301",
            "2024-02-29..2024-03-01"},
           {"intDiv(p, 3600000)", "Int64", DayEncoding::kUnixMillis, "474792",
            "2024-03-01..2024-03-01"},
           {"toYYYYMM(toDate(p))", "UInt16", DayEncoding::kUnixDays, "202402",
            "2024-02-01..2024-02-29"},
           {"p % 8", "UInt32", std::nullopt, "1", ""},
           {"p IN t", "Date", std::nullopt, "1", ""},
           {"", "Date", std::nullopt, "all", ""}}) {
    const Relation table = Relation::Table({key, {{"k", "UInt32"}, {"p", type}}});
    const PartitionColumn* column = table.partition_column();
    EXPECT_EQ(column == nullptr ? std::nullopt : std::optional(column->encoding), encoding) << key;
    const std::optional<DayRange> found = table.DaysOfPartition(id, absl::UTCTimeZone());
    EXPECT_EQ(found ? Show(*found) : "", days) << key;
  }
}

}  // namespace
}  // namespace zkch::test::query
