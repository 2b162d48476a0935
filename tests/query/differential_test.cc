// On ClickHouse 26.7, removing the rows outside a range must not change a generated query's result.
//
// ZKCH_TEST_SEEDS=N runs N queries instead of the usual number.
#include <cstdlib>
#include <numeric>
#include <random>

#include "query/fixture.h"
#include "support/chdb.h"

namespace zkch::test::query {
namespace {

struct GeneratedTable {
  std::string name;
  std::string key;
  std::string type;   // Of its partition column, p.
  std::string value;  // From a time t.
  std::string date;   // The day of p, which is @.
};

const std::vector<GeneratedTable>& GeneratedTables() {
  static const std::vector<GeneratedTable> tables = {
      {"a", "toYYYYMM(p)", "Date", "toDate(t)", "@"},
      {"b", "toDate(p)", "DateTime", "t", "toDate(@)"},
      {"c", "toYYYYMM(p)", "DateTime64(3, 'America/New_York')", "toDateTime64(t, 3)", "toDate(@)"},
      {"d", "p", "String", "toString(toDate(t))", "toDate(@)"},
      {"e", "p", "UInt32", "toYYYYMMDD(t)", "YYYYMMDDToDate(@)"},
      {"f", "p", "Nullable(Date32)", "if(number % 50 = 0, NULL, toDate32(t))", "@"}};
  return tables;
}

// Tables are written $name. Every relation has the columns day, k and other.
class QueryGenerator {
 public:
  // `least_match`: a semi-join is written out so that it shows the least of a row's matches.
  QueryGenerator(uint32_t seed, bool least_match) : random_(seed), least_match_(least_match) {}

  std::string Query() { return Relation(1 + Below(3)); }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  std::string Any(std::initializer_list<std::string_view> choices) {
    return std::string(choices.begin()[Below(choices.size())]);
  }
  // Replaces each @ with `column`, and each # and its letter with a fresh piece.
  std::string Fill(std::string_view pattern, std::string_view column = "") {
    std::string text;
    for (size_t i = 0; i < pattern.size(); ++i) {
      text += pattern[i] == '@'   ? std::string(column)
              : pattern[i] == '#' ? Piece(pattern[++i], column)
                                  : std::string(1, pattern[i]);
    }
    return text;
  }

  std::string Piece(char kind, std::string_view column) {
    switch (kind) {
      case 'd':
        return absl::FormatCivilTime(absl::CivilDay(2024, 2, 20) + Below(30));
      case 'n':
        return std::to_string(1 + Below(6));
      case 'o':
        return Any({"<", "<=", "=", ">=", ">", ">=", "<", "!="});
      case 'u':
        return Any({"DAY", "WEEK", "MONTH", "HOUR"});
      case 'z':
        return Any({"'Asia/Tokyo'", "'America/New_York'", "'Asia/Kolkata'", "'UTC'"});
      case 'h':
        return Any({"00:00:00", "23:59:59", "06:30:00", "19:00:00"});
      case 'D':
        return Fill(
            Any({"toDate('#d')", "toDate('#d') - #n", "toMonday(toDate('#d'))",
                 "toStartOfWeek(toDate('#d'), #n)", "subtractDays(toDate32('#d'), #n)",
                 "toDate(toDateTime('#d #h'), #z)", "toLastDayOfMonth(toDate('#d')) - #n"}));
      case 'T':
        return Fill(Any(
            {"toDateTime('#d #h')", "toDateTime('#d #h', #z)", "toDateTime64('#d #h.5', 3)",
             "toDate('#d') - INTERVAL #n #u", "toDateTime('#d #h') + INTERVAL #n DAY",
             "parseDateTimeBestEffort('#dT#h+03:00')", "toStartOfDay(toDateTime('#d #h'), #z)"}));
      case 'X':  // Of a date or a time.
        return Fill(
            Any({"@", "@", "@", "toDate(@)", "@ + INTERVAL #n #u", "@ - INTERVAL #n #u", "@ + #n",
                 "toStartOfMonth(@)", "toMonday(@)", "toStartOfDay(@)", "toDateTime(@, #z)",
                 "toStartOfInterval(@, INTERVAL #n DAY)", "toStartOfInterval(@, INTERVAL #n WEEK)",
                 "date_trunc('week', @)", "CAST(@ AS Date)", "toLastDayOfWeek(@)"}),
            column);
      case 'C':
        return Condition(column, Below(3));
      default:
        return Fill(Any({"#X #o #D",
                         "#X #o #T",
                         "#D #o #X",
                         "@ #o '#d'",
                         "@ #o '#d'",
                         "#X BETWEEN #D AND #D + 9",
                         "@ BETWEEN '#d' AND '2024-03-20'",
                         "toDate(@) IN ('#d', '#d')",
                         "@ NOT IN ('#d', NULL)",
                         "@ IN (#T, #T)",
                         "toYYYYMMDD(@) #o 2024030#n",
                         "toYYYYMM(@) #o 202403",
                         "dateDiff('#u', @, #T) #o #n",
                         "#D - toDate(@) #o #n",
                         "toDayOfWeek(@) #o #n",
                         "toMonth(@) = 3",
                         "abs(toDate(@) - #D) #o #n",
                         "toYearWeek(@, #n) #o 202409",
                         "greatest(toDate(@), #D) #o #D",
                         "ifNull(@ #o '#d', k > 3)",
                         "toString(@) #o '#d #h'",
                         "formatDateTime(@, '%Y%m%d') #o '2024030#n'",
                         "formatDateTime(@, '%d.%m') #o '1#n.02'",
                         "(toDate(@), k) #o (#D, #n)",
                         "k #o #n",
                         "@ IS NULL",
                         "toUnixTimestamp(toDateTime(@)) #o toUInt32(toDateTime('#d #h'))",
                         "if(k > #n, @, @ + 3) #o #D"}),
                    column);
    }
  }

