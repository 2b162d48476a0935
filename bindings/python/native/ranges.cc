#include "zkch/sql/ranges.h"

#include <pybind11/stl.h>

#include <algorithm>
#include <array>

#include "python/native/analysis.h"
#include "zkch/config/schema_file.h"
#include "zkch/sql/select.h"

namespace zkch::python {
namespace {

using NameParts = std::pair<std::string, std::string>;
using ColumnParts = std::tuple<std::string, std::string, bool, std::string>;

// Filled before Python can see it, and then only read.
struct RelationCatalog {
  Relations relations;

  void Add(const NameParts& name, Relation relation) {
    relations.emplace(ObjectName{name.first, name.second}, std::move(relation));
  }
  const Relation* Find(const ObjectName& name) const {
    const auto found = relations.find(name);
    return found != relations.end() ? &found->second : nullptr;
  }
};

constexpr std::array<std::pair<DayEncoding, std::string_view>, 12> kEncodingNames{{
    {DayEncoding::kDate, "date"},
    {DayEncoding::kDate32, "date32"},
    {DayEncoding::kDateTime, "datetime"},
    {DayEncoding::kDateTime64, "datetime64"},
    {DayEncoding::kDashedString, "dashed_string"},
    {DayEncoding::kCompactString, "compact_string"},
    {DayEncoding::kDayNumber, "day_number"},
    {DayEncoding::kUnixSeconds, "unix_seconds"},
    {DayEncoding::kUnixMillis, "unix_millis"},
    {DayEncoding::kUnixMicros, "unix_micros"},
    {DayEncoding::kUnixNanos, "unix_nanos"},
    {DayEncoding::kUnixDays, "unix_days"},
}};

py::object DateOf(const std::optional<absl::CivilDay>& day) {
  if (!day) return py::none();
  const absl::CivilDay held = std::clamp(*day, absl::CivilDay(1), absl::CivilDay(9999, 12, 31));
  return py::module_::import("datetime").attr("date")(held.year(), held.month(), held.day());
}

py::object ColumnOf(const Relation* relation) {
  const PartitionColumn* column = relation != nullptr ? relation->partition_column() : nullptr;
  if (column == nullptr) return py::none();
  Record record("PartitionColumn");
  for (const auto& [encoding, name] : kEncodingNames) {
    if (encoding == column->encoding) record("encoding", Member("DayEncoding", name));
  }
  record("name", column->name)("time_zone", column->time_zone)("assumed", column->assumed);
  return record("days_or_seconds", column->days_or_seconds).Make();
}

void AddTableTo(RelationCatalog& catalog, const NameParts& name, Text partition_key,
                const std::vector<ColumnParts>& columns, Text sorting_key, Text encoding_name) {
  TableSchema schema{.partition_key = partition_key, .sorting_key = sorting_key};
  schema.columns.reserve(columns.size());
  for (const auto& [column, type, computed, materialized] : columns) {
    schema.columns.push_back({column, type, computed, materialized});
  }
  for (const auto& [encoding, known] : kEncodingNames) {
    if (known == encoding_name) schema.encoding = encoding;
  }
  catalog.Add(name, Relation::Table(schema));
}

void AddForwardTo(RelationCatalog& catalog, const NameParts& name,
                  const std::vector<NameParts>& targets, bool distributed) {
  std::vector<ObjectName> names;
  names.reserve(targets.size());
  for (const auto& [database, table] : targets) names.push_back({database, table});
  catalog.Add(name, distributed ? Relation::Forward(std::move(names))
                                : Relation::LocalForward(std::move(names)));
}

py::object RangesIn(const RelationCatalog& catalog, Text sql, int64_t now_us, Text zone,
                    Text database) {
  RangeOptions options = Unwrap(ParseRangeOptions("", zone, database));
  options.now = absl::FromUnixMicros(now_us);
  const QueryRanges ranges =
      Unwrap(WithoutGil([&] { return FindRanges(sql, catalog.relations, options); }));

  py::list tables;
  for (const TableRead& read : ranges.tables) {
    Record record("TableRead");
    record("name", read.name)("known", read.known)("column", ColumnOf(catalog.Find(read.name)));
    record("first", DateOf(read.days.from))("last", DateOf(read.days.to))("empty", read.days.empty);
    tables.append(record.Make());
  }
  py::list patterns;
  for (const TablePattern& pattern : ranges.patterns) {
    Record record("TablePattern");
    record("database", pattern.database)("database_is_pattern", pattern.database_is_pattern);
    patterns.append(record("table", pattern.table).Make());
  }
  Record record("QueryRanges");
  record("tables", py::tuple(tables))("patterns", py::tuple(patterns));
  return record("passed_through", ranges.passed_through)("unresolved", ranges.unresolved).Make();
}

py::object GlobalIn(const RelationCatalog& catalog, Text sql, Text database) {
  const GlobalRewrite rewrite =
      Unwrap(WithoutGil([&] { return MakeGlobal(sql, catalog.relations, database); }));
  Record record("GlobalRewrite");
  return record("sql", rewrite.sql)("local", rewrite.local)("unknown", rewrite.unknown).Make();
}

}  // namespace

void DefineRanges(py::module_& module) {
  module.def("make_global",
             [](Text sql) { return Convert(Unwrap(WithoutGil([&] { return MakeGlobal(sql); }))); });
  py::class_<RelationCatalog>(module, "Catalog")
      .def(py::init())
      .def("add_table", AddTableTo)
      .def("add_forward", AddForwardTo)
      .def("add_view",
           [](RelationCatalog& catalog, const NameParts& name, Text select) {
             catalog.Add(name, Unwrap(Relation::View(select, name.first)));
           })
      .def("make_global", GlobalIn)
      .def("find_ranges", RangesIn);
}

}  // namespace zkch::python
