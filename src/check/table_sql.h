// Statements on one table that findings and plans share.
#pragma once

#include <optional>
#include <string>

#include "zkch/cluster/cluster.h"

namespace zkch {

// These three need LoadDdlDetails. A Replicated database refuses to detach one table on one server,
// so there the statements name the database.
bool IsInReplicatedDatabase(const Cluster& cluster, const Replica& replica);
std::string DetachSql(const Cluster& cluster, const Replica& replica);
std::string AttachSql(const Cluster& cluster, const Replica& replica);

// An ALTER that adds a column which exists. Like every ALTER it raises the schema version by one,
// and makes all replicas take the schema of the one that it is sent to. Needs the replica's schema.
// Nothing for ClickHouse 18.
std::optional<std::string> EmptyAlterSql(const Replica& replica);

}  // namespace zkch