  std::string Condition(std::string_view column, int depth) {
    if (depth == 0) return Piece('A', column);
    const std::string a = Condition(column, depth - 1);
    const std::string b = Condition(column, Below(depth));
    return fmt::format(
        fmt::runtime(Any({"({}) AND ({})", "({}) AND ({})", "({}) AND ({})", "({}) OR ({})",
                          "NOT (({}) OR ({}))", "if(k < 3, {}, {})"})),
        a, b);
  }

  std::string Leaf() {
    const GeneratedTable& table = GeneratedTables()[Below(GeneratedTables().size())];
    std::string where;
    if (table.name == "d") {
      where = Any({"p #o '#d'", "p LIKE '2024-03-0%'", "substring(p, 1, 7) #o '2024-03'",
                   "replaceAll(p, '-', '') #o '2024030#n'"});
    } else if (table.name == "e") {
      where = Any({"p #o toYYYYMMDD(#D) - #n", "intDiv(p, 100) #o 202403",
                   "p > 20240225 AND p % 100 #o #n", "toString(p) #o '2024030#n'"});
    }
    return Fill(
        fmt::format("SELECT toDate({}) AS day, k, other FROM ${} WHERE {}", table.date, table.name,
                    Below(2) == 0   ? "1"
                    : where.empty() ? "#C"
                                    : where),
        "p");
  }

  std::string Join(int depth) {
    const std::string kind = Any({"INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "LEFT SEMI",
                                  "LEFT ANTI", "RIGHT ANTI"});
    const std::string side = Any({"l", "r"});
    const std::string on = Any({"l.day = r.day", "l.k = r.k", "l.day = r.day + 2",
                                "l.k = r.k AND l.day BETWEEN r.day AND r.day + 3"});
    const auto some = [&] {
      const std::string column = Any({"l.day", "r.day"});
      return Fill(Any({"1", "@ #o '#d'", "@ #o '#d'", "@ BETWEEN '#d' AND '2024-03-20'",
                       "toMonday(@) #o #D OR r.k = 0", "l.day #o '#d' AND r.k > 0",
                       "@ IS NULL OR @ > '#d'", "@ NOT IN ('#d')"}),
                  column);
    };
    const std::string left = Relation(depth - 1);
    const std::string right = Relation(Below(depth));
    const std::string extra = some();
    const std::string where = some();
    const bool written_out = least_match_ && kind == "LEFT SEMI";
    const std::string filter =
        written_out ? "QUALIFY row_number() OVER (PARTITION BY l.day, l.k, l.other ORDER BY r.day, "
                      "r.k, r.other) = 1 AND"
                    : "WHERE";
    return fmt::format(
        "SELECT DISTINCT {0}.day AS day, l.k AS k, r.other AS other FROM ({1}) l {2} JOIN ({3}) r "
        "ON {4} AND ({5}) {6} ({7})",
        side, left, written_out ? "INNER" : kind, right, on, extra, filter, where);
  }

