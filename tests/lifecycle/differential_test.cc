// On ClickHouse 26.7, the advised statement must not change the result of a generated query, today
// or on any of the following days.
//
// The engine's clock cannot be moved. So the statement is run, and for the later days the engine
// computes the TTL that it stored, and the query, with a column in place of the clock.
//
// ZKCH_TEST_SEEDS=N runs N cases in each time zone instead of the usual number.
#include <absl/time/clock.h>

#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>
#include <memory>
#include <random>

#include "base/text.h"
#include "lifecycle/shop.h"
#include "support/chdb.h"

namespace zkch::test {
namespace {

using Choices = std::vector<std::string>;

// In a filter, @ is the column that queries use, #D a day and #T a time.
struct ColumnKind {
  std::string type;           // Of that column.
  std::string value;          // From the time t.
  Choices keys;               // Of the column d.
  std::string date;           // Its day.
  Choices filters;            // Beside those on its day.
  Choices materialized = {};  // If any: it is named ts, and the Date d is one of these.
};

const std::vector<ColumnKind>& ColumnKinds() {
  const Choices dates{"d", "toYYYYMM(d)", "toYear(d)", "(id % 2, toMonday(d))"};
  const Choices times{"toDate(d)", "toYYYYMM(d)", "toStartOfHour(d)"};
  const Choices timed{"@ >= #T", "@ > #D", "toStartOfHour(@) >= #T",
                      "dateDiff('hour', @, #T) < #n"};
  const Choices either{"toYYYYMM(toDate(d))", "toDate32(d)", "toYear(CAST(d AS Date))"};
  const auto ticks = [](const std::string& zeros, Choices keys) {
    const std::string unit = "1" + zeros;
    keys.insert(keys.end(), {"toDate(d / " + unit + ")", "intDiv(d, 86400" + zeros + ")",
                             "toYYYYMM(toDateTime(intDiv(d, " + unit + ")))"});
    return ColumnKind{
        "Int64",
        "toInt64(t) * " + unit,
        keys,
        "toDate(intDiv(@, " + unit + "))",
        {"@ >= toInt64(toUnixTimestamp(#T)) * " + unit, "@ / " + unit + " > toUInt32(#T)"}};
  };
  static const std::vector<ColumnKind> kinds{
      {"Date", "toDate(t)", dates, "@", {"@ >= #T"}},
      {"Date32", "toDate32(t)", dates, "@", {"@ > #D"}},
      {"DateTime", "t", times, "toDate(@)", timed},
      {"DateTime64(3)", "toDateTime64(t, 3)", times, "toDate(@)", timed},
      {"DateTime64(9, 'Asia/Tokyo')", "toDateTime64(t, 9)", times, "toDate(@)", timed},
      {"DateTime('Pacific/Honolulu')", "t", times, "toDate(@)", timed},
      {"String",
       "toString(toDate(t))",
       {"d", "toYYYYMM(toDate(d))", "substring(d, 1, 7)"},
       "toDate(@)",
       {"@ >= toString(#D)", "left(@, 4) = left(toString(#D), 4)",
        "@ >= concat(substring(toString(#D), 1, 7), '-01')",
        "@ >= formatDateTime(#D, '%Y-01-01')"}},
      {"String",
       "toString(t)",
       {"toYYYYMM(toDate(d))", "toDate(parseDateTimeBestEffort(d))"},
       "toDate(@)",
       {"@ > toString(#D)", "@ >= toString(#T)"}},
      {"String",
       "toString(toYYYYMMDD(t))",
       {"d"},
       "toDate(@)",
       {"@ >= formatDateTime(#D, '%Y%m%d')", "@ >= toString(#D)"}},
      {"UInt32",
       "toYYYYMMDD(t)",
       {"d", "intDiv(d, 100)", "toYYYYMM(YYYYMMDDToDate(d))"},
       "YYYYMMDDToDate(@)",
       {"@ >= toYYYYMMDD(#D)", "@ > toYYYYMMDD(#D) - #n",
        "@ >= intDiv(toYYYYMMDD(#D), 10000) * 10000 + 101"}},
      {"Int32", "toInt32(toDate(t))", either, "toDate(@)", {"@ BETWEEN toInt32(#D) AND 60000"}},
      {"UInt32", "toUInt32(t)", either, "toDate(@)", {"@ >= toUInt32(#T)", "@ >= toUInt32(#D)"}},
      {"UInt16",
       "toUInt16(toDate(t))",
       {"toDate(d)", "toYYYYMM(toDate(d))", "toMonday(toDate(d) - 3)"},
       "toDate(@)",
       {"@ >= toUInt16(#D)"}},
      {"UInt32",
       "toUInt32(t)",
       {"intDiv(d, 86400)", "toDate(d, 'Asia/Tokyo')", "toYYYYMM(toDateTime(d) - INTERVAL 3 DAY)"},
       "toDate(@)",
       {"@ >= toUInt32(#T)", "intDiv(@, 604800) >= intDiv(toUInt32(#T), 604800)"}},
      ticks("000", {"toDate(fromUnixTimestamp64Milli(d))"}),
      ticks("000000", {"toYYYYMM(fromUnixTimestamp64Micro(d))"}),
      ticks("000000000", {"toDate(fromUnixTimestamp64Nano(d))"}),
      {"DateTime64(6)",
       "toDateTime64(t, 6)",
       {"d", "toYYYYMM(d)"},
       "toDate(@)",
       timed,
       {"toDate(ts)", "toStartOfMonth(ts)", "toDate(ts, 'Asia/Tokyo')"}},
      {"UInt64",
       "toUInt64(t) * 1000",
       {"d"},
       "toDate(@ / 1000)",
       {"@ >= toUInt64(#T) * 1000"},
       {"toDate(ts / 1000)"}}};
  return kinds;
}

// The query reads $rows, which has the columns $columns. Its clock is $now and $today.
class RetentionCase {
 public:
  explicit RetentionCase(uint32_t seed)
      : random_(seed), kind_(ColumnKinds()[seed % ColumnKinds().size()]) {
    const bool derived = !kind_.materialized.empty();
    column = derived ? "ts" : "d";
    table = {.key = Any(kind_.keys),
             .type = derived ? "Date" : kind_.type,
             .ts_type = derived ? kind_.type : "",
             .materialized = derived ? Any(kind_.materialized) : ""};
    inner = Fill(Any({"#F", "#F", "#F", "(#F) AND id % 3 > 0", "(#F) OR (#F)"}));
    outer = Fill(Any({"1", "1", "1", "#F"}));
    front = Any({"subquery", "cte", "view", "merge"});
    margin = Any({"1", "1", ""});
  }

