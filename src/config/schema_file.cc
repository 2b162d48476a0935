#include "zkch/config/schema_file.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/json.h"
#include "base/name_pattern.h"

#include "base/status.h"
#include "sql/ranges/value.h"
#include "zkch/sql/lexer.h"
#include "zkch/sql/select.h"

namespace zkch {
namespace schema_file_internal {
namespace {

constexpr size_t kMaxSchemaFileBytes = size_t{256} << 20;

constexpr std::array<std::pair<std::string_view, DayEncoding>, 8> kEncodingNames = {{
    {"YYYY-MM-DD", DayEncoding::kDashedString},
    {"YYYYMMDD", DayEncoding::kCompactString},
    {"yyyymmdd", DayEncoding::kDayNumber},
    {"seconds", DayEncoding::kUnixSeconds},
    {"milliseconds", DayEncoding::kUnixMillis},
    {"microseconds", DayEncoding::kUnixMicros},
    {"nanoseconds", DayEncoding::kUnixNanos},
    {"days", DayEncoding::kUnixDays},
}};

// db.table, where a part that holds a dot is quoted.
absl::StatusOr<ObjectName> NameOf(std::string_view text, const std::string& default_database) {
  text = Trim(text);
  std::vector<std::string> parts;
  if (text.find_first_of("`\"") == std::string_view::npos) {
    const size_t dot = text.find('.');
    if (dot != std::string_view::npos) parts.emplace_back(text.substr(0, dot));
    parts.emplace_back(text.substr(dot + 1));
  } else if (const std::vector<Token> tokens = Tokenize(text);
             (tokens.size() == 1 || (tokens.size() == 3 && tokens[1].Is("."))) &&
             tokens.front().IsName() && tokens.back().IsName()) {
    if (tokens.size() == 3) parts.push_back(Unquote(tokens.front()));
    parts.push_back(Unquote(tokens.back()));
  }
  if (parts.empty() || parts.front().empty() || parts.back().empty()) {
    return BadInput("\"{}\" is not a name such as db.table", text);
  }
  return ObjectName{parts.size() == 2 ? parts.front() : default_database, parts.back()};
}

absl::StatusOr<std::string> KeyOf(const json::object& entry, std::string_view field) {
  const json::value* value = entry.if_contains(field);
  if (value == nullptr || value->is_null()) return std::string();
  JsonFields fields(entry);
  const std::string key(Trim(fields.String(field)));
  ZKCH_RETURN_IF_ERROR(fields.status());
  // The brackets of a tuple may be left out.
  if (!key.empty() && !ParseExpression("(" + key + "\n)").ok()) {
    const absl::Status bare = ParseExpression(key).status();
    return Annotate(bare.ok() ? BadInput("too deeply nested") : bare, field);
  }
  return key;
}

absl::StatusOr<Relation> TableOf(const json::object& entry) {
  if (!entry.contains("partition_key")) {
    return BadInput("field \"partition_key\" is missing; give \"\" if there is none");
  }
  TableSchema schema;
  ZKCH_ASSIGN_OR_RETURN(schema.partition_key, KeyOf(entry, "partition_key"));
  ZKCH_ASSIGN_OR_RETURN(schema.sorting_key, KeyOf(entry, "sorting_key"));
  JsonFields fields(entry);
  const json::object& columns = fields.Object("columns");
  const std::vector<std::string> computed =
      fields.Has("computed") ? fields.Strings("computed") : std::vector<std::string>();
  const std::string encoding = fields.Has("encoding") ? fields.String("encoding") : "";
  ZKCH_RETURN_IF_ERROR(fields.status());
  schema.columns.reserve(columns.size());
  for (const auto& [name, type] : columns) {
    if (!type.is_string())
      return BadInput("the type of column \"{}\" is not a string", std::string(name));
    schema.columns.push_back({std::string(name), std::string(type.get_string()),
                              std::count(computed.begin(), computed.end(), std::string(name)) > 0});
  }
  if (fields.Has("materialized")) {
    const json::object& expressions = fields.Object("materialized");
    ZKCH_RETURN_IF_ERROR(fields.status());
    for (const auto& expression : expressions) {
      const std::string name(expression.key());
      const auto column = std::ranges::find(schema.columns, name, &ColumnSchema::name);
      if (column == schema.columns.end())
        return BadInput("the materialized column \"{}\" is not in \"columns\"", name);
      ZKCH_ASSIGN_OR_RETURN(column->materialized, KeyOf(expressions, name));
      column->computed = true;
    }
  }
  for (const auto& [name, value] : kEncodingNames) {
    if (name == encoding) schema.encoding = value;
  }
  if (!encoding.empty() && !schema.encoding) {
    return BadInput(
        "\"encoding\" is not YYYY-MM-DD, YYYYMMDD, yyyymmdd, days, seconds, milliseconds, "
        "microseconds or nanoseconds");
  }
  Relation table = Relation::Table(schema);
  const PartitionColumn* column = table.partition_column();
  if (schema.encoding && (column == nullptr || column->encoding != schema.encoding)) {
    return BadInput("no column of the partition key can have the encoding {}", encoding);
  }
  return table;
}

absl::StatusOr<Relation> RelationOf(const json::value& value, const std::string& database) {
  if (!value.is_object()) return BadInput("not an object with \"partition_key\" and \"columns\"");
  const json::object& entry = value.get_object();
  JsonFields fields(entry);
  if (fields.Has("view")) {
    std::string select = fields.String("view");
    ZKCH_RETURN_IF_ERROR(fields.status());
    return Relation::View(std::move(select), database);
  }
  if (!fields.Has("forwards_to")) return TableOf(entry);
  std::vector<ObjectName> targets;
  for (const std::string& target : fields.Strings("forwards_to")) {
    ZKCH_ASSIGN_OR_RETURN(targets.emplace_back(), NameOf(target, database));
  }
  const bool distributed = !fields.Has("distributed") || fields.Bool("distributed");
  ZKCH_RETURN_IF_ERROR(fields.status());
  return distributed ? Relation::Forward(std::move(targets))
                     : Relation::LocalForward(std::move(targets));
}

absl::StatusOr<Relations> RelationsOf(std::string_view text, const std::string& default_database) {
  ZKCH_ASSIGN_OR_RETURN(text, WithoutByteOrderMark(text));
  ZKCH_ASSIGN_OR_RETURN(const json::object entries, ParseJsonObject(text));
  Relations relations;
  for (const auto& [key, value] : entries) {
    ZKCH_ASSIGN_OR_RETURN(const ObjectName name, NameOf(key, default_database));
    absl::StatusOr<Relation> relation = RelationOf(value, name.database);
    if (!relation.ok()) return Annotate(relation.status(), ToString(name));
    if (!relations.emplace(name, *std::move(relation)).second) {
      return BadInput("{} is given twice", ToString(name));
    }
  }
  return relations;
}

std::vector<ObjectName> Matching(const TablePattern& pattern, const Relations& relations) {
  const NamePattern databases(pattern.database_is_pattern ? pattern.database : "");
  const NamePattern tables(pattern.table);
  std::vector<ObjectName> names;
  for (const auto& [name, relation] : relations) {
    const bool in_database = pattern.database_is_pattern ? databases.Matches(name.database)
                                                         : pattern.database == name.database;
    if (in_database && tables.Matches(name.table)) names.push_back(name);
  }
  return names;
}

RelationLookup LookupIn(const Relations& relations) {
  return [&relations](const ObjectName& name) {
    const auto found = relations.find(name);
    return found == relations.end() ? nullptr : &found->second;
  };
}

}  // namespace
}  // namespace schema_file_internal

absl::StatusOr<Relations> ReadSchemaFile(const std::string& path,
                                         const std::string& default_database) try {
  ZKCH_ASSIGN_OR_RETURN(const std::string text,
                        ReadWholeFile(path, schema_file_internal::kMaxSchemaFileBytes));
  absl::StatusOr<Relations> relations = schema_file_internal::RelationsOf(text, default_database);
  if (!relations.ok()) return Annotate(relations.status(), path);
  return relations;
} catch (...) {
  return CaughtException();
}

absl::StatusOr<QueryRanges> FindRanges(std::string_view sql, const Relations& relations,
                                       const RangeOptions& options) try {
  RangeOptions matching = options;
  matching.match = [&](const TablePattern& pattern) {
    return schema_file_internal::Matching(pattern, relations);
  };
  return FindRanges(sql, schema_file_internal::LookupIn(relations), matching);
} catch (...) {
  return CaughtException();
}

absl::StatusOr<GlobalRewrite> MakeGlobal(std::string_view sql, const Relations& relations,
                                         const std::string& default_database) try {
  return MakeGlobal(sql, schema_file_internal::LookupIn(relations), default_database);
} catch (...) {
  return CaughtException();
}

absl::StatusOr<RangeOptions> ParseRangeOptions(std::string_view now, std::string_view time_zone,
                                               std::string default_database) try {
  using ranges_internal::Kind;
  const std::optional<ranges_internal::Zone> zone = ranges_internal::Zone::Named(time_zone);
  if (!zone) {
    return BadInput(
        "'{}' is not a time zone such as UTC or Europe/Berlin, or tzdata is not installed",
        time_zone);
  }
  if (default_database.empty()) return BadInput("the default database has no name");
  RangeOptions options{absl::Now(), zone->zone(), std::move(default_database)};
  if (now.empty()) return options;
  const ranges_internal::Value time =
      ranges_internal::ParseAs(Trim(now), {.kind = Kind::kTime64, .scale = 6, .zone = *zone});
  if (!time.known()) {
    return BadInput(
        "'{}' is not a time such as '2024-03-15 12:00:00'; where the clocks change, "
        "add an offset such as +01:00",
        now);
  }
  options.now = absl::FromUnixMicros(time.n);
  return options;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
