#include "check/table_sql.h"

#include <algorithm>

#include "base/text.h"
#include "check/phrases.h"
#include "zkch/model/columns.h"

namespace zkch {
namespace {

std::string WhatToDetach(const Cluster& cluster, const Replica& replica) {
  if (IsInReplicatedDatabase(cluster, replica))
    return "DATABASE " + SqlIdentifier(replica.address->database);
  return "TABLE " + SqlNameOf(replica);
}

}  // namespace

bool IsInReplicatedDatabase(const Cluster& cluster, const Replica& replica) {
  return replica.address && std::ranges::any_of(cluster.databases, [&](const Database& database) {
           return (database.name.empty() || database.name == replica.address->database) &&
                  database.definitions.contains(replica.address->table);
         });
}

std::string DetachSql(const Cluster& cluster, const Replica& replica) {
  // Without SYNC an ATTACH fails while a query still uses the table. ClickHouse 18, which has no
  // schema versions, does not know the word.
  const bool modern = replica.schema && replica.schema->version;
  return "DETACH " + WhatToDetach(cluster, replica) + (modern ? " SYNC" : "");
}

std::optional<std::string> EmptyAlterSql(const Replica& replica) {
  const absl::StatusOr<Columns> columns = ParseColumns(replica.schema->columns.data);
  if (!replica.schema->version || !columns.ok() || columns->columns.empty()) return std::nullopt;
  return "ALTER TABLE " + SqlNameOf(replica) + " ADD COLUMN IF NOT EXISTS " +
         SqlIdentifier(columns->columns.front().name) + " UInt8";
}

std::string AttachSql(const Cluster& cluster, const Replica& replica) {
  return "ATTACH " + WhatToDetach(cluster, replica);
}

}  // namespace zkch