  std::string Columns() const {
    return table.ts_type.empty() ? fmt::format("id UInt32, d {}", table.type)
                                 : fmt::format("id UInt32, ts {}, d Date MATERIALIZED {}",
                                               table.ts_type, table.materialized);
  }
  const std::string& value() const { return kind_.value; }

  // With `view` empty, the inner query is written out.
  std::string Query(const std::string& view) const {
    const std::string head = "SELECT count(), sum(id) FROM ";
    if (!view.empty()) return head + view + " WHERE " + outer;
    if (front == "cte") return "WITH w AS (" + Inner() + ") " + head + "w WHERE " + outer;
    return head + "(" + Inner() + ") WHERE " + outer;
  }
  std::string Inner() const { return "SELECT $columns FROM $rows WHERE " + inner; }

  DatedTable table;
  std::string column;
  std::string inner;
  std::string outer;
  std::string front;
  std::string margin;

 private:
  std::string Any(const Choices& choices) { return choices[random_() % choices.size()]; }

  std::string Fill(std::string_view pattern) {
    std::string text;
    for (size_t i = 0; i < pattern.size(); ++i) {
      text += pattern[i] == '@'   ? column
              : pattern[i] == '#' ? Fill(Piece(pattern[++i]))
                                  : std::string(1, pattern[i]);
    }
    return text;
  }

