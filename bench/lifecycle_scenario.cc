// A query log of a busy cluster, against a dump of its tables.
#include <absl/time/clock.h>

#include <fstream>
#include <random>

#include "base/json.h"
#include "base/rows.h"
#include "measure.h"
#include "scenarios.h"
#include "support/trees.h"
#include "zkch/keeper/dump.h"
#include "zkch/model/table_metadata.h"

namespace zkch::bench {
namespace {

constexpr int kLoggedTables = 500;

// {0} and {1} are tables, {2} is a number of days, {3} the day that long ago, and {4} any number.
// NOLINTBEGIN(bugprone-suspicious-missing-comma): long queries span lines.
constexpr std::string_view kLoggedShapes[] = {
    "SELECT count() FROM db.{0} WHERE ts >= now() - INTERVAL {2} DAY AND user_id = {4}",
    "SELECT toStartOfHour(ts) AS hour, uniq(user_id), quantile(0.99)(value) FROM {0}_all WHERE "
    "toDate(ts) BETWEEN '{3}' AND today() AND event IN ('view', 'click', 'e{4}') GROUP BY hour "
    "ORDER BY hour FORMAT JSON",
    "WITH recent AS (SELECT user_id, sum(value) AS total FROM db.{0} PREWHERE ts > '{3} 00:00:00' "
    "GROUP BY user_id) SELECT e.event, avg(r.total) FROM db.{1}_all AS e INNER JOIN recent AS r ON "
    "e.user_id = r.user_id WHERE e.ts >= today() - {2} GROUP BY e.event HAVING count() > {4} LIMIT "
    "100",
    "SELECT * FROM db.{0}_week WHERE user_id = {4} ORDER BY ts DESC LIMIT 50",
    "SELECT event, row_number() OVER (PARTITION BY user_id ORDER BY ts) AS n, arrayMap(x -> x + "
    "{4}, "
    "[1, 2, 3]) FROM {0} WHERE ts >= toStartOfMonth(now()) AND user_id IN (SELECT user_id FROM {1} "
    "WHERE ts >= yesterday()) SETTINGS max_threads = 4",
    "SELECT 'a', sum(value) FROM {0} WHERE ts >= toDateTime('{3} 12:00:00') UNION ALL SELECT 'b', "
    "sum(value) FROM {1} WHERE ts >= subtractDays(now(), {2}) AND value != {4}",
    "INSERT INTO reports.daily SELECT toDate(ts), CASE WHEN value > {4} THEN 'big' ELSE 'small' "
    "END "
    "AS size, count() FROM db.{0} WHERE toYYYYMMDD(ts) >= toYYYYMMDD(today() - {2}) GROUP BY 1, 2",
    "/* panel {4} */ SELECT event FROM db.{0}_all\nWHERE (ts >= '{3}' AND event LIKE 'a%')\n   OR "
    "(ts >= today() AND value > 5)",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

void SaveLoggedTables(const std::string& path) {
  MemoryTree tree;
  for (int i = 0; i < kLoggedTables; ++i) {
    const std::string table = fmt::format("/tables/t{}", i);
    std::vector<std::string> parts(60);
    for (size_t month = 0; month < parts.size(); ++month) {
      const absl::CivilMonth start =
          absl::ToCivilMonth(absl::Now(), absl::UTCTimeZone()) - static_cast<int64_t>(month);
      parts[month] = fmt::format("{}{:02}_0_0_0", start.year(), start.month());
    }
    test::AddTable(tree, table, {{"r1", "ch-1", true, parts}, {"r2", "ch-2", true, parts}});
    test::Put(
        tree, table + "/metadata",
        ToString(TableMetadata{
            .primary_key = "user_id", .data_format_version = 1, .partition_key = "toYYYYMM(ts)"}));
    test::Put(tree, table + "/columns",
              "columns format version: 1\n4 columns:\n`ts` DateTime\n`user_id` UInt64\n"
              "`event` String\n`value` UInt32\n");
    test::AddTask(
        tree, 2 * i,
        fmt::format("CREATE TABLE db.t{0}_all AS db.t{0} ENGINE = Distributed(main, db, t{0})", i),
        {"ch-1"}, {"ch-1"});
    test::AddTask(
        tree, 2 * i + 1,
        fmt::format("CREATE VIEW db.t{0}_week AS SELECT * FROM db.t{0}_all WHERE ts >= today() - 7",
                    i),
        {"ch-1"}, {"ch-1"});
  }
  test::Must(SaveDump(tree, path));
}

// No two queries have the same text. One in a thousand is unbounded, unparsed or of an unknown
// name.
void WriteQueryLog(const std::string& path, size_t count) {
  std::ofstream file(path);
  std::mt19937 random(1);
  const absl::Time start = absl::Now() - absl::Hours(240);
  for (size_t i = 0; i < count; ++i) {
    const absl::Time time = start + absl::Hours(240) * i / count;
    const auto days = static_cast<int64_t>(random() % 90);
    const std::string first = fmt::format("t{}", random() % kLoggedTables);
    const std::string second = fmt::format("t{}", random() % kLoggedTables);
    std::string_view shape = kLoggedShapes[random() % std::size(kLoggedShapes)];
    if (i % 3000 == 0) shape = "SELECT max(value) + {4} FROM db.t0";
    if (i % 3000 == 1000) shape = "SELECT {4} FROM db.t1 WHERE ) (";
    if (i % 3000 == 2000) shape = "SELECT * FROM scratch.tmp_{4}";
    const std::string day =
        absl::FormatCivilTime(absl::ToCivilDay(time, absl::UTCTimeZone()) - days);
    const std::string id = fmt::format("{:08x}-0000-4000-8000-{:012x}", random(), i);
    file << JsonLine(json::object{
        {"type", "QueryFinish"},
        {"query_start_time", absl::FormatTime("%Y-%m-%d %H:%M:%S", time, absl::UTCTimeZone())},
        {"query_id", id},
        {"initial_query_id", id},
        {"is_initial_query", 1},
        {"current_database", "db"},
        {"tables", shape.find("{0}") == std::string_view::npos ? json::array()
                                                               : JsonStrings({"db." + first})},
        {"query", fmt::format(fmt::runtime(shape), first, second, days, day, i)}});
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace

void BenchLifecycle(double scale) {
  const test::TempDir files;
  const auto count = static_cast<size_t>(std::max(1000.0, 1e6 * scale));
  SaveLoggedTables(files / "dump");
  WriteQueryLog(files / "log", count);
  Heading(fmt::format("lifecycle: {} different queries on {} tables", count, kLoggedTables));

  const double reading = Seconds([&] {
    RowReader rows = test::Must(RowReader::Open(files / "log"));
    while (test::Must(rows.Next())) {
    }
  });
  const Run run = RunTimed({test::ProgramPath("zkch"), "lifecycle", "--from", files / "dump",
                            "--queries", files / "log"},
                           1);
  const auto queries = static_cast<double>(count);
  Figure("only reading the rows", fmt::format("{:.0f} rows/s", queries / reading));
  AtLeast("zkch lifecycle", queries / run.seconds, 20'000, " queries/s");
  Figure("its time against only reading", fmt::format("{:.1f} times", run.seconds / reading));
  AtMost("its memory", run.peak_mib, 200, " MiB");
}

}  // namespace zkch::bench
