#include "check/old_types.h"

#include <absl/types/span.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "check/column_uses.h"
#include "check/schema_text.h"
#include "zkch/model/columns.h"

namespace zkch {
namespace {

constexpr size_t kColumnsGuessed = 2;
// A part lacks the columns that were added after it was written.
constexpr size_t kColumnsAddedSince = 3;

const std::vector<std::string>& CommonTypes() {
  static const std::vector<std::string> types = [] {
    std::vector<std::string> all{"LowCardinality(String)", "LowCardinality(Nullable(String))"};
    for (const std::string type : {"String",
                                   "UInt8",
                                   "UInt16",
                                   "UInt32",
                                   "UInt64",
                                   "Int8",
                                   "Int16",
                                   "Int32",
                                   "Int64",
                                   "Float32",
                                   "Float64",
                                   "Bool",
                                   "UUID",
                                   "Date",
                                   "Date32",
                                   "DateTime",
                                   "DateTime('UTC')",
                                   "DateTime64(3)",
                                   "DateTime64(6)",
                                   "DateTime64(9)",
                                   "IPv4",
                                   "IPv6"}) {
      all.insert(all.end(), {type, "Nullable(" + type + ")", "Array(" + type + ")"});
    }
    return all;
  }();
  return types;
}

std::vector<Column> StoredColumns(const std::string& text) {
  absl::StatusOr<Columns> parsed = ParseColumns(text);
  if (!parsed.ok()) return {};
  std::erase_if(parsed->columns, [](const Column& column) {
    return column.default_kind == "ALIAS" || column.default_kind == "EPHEMERAL";
  });
  return std::move(parsed->columns);
}

// The schema of the version before, from the log or from a replica that is behind.
std::vector<Column> ColumnsOfVersion(const Table& table, int64_t version) {
  for (size_t i = 0; table.log && i < table.log->size(); ++i) {
    const LogEntry& entry = (*table.log)[i].entry;
    if (entry.type == LogEntryType::kAlter && entry.alter_version == version)
      return StoredColumns(entry.columns);
  }
  for (const Replica& replica : table.replicas) {
    if (replica.schema->version == version) return StoredColumns(replica.schema->columns.data);
  }
  return {};
}

// Tries types for the columns at `places`, until the list has the hash that a part recorded.
bool FindTypes(std::vector<Column>& columns, absl::Span<const size_t> places,
               const PartHash& hash) {
  if (places.empty()) return HashOfPartColumns(columns) == hash;
  return std::ranges::any_of(CommonTypes(), [&](const std::string& type) {
    columns[places.front()].type = type;
    return FindTypes(columns, places.subspan(1), hash);
  });
}

std::vector<Column> ColumnsOfPart(std::vector<Column> columns,
                                  const std::set<std::string>& modified, const PartHash& hash) {
  std::vector<size_t> places;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (modified.contains(columns[i].name)) places.push_back(i);
  }
  if (places.empty() || places.size() > kColumnsGuessed) return {};
  for (size_t added = 0; added <= kColumnsAddedSince && columns.size() > places.back(); ++added) {
    if (FindTypes(columns, places, hash)) return columns;
    columns.pop_back();
  }
  return {};
}

}  // namespace

std::vector<TypeChange> OldTypes(const Table& table, const MutationNode& mutation,
                                 const Replica& replica) {
  const int64_t version = mutation.mutation.alter_version.value_or(-1);
  if (replica.schema->version != version) return {};
  const std::set<std::string> modified = ColumnsNamedBy(mutation.mutation, "MODIFY");
  const std::vector<Column> now = StoredColumns(replica.schema->columns.data);
  const auto changes_from = [&](const std::vector<Column>& before) {
    std::vector<TypeChange> changes;
    for (const Column& column : now) {
      const auto old = std::ranges::find(before, column.name, &Column::name);
      if (modified.contains(column.name) && old != before.end() && old->type != column.type &&
          StaysInPlace(old->type)) {
        changes.push_back({column.name, Printable(old->type), column.type, column.codec});
      }
    }
    return changes;
  };
  std::vector<TypeChange> changes = changes_from(ColumnsOfVersion(table, version - 1));
  for (const auto& [part, hash] : replica.part_columns) {
    if (changes.empty()) changes = changes_from(ColumnsOfPart(now, modified, hash));
  }
  return changes;
}

}  // namespace zkch