  std::string Piece(char kind) {
    switch (kind) {
      case 'n':
        return std::to_string(1 + random_() % 40);
      case 'm':
        return std::to_string(1 + random_() % 11);
      case 'X':
        return kind_.date;
      case 'D':
        return random_() % 3 > 0
                   ? Any({"$today - #n", "toDate($now - INTERVAL #n HOUR)",
                          "subtractWeeks($today, #m)", "toDate($now, 'Pacific/Honolulu') - #n"})
                   : Any({"toStartOfMonth($today - #n)", "toMonday($today)",
                          "toStartOfISOYear($today)",
                          "addMonths(toStartOfYear(addMonths($today, -9)), 9)",
                          "toStartOfQuarter($today - INTERVAL #m MONTH)",
                          "$today - toDayOfYear($today)",
                          "toStartOfInterval($today, INTERVAL #n DAY)",
                          "$today - if(toDayOfWeek($today) = 1, #n, 1)",
                          "makeDate(toYear($today), 1, #m)"});
      case 'T':
        return Any({"$now - INTERVAL #n DAY", "$now - #n * 40000", "toDateTime(#D)",
                    "toStartOfDay($now, 'Asia/Tokyo') - INTERVAL #n DAY",
                    "$now - INTERVAL '#m DAY #n HOUR'"});
      default:
        return random_() % 2 == 0
                   ? Any(kind_.filters)
                   : Any({"#X >= #D", "#X > #D", "#X = #D", "#X BETWEEN #D AND $today",
                          "toYYYYMMDD(#X) >= toYYYYMMDD(#D)", "dateDiff('day', #X, $today) < #n",
                          "toYYYYMM(#X) = toYYYYMM(#D)", "toMonday(#X) + 6 >= #D"});
    }
  }

  std::mt19937 random_;
  const ColumnKind& kind_;
};

class RetentionTrial {
 public:
  explicit RetentionTrial(std::string zone) : zone_(std::move(zone)), engine_(StartIn(zone_)) {
    EXPECT_EQ(Ask("SELECT serverTimezone()"), zone_);
    Ask("SET max_threads = 1");
  }

  void Run(uint32_t seed) {
    const RetentionCase trial(seed);
    SCOPED_TRACE(fmt::format("seed {} in {}: ({}) PARTITION BY {}, {} as {}", seed, zone_,
                             trial.Columns(), trial.table.key, trial.Query(""), trial.front));
    Fill(trial);
    LoggedShop shop;
    const auto real = [&](const std::string& sql, const std::string& rows) {
      return Spell(sql, rows, "id, " + trial.column, "now()", "today()");
    };
    if (trial.front == "view") {
      const std::string view = real("CREATE VIEW db.v AS " + trial.Inner(), "db.t");
      Ask(view);
      shop.Ddl(view);
    }
    const std::string query = real(trial.Query(trial.front == "view" ? "db.v" : ""),
                                   trial.front == "merge" ? "merge('db', '^t$')" : "db.t");
    const TableAdvice advice = Advise(trial, query, shop);
    if (advice.status != Retention::kAdvised) {
      EXPECT_THAT(advice.obstacles,
                  Not(Contains(::testing::Field(&Obstacle::kind, "statement-differs"))));
      return;
    }
    ++advised;
    SCOPED_TRACE(advice.statement);
    Ask(advice.statement + " SETTINGS mutations_sync = 2");
    EXPECT_EQ(Ask(fmt::format("SELECT ({}) = ({})", query, real(trial.Query(""), "db.before"))),
              "1");
    for (const std::string& id : Lines("SELECT DISTINCT _partition_id FROM db.t"))
      EXPECT_THAT(advice.expiry->partitions, Not(Contains(id)));
    const std::string due = Ask(
        "SELECT extract(engine_full, ' TTL (.*) SETTINGS ') FROM system.tables WHERE database = "
        "'db' AND name = 't' FORMAT TSVRaw");
    // The stored expression tells which rows the engine deletes.
    EXPECT_EQ(Ask(fmt::format("SELECT count() FROM db.before WHERE if(id IN (SELECT id FROM db.t), "
                              "{0} < now() - 600, {0} > now())",
                              due)),
              "0");

    // The query only filters rows, so its result stays the same if it finds no expired row. The
    // clock takes the first and last second of each day, and one more that drifts.
    const auto expired_rows_read = [&](int64_t days_sooner) {
      const std::string rows = fmt::format(
          "(SELECT id, {0}, at FROM (SELECT id, {0}, toDateTime({1}) - {2} * 86400 AS due FROM "
          "db.ages) "
          "AS r, (SELECT toDateTime(today() + number) + arrayJoin([0, number * 7919 % 86400, "
          "86399]) AS at "
          "FROM numbers(1, 500)) AS c WHERE due <= at)",
          trial.column, due, days_sooner);
      return Ask(Spell(trial.Query(""), rows, "id, at, " + trial.column, "at", "toDate(at)"));
    };
    EXPECT_EQ(expired_rows_read(0), "0\t0");
    if (trial.margin.empty() || tight >= kTightWanted) return;
    if (expired_rows_read(4) != "0\t0") ++tight;
  }

