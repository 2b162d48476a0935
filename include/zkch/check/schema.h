// Rebuilds a table's CREATE statement from what Keeper holds. Pure.
#pragma once

#include <absl/status/statusor.h>

#include "zkch/cluster/servers.h"

namespace zkch {

struct SchemaOptions {
  std::string replica = "{replica}";  // The new replica's name.
  std::vector<HostAlias> aliases;     // For finding a host's replicas.
};

struct RebuiltSchema {
  std::string path;
  // One statement without a semicolon, with secrets masked and safe on a terminal. It makes a new
  // replica at `path`.
  std::string sql;
  // What Keeper does not hold, and what stands in the statement instead. A sentence each.
  std::vector<std::string> missing;

  // The name that the statement gives, unquoted. `database` is empty if Keeper does not say.
  std::string database;
  std::string table;
  // The path of the Replicated database whose own definition this is, if it is one's.
  std::string replicated_database;
  bool is_database = false;  // It is a CREATE DATABASE. Only a Replicated one has a `path`.
  // Not to be run: an earlier CREATE DATABASE brings this table by itself.
  bool comes_with_database = false;
};

// The table needs the details of DetailRequest::schemas. If its own nodes are gone, a replica's
// copies are used. DataLoss if there are none, or if they are not a schema.
absl::StatusOr<RebuiltSchema> RebuildSchema(const Table& table, const SchemaOptions& options = {});

// The same, from the definition in the table's Replicated database if it has one: that also holds
// the settings and the comment. Wants LoadDdlDetails too.
absl::StatusOr<RebuiltSchema> RebuildSchema(const Cluster& cluster, const Table& table,
                                            const SchemaOptions& options = {});

// The definition of a view, a dictionary or any table that a Replicated database holds as
// "database.table". NotFound if none does. Wants LoadDdlDetails.
absl::StatusOr<RebuiltSchema> DefinitionNamed(const Cluster& cluster, std::string_view name);

// What makes a reinstalled server what it was, in the order in which to run it: its databases, and
// each of its replicas under its old name. The old replicas must be removed before it runs, so ask
// first. `server` is one of `servers`. Wants the details of both functions above.
absl::StatusOr<std::vector<RebuiltSchema>> RebuildServerSchemas(const Cluster& cluster,
                                                                const Servers& servers,
                                                                const Server& server);

}  // namespace zkch
