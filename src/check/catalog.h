// What Keeper knows of tables that are not replicated: their CREATE statements, in a DDL queue or
// in a Replicated database.
#pragma once

#include "zkch/cluster/cluster.h"
#include "zkch/sql/statement.h"

namespace zkch {

// The name of a Kafka table that the statement drops, by itself or with its database. If `before`
// is given, tasks from that one on are not consulted.
std::optional<std::string> DroppedKafkaTable(const Cluster& cluster, const Statement& statement,
                                             const DdlTask* before = nullptr);

}  // namespace zkch
