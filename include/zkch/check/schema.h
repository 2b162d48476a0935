// Rebuilds a table's CREATE statement from what Keeper holds. Pure.
#pragma once

#include <absl/status/statusor.h>

#include "zkch/cluster/table.h"

namespace zkch {

struct SchemaOptions {
  std::string replica = "{replica}";  // The new replica's name.
};

struct RebuiltSchema {
  std::string path;
  // One statement without a semicolon, with secrets masked and safe on a terminal. It makes a new
  // replica at `path`.
  std::string sql;
  // What Keeper does not hold, and what stands in the statement instead. A sentence each.
  std::vector<std::string> missing;
};

// The table needs the details of DetailRequest::schemas. If its own nodes are gone, a replica's
// copies are used. DataLoss if there are none, or if they are not a schema.
absl::StatusOr<RebuiltSchema> RebuildSchema(const Table& table, const SchemaOptions& options = {});

}  // namespace zkch