  std::string Relation(int depth) {
    if (depth == 0) return Leaf();
    if (Below(4) == 0) return Join(depth);
    // NOLINTBEGIN(bugprone-suspicious-missing-comma): long queries span lines.
    const std::string shape = Any({
        "SELECT * FROM ({0}) WHERE #C",
        "SELECT * FROM ({0}) WHERE #C",
        "WITH w AS ({0}) SELECT * FROM w WHERE #C",
        "SELECT other AS day, k, day AS other FROM (SELECT day AS x, k, other FROM ({0})) WHERE #C",
        "SELECT * FROM (SELECT * REPLACE (day + 2 AS day) FROM ({0})) WHERE #C",
        "SELECT day, toUInt8(count() % 7) AS k, max(other) AS other FROM (SELECT day, other FROM "
        "({0})) GROUP BY day HAVING #C",
        "SELECT day, k, max(other) AS other FROM ({0}) GROUP BY day, k WITH ROLLUP HAVING day #o "
        "'#d'",
        "SELECT * FROM (SELECT max(day) AS day, k, other FROM ({0}) GROUP BY k, other) WHERE #C",
        "SELECT * FROM (SELECT * FROM ({0}) ORDER BY k, other, day LIMIT 40) WHERE #C",
        "SELECT * FROM (SELECT * FROM ({0}) ORDER BY other, k, day LIMIT 2 BY k) WHERE #C",
        "SELECT * FROM (SELECT * FROM ({0}) ORDER BY other, k LIMIT 2 BY day) WHERE #C",
        "SELECT * FROM (SELECT day, k, min(x) OVER (PARTITION BY day) AS other FROM (SELECT day, "
        "k, other AS x FROM ({0}))) WHERE #C",
        "SELECT day, k, min(day) OVER (PARTITION BY k) AS other FROM ({0}) QUALIFY #C",
        "SELECT * FROM (({0}) UNION ALL ({1})) WHERE #C",
        "SELECT * FROM (({0}) EXCEPT ({1})) WHERE #C",
        "SELECT * FROM (({0}) INTERSECT ({1})) WHERE #C",
        "SELECT * FROM ({0}) WHERE day IN (SELECT day FROM ({1})) AND (#C)",
        "SELECT * FROM ({0}) WHERE day NOT IN (SELECT day + 1 FROM ({1})) AND (#C)",
        "SELECT DISTINCT day, l.k AS k, r.other AS other FROM ({0}) l LEFT JOIN ({1}) r USING day "
        "WHERE day #o '#d'",
        "SELECT DISTINCT day, l.k AS k, r.other AS other FROM ({0}) l RIGHT JOIN ({1}) r USING day "
        "WHERE day #o '#d'",
    });
    // NOLINTEND(bugprone-suspicious-missing-comma)
    const std::string first = Relation(depth - 1);
    const std::string second = Relation(0);
    const size_t split = shape.find("{0}");
    return Fill(shape.substr(0, split), "day") + first +
           fmt::format(fmt::runtime(Fill(shape.substr(split + 3), "day")), "", second);
  }

