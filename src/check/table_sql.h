// Statements that take a table off its server for a moment.
#pragma once

#include <string>

#include "zkch/cluster/cluster.h"

namespace zkch {

// Both need LoadDdlDetails: a Replicated database refuses to detach one table on one server, so
// there they name the database.
std::string DetachSql(const Cluster& cluster, const Replica& replica);
std::string AttachSql(const Cluster& cluster, const Replica& replica);

}  // namespace zkch
