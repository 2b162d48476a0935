#include "base/json.h"
#include "report/grid.h"
#include "zkch/report/ranges.h"

namespace zkch {
namespace {

std::vector<std::string> PassedNames(const QueryRanges& ranges) {
  std::vector<std::string> names;
  names.reserve(ranges.passed_through.size());
  for (const ObjectName& name : ranges.passed_through) names.push_back(ToString(name));
  return names;
}

// Fields with nothing to say are left out.
std::string QueryRangesJson(const QueryRanges& ranges) {
  const auto end = [](const std::optional<absl::CivilDay>& day) {
    return day ? json::value(absl::FormatCivilTime(*day)) : json::value();
  };
  json::object tables;
  for (const TableRead& table : ranges.tables) {
    json::object days = {{"from", end(table.days.from)}, {"to", end(table.days.to)}};
    if (table.days.empty) days["empty"] = true;
    // Two names can read alike if a part holds a dot.
    const std::string name = ToString(table.name);
    tables[name] = tables.contains(name) ? json::object{{"from", nullptr}, {"to", nullptr}} : days;
  }
  json::array patterns;
  for (const TablePattern& pattern : ranges.patterns) {
    patterns.push_back(
        {{pattern.database_is_pattern ? "database_pattern" : "database", pattern.database},
         {"table_pattern", pattern.table}});
  }
  json::object result = {{"tables", tables}};
  if (!ranges.passed_through.empty()) result["through"] = JsonStrings(PassedNames(ranges));
  if (!patterns.empty()) result["patterns"] = patterns;
  if (!ranges.unresolved.empty()) result["unresolved"] = JsonStrings(ranges.unresolved);
  return PrettyJson(result);
}

std::string QueryRangesText(const QueryRanges& ranges) {
  Grid grid({"TABLE", "FROM", "TO", "NOTE"});
  for (const TableRead& table : ranges.tables) {
    const auto end = [&](const std::optional<absl::CivilDay>& day) {
      return day ? absl::FormatCivilTime(*day) : table.days.empty ? "-" : "unbounded";
    };
    grid.Add({ToString(table.name), end(table.days.from), end(table.days.to),
              table.days.empty ? "no day can match"
              : table.known    ? ""
                               : "not in the schema"});
  }
  Lines lines;
  if (ranges.tables.empty()) {
    lines.Add(0, "No table is read by name.");
  } else {
    grid.WriteTo(lines);
  }
  if (!ranges.passed_through.empty()) lines.Add(0, "Through {}.", Join(PassedNames(ranges)));
  for (const TablePattern& pattern : ranges.patterns) {
    lines.Add(0, "Any other table that matches '{}' in {} '{}' is read, unbounded.", pattern.table,
              pattern.database_is_pattern ? "a database that matches" : "database",
              pattern.database);
  }
  if (!ranges.unresolved.empty())
    lines.Add(0, "Any table may be read through {}.", Join(ranges.unresolved));
  return lines.Take();
}

}  // namespace

std::string RenderRanges(const QueryRanges& ranges, Format format) {
  return format == Format::kJson ? QueryRangesJson(ranges) : QueryRangesText(ranges);
}

}  // namespace zkch