  static constexpr uint32_t kTightWanted = 3;
  uint32_t advised = 0;
  uint32_t tight = 0;  // Cases that fail if the TTL is four days shorter.

 private:
  // chDB takes its zone from the environment, and not from its configuration.
  static std::unique_ptr<Chdb> StartIn(const std::string& zone) {
    const char* given = std::getenv("TZ");
    const std::optional<std::string> before =
        given != nullptr ? std::optional<std::string>(given) : std::nullopt;
    setenv("TZ", zone.c_str(), 1);
    auto engine = std::make_unique<Chdb>(ChdbOptions{.config = PromptMutationsXml()});
    if (before) {
      setenv("TZ", before->c_str(), 1);
    } else {
      unsetenv("TZ");
    }
    return engine;
  }

  static std::string Spell(std::string sql, const std::string& rows, const std::string& columns,
                           const std::string& now, const std::string& today) {
    boost::replace_all(sql, "$rows", rows);
    boost::replace_all(sql, "$columns", columns);
    boost::replace_all(sql, "$now", now);
    boost::replace_all(sql, "$today", today);
    return sql;
  }

  std::string Ask(const std::string& sql) { return std::string(Trim(Must(engine_->Query(sql)))); }
  Choices Lines(const std::string& sql) {
    const std::string text = Ask(sql);
    const std::vector<std::string_view> lines = Split(text, '\n');
    return {lines.begin(), lines.end()};
  }

  // db.t has few rows, since each may make a part, and db.before is its copy. db.ages has a row for
  // every 19 hours, from 800 days ago to 500 days ahead.
  void Fill(const RetentionCase& trial) {
    Ask("DROP DATABASE IF EXISTS db SYNC");
    Ask("CREATE DATABASE db");
    Ask(fmt::format("CREATE TABLE db.t ({}) ENGINE = MergeTree PARTITION BY {} ORDER BY id",
                    trial.Columns(), trial.table.key));
    for (const char* name : {"before", "ages"})
      Ask(fmt::format("CREATE TABLE db.{} ({}) ENGINE = Memory", name, trial.Columns()));
    Ask(
        fmt::format("INSERT INTO db.before WITH now() - number * number * number * 20000 AS t "
                    "SELECT number, {} FROM numbers(15)",
                    trial.value()));
    Ask("INSERT INTO db.t SELECT * FROM db.before");
    Ask(
        fmt::format("INSERT INTO db.ages WITH now() - 800 * 86400 + number * 68400 AS t "
                    "SELECT number, {} FROM numbers(1640)",
                    trial.value()));
  }

  TableAdvice Advise(const RetentionCase& trial, const std::string& query, LoggedShop& shop) {
    DatedTable table = trial.table;
    table.parts = Lines("SELECT name FROM system.parts WHERE database = 'db' AND active");
    shop.tree_.SetNow(absl::Now());
    shop.Create("t", table);
    shop.Log(query, {{"query_start_time", absl::ToUnixSeconds(absl::Now())}});
    shop.options_.timezone = zone_;
    if (!trial.margin.empty()) shop.options_.margin = absl::Hours(24);
    return shop.Of("db.t");
  }

  std::string zone_;
  std::unique_ptr<Chdb> engine_;
};

TEST(RetentionDifferential, TheAdvisedTtlDeletesNothingThatIsRead) {
  const char* wanted = std::getenv("ZKCH_TEST_SEEDS");
  const uint32_t seeds = ParseInt<uint32_t>(wanted == nullptr ? "" : wanted).value_or(10);
  uint32_t next = 0;
  uint32_t advised = 0;
  uint32_t tight = 0;
  for (const char* zone : {"UTC", "America/New_York"}) {
    RetentionTrial trial(zone);
    for (uint32_t i = 0; i < seeds; ++i) trial.Run(next++);
    advised += trial.advised;
    tight += trial.tight;
  }
  RecordProperty("advised", static_cast<int>(advised));
  EXPECT_GT(advised, next * 2 / 3);
  EXPECT_GE(tight, RetentionTrial::kTightWanted);
}

}  // namespace
}  // namespace zkch::test
