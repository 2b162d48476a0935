// Ranges as short text, on tests/data/sql/schema.json or on given relations.
#pragma once

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "support/testing.h"
#include "zkch/config/schema_file.h"

namespace zkch::test::query {

inline constexpr std::string_view kNow = "2024-03-15 12:00:00";

inline const Relations& Shop() {
  static const Relations relations = Must(ReadSchemaFile(DataPath("sql/schema.json"), "db"));
  return relations;
}

// "2024-03-01..2024-03-09", "..2024-03-09", ".." or "none".
inline std::string Show(const DayRange& days) {
  const auto end = [](const std::optional<absl::CivilDay>& day) {
    return day ? absl::FormatCivilTime(*day) : "";
  };
  return days.empty ? "none" : end(days.from) + ".." + end(days.to);
}

inline QueryRanges Ranges(std::string_view sql, const Relations& relations = Shop(),
                          std::string_view zone = "UTC") {
  return Must(FindRanges(sql, relations, Must(ParseRangeOptions(kNow, zone, "db"))));
}

// "orders 03-01..03-09, users ..": the year 2024 and the database db are left out.
inline std::string Brief(const QueryRanges& ranges) {
  std::vector<std::string> tables;
  tables.reserve(ranges.tables.size());
  for (const TableRead& table : ranges.tables) {
    std::string days = Show(table.days);
    for (size_t at = days.find("2024-"); at != std::string::npos; at = days.find("2024-"))
      days.erase(at, 5);
    tables.push_back((table.name.database == "db" ? table.name.table : ToString(table.name)) + " " +
                     days);
  }
  return Join(tables);
}

struct Case {
  std::string sql;
  std::string expected;
};

inline void ExpectRanges(const std::vector<Case>& cases, std::string_view prefix = "",
                         const Relations& relations = Shop(), std::string_view zone = "UTC") {
  const RangeOptions options = Must(ParseRangeOptions(kNow, zone, "db"));
  for (const auto& [sql, expected] : cases) {
    const absl::StatusOr<QueryRanges> ranges =
        FindRanges(std::string(prefix) + sql, relations, options);
    EXPECT_EQ(ranges.ok() ? Brief(*ranges) : ranges.status().ToString(), expected) << prefix << sql;
  }
}

inline std::vector<json::object> ReadCases(std::string_view name) {
  const std::string text = ReadText(DataPath(name));
  std::vector<json::object> cases;
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.empty()) cases.push_back(Must(ParseJsonObject(line)));
  }
  return cases;
}

inline std::string Repeated(std::string_view text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace zkch::test::query