  std::mt19937 random_;
  bool least_match_;
};

// Each $name is replaced with what `source` gives for it.
template <typename Source>
std::string WithTables(std::string_view query, Source source) {
  std::string text;
  for (size_t i = 0; i < query.size(); ++i) {
    text += query[i] == '$' ? source(std::string(1, query[++i])) : std::string(1, query[i]);
  }
  return text;
}

constexpr uint32_t kSeedWithOtherMatch = 545;

TEST(Differential, RowsOutsideTheRangesDoNotMatter) {
  Chdb engine;
  // The rewrites of the optimiser have faults of their own, and are no part of a query's meaning.
  Must(engine.Query(
      "SET max_threads = 1, session_timezone = 'UTC', query_plan_enable_optimizations = 0, "
      "enable_optimize_predicate_expression = 0, optimize_time_filter_with_preimage = 0"));
  Relations relations;
  for (const GeneratedTable& table : GeneratedTables()) {
    const TableSchema schema{table.key, {{"p", table.type}, {"k", "UInt8"}, {"other", "Date"}}};
    relations.emplace(ObjectName{"db", table.name}, Relation::Table(schema));
    // Every six hours of ten weeks, on the hour or a second before.
    Must(engine.Query(
        fmt::format("CREATE TABLE {} (p {}, k UInt8, other Date) ENGINE = Memory AS "
                    "WITH toDateTime('2024-02-01') + number * 21600 - (number % 3 = 0) AS t "
                    "SELECT {}, 1 + cityHash64(number) % 6, toDate('2024-02-25') + number % 11 "
                    "FROM numbers(280)",
                    table.name, table.type, table.value)));
  }

  const char* wanted = std::getenv("ZKCH_TEST_SEEDS");
  const uint32_t seeds = ParseInt<uint32_t>(wanted == nullptr ? "" : wanted).value_or(300);
  uint32_t compared = 0;
  uint32_t with_rows = 0;
  uint32_t caught = 0;
  uint32_t other_match = 0;
  std::vector<uint32_t> chosen(seeds);
  std::iota(chosen.begin(), chosen.end(), 0);
  if (seeds <= kSeedWithOtherMatch) chosen.push_back(kSeedWithOtherMatch);
  for (const uint32_t seed : chosen) {
    std::string query = QueryGenerator(seed, false).Query();
    const bool nulls = seed % 4 == 0;
    const std::string settings = nulls ? " SETTINGS join_use_nulls = 1" : "";
    const auto untrimmed = [](const std::string& name) { return name; };
    const std::string plain = WithTables(query, untrimmed);
    const QueryRanges ranges =
        Ranges(fmt::format("SELECT * FROM ({}){}", plain, settings), relations);
    const auto bounded = [](const TableRead& table) { return table.days != DayRange(); };
    if (std::none_of(ranges.tables.begin(), ranges.tables.end(), bounded)) continue;

    // Takes `margin` more days off each end.
    const auto run_trimmed = [&](int margin) {
      const auto trimmed = [&](const std::string& name) {
        const auto read =
            std::find_if(ranges.tables.begin(), ranges.tables.end(),
                         [&](const TableRead& table) { return table.name.table == name; });
        if (read == ranges.tables.end())
          throw std::runtime_error(fmt::format("missed {}: {}", name, plain));
        std::string day = GeneratedTables()[name[0] - 'a'].date;
        day.replace(day.find('@'), 1, "p");
        const auto end = [&](const std::optional<absl::CivilDay>& given, int year, int shift) {
          return absl::FormatCivilTime(std::clamp(given.value_or(absl::CivilDay(year)) + shift,
                                                  absl::CivilDay(2000), absl::CivilDay(2050)));
        };
        return fmt::format(
            "(SELECT * FROM {} WHERE p IS NULL OR ({} AND {} BETWEEN '{}' AND '{}'))", name,
            read->days.empty ? 0 : 1, day, end(read->days.from, 2000, margin),
            end(read->days.to, 2050, -margin));
      };
      return engine.Query(fmt::format(
          "SELECT count(), sum(cityHash64(toString((day, k, other)))) FROM ({}){}",
          margin < 0 ? WithTables(query, untrimmed) : WithTables(query, trimmed), settings));
    };
    absl::StatusOr<std::string> whole = run_trimmed(-1);
    if (absl::IsUnknown(whole.status())) continue;  // Not every generated query is valid.
    ++compared;
    std::string within = Must(run_trimmed(0));
    if (within != Must(whole)) {
      // Which match a semi-join shows depends on its hash table, and so on rows that match nothing.
      // With that choice fixed, the same ranges must keep the result. Other queries stay as they
      // are.
      query = QueryGenerator(seed, true).Query();
      whole = run_trimmed(-1);
      within = Must(run_trimmed(0));
      ++other_match;
    }
    EXPECT_EQ(within, Must(whole)) << "seed " << seed << ": " << plain << settings << "\n"
                                   << Brief(ranges);
    if (Must(whole).starts_with("0\t") || ++with_rows > 60) continue;
    if (run_trimmed(1) != whole) ++caught;
  }
  RecordProperty("compared", static_cast<int>(compared));
  RecordProperty("with_rows", static_cast<int>(with_rows));
  RecordProperty("caught", static_cast<int>(caught));
  RecordProperty("other_match", static_cast<int>(other_match));
  EXPECT_GT(other_match, 0);
  EXPECT_GT(compared, seeds / 2);
  EXPECT_GT(with_rows, seeds / 4);
  // Ranges that are a day too narrow do not pass.
  EXPECT_GT(caught, 25);
}

}  // namespace
}  // namespace zkch::test::query
