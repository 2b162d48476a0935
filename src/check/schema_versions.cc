#include "check/schema_versions.h"

#include <algorithm>

#include "zkch/model/sequence.h"

namespace zkch {
namespace {

bool HasAlterToRun(const Table& table, const Replica& replica) {
  const auto is_alter = [](const LogNode& node) { return node.entry.type == LogEntryType::kAlter; };
  const auto uncopied = [&](const std::string& name) {
    return SequenceNumber(name) >= replica.log_pointer.value_or(0);
  };
  if (std::ranges::any_of(*replica.queue, is_alter)) return true;
  if (!replica.schema->version) return false;
  if (table.log_names->empty() || !uncopied(table.log_names->back())) return false;
  if (!table.log || table.log_is_partial) return true;
  return std::ranges::any_of(
      *table.log, [&](const LogNode& node) { return is_alter(node) && uncopied(node.name); });
}

}  // namespace

SchemaState CompareSchemas(const Table& table, const Replica& replica) {
  const Schema& shared = *table.schema;
  const Schema& own = *replica.schema;
  // Old releases keep no copy of `metadata` for each replica.
  const auto differs = [&](Node Schema::*member) {
    return !(own.*member).data.empty() && (own.*member).data != (shared.*member).data;
  };
  const bool text_differs = differs(&Schema::metadata) || differs(&Schema::columns);
  if (!text_differs && (!own.version || *own.version == shared.metadata.stat.version)) {
    return SchemaState::kSame;
  }
  if (HasAlterToRun(table, replica)) return SchemaState::kAlterPending;
  return text_differs || own.columns.data.empty() ? SchemaState::kDiffers
                                                  : SchemaState::kOnlyVersionDiffers;
}

bool HasInterruptedAlter(const Replica& replica) {
  if (!replica.queue || !replica.schema || !replica.schema->version) return false;
  return std::ranges::any_of(*replica.queue, [&](const LogNode& node) {
    return node.entry.type == LogEntryType::kAlter &&
           node.entry.alter_version == *replica.schema->version;
  });
}

int64_t AltersToCatchUp(const Table& table) {
  constexpr int64_t kMostAlters = 10'000;
  const int64_t version = table.schema->metadata.stat.version;
  int64_t highest = version;
  for (const Replica& replica : table.replicas) {
    if (!replica.active || replica.lost) continue;
    // An ALTER would overwrite a schema that differs.
    if (CompareSchemas(table, replica) != SchemaState::kOnlyVersionDiffers ||
        *replica.schema->version < version) {
      return 0;
    }
    highest = std::max(highest, *replica.schema->version);
  }
  return highest - version <= kMostAlters ? highest - version : 0;
}

bool SchemasNeedLog(const Table& table) {
  return !table.log && std::ranges::any_of(table.replicas, [&](const Replica& replica) {
    return !replica.lost && CompareSchemas(table, replica) == SchemaState::kAlterPending;
  });
}

}  // namespace zkch
